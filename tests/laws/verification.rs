//! `ebmc verify` passes the real kernels on random models, and catches bugs that are planted in the reference.

use ebmc_algorithms::verify::{Check, Law, Subject};
use ebmc_core::graph::Dynamics;
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_engine::{Reference, flip_probability};
use proptest::prelude::*;
use proptest::sample::select;

use super::models::{WEIGHTS, inputs, medium, mixed, with_variances};
use super::{Backend, Trial, config};

const STEPS: [&str; 5] = [
    "gibbs(temperature = 2, ",
    "metropolis(temperature = 1.5, order = random, ",
    "metropolis(temperature = 0, ",
    "tempering(3, 1, 3, ",
    "mean_field(temperature = 9, ",
];

/// A fifth of what `ebmc verify` takes. The laws make hundreds of checks, and show that less still catches bugs.
pub const CYCLES_PER_CHECK: f64 = 2e8;

pub fn checks(trial: &Trial, Backend { kernel, simd }: Backend, with_mixing: bool) -> Vec<Check> {
    let (model, simulation, key) = (&trial.whole, &trial.simulation, Key::from_seed(trial.seed));
    Subject { model, simulation, kernel, simd, key, cycles: CYCLES_PER_CHECK, observer: &Unobserved }
        .checks(with_mixing)
        .unwrap()
}

const WRONG_SIGN: Reference =
    Reference { flip_probability: |rule, delta, t| flip_probability(rule, -delta, t), ..Reference::CORRECT };
const FIVE_PERCENT_HOT: Reference =
    Reference { flip_probability: |rule, delta, t| flip_probability(rule, delta, 1.05 * t), ..Reference::CORRECT };
const ALWAYS_SYNCHRONOUS: Reference = Reference { is_always_synchronous: true, ..Reference::CORRECT };
const TIES_ALWAYS_FLIP: Reference = Reference {
    flip_probability: |rule, delta, t| {
        if delta == 0.0 && rule == Dynamics::Metropolis { 1.0 } else { flip_probability(rule, delta, t) }
    },
    ..Reference::CORRECT
};

fn failures(text: &str, kernel: &'static Reference) -> Vec<Check> {
    let mut checks = checks(&Trial::new(text, 1), Backend::of(kernel), false);
    checks.retain(Check::is_failure);
    checks
}

proptest! {
    #![proptest_config(config(10))]

    #[test]
    fn the_kernels_pass(
        model in prop_oneof![medium(WEIGHTS.to_vec()), mixed(&["", "hidden", "input"]).prop_map(with_variances)], step in select(&STEPS), pick: prop::sample::Index,
    ) {
        let trial = Trial::new(&format!("{}simulate {step}{})", model.text, inputs(&model.text)), model.seed);
        let backends = if trial.simulation.needs_values(&trial.model.graph) { trial.value_backends() } else { trial.bit_backends() };
        let checks = checks(&trial, *pick.get(&backends), false);
        prop_assert!(checks.len() >= 3 && !checks.iter().any(Check::is_failure), "{checks:#?}");
    }
}

#[test]
fn planted_bugs_are_caught_in_small_and_large_models() {
    let planted = [
        (&WRONG_SIGN, vec![Law::Descent(Dynamics::Hopfield), Law::Agreement, Law::Updates, Law::Invariance]),
        (&FIVE_PERCENT_HOT, vec![Law::Updates, Law::Invariance]),
        (&ALWAYS_SYNCHRONOUS, vec![Law::Agreement, Law::Updates, Law::Invariance]),
        (&TIES_ALWAYS_FLIP, vec![Law::Updates]),
    ];
    for shape in ["6", "4, 4"] {
        let text = format!(
            "units s: spin[{shape}]\nconnect c = lattice(s)\nenergy = -coupling(c, weights = 1)\nsimulate metropolis(temperature = 2.5)"
        );
        assert!(failures(&text, &Reference::CORRECT).is_empty());
        for (index, (bug, laws)) in planted.iter().enumerate() {
            let failures = failures(&text, bug);
            let caught = |law: &Law| failures.iter().any(|check| check.law == *law);
            assert!(laws.iter().all(caught), "bug {index} in [{shape}]: {failures:#?}");
        }
    }
}

/// One unit alone cannot show that two were updated together.
#[test]
fn a_failure_shrinks_to_two_coupled_units() {
    let text = "units x: spin[5]\nconnect c = full(x)\nenergy = -coupling(c, weights = 0.3)\nsimulate gibbs";
    let failures = failures(text, &ALWAYS_SYNCHRONOUS);
    let case = failures.iter().find(|check| check.law == Law::Invariance).unwrap().case.as_ref().unwrap();
    assert!(case.starts_with("with x[3], x[4] free and the rest clamped, 5 sweeps from exact draws: "), "{case}");
}
