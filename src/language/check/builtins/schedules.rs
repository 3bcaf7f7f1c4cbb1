//! The schedules of temperatures and learning rates.

use ebmc_core::graph::Schedule::{self, Geometric, Linear, Logarithmic, Steps};
use ebmc_core::graph::Temperature;

use super::table::*;

#[rustfmt::skip]
pub static SCHEDULES: Table<LowerValue> = table("Schedules", "a schedule", &[
    builtin("linear", |args, _| given(Linear { from: args.number("from"), to: args.number("to") }), "Changes by the same amount at each sweep.", &[
        parameter("from", Type::NonNegative, Required, "at the first sweep"),
        parameter("to", Type::NonNegative, Required, "at the last"),
    ], &[MAGNET, "simulate metropolis(temperature = linear(3, 1))"]),
    builtin("geometric", |args, _| given(Geometric { from: args.number("from"), to: args.number("to") }), "Changes by the same factor at each sweep.", &[
        parameter("from", Type::Positive, Required, "at the first sweep"),
        parameter("to", Type::Positive, Required, "at the last"),
    ], &[MAGNET, "simulate metropolis(temperature = geometric(3, 0.1))"]),
    builtin("logarithmic", |args, _| given(Logarithmic { from: args.number("from") }), "Has the value from / log2(t + 2) at sweep t = 0, 1, 2, ...", &[
        parameter("from", Type::Positive, Required, "at the first sweep"),
    ], &[MAGNET, "simulate metropolis(temperature = logarithmic(5))"]),
    builtin("steps", |args, _| given(Steps(args.numbers("values"))), "Holds each value for an equal number of sweeps.", &[
        parameter("values", Type::Temperatures, Required, "in order"),
    ], &[MAGNET, "simulate metropolis(temperature = steps([3, 2, 1]))"]),
    builtin("anneal", |_, _| Some(Value::Schedule(Temperature::Anneal)), "A geometric schedule whose range is chosen from the weights, and printed.", &[], &[MAGNET, "simulate metropolis(temperature = anneal)"]),
]);

fn given(schedule: Schedule) -> Option<Value> {
    Some(Value::Schedule(Temperature::Given(schedule)))
}
