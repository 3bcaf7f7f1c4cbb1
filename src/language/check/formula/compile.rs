//! Resolves an expression's names and calls. All of its mistakes that no loop value affects are found here, at once.

use std::cell::OnceCell;

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::limits::LOOP_CLAUSES;

use super::code::{Compiled, Function, Kind, LoopClause};
use super::host::Host;
use super::item::Item;
use super::machine::Machine;
use super::slips::{self, LoopVariable};
use crate::check::diagnostics::{collect_all, if_given};
use crate::check::value::Value;
use crate::syntax::{Call, Clause, Expr, ExprKind};

pub struct Compiler<'c, 'm, 'a, H> {
    machine: &'c mut Machine<'m, 'a, H>,
    variables: Vec<LoopVariable<'m>>,
    /// The outermost variable that the current call uses. A draw counts as using the outermost of all.
    outermost_used: usize,
}

impl<'c, 'm, 'a, H: Host<'a>> Compiler<'c, 'm, 'a, H> {
    pub fn new(machine: &'c mut Machine<'m, 'a, H>) -> Self {
        Self { machine, variables: Vec::new(), outermost_used: usize::MAX }
    }

    pub fn compile(&mut self, expr: &'m Expr) -> Option<Compiled<'m>> {
        let kind = match &expr.kind {
            ExprKind::Name(name) if let Some(position) = self.position(&name.text) => {
                self.outermost_used = self.outermost_used.min(position);
                Kind::Variable(position)
            }
            ExprKind::Call(call) if let Some((function, arguments)) = self.machine.host.function(call) => {
                self.once(expr.span, |this| this.call(function, call, arguments))?
            }
            ExprKind::Number(_)
            | ExprKind::Bool(_)
            | ExprKind::Text(_)
            | ExprKind::Unknown
            | ExprKind::Name(_)
            | ExprKind::Call(_)
            | ExprKind::Map(_) => self.ordinary(expr)?,
            ExprKind::List(items) => self.once(expr.span, |this| this.all(items).map(Kind::List))?,
            ExprKind::Comprehension(body, clauses) => {
                let (body, clauses) = self.comprehension(body, clauses)?;
                Kind::Loop(Box::new(body), clauses)
            }
            ExprKind::Index(base, brackets) => {
                let base = self.compile(base);
                let mut bracket = |subscripts: &'m Vec<Option<Expr>>| {
                    collect_all(
                        subscripts.iter().map(|subscript| if_given(subscript.as_ref().map(|expr| self.compile(expr)))),
                    )
                };
                let brackets = collect_all(brackets.iter().map(&mut bracket));
                Kind::Index(Box::new(base?), brackets?)
            }
            ExprKind::Infix(first, rest) => {
                let (first, rest) = (self.compile(first), self.tagged(rest));
                let (first, rest) = (first?, rest?);
                slips::check_product(
                    &first,
                    &rest,
                    &self.variables,
                    self.machine.graph,
                    self.machine.loader.diagnostics,
                );
                Kind::Infix(Box::new(first), rest)
            }
            ExprKind::Power(operands) => Kind::Power(self.tagged(operands)?),
            ExprKind::Compare(first, rest) => {
                let (first, rest) = (self.compile(first), self.tagged(rest));
                Kind::Compare(Box::new(first?), rest?)
            }
            ExprKind::Not(count, operand) => Kind::Not(*count, Box::new(self.compile(operand)?)),
            ExprKind::And(operands) => Kind::And(self.all(operands)?),
            ExprKind::Or(operands) => Kind::Or(self.all(operands)?),
        };
        Some(Compiled { kind, span: expr.span })
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.variables.iter().rposition(|variable| variable.name == name)
    }

    fn all(&mut self, exprs: impl IntoIterator<Item = &'m Expr>) -> Option<Vec<Compiled<'m>>> {
        collect_all(exprs.into_iter().map(|expr| self.compile(expr)))
    }

    fn tagged<T: Copy>(&mut self, exprs: &'m [(T, Expr)]) -> Option<Vec<(T, Compiled<'m>)>> {
        collect_all(exprs.iter().map(|(tag, expr)| Some((*tag, self.compile(expr)?))))
    }

    /// What no loop around it changes is kept from its first turn, so that `mean(x)` in a loop is one sum.
    fn once(&mut self, span: Span, compile: impl FnOnce(&mut Self) -> Option<Kind<'m>>) -> Option<Kind<'m>> {
        let before = std::mem::replace(&mut self.outermost_used, usize::MAX);
        let kind = compile(self);
        let is_invariant = !self.variables.is_empty() && self.outermost_used >= self.variables.len();
        self.outermost_used = self.outermost_used.min(before);
        if is_invariant { Some(Kind::Once(OnceCell::new(), Box::new(Compiled { kind: kind?, span }))) } else { kind }
    }

    /// A literal, a name or a call that the evaluator of ordinary expressions handles.
    fn ordinary(&mut self, expr: &'m Expr) -> Option<Kind<'m>> {
        let is_used = |&position: &usize| expr.mentions(&|name| self.position(name) == Some(position));
        let used: Vec<usize> = (0..self.variables.len()).filter(is_used).collect();
        if !used.is_empty() {
            // It may be a draw.
            self.outermost_used = 0;
            return Some(Kind::Outer(expr, used));
        }
        Some(match self.machine.host.evaluate_with(expr, Vec::new())?.value {
            Value::Distribution(distribution) => {
                self.outermost_used = 0;
                Kind::Draw(distribution)
            }
            value => Kind::Constant(self.machine.item_of(&value, expr.span)?),
        })
    }

    /// `arguments` is `None` if they do not fit the function. They are still compiled, so that their names count as used.
    fn call(&mut self, function: Function, call: &'m Call, arguments: Option<Vec<&'m Expr>>) -> Option<Kind<'m>> {
        let Some(arguments) = arguments else {
            let diagnostics = self.machine.loader.diagnostics;
            diagnostics.suppress(|| self.all(call.arguments.iter().map(|argument| &argument.value)));
            return None;
        };
        let (compiled, diagnostics) = (self.all(arguments.iter().copied())?, self.machine.loader.diagnostics);
        match (function, &compiled[..], &arguments[..]) {
            (Function::Dot, [a, b], _) => {
                slips::check_factors([a, b].into_iter(), &self.variables, self.machine.graph, diagnostics)
            }
            (Function::Range, [end] | [_, end, ..], [written] | [_, written, ..]) => {
                self.check_range_of_rows(end, written)
            }
            _ => {}
        }
        Some(Kind::Call(function, &call.name.text, compiled))
    }

    /// `count` gives the rows of data, and a list of numbers is one row.
    fn check_range_of_rows(&mut self, end: &Compiled, written: &Expr) {
        let is_one = matches!(end.kind, Kind::Constant(Item::Scalar(count)) if count.as_constant() == Some(1.0));
        if is_one && matches!(&written.kind, ExprKind::Call(call) if call.name.text == "count") {
            let (message, help) =
                ("this is a single row, so the loop has one turn", "`size` gives the number of its cells");
            self.machine.loader.diagnostics.emit(Code::Suspect, written.span, message, help);
        }
    }

    pub fn comprehension(
        &mut self,
        body: &'m Expr,
        clauses: &'m [Clause],
    ) -> Option<(Compiled<'m>, Vec<LoopClause<'m>>)> {
        if clauses.len() > LOOP_CLAUSES {
            let message = format!("a loop has at most {LOOP_CLAUSES} `for` and `if` clauses");
            return self.machine.fail(Code::Limit, body.span, message, "loop over the rows of a table instead");
        }
        let outer = self.variables.len();
        let clauses = collect_all(clauses.iter().map(|clause| self.clause(clause)));
        let body = self.compile(body);
        self.variables.truncate(outer);
        body.zip(clauses)
    }

    fn clause(&mut self, clause: &'m Clause) -> Option<LoopClause<'m>> {
        let (names, items) = match clause {
            Clause::If(condition) => return self.compile(condition).map(LoopClause::If),
            Clause::For(names, items) => (names, self.compile(items)),
        };
        let constant = items
            .as_ref()
            .and_then(|items| if let Kind::Constant(item) = &items.kind { Some(item.clone()) } else { None });
        let rows_of = if let (Some(Item::Table(table)), [_]) = (&constant, &names[..]) { Some(table) } else { None };
        self.variables.extend(names.iter().map(|name| LoopVariable { name: &name.text, rows_of: rows_of.cloned() }));
        let mut items = items?;
        if let Some(constant) = constant {
            items.kind = Kind::Constant(self.machine.iterable(constant, items.span)?);
        }
        Some(LoopClause::For(names, items))
    }
}
