//! Every kernel's chains can be read, written and saved.

use ebmc_algorithms::plan::SweepOrder;
use ebmc_algorithms::sample::{Word, start};
use ebmc_core::random::Key;
use ebmc_engine::{AnyEngine, Archive, Chains, Engine, Workload};
use proptest::prelude::*;
use proptest::sample::select;

use super::models::any_family;
use super::{Backend, Trial, config};

/// Runs `sweeps` sweeps, and then 110 more both in the same chains and in fresh ones that take over from them. Those
/// sweeps pass the point at which cached gaps are recomputed.
fn resumes_exactly<W: Word>(trial: &Trial, backend: Backend, engine: &dyn Engine<W>, sweeps: usize) -> bool {
    let (graph, count, cues) = (&trial.model.graph, trial.simulation.chains(), &trial.simulation.cues);
    let order = SweepOrder::new(&trial.whole, &trial.simulation, trial.plan(backend, 1).is_by_colour);
    let fresh = || engine.start(start(graph, 0..count, |_| (cues, 0), Key::from_seed(trial.seed)));
    let advance = |chains: &mut dyn Chains<W>, sweeps: usize| {
        let mut words = vec![W::OFF; graph.slots()];
        for _ in 0..sweeps {
            chains.update(&order.later, trial.simulation.dynamics(), (graph.units() as f64).sqrt() / 4.0);
        }
        chains.read(&mut words);
        words
    };
    let (mut first, mut saved) = (fresh(), Vec::new());
    let halfway = advance(&mut *first, sweeps);
    first.archive(&mut Archive::Saving(&mut saved));
    let mut restored = [0, 3].map(|own_sweeps| {
        let mut chains = fresh();
        advance(&mut *chains, own_sweeps);
        chains.write(&halfway);
        chains.archive(&mut Archive::Restoring(&saved));
        chains
    });
    [0, 110].into_iter().all(|sweeps| {
        let expected = W::states(graph, &advance(&mut *first, sweeps), count);
        restored.iter_mut().all(|chains| W::states(graph, &advance(&mut **chains, sweeps), count) == expected)
    })
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn restored_chains_go_on_as_the_saved_ones_do(
        model in any_family(), rule in select(&["gibbs", "metropolis"]), chains in select(&[1, 16]), sweeps in 1..9usize,
    ) {
        let trial = Trial::new(&format!("{}simulate {rule}(chains = {chains})", model.text), model.seed);
        let model = trial.whole.clone();
        let work = Workload::of_model(&model, &trial.simulation);
        for backend in trial.kernels().into_iter().map(Backend::of) {
            let holds = match backend.kernel.compile(&work, backend.simd).unwrap() {
                AnyEngine::Bits(engine) => resumes_exactly(&trial, backend, &*engine, sweeps),
                AnyEngine::Classes(engine) => resumes_exactly(&trial, backend, &*engine, sweeps),
                AnyEngine::Values(engine) => resumes_exactly(&trial, backend, &*engine, sweeps),
            };
            prop_assert!(holds, "{backend:?}");
        }
    }
}
