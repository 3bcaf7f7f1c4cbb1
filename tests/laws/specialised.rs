//! The laws on the families of model that some kernels specialise in, which other random models seldom belong to.

use ebmc_algorithms::plan::{Detail, Plan, Settings, SweepOrder};
use ebmc_algorithms::verify::Check;
use ebmc_core::graph::{Dynamics, Order};
use ebmc_core::random::Key;
use ebmc_engine::{AnyEngine, Bonds, KERNELS, Kernel, Reference, SimdLevel, Start, Workload};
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
        assert_eq!(trials.len(), steps.len(), "no family of models reaches {kernel:?}");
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

/// The layout that the planner takes for a step.
fn layout_of(trial: &Trial) -> &'static str {
    let settings = Settings { engine: None, threads: 1, detail: Detail::Summary };
    Plan::for_model(&trial.whole, &trial.simulation, settings).costs.layout
}

fn kernel_named(name: &str) -> &'static dyn Kernel {
    *KERNELS.iter().find(|kernel| format!("{kernel:?}") == name).unwrap()
}

/// Each has several blocks in a colour. Their shifts cross words and blocks, and their ends give other classes of unit.
#[test]
fn lattices_of_many_blocks_descend_as_the_reference_does() {
    for (seed, (shape, graph, weights, biases)) in [
        ("spin[64, 48]", "lattice(x)", "1", "0"),
        ("spin[51, 47]", "lattice(x)", "choice([-1, 1])", "0.37"),
        ("binary[40, 70]", "lattice(x, periodic = false)", "choice([-1, 0, 1, 2])", "choice([-1.5, 0.1, 1])"),
        ("spin[13, 14, 16]", "lattice(x, periodic = false)", "choice([-0.3, 0.3])", "choice([0, 0.1])"),
        ("spin[3000]", "lattice(x)", "-2", "choice([0, 2])"),
    ]
    .into_iter()
    .enumerate()
    {
        let text = format!(
            "units x: {shape}\nconnect c = {graph}\nenergy = -coupling(c, weights = {weights}) - bias(x, values = {biases})\n\
             simulate hopfield(chains = {}, sweeps = 3)",
            [1, 2, 9][seed % 3]
        );
        let trial = Trial::new(&text, seed as u64);
        let plan = trial.plan(Backend::of(kernel_named("ShiftedWords")), 1);
        let reference = trial.run_as(&Plan { kernel: &Reference::CORRECT, ..plan.clone() }, SimdLevel::best());
        for simd in trial.levels() {
            let sampled = trial.run_as(&plan, simd);
            assert!(sampled.states == reference.states, "{text}");
        }
        // A stationary run measures its chains in place.
        let trial = Trial::new(&text.replace("hopfield(", "gibbs(samples = 1, "), seed as u64);
        for simd in trial.levels() {
            let sampled = trial.run(Backend { kernel: plan.kernel, simd });
            for (chain, measured) in sampled.series.measurements.iter().enumerate() {
                let energy = trial.model.energy(|unit| sampled.states.on.get(chain, unit));
                assert!(
                    (measured[measured.len() - 1].energy - energy).abs() <= energy_rounding(&trial.model),
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn a_graph_that_repeats_is_found_however_it_is_written() {
    let step = "simulate metropolis(chains = 1)";
    let written = "sum(x[i, j] * (x[(i + 1) % 64, j] + x[i, (j + 1) % 64]) for i in range(64) for j in range(64))";
    for (model, is_lattice) in [
        ("connect c = lattice(x)\nenergy = -coupling(c, weights = 1) - bias(x, values = 0.1)", true),
        (&format!("energy = -{written}"), true),
        ("connect c = random(x, 4)\nenergy = -coupling(c, weights = 1)", false),
    ] {
        let trial = Trial::new(&format!("units x: spin[64, 64]\n{model}\n{step}"), 1);
        assert_eq!(layout_of(&trial) == "bit-sliced along a lattice", is_lattice, "{model}");
    }
}

#[test]
fn an_irregular_graph_is_seen_behind_a_large_lattice() {
    for (graph, is_lattice) in [("lattice(y)", true), ("random(y, 6)", false)] {
        let text = format!(
            "units x: spin[512, 512]\nunits y: spin[150, 150]\nconnect c = lattice(x)\nconnect d = {graph}\n\
             energy = -coupling(c, weights = 1) - coupling(d, weights = 1)\nsimulate metropolis(chains = 1)"
        );
        assert_eq!(layout_of(&Trial::new(&text, 1)) == "bit-sliced along a lattice", is_lattice, "{graph}");
    }
}

/// The field lies between the steps of the couplings, so a gap's size depends on its sign.
#[test]
fn bit_sliced_chains_in_any_field_pass_verification() {
    let model = "units x: spin[6, 6]\nconnect c = lattice(x, periodic = false)\n\
                 energy = -coupling(c, weights = choice([-0.5, 0.5])) - bias(x, values = choice([-0.31, 0.12]))";
    let steps = ["gibbs(temperature = 1.2)", "metropolis(temperature = 0.9)", "tempering(2, 0.8, 3)"];
    for (step, simd) in steps.into_iter().zip(SimdLevel::available().into_iter().cycle()) {
        let trial = Trial::new(&format!("{model}\nsimulate {step}"), 1);
        for kernel in ["BitSliced", "ShiftedWords"].map(kernel_named) {
            let checks = checks(&trial, Backend { kernel, simd }, false);
            assert!(checks.len() >= 5 && !checks.iter().any(Check::is_failure), "{kernel:?}, {step}: {checks:#?}");
        }
    }
}

#[test]
fn potts_models_with_biases_pass_verification() {
    let model = "units x: categorical(5)[3, 4]\nconnect c = lattice(x)\n\
                 energy = -sum(cos(i + j) * (x[i] == x[j]) for i, j in c) - bias(x, values = choice([0, 0.4, -0.7]))";
    let steps = ["gibbs(temperature = 0.8)", "metropolis(temperature = 0.6)"];
    for (step, simd) in steps.into_iter().zip(SimdLevel::available().into_iter().cycle()) {
        let trial = Trial::new(&format!("{model}\nsimulate {step}"), 1);
        assert!(Bonds::of(&trial.model).is_some());
        let checks = checks(&trial, Backend { kernel: kernel_named("Categorical(Sparse)"), simd }, false);
        assert!(checks.len() >= 3 && !checks.iter().any(Check::is_failure), "{step}: {checks:#?}");
    }
}

/// A chain that has just been written gathers its gaps, and one that goes on with few flips keeps them.
#[test]
fn a_chain_that_keeps_its_gaps_moves_as_one_that_gathers_them() {
    let text = "units x: spin[900]\nconnect c = random(x, 14)\nenergy = -coupling(c, weights = choice([-1, 1, 2]))\n\
                simulate gibbs(chains = 1)";
    let trial = Trial::new(text, 1);
    let work = Workload::of_model(&trial.whole, &trial.simulation);
    let pass = SweepOrder::new(&trial.whole, &trial.simulation, true).later;
    for (simd, dynamics) in SimdLevel::available().into_iter().zip([Dynamics::Gibbs, Dynamics::Metropolis].repeat(2)) {
        let Some(AnyEngine::Bits(engine)) = kernel_named("Colours").compile(&work, simd) else { panic!() };
        let [kept, gathered] = [false, true].map(|is_written| {
            let mut states = vec![0; 900];
            let streams = vec![Key::from_seed(1).stream(0)];
            let mut chains = engine.start(Start { states: states.clone(), free: None, streams });
            for _ in 0..30 {
                chains.update(&pass, dynamics, 3.0);
                chains.read(&mut states);
                if is_written {
                    chains.write(&states);
                }
            }
            states
        });
        assert!(kept == gathered && kept.contains(&1), "{}", simd.name);
    }
}
