//! The `schedule` statement, and its use in a formula, where it stands as a weight that nothing learns.

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::formula::Operand;
use ebmc_core::graph::{DeclaredWeight, Graph, Initializer, Schedule, Temperature};
use ebmc_core::limits::MAGNITUDE;

use super::coerce::coerce;
use super::diagnostics::Diagnostics;
use super::formula::Draft;
use super::loader::Loader;
use super::signature::Type;
use super::value::{Located, Value};
use crate::syntax::Name;

pub fn named_schedule(name: &Name, given: Located, loader: Loader) -> Option<Value> {
    let schedule = match given.value {
        Value::Schedule(schedule, _) => schedule,
        Value::Number(value) => Temperature::Given(Schedule::Constant(value)),
        _ => return coerce(Type::Temperature, given, &name.text, loader).map(|located| located.value),
    };
    Some(Value::Schedule(schedule, Some(name.text.as_str().into())))
}

/// Its first use declares its weight.
pub fn schedule_in_formula(
    (schedule, name): (&Temperature, Option<&str>),
    span: Span,
    draft: &mut Draft,
    graph: &Graph,
    diagnostics: &Diagnostics,
) -> Option<Operand> {
    let refuse = |message: &str, help: &str| diagnostics.fail(Code::Type, span, message, help);
    let Temperature::Given(schedule) = schedule else {
        return refuse("`anneal` is only a temperature", "give the values, as in `linear(0, 1)`");
    };
    let Some(name) = name else {
        return refuse("a schedule in a formula needs a name", "write `schedule H = ...` above, and use `H` here");
    };
    if schedule.extreme().abs() > MAGNITUDE {
        return refuse(&format!("`{name}` holds a number that is infinite or above {MAGNITUDE:e}"), "scale it down");
    } else if let Some(value) = schedule.fixed() {
        return Some(Operand::constant(value));
    }
    let known = graph.declared.iter().chain(&draft.new_schedules).find(|weight| weight.name == name);
    let position = known.map(|weight| weight.first).unwrap_or_else(|| {
        let first = graph.declared_count() + draft.new_schedules.len();
        draft.new_schedules.push(DeclaredWeight {
            name: name.into(),
            shape: Vec::new(),
            first,
            start: Initializer::Constant(schedule.at(0, 2)),
            awaits_learning: false,
            schedule: Some(schedule.clone()),
        });
        first
    });
    Some(draft.weight(Operand::constant(position as f64)))
}
