//! The schedules of temperatures, learning rates and factors in the energy.

use ebmc_core::graph::Schedule::{self, Geometric, Linear, Logarithmic, PiecewiseLinear, Steps};
use ebmc_core::graph::Temperature;

use super::table::*;

declare! {
    LINEAR_FROM: Always<Arc<[f64]>> = ("from", takes::SHAPE, Required, "at the first sweep or, without `to`, the values that it passes through at equal intervals");
    LINEAR_TO: Maybe<f64> = ("to", takes::FINITE, OptionalPositional("none"), "at the last");
    FROM: Always<f64> = ("from", takes::POSITIVE, Required, "at the first sweep");
    TO: Always<f64> = ("to", takes::POSITIVE, Required, "at the last");
    VALUES: Always<Arc<[f64]>> = ("values", takes::SCHEDULED, Required, "in order");
}

#[rustfmt::skip]
pub static SCHEDULES: BuiltinTable<LowerValue> = table("Schedules", "a schedule", &[
    builtin("linear", linear, "Changes by the same amount at each sweep.", parameters![LINEAR_FROM, LINEAR_TO], &[MAGNET, "simulate metropolis(temperature = linear(3, 1))"]),
    builtin("geometric", |args, _| given(Geometric { from: args.get(FROM), to: args.get(TO) }), "Changes by the same factor at each sweep.", parameters![FROM, TO], &[MAGNET, "simulate metropolis(temperature = geometric(3, 0.1))"]),
    builtin("logarithmic", |args, _| given(Logarithmic { from: args.get(FROM) }), "Has the value from / log2(t + 2) at sweep t = 0, 1, 2, ...", parameters![FROM], &[MAGNET, "simulate metropolis(temperature = logarithmic(5))"]),
    builtin("steps", |args, _| given(Steps(args.get(VALUES))), "Holds each value for an equal number of sweeps.", parameters![VALUES], &[MAGNET, "simulate metropolis(temperature = steps([3, 2, 1]))"]),
    builtin("anneal", |_, _| Some(Value::Schedule(Temperature::Anneal, None)), "A geometric schedule whose range is chosen from the weights, and printed.", &[], &[MAGNET, "simulate metropolis(temperature = anneal)"]),
]);

fn given(schedule: Schedule) -> Option<Value> {
    Some(Value::Schedule(Temperature::Given(schedule), None))
}

fn linear(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let values = arguments.get(LINEAR_FROM);
    match (&values[..], arguments.optional(LINEAR_TO)) {
        (&[from], Some(to)) | (&[from, to], None) => given(Linear { from, to }),
        ([_, _, ..], None) => given(PiecewiseLinear(values)),
        _ => {
            let message = "`linear` takes two numbers, or one list of two or more";
            env.diagnostics.fail(Code::Argument, arguments.span, message, "write `linear(3, 1)` or `linear([0, 1, 0])`")
        }
    }
}
