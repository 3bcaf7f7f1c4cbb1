//! The distributions of random weights.

use ebmc_core::graph::Initializer;

use super::table::*;

#[rustfmt::skip]
pub static DISTRIBUTIONS: Table<LowerValue> = table("Random weights", "a distribution", &[
    builtin("normal", normal, "Draws each value from a normal distribution.", &[
        parameter("mean", Type::Finite, Required, "its mean"),
        parameter("sd", Type::NonNegative, Required, "its standard deviation"),
    ], &[NETWORK, "energy = -coupling(w, weights = normal(0, 0.25))"]),
    builtin("uniform", uniform, "Draws each value uniformly from a range.", &[
        parameter("low", Type::Finite, Required, "its lower end"),
        parameter("high", Type::Finite, Required, "its upper end"),
    ], &[SPINS, "energy = -bias(x, values = uniform(-1, 1))"]),
    builtin("choice", choice, "Draws each value from a list, with equal probabilities.", &[
        parameter("values", Type::Numbers, Required, "such as `[-1, 1]`"),
    ], &[NETWORK, "energy = -coupling(w, weights = choice([-1, 1]))"]),
]);

fn normal(arguments: &Arguments, _: &mut Env) -> Option<Value> {
    Some(Value::Distribution(Initializer::Normal { mean: arguments.number("mean"), sd: arguments.number("sd") }))
}

fn uniform(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let (low, high) = (arguments.number("low"), arguments.number("high"));
    if low > high {
        let message = "this range ends before it begins";
        return env.diagnostics.fail(Code::Range, arguments.span, message, "give the lower end first");
    }
    Some(Value::Distribution(Initializer::Uniform { low, high }))
}

fn choice(arguments: &Arguments, _: &mut Env) -> Option<Value> {
    Some(Value::Distribution(Initializer::Choice(arguments.numbers("values"))))
}
