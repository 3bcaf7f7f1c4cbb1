//! The kernels that serve only some models obey the same laws on those.

use proptest::prelude::*;
use proptest::sample::select;

use super::models::{RandomModel, WEIGHTS, WIDE_WEIGHTS, chains, medium};
use super::verification::checks;
use super::{Backend, Trial, config};
use crate::engine::{Kernel, SimdLevel};
use crate::graph::Order;
use crate::plan::{Plan, Traits};
use crate::verify::Check;

/// Degrees that need each width of counter, with biases that make both kinds of bar.
fn votes() -> impl Strategy<Value = RandomModel> {
    let graphs =
        select(vec!["lattice(x)", "lattice(x, periodic = false)", "random(x, 3)", "random(x, 12)", "random(x, 40)"]);
    let weights = select(vec!["0.3", "-0.3", "choice([-0.3, 0.3])", "choice([-0.3, 0, 0.3, 0.6])"]);
    let biases = select(vec!["0", "choice([-0.9, 0, 0.3])"]);
    (select(vec!["spin", "binary"]), graphs, weights, biases, any::<u64>()).prop_map(|(kind, graph, weights, biases, seed)| {
        let text = format!(
            "units x: {kind}[9, 10]\nconnect c = {graph}\nenergy = 1 - coupling(c, weights = {weights}) - bias(x, values = {biases})\n"
        );
        RandomModel { text, units: 90, seed }
    })
}

/// Rows long enough to be loaded whole.
fn lattices() -> impl Strategy<Value = RandomModel> {
    (select([&WEIGHTS[..], &WIDE_WEIGHTS, &["1"]].concat()), select(vec![64, 67]), any::<u64>()).prop_map(
        |(weights, row, seed)| {
            let text = format!(
                "units x: spin[4, {row}]\nconnect c = lattice(x)\nenergy = -coupling(c, weights = {weights})\n"
            );
            RandomModel { text, units: 4 * row, seed }
        },
    )
}

fn memories() -> impl Strategy<Value = RandomModel> {
    (select(vec![7, 64, 99]), select(vec![1, 4, 9, 70]), any::<u64>()).prop_map(|(units, count, seed)| {
        let text = format!(
            "units x: spin[{units}]\nconnect w = full(x)\nlearn hebbian on random_patterns({count}, {units})\n"
        );
        RandomModel { text, units, seed }
    })
}

fn suited() -> impl Strategy<Value = (Kernel, RandomModel)> {
    let coloured = prop_oneof![lattices(), medium([&WEIGHTS[..], &WIDE_WEIGHTS].concat())];
    prop_oneof![
        (Just(Kernel::Sliced), votes()),
        (Just(Kernel::Colours), coloured),
        (Just(Kernel::Overlaps), memories())
    ]
}

/// `None` for the rare draw whose weights are not of the kernel's kind after all.
fn trial(kernel: Kernel, model: &RandomModel, step: &str) -> Option<Trial> {
    let trial = Trial::new(&format!("{}simulate {step}", model.text), model.seed);
    (kernel != Kernel::Sliced || Traits::of(&trial.model, &trial.simulation, true).votes.is_some()).then_some(trial)
}

proptest! {
    #![proptest_config(config(90))]

    #[test]
    fn each_ends_where_the_reference_does_and_reports_its_energies(
        (kernel, model) in suited(), rows in chains(), erased in 0.5..=1.0,
        order in select(&[Order::Auto, Order::Auto, Order::Random, Order::Synchronous]),
    ) {
        let step = format!("hopfield(clamp = erase(random_patterns({rows}, {}), {erased}), sweeps = 4)", model.units);
        let Some(mut trial) = trial(kernel, &model, &step) else { return Err(TestCaseError::reject("not of votes")) };
        trial.simulation.order = order;
        let plan = trial.plan(Backend { kernel, simd: SimdLevel::best() }, 1);
        let reference = trial.run_as(&Plan { kernel: Kernel::Reference, ..plan.clone() }, Backend::reference());
        for simd in SimdLevel::available() {
            let sampled = trial.run_as(&plan, Backend { kernel, simd });
            prop_assert!(sampled.states == reference.states && sampled.endings == reference.endings, "{}", simd.name);
            for (own, right) in sampled.measurements.concat().into_iter().zip(reference.measurements.concat()) {
                let slack = 100.0 * super::oracle::rounding(&trial.model);
                prop_assert!((own.energy - right.energy).abs() <= slack && own.magnetization == right.magnetization);
            }
        }
    }
}

proptest! {
    #![proptest_config(config(9))]

    #[test]
    fn each_passes_verification(
        (kernel, model) in suited(), rule in select(&["gibbs", "metropolis"]), temperature in select(&[0.0, 0.4, 1.5, f64::INFINITY]),
        simd in select(SimdLevel::available()),
    ) {
        let is_too_wide = WIDE_WEIGHTS.iter().any(|weights| model.text.contains(weights));
        let trial = trial(kernel, &model, &format!("{rule}(temperature = {temperature})")).filter(|_| !is_too_wide);
        let Some(trial) = trial else { return Err(TestCaseError::reject("not of votes, or beyond f32")) };
        let checks = checks(&trial, Backend { kernel, simd }, false);
        prop_assert!(checks.len() >= 5 && !checks.iter().any(Check::is_failure), "{checks:#?}");
    }

    #[test]
    fn the_number_of_threads_changes_nothing((kernel, model) in suited(), rule in select(&["gibbs(", "metropolis(temperature = anneal, "])) {
        let Some(trial) = trial(kernel, &model, &format!("{rule}chains = 70, sweeps = 12, samples = 2)")) else { return Ok(()) };
        let backend = Backend { kernel, simd: SimdLevel::best() };
        let [one, three] = [1, 3].map(|threads| trial.run_as(&trial.plan(backend, threads), backend));
        prop_assert!(one.samples == three.samples && one.measurements == three.measurements && one.best.state == three.best.state);
    }
}

/// One spin hears 70 others, whose weights sum to each limit of a lane and just past it.
#[test]
fn gaps_at_the_limits_of_narrow_lanes_keep_their_signs() {
    for (total, kernel) in [127, 128, 255, 16_383, 16_384, 32_767, 32_768, 65_535]
        .into_iter()
        .flat_map(|total| [Kernel::KeptFields, Kernel::SparseRows].map(|kernel| (total, kernel)))
    {
        let weights: Vec<i32> = [vec![1; 69], vec![total - 69]].concat();
        let starts = [[vec![-1], vec![1; 70]].concat(), [vec![1], vec![-1; 70]].concat()];
        let trial = Trial::new(
            &format!(
                "units a: spin[1]\nunits b: spin[70]\nconnect c = bipartite(a, b)\nenergy = -coupling(c, weights = [{weights:?}])\n\
                 simulate hopfield(start = {starts:?}, order = sequential)"
            ),
            1,
        );
        for simd in SimdLevel::available() {
            let states = trial.run(Backend { kernel, simd }).states;
            assert!(states == trial.run(Backend::reference()).states, "{total} on {kernel:?}, {}", simd.name);
        }
    }
}
