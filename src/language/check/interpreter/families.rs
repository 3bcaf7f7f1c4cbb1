//! Evaluates a `constraint` or a `measure`.

use ebmc_core::diagnostic::Code;
use ebmc_core::graph::formula::Constraint;

use super::compile::Compiler;
use super::state::Interpreter;
use crate::check::formula::DraftMeasure;
use crate::check::value::{EnergyValue, Value};
use crate::syntax::{Clause, Expr, FamilyKind, Name};

impl Interpreter<'_> {
    /// Returns what the name stands for in later statements.
    pub fn add_family(&mut self, kind: FamilyKind, name: &Name, expr: &Expr, loops: &[Clause]) -> Option<Value> {
        if kind == FamilyKind::Constraint {
            let constraint = self.unroll_family(kind, name, expr, loops)?;
            self.scope.draft.constraints.push((constraint, expr.span));
            return Some(Value::Declared("a constraint"));
        }
        let family = self.withholding_constraints(name, |this| this.unroll_family(kind, name, expr, loops));
        let Constraint { name, conditions: items, .. } = family?;
        let is_list = !loops.is_empty();
        let value = match items[..] {
            [item] if !is_list => EnergyValue::of_operand(item, expr.span),
            _ => Value::Declared("a measure with `for`"),
        };
        self.scope.draft.measures.push(DraftMeasure { name, is_list, items });
        Some(value)
    }

    /// The constraints of any file that `evaluate` meets then hold only if the energy or a constraint uses the name.
    pub fn withholding_constraints<T>(&mut self, name: &Name, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        self.scope.draft.withheld_constraints = Some(Vec::new());
        let result = evaluate(self);
        let draft = &mut self.scope.draft;
        draft.withheld_by_name.insert(name.text.clone(), draft.withheld_constraints.take().unwrap_or_default());
        result
    }

    fn unroll_family(&mut self, kind: FamilyKind, name: &Name, expr: &Expr, loops: &[Clause]) -> Option<Constraint> {
        let (body, clauses) = Compiler::new(self).comprehension(expr, loops)?;
        let mut family = Constraint {
            name: name.text.clone(),
            conditions: Vec::new(),
            loop_names: Vec::new(),
            loop_values: Vec::new(),
        };
        self.each_turn(&clauses, expr.span, &mut |this| {
            let item = match kind {
                FamilyKind::Measure => this.scalar(&body)?,
                FamilyKind::Constraint => this.bit(&body, "constraint")?,
            };
            if kind == FamilyKind::Constraint && this.formula().is_weighted(item) {
                let help = "which states are feasible cannot change; use a `param`, or write a term in the energy";
                return this.fail(Code::Model, expr.span, "a constraint may not use a weight or a schedule", help);
            }
            if kind == FamilyKind::Constraint && !this.formula().may_hold(item) {
                let skip = if loops.is_empty() { "" } else { ", or pass over this turn with `if`" };
                let help = format!("no values of the units make it true; correct it{skip}");
                return this.fail(Code::Model, expr.span, "this constraint can never hold", help);
            }
            if family.conditions.is_empty() {
                family.loop_names = this.frame.variables.iter().map(|(name, _)| name.to_string()).collect();
            }
            family.conditions.push(item);
            this.frame.listed += 4;
            // The innermost turn stands in for a value that is not a number.
            let turn = this.frame.progress.last().map_or(0, |progress| progress.turn);
            family.loop_values.extend(this.frame.variables.iter().map(|(_, item)| match item {
                Value::Number(number) => *number,
                Value::Row(_, row) => *row as f64,
                _ => turn as f64,
            }));
            Some(())
        })?;
        if family.conditions.is_empty() {
            self.env.diagnostics.emit(
                Code::Unused,
                expr.span,
                "this loop has no turns",
                "check its range and its `if`",
            );
        }
        Some(family)
    }
}
