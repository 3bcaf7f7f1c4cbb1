//! Resolves an expression's names and calls, and reports all its mistakes that no loop variable affects.
//!
//! What stands outside any formula is evaluated here, and becomes a constant.

use std::cell::OnceCell;

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::limits::LOOP_CLAUSES;

use super::code::{Compiled, CompiledKind, LoopClause};
use super::slips::{self, LoopVariable};
use super::state::Interpreter;
use crate::check::binding::match_arguments;
use crate::check::builtins::{Builtin, FORMULA_FUNCTIONS, Function};
use crate::check::diagnostics::{collect_all, if_given};
use crate::check::value::{Located, Value};
use crate::syntax::{Call, Clause, Expr, ExprKind};

impl Interpreter<'_> {
    pub fn evaluate(&mut self, expr: &Expr) -> Option<Located> {
        let outer = std::mem::take(&mut self.frame);
        let value = self.compile_and_run(expr);
        self.frame = outer;
        Some(Located { value: value?, span: expr.span })
    }

    fn compile_and_run(&mut self, expr: &Expr) -> Option<Value> {
        match Compiler::new(self).compile_kind(expr, Place::Outside)? {
            CompiledKind::Constant(value) => Some(value),
            kind => {
                let value = self.run(&Compiled { kind, span: expr.span })?;
                self.leave_formula(value, expr.span)
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    InFormula,
}

pub struct Compiler<'c, 'a, 'e> {
    interpreter: &'c mut Interpreter<'a>,
    variables: Vec<LoopVariable<'e>>,
    /// The outermost variable that the current call uses. A draw counts as using the outermost of all.
    outermost_used: usize,
}

impl<'c, 'a, 'e> Compiler<'c, 'a, 'e> {
    pub fn new(interpreter: &'c mut Interpreter<'a>) -> Self {
        Self { interpreter, variables: Vec::new(), outermost_used: usize::MAX }
    }

    /// A part of a formula.
    fn compile(&mut self, expr: &'e Expr) -> Option<Compiled<'e>> {
        let kind = match self.compile_kind(expr, Place::InFormula)? {
            CompiledKind::Constant(Value::Distribution(distribution)) => {
                self.outermost_used = 0;
                CompiledKind::Draw(distribution)
            }
            CompiledKind::Constant(value) => CompiledKind::Constant(self.interpreter.enter_formula(&value, expr.span)?),
            other => other,
        };
        Some(Compiled { kind, span: expr.span })
    }

    fn compile_kind(&mut self, expr: &'e Expr, place: Place) -> Option<CompiledKind<'e>> {
        use CompiledKind::Constant;
        let is_outside = place == Place::Outside;
        Some(match &expr.kind {
            ExprKind::Number(number) => Constant(Value::Number(*number)),
            ExprKind::Bool(flag) => Constant(Value::Bool(*flag)),
            ExprKind::Text(text) => Constant(Value::text(text, self.interpreter.env.loader.context.folder)),
            ExprKind::Unknown => Constant(Value::Unknown),
            ExprKind::Name(name) if let Some(position) = self.position(&name.text) => {
                self.outermost_used = self.outermost_used.min(position);
                CompiledKind::Variable(position)
            }
            ExprKind::Name(name) => Constant(self.interpreter.look_up(name)?),
            ExprKind::Call(call) if let Some(function) = FORMULA_FUNCTIONS.find(&call.name.text) => {
                self.once(expr.span, |this| this.function(function, call))?
            }
            ExprKind::Call(_) | ExprKind::Map(_) if let used @ [_, ..] = &self.variables_in(expr)[..] => {
                // It may be a draw.
                self.outermost_used = 0;
                CompiledKind::Deferred(expr, used.to_vec())
            }
            ExprKind::Call(call) => Constant(self.interpreter.call(call)?),
            ExprKind::Map(entries) => Constant(self.interpreter.map(entries)?),
            ExprKind::List(items) if is_outside => {
                let items = collect_all(items.iter().map(|item| self.interpreter.evaluate(item)))?;
                Constant(Value::List(items.into()))
            }
            ExprKind::List(items) => self.once(expr.span, |this| this.all(items).map(CompiledKind::List))?,
            ExprKind::Comprehension(body, clauses) => {
                let (body, clauses) = self.comprehension(body, clauses)?;
                CompiledKind::Loop(Box::new(body), clauses)
            }
            ExprKind::Index(base, brackets) => {
                let base = self.compile(base);
                let brackets = collect_all(brackets.iter().map(|subscripts| self.subscripts(subscripts)));
                CompiledKind::Index(Box::new(base?), brackets?)
            }
            ExprKind::Slice(ends) => {
                let [from, to] = ends.each_ref().map(|end| if_given(end.as_ref().map(|end| self.compile(end))));
                CompiledKind::Slice([from?, to?].into())
            }
            ExprKind::Conditional(cases, otherwise) => self.conditional(cases, otherwise, place)?,
            ExprKind::Infix(first, rest) if is_outside => Constant(self.interpreter.infix_of_terms(first, rest)?),
            ExprKind::Infix(first, rest) => {
                let first = self.compile(first);
                let (first, rest) = first.zip(self.tagged(rest))?;
                slips::check_product(&first, &rest, &self.variables, &self.interpreter.env);
                CompiledKind::Infix(Box::new(first), rest)
            }
            ExprKind::Power(operands) if is_outside => Constant(self.interpreter.power_of_terms(operands, expr.span)?),
            ExprKind::Power(operands) => CompiledKind::Power(self.tagged(operands)?),
            ExprKind::Compare(first, rest) => {
                let first = self.compile(first);
                let rest = self.tagged(rest);
                CompiledKind::Compare(Box::new(first?), rest?)
            }
            ExprKind::Not(count, operand) => CompiledKind::Not(*count, Box::new(self.compile(operand)?)),
            ExprKind::And(operands) => CompiledKind::And(self.all(operands)?),
            ExprKind::Or(operands) => CompiledKind::Or(self.all(operands)?),
        })
    }

    /// Outside a formula, a value that its conditions alone choose keeps its type.
    fn conditional(
        &mut self,
        mut cases: &'e [[Expr; 2]],
        otherwise: &'e Expr,
        place: Place,
    ) -> Option<CompiledKind<'e>> {
        if place == Place::Outside {
            for part in cases.iter().flatten().chain([otherwise]) {
                self.interpreter.scope.mark_mentioned(part);
            }
            while let Some(([value, condition], rest)) = cases.split_first() {
                let condition = self.compile(condition)?;
                match self.interpreter.bit(&condition, "if")?.as_constant() {
                    Some(0.0) => cases = rest,
                    Some(_) => return self.compile_kind(value, place),
                    None => break,
                }
            }
            if cases.is_empty() {
                return self.compile_kind(otherwise, place);
            }
        }
        let cases = collect_all(cases.iter().map(|case| {
            let [value, condition] = case.each_ref().map(|part| self.compile(part));
            Some([value?, condition?])
        }));
        let otherwise = self.compile(otherwise);
        Some(CompiledKind::Conditional(cases?, otherwise?.into()))
    }

    /// The positions of the loop variables that it uses.
    fn variables_in(&self, expr: &Expr) -> Vec<usize> {
        let is_used = |&position: &usize| expr.mentions(&|name| self.position(name) == Some(position));
        (0..self.variables.len()).filter(is_used).collect()
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.variables.iter().rposition(|variable| variable.name == name)
    }

    fn all(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<Vec<Compiled<'e>>> {
        collect_all(exprs.into_iter().map(|expr| self.compile(expr)))
    }

    fn tagged<T: Copy>(&mut self, exprs: &'e [(T, Expr)]) -> Option<Vec<(T, Compiled<'e>)>> {
        collect_all(exprs.iter().map(|(tag, expr)| Some((*tag, self.compile(expr)?))))
    }

    fn subscripts(&mut self, subscripts: &'e [Option<Expr>]) -> Option<Vec<Option<Compiled<'e>>>> {
        collect_all(subscripts.iter().map(|subscript| if_given(subscript.as_ref().map(|expr| self.compile(expr)))))
    }

    /// What no loop around it changes is kept from its first turn, so that `mean(x)` in a loop is one sum.
    fn once(
        &mut self,
        span: Span,
        compile: impl FnOnce(&mut Self) -> Option<CompiledKind<'e>>,
    ) -> Option<CompiledKind<'e>> {
        let before = std::mem::replace(&mut self.outermost_used, usize::MAX);
        let kind = compile(self);
        let is_invariant = !self.variables.is_empty() && self.outermost_used >= self.variables.len();
        self.outermost_used = self.outermost_used.min(before);
        if is_invariant {
            Some(CompiledKind::Once(OnceCell::new(), Box::new(Compiled { kind: kind?, span })))
        } else {
            kind
        }
    }

    fn function(&mut self, function: &Builtin<Function>, call: &'e Call) -> Option<CompiledKind<'e>> {
        let diagnostics = self.interpreter.env.diagnostics;
        let Some(arguments) = match_arguments(&function.signature, call, diagnostics) else {
            // They are still compiled, so that their names count as used.
            diagnostics.suppress(|| self.all(call.arguments.iter().map(|argument| &argument.value)));
            return None;
        };
        let compiled = self.all(arguments.iter().copied())?;
        match (function.lowering, &compiled[..], &arguments[..]) {
            (Function::Dot, [a, b], _) => {
                slips::check_factors([a, b].into_iter(), &self.variables, &self.interpreter.env)
            }
            (Function::Range, [end] | [_, end, ..], [written] | [_, written, ..]) => {
                self.check_range_of_rows(end, written)
            }
            _ => {}
        }
        Some(CompiledKind::Call(function.lowering, function.signature.name, compiled))
    }

    /// `count` gives the rows of data, and a list of numbers is one row.
    fn check_range_of_rows(&mut self, end: &Compiled, written: &Expr) {
        let is_one = matches!(end.kind, CompiledKind::Constant(Value::Number(1.0)));
        if is_one && matches!(&written.kind, ExprKind::Call(call) if call.name.text == "count") {
            let message = "this is a single row, so the loop has one turn";
            let help = "`size` gives the number of its cells";
            self.interpreter.env.diagnostics.emit(Code::Suspect, written.span, message, help);
        }
    }

    pub fn comprehension(
        &mut self,
        body: &'e Expr,
        clauses: &'e [Clause],
    ) -> Option<(Compiled<'e>, Vec<LoopClause<'e>>)> {
        if clauses.len() > LOOP_CLAUSES {
            let message = format!("a loop has at most {LOOP_CLAUSES} `for` and `if` clauses");
            return self.interpreter.fail(Code::Limit, body.span, message, "loop over the rows of a table instead");
        }
        let outer = self.variables.len();
        let clauses = collect_all(clauses.iter().map(|clause| self.clause(clause)));
        let body = self.compile(body);
        self.variables.truncate(outer);
        body.zip(clauses)
    }

    fn clause(&mut self, clause: &'e Clause) -> Option<LoopClause<'e>> {
        let (names, items) = match clause {
            Clause::If(condition) => return self.compile(condition).map(LoopClause::If),
            Clause::For(names, items) => (names, self.compile(items)),
        };
        let constant = match &items {
            Some(Compiled { kind: CompiledKind::Constant(value), .. }) => Some(value.clone()),
            _ => None,
        };
        let rows_of = match &constant {
            Some(Value::Table(table)) if names.len() == 1 => Some(table),
            _ => None,
        };
        self.variables.extend(names.iter().map(|name| LoopVariable { name: &name.text, rows_of: rows_of.cloned() }));
        let mut items = items?;
        if let Some(constant) = constant {
            items.kind = CompiledKind::Constant(self.interpreter.iterable(constant, items.span)?);
        }
        Some(LoopClause::For(names.iter().map(|name| name.text.as_str().into()).collect(), items))
    }
}
