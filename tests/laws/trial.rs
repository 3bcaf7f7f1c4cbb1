//! Runs a spec's simulation on a chosen kernel.

use ebmc::run::{self, Machine, Request, Spec};
use ebmc_algorithms::learn::store;
use ebmc_algorithms::plan::{Detail, Plan, Settings};
use ebmc_algorithms::sample::{self, Sampled};
use ebmc_core::bits::BitRows;
use ebmc_core::graph::{Action, Simulation};
use ebmc_core::model::{Model, PairModel, PairWeights, Parameters};
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_engine::{KERNELS, Kernel, Reference, SimdLevel, Workload};
use ebmc_language::check::Selection;
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;

/// Whether to try three times the models, each at every SIMD level, as `.ci/run` does.
pub fn is_thorough() -> bool {
    std::env::var_os("EBMC_TEST_THOROUGH").is_some()
}

/// Seeded, so that a failure repeats. `PROPTEST_RNG_SEED` tries other models.
pub fn config(cases: u32) -> Config {
    let cases = if is_thorough() { cases } else { cases.div_ceil(3) };
    let default = Config::default();
    let rng_seed = if default.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { default.rng_seed };
    Config { cases, rng_seed, failure_persistence: None, max_shrink_iters: 40, ..default }
}

#[derive(Clone, Copy, Debug)]
pub struct Backend {
    pub kernel: &'static dyn Kernel,
    pub simd: SimdLevel,
}

impl Backend {
    pub fn of(kernel: &'static dyn Kernel) -> Self {
        Self { kernel, simd: SimdLevel::best() }
    }

    pub fn reference() -> Self {
        Self::of(&Reference::CORRECT)
    }
}

/// A copy of a model of built-in terms, with other weights.
pub fn changed(model: &PairModel, change: impl FnOnce(&mut PairWeights)) -> PairModel {
    let mut weights = PairWeights::clone(model);
    change(&mut weights);
    Model::new(Parameters::of_weights(weights)).pairs().unwrap().clone()
}

/// The model of a spec after it has stored its patterns, and its last simulation.
pub struct Trial {
    pub model: PairModel,
    pub whole: Model,
    pub simulation: Simulation,
    /// The steps that have not been run.
    pub others: Vec<Action>,
    pub seed: u64,
    is_at_every_level: bool,
}

impl Trial {
    pub fn new(text: &str, seed: u64) -> Self {
        let (spec, choices) = (Spec::from_text(text).unwrap(), Request { seed, ..Request::default() });
        let (compiled, diagnostics) = run::compile(&spec, &choices, Selection::ALL, Machine::detect(Some(1)));
        let compiled = compiled.unwrap_or_else(|| panic!("{text}\n{diagnostics:#?}"));
        let mut model = Model::lower(compiled.graph, Key::from_seed(seed));
        let graph = model.graph().clone();
        let mut rng = Key::from_seed(seed).child("variances").stream(0);
        for slot in graph.layers.iter().filter(|layer| layer.has_learned_variance).flat_map(|layer| layer.slots()) {
            // These are exact in f32, and keep the energy bounded.
            model.parameters_mut().weights_mut().precisions[slot] = f64::from(rng.random_range(4..16)) / 4.0;
        }
        let (mut last, mut others) = (None, Vec::new());
        for planned in compiled.steps {
            match planned.step.action {
                Action::Store(patterns) => store(&mut model, &patterns, &Unobserved).unwrap(),
                Action::Simulate(simulation) => last = Some(*simulation),
                other => others.push(other),
            }
        }
        Self {
            model: model.pairs().unwrap().clone(),
            whole: model,
            simulation: last.unwrap(),
            others,
            seed,
            is_at_every_level: true,
        }
    }

    /// For a slow law of many models. Each then runs at the level that its seed picks, unless the run is thorough.
    pub fn at_one_level(self) -> Self {
        Self { is_at_every_level: is_thorough(), ..self }
    }

    /// Every kernel in the list that can run the simulation, whether or not the planner would choose it.
    pub fn kernels(&self) -> Vec<&'static dyn Kernel> {
        let work = Workload::of_model(&self.whole, &self.simulation);
        KERNELS.iter().copied().filter(|kernel| kernel.costs(&work).is_some()).collect()
    }

    pub fn levels(&self) -> Vec<SimdLevel> {
        if self.is_at_every_level { SimdLevel::available() } else { vec![self.level_of_seed()] }
    }

    fn level_of_seed(&self) -> SimdLevel {
        let levels = SimdLevel::available();
        levels[self.seed as usize % levels.len()]
    }

    /// Each kernel at each level. A kernel is slow on a model that it is not meant for, so there it has only one.
    pub fn backends(&self) -> Vec<Backend> {
        let at_levels = |kernel| {
            let is_suited = self.plan(Backend::of(kernel), 1).costs.is_suited;
            let levels = if is_suited { self.levels() } else { vec![self.level_of_seed()] };
            levels.into_iter().map(move |simd| Backend { kernel, simd })
        };
        self.kernels().into_iter().flat_map(at_levels).collect()
    }

    pub fn bit_backends(&self) -> Vec<Backend> {
        self.backends_holding_values(false)
    }

    pub fn value_backends(&self) -> Vec<Backend> {
        self.backends_holding_values(true)
    }

    fn backends_holding_values(&self, holds_values: bool) -> Vec<Backend> {
        let mut backends = self.backends();
        backends.retain(|backend| backend.kernel.holds_values() == holds_values);
        assert!(!backends.is_empty(), "the law would test nothing");
        backends
    }

    pub fn bit_backends_and_reference(&self) -> Vec<Backend> {
        [vec![Backend::reference()], self.bit_backends()].concat()
    }

    pub fn plan(&self, backend: Backend, threads: usize) -> Plan {
        let settings = Settings { engine: None, threads, detail: Detail::Figures };
        Plan::with_kernel(&Workload::of_model(&self.whole, &self.simulation), settings, backend.kernel).unwrap()
    }

    pub fn run_as(&self, plan: &Plan, simd: SimdLevel) -> Sampled {
        sample::simulate(
            &self.whole,
            &self.simulation,
            plan,
            sample::Context { simd, key: Key::from_seed(self.seed), observer: &Unobserved, store: None },
        )
        .unwrap()
    }

    /// The final states alone, which spares the pictures of many chains.
    pub fn final_states(&self, backend: Backend) -> BitRows {
        let plan = Plan { means: false, pictures: false, ..self.plan(backend, 1) };
        self.run_as(&plan, backend.simd).states.on
    }

    pub fn run(&self, backend: Backend) -> Sampled {
        self.run_as(&self.plan(backend, 1), backend.simd)
    }

    /// Planned for this many threads, and run on a pool of as many.
    pub fn run_on_threads(&self, backend: Backend, threads: usize) -> Sampled {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| self.run_as(&self.plan(backend, threads), backend.simd))
    }
}
