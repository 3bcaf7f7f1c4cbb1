//! Runs compiled expressions.

use ebmc_core::diagnostic::Span;
use ebmc_core::graph::formula::Operand;
use smallvec::SmallVec;

use super::blocks::Subscript;
use super::code::{Compiled, CompiledKind};
use super::state::Interpreter;
use crate::check::builtins::{Function, Reduction};
use crate::check::value::{Located, Value};
use crate::syntax::Expr;

impl Interpreter<'_> {
    #[inline(always)]
    pub fn scalar(&mut self, code: &Compiled) -> Option<Operand> {
        match &code.kind {
            CompiledKind::Constant(Value::Number(number)) => Some(Operand::constant(*number)),
            CompiledKind::Variable(position) if let Value::Number(number) = self.frame.variables[*position].1 => {
                Some(Operand::constant(number))
            }
            _ => self.computed_scalar(code),
        }
    }

    /// Arithmetic, and plain indices of a layer or data, are most of any loop, and so bypass `Value`.
    fn computed_scalar(&mut self, code: &Compiled) -> Option<Operand> {
        let value = match &code.kind {
            CompiledKind::Infix(first, rest) => {
                let result = self.infix(first, rest)?;
                return Some(self.scope.draft.located(result, code.span));
            }
            CompiledKind::Index(base, brackets)
                if let (CompiledKind::Constant(base), [bracket]) = (&base.kind, &brackets[..])
                    && let [Some(first), Some(second)] = &bracket[..]
                    && self.is_number(first)
                    && self.is_number(second) =>
            {
                let indices = [self.scalar(first)?, self.scalar(second)?];
                if let Some(element) = self.plain_element(base, indices) {
                    return Some(element);
                }
                let subscripts = [(indices[0], first), (indices[1], second)]
                    .map(|(index, code)| Some((Value::from(index), code.span)));
                self.index(base, &subscripts, code.span)?
            }
            _ => self.run(code)?,
        };
        match value.as_operand() {
            Some(operand) => Some(operand),
            None => self.scalar_of(value, code.span),
        }
    }

    /// False if it may be a column's name.
    #[inline(always)]
    fn is_number(&self, code: &Compiled) -> bool {
        match &code.kind {
            CompiledKind::Variable(position) => matches!(self.frame.variables[*position].1, Value::Number(_)),
            other => {
                matches!(other, CompiledKind::Infix(..) | CompiledKind::Constant(Value::Number(_) | Value::Formula(_)))
            }
        }
    }

    pub fn run(&mut self, Compiled { kind, span }: &Compiled) -> Option<Value> {
        let span = *span;
        let result = match kind {
            CompiledKind::Constant(value) => return Some(value.clone()),
            CompiledKind::Variable(position) => return Some(self.frame.variables[*position].1.clone()),
            CompiledKind::Once(known, code) => {
                let value = known.get().cloned().or_else(|| self.outside_loops(code))?;
                return Some(known.get_or_init(|| value).clone());
            }
            CompiledKind::Deferred(expr, positions) => return self.deferred(expr, positions),
            CompiledKind::Index(base, brackets) => return self.indexed(base, brackets, span),
            CompiledKind::Slice(ends) => return self.slice_between(ends),
            CompiledKind::Conditional(cases, otherwise) => match self.conditional(cases, otherwise)? {
                Value::Formula(result) => result,
                other => return Some(other),
            },
            CompiledKind::Call(function, name, arguments) => match self.called(*function, name, arguments, span)? {
                Value::Formula(result) => result,
                other => return Some(other),
            },
            CompiledKind::List(items) => {
                return items.iter().map(|item| self.listed_item(item)).collect::<Option<_>>().map(Value::List);
            }
            CompiledKind::Loop(body, clauses) => {
                let mut items = Vec::new();
                self.each_turn(clauses, span, &mut |this| {
                    items.push(this.listed_item(body)?);
                    Some(())
                })?;
                return Some(Value::List(items.into()));
            }
            CompiledKind::Draw(distribution) => self.draw(distribution, span)?,
            CompiledKind::Infix(first, rest) => self.infix(first, rest)?,
            CompiledKind::Power(operands) => self.power(operands, span)?,
            CompiledKind::Compare(first, rest) => self.compare(first, rest)?,
            CompiledKind::Not(count, operand) => match self.bit(operand, "not")? {
                operand if count % 2 == 0 => operand,
                operand => self.formula().not(operand),
            },
            CompiledKind::And(operands) => self.conjunction(operands, false)?,
            CompiledKind::Or(operands) => self.conjunction(operands, true)?,
        };
        Some(Value::from(self.scope.draft.located(result, span)))
    }

    /// Evaluates what is done only once, so that its size is not taken for that of every turn.
    fn outside_loops(&mut self, code: &Compiled) -> Option<Value> {
        let mut progress = std::mem::take(&mut self.frame.progress);
        let before = self.work();
        let value = self.run(code);
        let after = self.work();
        for progress in &mut progress {
            progress.exclude(before, after);
        }
        self.frame.progress = progress;
        value
    }

    fn deferred(&mut self, expr: &Expr, positions: &[usize]) -> Option<Value> {
        /// Such a call takes about as long as this many turns of plain arithmetic.
        const TURNS: usize = 20;
        self.count_turns(TURNS, expr.span)?;
        let mut locals = Vec::new();
        for &position in positions {
            let (name, value) = self.frame.variables[position].clone();
            locals.push((name, self.leave_formula(value, expr.span)?));
        }
        let earlier = self.env.diagnostics.count();
        let outer = self.scope.locals.len();
        self.scope.locals.extend(locals);
        let located = self.evaluate(expr);
        self.scope.locals.truncate(outer);
        let Some(located) = located else {
            self.env.diagnostics.extend_messages(earlier, &self.loop_values());
            return None;
        };
        match &located.value {
            Value::Distribution(distribution) => self.draw(distribution, expr.span).map(Value::from),
            value => self.enter_formula(value, expr.span),
        }
    }

    fn indexed(&mut self, base: &Compiled, brackets: &[Vec<Option<Compiled>>], span: Span) -> Option<Value> {
        let mut value = self.run(base)?;
        for bracket in brackets {
            let mut subscripts = SmallVec::<[Subscript; 3]>::new();
            for code in bracket {
                subscripts.push(match code {
                    Some(code) => Some((self.run(code)?, code.span)),
                    None => None,
                });
            }
            value = self.index(&value, &subscripts, span)?;
        }
        Some(value)
    }

    fn slice_between(&mut self, ends: &[Option<Compiled>; 2]) -> Option<Value> {
        let mut numbers = [None; 2];
        for (number, end) in numbers.iter_mut().zip(ends) {
            if let Some(end) = end {
                let value = self.run(end)?;
                *number = Some(self.range_number(&(value, end.span))?);
            }
        }
        Some(Value::Slice { from: numbers[0].unwrap_or(0.0), to: numbers[1] })
    }

    fn called(&mut self, function: Function, name: &str, arguments: &[Compiled], span: Span) -> Option<Value> {
        if let (
            Function::Reduce(_) | Function::Extreme(_),
            [Compiled { kind: CompiledKind::Loop(body, clauses), .. }],
        ) = (function, arguments)
        {
            let first = self.frame.operands.len();
            let is_sum = function == Function::Reduce(Reduction::Sum);
            self.each_turn(clauses, span, &mut |this| {
                let term = this.scalar(body)?;
                // A sum needs no memory for its zeros, of which a sparse matrix has many.
                if !is_sum || term.factor != 0.0 {
                    this.frame.operands.push(term);
                }
                Some(())
            })?;
            return self.reduce(function, name, first, span).map(Value::from);
        }
        let arguments: SmallVec<[_; 2]> =
            arguments.iter().map(|code| Some((self.run(code)?, code.span))).collect::<Option<_>>()?;
        self.apply_function(function, name, &arguments, span)
    }

    fn listed_item(&mut self, code: &Compiled) -> Option<Located> {
        self.frame.listed += 2;
        let value = self.run(code)?;
        Some(Located { value: self.leave_formula(value, code.span)?, span: code.span })
    }
}
