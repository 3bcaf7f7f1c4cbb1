//! Integers, real units and angles obey the laws in random small models, by enumeration or by quadrature.

use ebmc::run::{self, Machine, Request, Spec};
use ebmc_algorithms::verify::{Check, Law, Subject};
use ebmc_core::graph::Action;
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_engine::SimdLevel;
use ebmc_language::check::Selection;
use proptest::prelude::*;
use proptest::sample::select;

use super::verification::CYCLES_PER_CHECK;
use super::{config, is_thorough};

const PAIRS: &str =
    "sum(uniform(-0.4, 0.4) * x[i] * x[j] for i, j in c) + sum(uniform(-1, 1) * x[i] for i in range(3))";
const COSINES: &str = "sum(normal(0, 1) * cos(x[i] - x[j] + uniform(0, 6)) + normal(0, 1) * sin(x[i] + x[j]) for i, j in c) \
                       + cos(x[0]) - sin(-x[1]) + cos(2 - x[2])";
const WELLS: &str = "sum((x[i] - 1) ^ 2 + abs(x[i] - x[j]) * uniform(0, 1) for i, j in c) + x[2] ^ 4 / 50";
const WIDE: &str = "sum(abs(x[i] - x[j]) / 40 + (x[i] / 30 - 2) ^ 2 for i, j in c)";
const FAR: &str = "sum(abs(x[i] - x[j]) / 9 + ((x[i] + 987654321) / 7) ^ 2 for i, j in c) + x[0] / 8";

/// Each type, with an energy and a constraint.
const MODELS: [[&str; 3]; 11] = [
    ["integer(-1, 1)", PAIRS, ""],
    ["integer(-3, 2)", PAIRS, ""],
    ["integer(-2, 3)", WELLS, "constraint total = dot([1, 2, 3], x) == 4"],
    ["integer(-20, 400)", WIDE, ""],
    ["integer(-1000000, 1000000)", WIDE, "constraint total = sum(x) <= 150"],
    ["integer(-987654400, -987654300)", FAR, ""],
    ["real(-1, 2)", PAIRS, "constraint total = sum(x) <= 1"],
    ["real", WELLS, ""],
    ["real(0.5)", WELLS, ""],
    ["angle", COSINES, ""],
    ["angle", WELLS, ""],
];

fn checks([kind, energy, constraint]: [&str; 3], step: &str, seed: u64, simd: SimdLevel) -> Vec<Check> {
    let text = format!("units x: {kind}[3]\nconnect c = full(x)\nenergy = {energy}\n{constraint}\nsimulate {step}");
    let request = Request { seed, ..Request::default() };
    let (compiled, diagnostics) =
        run::compile(&Spec::from_text(&text).unwrap(), &request, Selection::ALL, Machine::detect(Some(1)));
    let compiled = compiled.unwrap_or_else(|| panic!("{text}\n{diagnostics:#?}"));
    let Action::Simulate(simulation) = &compiled.steps[0].step.action else { panic!() };
    let kernel = compiled.steps[0].plan.as_ref().unwrap().kernel;
    let (model, key) = (&compiled.model().unwrap(), Key::from_seed(seed));
    let cycles = CYCLES_PER_CHECK / 4.0;
    Subject { model, simulation, kernel, simd, key, cycles, observer: &Unobserved }.checks(false).unwrap()
}

proptest! {
    #![proptest_config(config(1))]

    #[test]
    fn every_type_passes_at_every_level(seed in 0..1000u64, temperature in select(&[0.7, 2.0])) {
        let levels = SimdLevel::available();
        let levels_for = |place: usize| if is_thorough() { levels.clone() } else { vec![levels[place % levels.len()]] };
        for (model, place) in MODELS.into_iter().zip(0..) {
            let mut steps = vec![format!("metropolis(temperature = {temperature})"), "hopfield".into()];
            if model[0].starts_with("integer") {
                steps.push(format!("gibbs(temperature = {temperature})"));
            }
            if model[2].is_empty() {
                steps.push(format!("tempering(5, {temperature}, 2)"));
            }
            for (step, simd) in steps.iter().flat_map(|step| levels_for(place).into_iter().map(move |it| (step, it))) {
                let checks = checks(model, step, seed, simd);
                let is_tested = step == "hopfield" || checks.iter().any(|check| check.law == Law::Invariance);
                prop_assert!(is_tested && !checks.iter().any(Check::is_failure), "{model:?} {step}: {checks:#?}");
            }
        }
    }
}
