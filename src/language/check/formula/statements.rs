//! Evaluates a whole expression, a `constraint` or a `measure`.

use ebmc_core::diagnostic::Code;
use ebmc_core::graph::formula::Constraint;

use super::compile::Compiler;
use super::draft::DraftMeasure;
use super::host::Host;
use super::item::Item;
use super::machine::Machine;
use crate::check::value::{EnergyValue, Value};
use crate::syntax::{Clause, Expr, FamilyKind, Name};

pub fn evaluate<'a>(expr: &Expr, host: &mut impl Host<'a>) -> Option<Value> {
    let mut machine = Machine::new(host);
    let code = Compiler::new(&mut machine).compile(expr)?;
    let item = machine.item(&code)?;
    machine.value_of(item, expr.span)
}

/// Returns what the name stands for in later statements.
pub fn add_family<'a>(
    kind: FamilyKind,
    name: &Name,
    expr: &Expr,
    loops: &[Clause],
    host: &mut impl Host<'a>,
) -> Option<Value> {
    host.draft().measured_clauses = (kind == FamilyKind::Measure).then(Vec::new);
    let value = evaluate_family(kind, name, expr, loops, host);
    host.draft().measured_clauses = None;
    value
}

fn evaluate_family<'a>(
    kind: FamilyKind,
    name: &Name,
    expr: &Expr,
    loops: &[Clause],
    host: &mut impl Host<'a>,
) -> Option<Value> {
    let mut machine = Machine::new(host);
    let (body, clauses) = Compiler::new(&mut machine).comprehension(expr, loops)?;
    let mut family =
        Constraint { name: name.text.clone(), conditions: Vec::new(), loop_names: Vec::new(), loop_values: Vec::new() };
    machine.each_turn(&clauses, expr.span, &mut |machine| {
        let item = match kind {
            FamilyKind::Measure => machine.scalar(&body)?,
            FamilyKind::Constraint => machine.bit(&body, "constraint")?,
        };
        if kind == FamilyKind::Constraint && !machine.formula().may_hold(item) {
            let skip = if loops.is_empty() { "" } else { ", or pass over this turn with `if`" };
            let help = format!("no values of the units make it true; correct it{skip}");
            return machine.fail(Code::Model, expr.span, "this constraint can never hold", help);
        }
        if family.conditions.is_empty() {
            family.loop_names = machine.variables.iter().map(|(name, _)| name.to_string()).collect();
        }
        family.conditions.push(item);
        machine.listed += 4;
        // The innermost turn stands in for a value that is not a number.
        let turn = machine.progress.last().map_or(0, |progress| progress.turn);
        family.loop_values.extend(machine.variables.iter().map(|(_, item)| match item {
            Item::Scalar(value) => value.factor,
            Item::Row(_, row) => *row as f64,
            _ => turn as f64,
        }));
        Some(())
    })?;
    let (span, is_list, items) = (expr.span, !loops.is_empty(), &family.conditions);
    if items.is_empty() {
        machine.loader.diagnostics.emit(Code::Unused, span, "this loop has no turns", "check its range and its `if`");
    }
    let value = match (kind, &items[..]) {
        (FamilyKind::Measure, &[item]) if !is_list => EnergyValue::of_operand(item, span),
        (FamilyKind::Measure, _) => Value::Declared("a measure with `for`"),
        (FamilyKind::Constraint, _) => Value::Declared("a constraint"),
    };
    match kind {
        FamilyKind::Measure => {
            let hard_clauses = host.draft().measured_clauses.take().unwrap_or_default();
            let measure = DraftMeasure { name: family.name, is_list, items: family.conditions, hard_clauses };
            host.draft().measures.push(measure)
        }
        FamilyKind::Constraint => host.draft().constraints.push((family, span)),
    }
    Some(value)
}
