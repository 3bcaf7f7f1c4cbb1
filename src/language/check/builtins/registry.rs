//! Lists every table of built-ins, in the order of the reference page.

use std::iter::repeat;

use super::table::{Builtin, BuiltinTable, Category, LowerValue};
use super::{
    connectivity, data, distributions, evaluate, formulas, functions, learn, schedules, simulate, terms, units,
};
use crate::check::signature::{Signature, ValueKind};
use crate::syntax::StepKind;

static VALUE_TABLES: [(ValueKind, &BuiltinTable<LowerValue>); 6] = [
    (ValueKind::Connectivity, &connectivity::CONNECTIVITIES),
    (ValueKind::Term, &terms::TERMS),
    (ValueKind::Distribution, &distributions::DISTRIBUTIONS),
    (ValueKind::Data, &data::DATA_SOURCES),
    (ValueKind::Plain, &functions::FUNCTIONS),
    (ValueKind::Schedule, &schedules::SCHEDULES),
];

/// The built-ins that can be called in an expression.
pub fn values() -> impl Iterator<Item = &'static Builtin<LowerValue>> + Clone {
    VALUE_TABLES.iter().flat_map(|(_, table)| table.entries)
}

/// Where in a spec a built-in may stand.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    UnitType,
    Expression(ValueKind),
    Rule(StepKind),
}

pub fn signatures() -> impl Iterator<Item = (&'static Category, &'static Signature)> {
    with_positions().map(|(_, entry)| entry)
}

pub fn with_positions() -> impl Iterator<Item = (Position, (&'static Category, &'static Signature))> {
    let values =
        VALUE_TABLES.iter().flat_map(|&(kind, table)| repeat(Position::Expression(kind)).zip(table.signatures()));
    let rule = |kind| repeat(Position::Rule(kind));
    (repeat(Position::UnitType).zip(units::UNIT_TYPES.signatures()))
        .chain(values)
        .chain(repeat(Position::Expression(ValueKind::Plain)).zip(formulas::FORMULA_FUNCTIONS.signatures()))
        .chain(rule(StepKind::Learn).zip(learn::LEARN_RULES.signatures()))
        .chain(rule(StepKind::Evaluate).zip(evaluate::EVALUATE_RULES.signatures()))
        .chain(rule(StepKind::Simulate).zip(simulate::SIMULATE_RULES.signatures()))
}
