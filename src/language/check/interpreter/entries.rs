//! Evaluates a `let`, and looks up its entries.

use std::rc::Rc;

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::wording::number;

use super::blocks::indices;
use super::compile::Compiler;
use super::state::Interpreter;
use crate::check::value::Value;
use crate::check::views::Entries;
use crate::syntax::{Clause, Expr, Name};

impl Interpreter<'_> {
    /// Returns what the name stands for in later statements.
    pub fn bind_name(&mut self, name: &Name, indices: &[Name], expr: &Expr, loops: &[Clause]) -> Option<Value> {
        let is_variable = |index: &&Name| {
            let binds = |names: &[Name]| names.iter().any(|name| name.text == index.text);
            loops.iter().any(|clause| matches!(clause, Clause::For(names, _) if binds(names)))
        };
        let help = format!("write it like `let {}[i] = EXPRESSION for i in range(n)`", name.text);
        let slip = match indices.iter().find(|index| !is_variable(index)) {
            Some(index) => Some((index.span, format!("no `for` gives `{}` its values", index.text))),
            None if indices.is_empty() && !loops.is_empty() => {
                Some((name.span, "a `let` with a loop needs indices".into()))
            }
            None => None,
        };
        if let Some((span, message)) = slip {
            self.scope.mark_mentioned(expr);
            loops.iter().for_each(|(Clause::For(_, part) | Clause::If(part))| self.scope.mark_mentioned(part));
            return self.fail(Code::Shape, span, message, help);
        }
        if indices.is_empty() {
            return self.withholding_constraints(name, |this| Some(this.evaluate(expr)?.value));
        }
        let entries = Rc::new(Entries::new(&name.text, indices.len()));
        self.scope.locals.push((name.text.as_str().into(), Value::Entries(entries.clone())));
        let filled = self.withholding_constraints(name, |this| this.fill(&entries, indices, expr, loops));
        self.scope.locals.pop();
        entries.is_complete.set(true);
        filled.map(|()| Value::Entries(entries))
    }

    fn fill(&mut self, entries: &Entries, indices: &[Name], expr: &Expr, loops: &[Clause]) -> Option<()> {
        let (body, clauses) = Compiler::new(self).comprehension(expr, loops)?;
        self.each_turn(&clauses, expr.span, &mut |this| {
            let key: Vec<usize> = indices.iter().map(|index| this.value_of_index(index)).collect::<Option<_>>()?;
            if entries.get(&key).is_some() {
                let message = format!("`{}{key:?}` is defined twice", entries.name);
                return this.fail(Code::Duplicate, expr.span, message, "give it an index for each `for`");
            }
            entries.push(key, this.scalar(&body)?);
            this.frame.listed += 2;
            Some(())
        })
    }

    fn value_of_index(&self, index: &Name) -> Option<usize> {
        let (_, value) = self.frame.variables.iter().rfind(|(name, _)| **name == index.text)?;
        match *value {
            Value::Number(value) if f64::from(value as u32) == value => Some(value as usize),
            _ => {
                let message = format!("an index is a whole number from 0, and this is {}", value.describe());
                self.fail(Code::Range, index.span, message, "loop over a `range`, and index the values by it")
            }
        }
    }

    pub fn entry(&mut self, entries: &Entries, subscripts: &[(Value, Span)], span: Span) -> Option<Value> {
        let name = &entries.name;
        let axes = entries.shape.borrow().len();
        if subscripts.len() != axes {
            let message = format!("`{name}` takes {}, and this has {}", indices(axes), indices(subscripts.len()));
            return self.fail(Code::Shape, span, message, "give as many as its `let` has");
        }
        let mut given = Vec::new();
        for (value, span) in subscripts {
            let Some(index) = self.scalar_of(value.clone(), *span)?.as_constant() else {
                let message = "an index that depends on the units can pick a cell, and not an entry of a `let`";
                let help = format!("write out the choice, as in `sum((p[i] == k) * {name}[k] for k in range(n))`");
                return self.fail(Code::Type, *span, message, help);
            };
            given.push(self.whole(index, "an index", *span)?);
        }
        let key: Vec<usize> = given.iter().map(|&index| index as usize).collect();
        let is_negative = given.iter().any(|&index| index < 0.0);
        if let Some(operand) = entries.get(&key).filter(|_| !is_negative) {
            return Some(operand.into());
        }
        let entry = format!("{name}[{}]", given.into_iter().map(number).collect::<Vec<_>>().join(", "));
        let (message, help) = if entries.is_complete.get() {
            (format!("there is no entry `{entry}`"), "a `let` has one for each turn of its loops")
        } else if is_negative {
            (format!("there is no entry `{entry}`"), "give the first turn its own value, as in `a if i > 0 else 0`")
        } else {
            (format!("`{entry}` is not defined yet"), "an entry may use only those of earlier turns; reorder the loop")
        };
        self.fail(Code::Range, span, message, help)
    }
}
