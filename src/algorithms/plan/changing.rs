//! The plan of Gibbs sweeps over a model whose values keep changing, as they do in learning and AIS.

use ebmc_core::graph::{Cues, Dynamics, Graph, Order, PartialStates, Rule, Schedule, Simulation, Temperature};
use ebmc_core::model::Model;
use ebmc_engine::{AnyEngine, Kernel, SimdLevel, Workload};

use super::simulation::{Detail, Plan, Settings};

/// The kernel is chosen once, from the structure alone, and is compiled again for each set of values.
pub struct KernelPlan {
    simulation: Simulation,
    kernel: &'static dyn Kernel,
    simd: SimdLevel,
    /// Roughly, for one sweep of all the chains.
    pub sweep_cycles: f64,
}

impl KernelPlan {
    /// With `has_fractions`, a spin or a bit may be clamped between its two values.
    pub fn new(graph: &Graph, chains: usize, has_fractions: bool, simd: SimdLevel) -> Self {
        let start = PartialStates::of(graph, [std::iter::empty()], has_fractions);
        let simulation = Simulation {
            rule: Rule::Local(Dynamics::Gibbs, Temperature::Given(Schedule::Constant(1.0))),
            order: Order::Sequential,
            chains_per_row: chains,
            cues: Cues { start: Some(start), clamp: None },
            ..Simulation::annealing()
        };
        let settings = Settings { engine: None, threads: 1, detail: Detail::Summary };
        let plan = Plan::new(graph, &simulation, settings);
        Self { kernel: plan.kernel, sweep_cycles: plan.costs.sweep, simulation, simd }
    }

    /// Calls `run` with the kernel, compiled for the model's present values.
    pub fn with_engine<R>(&self, model: &Model, run: impl FnOnce(&AnyEngine) -> R) -> R {
        let work = Workload::of_model(model, &self.simulation);
        let engine = self.kernel.compile(&work, self.simd).expect("the model has the graph that was planned for");
        run(&engine)
    }
}
