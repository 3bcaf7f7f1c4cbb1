//! The laws on the families of model that some kernels specialise in, which other random models seldom belong to.

use ebmc_algorithms::plan::Plan;
use ebmc_algorithms::verify::Check;
use ebmc_core::graph::Order;
use ebmc_engine::{KERNELS, Kernel, Reference, SimdLevel};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::models::{RandomModel, WIDE_WEIGHTS, any_family, chains, families_of_bits};
use super::oracle::energy_rounding;
use super::verification::checks;
use super::{Backend, Trial, config, is_thorough};

/// The first random model on which a kernel can run a step. Models whose fields f32 cannot hold are skipped.
fn first_trial_for(kernel: &dyn Kernel, step: &str) -> Option<Trial> {
    let mut runner = TestRunner::new(config(1));
    let models = (0..40).map(|_| any_family().new_tree(&mut runner).unwrap().current());
    let narrow = models.filter(|RandomModel { text, .. }| !WIDE_WEIGHTS.iter().any(|weights| text.contains(weights)));
    let mut trials = narrow.map(|model| Trial::new(&format!("{}simulate {step}", model.text), model.seed));
    trials.find(|trial| trial.kernels().iter().any(|other| format!("{other:?}") == format!("{kernel:?}")))
}

/// A kernel that is added to the list fails here until some family of models reaches it. The laws in
/// `boltzmann` cover T = 0 and T = inf.
#[test]
fn every_kernel_passes_verification() {
    let steps = ["gibbs(temperature = 1.5)", "metropolis(temperature = 0.4)", "tempering(3, 1, 3)"];
    let levels = if is_thorough() { SimdLevel::available() } else { vec![SimdLevel::best()] };
    for (index, &kernel) in KERNELS.iter().enumerate() {
        let trials: Vec<Trial> = steps.iter().filter_map(|step| first_trial_for(kernel, step)).collect();
        // The chains of a bit-sliced word have one temperature.
        let expected = steps.len() - usize::from(format!("{kernel:?}") == "BitSliced");
        assert_eq!(trials.len(), expected, "no family of models reaches {kernel:?}");
        // Unless the run is thorough, the kernels take turns at the steps.
        let trials = if is_thorough() { &trials[..] } else { std::slice::from_ref(&trials[index % trials.len()]) };
        for (trial, simd) in trials.iter().zip(levels.iter().copied().cycle()) {
            let checks = checks(trial, Backend { kernel, simd }, false);
            assert!(
                checks.len() >= if kernel.holds_values() { 3 } else { 5 } && !checks.iter().any(Check::is_failure),
                "{kernel:?}: {checks:#?}"
            );
        }
    }
}

proptest! {
    #![proptest_config(config(90))]

    #[test]
    fn each_ends_where_the_reference_does_and_reports_its_energies(
        model in families_of_bits(), rows in chains(), erased in 0.5..=1.0,
        order in select(&[Order::Auto, Order::Auto, Order::Random, Order::Synchronous]),
    ) {
        let step = format!("simulate hopfield(clamp = erase(random_patterns({rows}, {}), {erased}), sweeps = 4)", model.units);
        let mut trial = Trial::new(&(model.text + &step), model.seed).at_one_level();
        trial.simulation.order = order;
        let tolerance = energy_rounding(&trial.model);
        for kernel in trial.kernels() {
            let plan = trial.plan(Backend::of(kernel), 1);
            let reference = trial.run_as(&Plan { kernel: &Reference::CORRECT, ..plan.clone() }, SimdLevel::best());
            for simd in trial.levels() {
                let sampled = trial.run_as(&plan, simd);
                prop_assert!(sampled.states == reference.states && sampled.convergence == reference.convergence, "{kernel:?}, {}", simd.name);
                for (actual, expected) in sampled.series.measurements.concat().into_iter().zip(reference.series.measurements.concat()) {
                    prop_assert!((actual.energy - expected.energy).abs() <= tolerance && actual.magnetization == expected.magnetization, "{kernel:?}");
                }
            }
        }
    }
}

/// One spin has 70 neighbours, whose weights sum to the limit of an 8-bit or 16-bit lane, or just past it.
#[test]
fn gaps_at_the_limits_of_narrow_lanes_keep_their_signs() {
    for total in [127, 128, 255, 16_383, 16_384, 32_767, 32_768, 65_535] {
        let weights: Vec<i32> = [vec![1; 69], vec![total - 69]].concat();
        let starts = [[vec![-1], vec![1; 70]].concat(), [vec![1], vec![-1; 70]].concat()];
        let text = format!(
            "units a: spin[1]\nunits b: spin[70]\nconnect c = bipartite(a, b)\nenergy = -coupling(c, weights = [{weights:?}])\n\
             simulate hopfield(start = {starts:?}, order = sequential)"
        );
        let trial = Trial::new(&text, 1);
        for backend in trial.bit_backends() {
            assert!(trial.run(backend).states == trial.run(Backend::reference()).states, "{total} on {backend:?}");
        }
    }
}
