//! No result depends on how the chains are divided among threads.

use proptest::prelude::*;
use proptest::sample::select;

use super::models::{WEIGHTS, any_family, medium};
use super::{Backend, Trial, config};

const STEPS: [&str; 8] = [
    "tempering(3, 1, 6, sweeps = 12, correlations = true, ",
    "metropolis(temperature = anneal, sweeps = 20, target = -3, ",
    "gibbs(temperature = 3, sweeps = 110, ",
    "metropolis(temperature = anneal, sweeps = 20, ",
    "metropolis(temperature = linear(2, 0), order = random, sweeps = 12, ",
    "hopfield(sweeps = 60, ",
    "hopfield(start = {x0: 1}, sweeps = 60, ",
    "hopfield(order = synchronous, sweeps = 60, ",
];

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn the_number_of_threads_changes_nothing(model in medium(WEIGHTS.to_vec()), step in select(&STEPS)) {
        let clamp = format!("erase(random_patterns(10, {}), 0.8)", model.units);
        let trial = Trial::new(&format!("{}simulate {step}clamp = {clamp}, chains = 7, samples = 3)", model.text), model.seed).at_one_level();
        for backend in trial.bit_backends() {
            let [one, others @ ..] = [1, 3, 5].map(|threads| trial.run_on_threads(backend, threads));
            for other in others {
                prop_assert!(one.states == other.states && one.samples == other.samples, "{backend:?}");
                prop_assert!(one.best.state == other.best.state && one.best.chains() == other.best.chains() && one.convergence == other.convergence, "{backend:?}");
                prop_assert!(one.series.measurements == other.series.measurements && one.means == other.means, "{backend:?}");
            }
        }
    }
}

fn is_the_same_on_any_threads(trial: &Trial, backend: Backend) -> bool {
    let [one, three] = [1, 3].map(|threads| trial.run_on_threads(backend, threads));
    one.samples == three.samples
        && one.series.measurements == three.series.measurements
        && one.best.state == three.best.state
        && one.means == three.means
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn threads_change_nothing_on_the_specialised_kernels(
        model in any_family(), rule in select(&["gibbs(", "metropolis(temperature = anneal, ", "tempering(3, 1, 3, "]),
    ) {
        let trial = Trial::new(&format!("{}simulate {rule}chains = 70, sweeps = 12, samples = 2)", model.text), model.seed);
        for backend in trial.kernels().into_iter().map(Backend::of) {
            prop_assert!(is_the_same_on_any_threads(&trial, backend), "{backend:?}");
        }
    }
}

/// Each colour has 16 chunks of 2,048 units, which is enough for threads to share the sweep of one chain.
#[test]
fn threads_change_nothing_for_one_chain_of_a_large_lattice() {
    let text = "units x: spin[256, 256]\nconnect c = lattice(x)\nenergy = -coupling(c, weights = choice([-1, 1]))\n\
                simulate gibbs(temperature = 2, chains = 1, sweeps = 4, samples = 2)";
    let trial = Trial::new(text, 1);
    for kernel in trial.kernels().into_iter().filter(|kernel| kernel.kind() == ebmc_engine::EngineKind::Sparse) {
        assert!(is_the_same_on_any_threads(&trial, Backend::of(kernel)), "{kernel:?}");
    }
}

/// The same for bit-sliced words, whose chunks are larger.
#[test]
fn threads_change_nothing_for_one_chain_of_a_million_spins() {
    let text = "units x: spin[1024, 1024]\nconnect c = lattice(x)\nenergy = -coupling(c, weights = 1)\n\
                simulate gibbs(temperature = 2, chains = 1, sweeps = 2)";
    let trial = Trial::new(text, 1);
    let kernel = trial.kernels().into_iter().find(|kernel| format!("{kernel:?}") == "ShiftedWords").unwrap();
    assert!(is_the_same_on_any_threads(&trial, Backend::of(kernel)));
}
