//! `ebmc verify` passes the real kernels on random models, and catches bugs that are planted in the reference.

use proptest::prelude::*;
use proptest::sample::select;

use super::models::{WEIGHTS, inputs, medium, mixed};
use super::{Backend, Trial, config};
use crate::engine::{Flaw, Kernel, SimdLevel};
use crate::graph::Dynamics;
use crate::observer::Unobserved;
use crate::random::Key;
use crate::verify::{Check, Law, Subject};

const STEPS: [&str; 5] = [
    "gibbs(temperature = 2, ",
    "metropolis(temperature = 1.5, order = random, ",
    "metropolis(temperature = 0, ",
    "tempering(3, 1, 3, ",
    "mean_field(temperature = 9, ",
];

pub fn checks(trial: &Trial, Backend { kernel, simd }: Backend, is_planned: bool) -> Vec<Check> {
    let (model, simulation, key) = (&trial.model, &trial.simulation, Key::from_seed(trial.seed));
    Subject { model, simulation, kernel, simd, key, observer: &Unobserved }.checks(is_planned).unwrap()
}

fn failures(text: &str, kernel: Kernel) -> Vec<Check> {
    let mut checks = checks(&Trial::new(text, 1), Backend { kernel, simd: SimdLevel::best() }, false);
    checks.retain(Check::is_failure);
    checks
}

proptest! {
    #![proptest_config(config(10))]

    #[test]
    fn the_kernels_pass(
        model in prop_oneof![medium(WEIGHTS.to_vec()), mixed(&["", "hidden", "input"])], step in select(&STEPS), pick: prop::sample::Index,
    ) {
        let trial = Trial::new(&format!("{}simulate {step}{})", model.text, inputs(&model.text)), model.seed);
        let backends = if trial.simulation.needs_values(&trial.model.graph) { Backend::on_values() } else { Backend::fast() };
        let checks = checks(&trial, *pick.get(&backends), false);
        prop_assert!(checks.len() >= 3 && !checks.iter().any(Check::is_failure), "{checks:#?}");
    }
}

#[test]
fn planted_bugs_are_caught_in_small_and_large_models() {
    let planted = [
        (Flaw::WrongSign, vec![Law::Descent(Dynamics::Hopfield), Law::Agreement, Law::Updates, Law::Invariance]),
        (Flaw::FivePercentHot, vec![Law::Updates, Law::Invariance]),
        (Flaw::AllAtOnce, vec![Law::Agreement, Law::Updates, Law::Invariance]),
        (Flaw::TiesAlwaysFlip, vec![Law::Updates]),
    ];
    for shape in ["6", "4, 4"] {
        let text = format!(
            "units s: spin[{shape}]\nconnect c = lattice(s)\nenergy = -coupling(c, weights = 1)\nsimulate metropolis(temperature = 2.5)"
        );
        assert!(failures(&text, Kernel::Reference).is_empty());
        for (flaw, laws) in &planted {
            let failures = failures(&text, Kernel::Flawed(*flaw));
            let caught = |law: &Law| failures.iter().any(|check| check.law == *law);
            assert!(laws.iter().all(caught), "{flaw:?} in [{shape}]: {failures:#?}");
        }
    }
}

/// One unit alone cannot show that two were updated together.
#[test]
fn a_failure_shrinks_to_two_coupled_units() {
    let text = "units x: spin[5]\nconnect c = full(x)\nenergy = -coupling(c, weights = 0.3)\nsimulate gibbs";
    let failures = failures(text, Kernel::Flawed(Flaw::AllAtOnce));
    let case = failures.iter().find(|check| check.law == Law::Invariance).unwrap().case.as_ref().unwrap();
    assert!(case.starts_with("with x4, x5 free and the rest clamped, 5 sweeps from exact draws: "), "{case}");
}
