//! The distributions of random weights.

use ebmc_core::graph::Initializer;

use super::table::*;

declare! {
    MEAN: Always<f64> = ("mean", takes::FINITE, Required, "its mean");
    SD: Always<f64> = ("sd", takes::NON_NEGATIVE, Required, "its standard deviation");
    LOW: Always<f64> = ("low", takes::FINITE, Required, "its lower end");
    HIGH: Always<f64> = ("high", takes::FINITE, Required, "its upper end");
    VALUES: Always<Arc<[f64]>> = ("values", takes::NUMBERS, Required, "such as `[-1, 1]`");
}

#[rustfmt::skip]
pub static DISTRIBUTIONS: BuiltinTable<LowerValue> = table("Random weights", "a distribution", &[
    builtin("normal", normal, "Draws each value from a normal distribution.", parameters![MEAN, SD], &[NETWORK, "energy = -coupling(w, weights = normal(0, 0.25))"]),
    builtin("uniform", uniform, "Draws each value uniformly from a range.", parameters![LOW, HIGH], &[SPINS, "energy = -bias(x, values = uniform(-1, 1))"]),
    builtin("choice", choice, "Draws each value from a list, with equal probabilities.", parameters![VALUES], &[NETWORK, "energy = -coupling(w, weights = choice([-1, 1]))"]),
]);

fn normal(arguments: &Arguments, _: &mut Env) -> Option<Value> {
    Some(Value::Distribution(Initializer::Normal { mean: arguments.get(MEAN), sd: arguments.get(SD) }))
}

fn uniform(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let low = arguments.get(LOW);
    let high = arguments.get(HIGH);
    if low > high {
        let message = "this range ends before it begins";
        return env.diagnostics.fail(Code::Range, arguments.span, message, "give the lower end first");
    }
    Some(Value::Distribution(Initializer::Uniform { low, high }))
}

fn choice(arguments: &Arguments, _: &mut Env) -> Option<Value> {
    Some(Value::Distribution(Initializer::Choice(arguments.get(VALUES))))
}
