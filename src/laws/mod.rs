//! The laws that every engine must obey, tested on random models at every SIMD level that the host can run.

mod boltzmann;
mod descent;
mod equivalence;
mod exactness;
mod learning;
mod listing;
mod mixed;
mod models;
mod oracle;
mod reproducibility;
mod robustness;
mod specialised;
mod stacks;
mod verification;

use proptest::test_runner::{Config, RngSeed};

use crate::check::Selection;
use crate::engine::{Kernel, SimdLevel};
use crate::graph::{Action, Simulation};
use crate::learn::store;
use crate::model::Model;
use crate::observer::Unobserved;
use crate::plan::{Plan, Settings, Traits};
use crate::random::Key;
use crate::run::{self, Choices, Machine, Spec};
use crate::sample::{self, Sampled};

/// Seeded, so that a failure repeats. `PROPTEST_RNG_SEED` tries other models.
fn config(cases: u32) -> Config {
    let default = Config::default();
    let rng_seed = if default.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { default.rng_seed };
    Config { cases, rng_seed, failure_persistence: None, max_shrink_iters: 40, ..default }
}

#[derive(Clone, Copy, Debug)]
struct Backend {
    kernel: Kernel,
    simd: SimdLevel,
}

impl Backend {
    fn reference() -> Self {
        Self { kernel: Kernel::Reference, simd: SimdLevel::best() }
    }

    fn fast() -> Vec<Self> {
        let kernels = [Kernel::SparseRows, Kernel::SmallMatrix, Kernel::KeptFields];
        SimdLevel::available().into_iter().flat_map(|simd| kernels.map(|kernel| Self { kernel, simd })).collect()
    }

    fn on_values() -> Vec<Self> {
        let kernels = [Kernel::ValueRows, Kernel::ValueTiles];
        SimdLevel::available().into_iter().flat_map(|simd| kernels.map(|kernel| Self { kernel, simd })).collect()
    }

    fn all() -> Vec<Self> {
        [vec![Self::reference()], Self::fast()].concat()
    }
}

/// The model of a spec after it has stored its patterns, and its last simulation.
struct Trial {
    model: Model,
    simulation: Simulation,
    /// The steps that have not been run.
    others: Vec<Action>,
    seed: u64,
}

impl Trial {
    fn new(text: &str, seed: u64) -> Self {
        let (spec, choices) = (Spec::from_text(text).unwrap(), Choices { seed, ..Choices::default() });
        let (compiled, diagnostics) = run::compile(&spec, &choices, Selection::ALL, Machine::detect(Some(1)));
        let compiled = compiled.unwrap_or_else(|| panic!("{text}\n{diagnostics:#?}"));
        let mut model = Model::lower(compiled.graph, Key::from_seed(seed));
        let (mut last, mut others) = (None, Vec::new());
        for planned in compiled.steps {
            match planned.step.action {
                Action::Store(patterns) => store(&mut model, &patterns, &Unobserved).unwrap(),
                Action::Simulate(simulation) => last = Some(*simulation),
                other => others.push(other),
            }
        }
        Self { model, simulation: last.unwrap(), others, seed }
    }

    fn plan(&self, backend: Backend, threads: usize) -> Plan {
        let settings = Settings { engine: None, threads, is_saved: true };
        Plan::with_kernel(
            &self.model.graph,
            &self.simulation,
            settings,
            backend.kernel,
            Traits::of(&self.model, &self.simulation, true),
        )
    }

    fn run_as(&self, plan: &Plan, backend: Backend) -> Sampled {
        sample::simulate(&self.model, &self.simulation, plan, backend.simd, Key::from_seed(self.seed), &Unobserved)
            .unwrap()
    }

    fn run(&self, backend: Backend) -> Sampled {
        self.run_as(&self.plan(backend, 1), backend)
    }
}
