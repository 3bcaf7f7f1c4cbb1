//! Lists every table of built-ins, in the order of the reference page.

use super::table::{Builtin, Category, LowerValue, Table};
use super::{
    connectivity, data, distributions, evaluate, formulas, functions, learn, schedules, simulate, terms, units,
};
use crate::check::signature::Signature;

static VALUE_TABLES: [&Table<LowerValue>; 6] = [
    &connectivity::CONNECTIVITIES,
    &terms::TERMS,
    &distributions::DISTRIBUTIONS,
    &data::DATA_SOURCES,
    &functions::FUNCTIONS,
    &schedules::SCHEDULES,
];

/// The built-ins that can be called in an expression.
pub fn values() -> impl Iterator<Item = &'static Builtin<LowerValue>> + Clone {
    VALUE_TABLES.iter().flat_map(|table| table.entries)
}

pub fn signatures() -> impl Iterator<Item = (&'static Category, &'static Signature)> {
    (units::UNIT_TYPES.signatures())
        .chain(VALUE_TABLES.iter().flat_map(|table| table.signatures()))
        .chain(formulas::FORMULA_FUNCTIONS.signatures())
        .chain(learn::LEARN_RULES.signatures())
        .chain(evaluate::EVALUATE_RULES.signatures())
        .chain(simulate::SIMULATE_RULES.signatures())
}
