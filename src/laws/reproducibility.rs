//! No result depends on how the chains are shared among threads.

use proptest::prelude::*;
use proptest::sample::select;

use super::models::{WEIGHTS, medium};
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
        let trial = Trial::new(&format!("{}simulate {step}clamp = {clamp}, chains = 7, samples = 3)", model.text), model.seed);
        for backend in Backend::fast() {
            let [one, others @ ..] = [1, 3, 5].map(|threads| trial.run_as(&trial.plan(backend, threads), backend));
            for other in others {
                prop_assert!(one.states == other.states && one.samples == other.samples, "{backend:?}");
                prop_assert!(one.best.state == other.best.state && one.best.chains() == other.best.chains() && one.endings == other.endings, "{backend:?}");
                prop_assert!(one.measurements == other.measurements && one.means == other.means, "{backend:?}");
            }
        }
    }
}
