//! Lists every table of built-ins, in the order of the reference page.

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

#[derive(Clone, Copy)]
pub struct Entry {
    pub category: &'static Category,
    pub signature: &'static Signature,
    pub position: Position,
}

impl Entry {
    pub fn all() -> impl Iterator<Item = Self> {
        let values = VALUE_TABLES.iter().flat_map(|&(kind, table)| entries(table, Position::Expression(kind)));
        entries(&units::UNIT_TYPES, Position::UnitType)
            .chain(values)
            .chain(entries(&formulas::FORMULA_FUNCTIONS, Position::Expression(ValueKind::Plain)))
            .chain(entries(&learn::LEARN_RULES, Position::Rule(StepKind::Learn)))
            .chain(entries(&evaluate::EVALUATE_RULES, Position::Rule(StepKind::Evaluate)))
            .chain(entries(&simulate::SIMULATE_RULES, Position::Rule(StepKind::Simulate)))
    }

    pub fn find(name: &str) -> Option<Self> {
        Self::all().find(|entry| entry.signature.name == name)
    }
}

fn entries<L>(table: &'static BuiltinTable<L>, position: Position) -> impl Iterator<Item = Entry> {
    table.entries.iter().map(move |builtin| Entry {
        category: &table.category,
        signature: &builtin.signature,
        position,
    })
}
