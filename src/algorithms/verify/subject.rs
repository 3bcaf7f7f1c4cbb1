//! What is being verified, and how the checks run it.

use ebmc_core::graph::{Cues, Dynamics, Order, Rule, Schedule, Simulation, Temperature};
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::Observer;
use ebmc_core::random::Key;
use ebmc_engine::{Kernel, SimdLevel, Workload};

use super::check::{Check, Law, Statistic};
use crate::plan::{Detail, Plan, Settings};
use crate::sample::{self, Context, Sampled};

/// One step's rule on one kernel.
#[derive(Clone, Copy)]
pub struct Subject<'s> {
    pub model: &'s Model,
    pub simulation: &'s Simulation,
    pub kernel: &'static dyn Kernel,
    pub simd: SimdLevel,
    pub key: Key,
    /// The processor cycles that a check aims to take.
    pub cycles: f64,
    pub observer: &'s dyn Observer,
}

impl Subject<'_> {
    /// A run with the step's order and the first row of its clamp, started at random and measured only at the end.
    pub(super) fn variant(&self, dynamics: Dynamics, temperature: f64, chains: usize, sweeps: usize) -> Simulation {
        let temperature = Temperature::Given(Schedule::Constant(temperature));
        Simulation {
            rule: if self.simulation.moves_clusters() {
                Rule::Clusters(temperature)
            } else {
                Rule::Local(dynamics, temperature)
            },
            order: match &self.simulation.order {
                Order::Synchronous => Order::Random,
                order => order.clone(),
            },
            sweeps,
            warmup: sweeps - 1,
            chains_per_row: chains,
            cues: Cues { start: None, clamp: self.simulation.cues.clamp.as_ref().map(|clamp| clamp.first_row()) },
            ..Simulation::annealing()
        }
    }

    /// Roughly the cycles that tracing one update takes. `None` unless each update follows from the fields of one unit.
    pub(super) fn tracing_cycles(&self) -> Option<f64> {
        let graph = self.model.graph();
        let reads = match graph.formulas.general() {
            None => 0.0,
            Some(_) if graph.formulas.has_exchanges() || graph.interval_layer().is_some() => {
                return None;
            }
            Some(general) if general.terms.is_polynomial() => 4.0 * general.terms.size() as f64,
            Some(general) => {
                4.0 * graph.slots() as f64 * (general.written.size() as f64 + graph.weights() + graph.slots() as f64)
            }
        };
        Some(300.0 + 16.0 * (graph.weights() + reads) / graph.units() as f64)
    }

    pub(super) fn is_free(&self, unit: usize) -> bool {
        self.simulation.cues.is_free(0, unit)
    }

    pub(super) fn plan(&self, simulation: &Simulation) -> Plan {
        let settings = Settings { engine: None, threads: rayon::current_num_threads(), detail: Detail::Summary };
        let plan = Plan::with_kernel(&Workload::of_model(self.model, simulation), settings, self.kernel);
        Plan { ladder_interval: None, ..plan.expect("a kernel that runs a step also runs its variants") }
    }

    /// `name` keys the random streams, so runs with different names are independent.
    pub(super) fn run(&self, name: &str, simulation: &Simulation) -> Result<Sampled, Failure> {
        self.run_with_plan(name, simulation, &self.plan(simulation))
    }

    pub(super) fn run_with_plan(&self, name: &str, simulation: &Simulation, plan: &Plan) -> Result<Sampled, Failure> {
        self.observer.begin("verifying", simulation.chains() as u64 * simulation.sweeps as u64);
        let context = Context { simd: self.simd, key: self.key.child(name), observer: self.observer, store: None };
        let sampled = sample::simulate(self.model, simulation, plan, context);
        self.observer.end();
        sampled
    }

    /// `case` describes the counterexample, and is called only if the statistic does not pass.
    pub(super) fn check_against_threshold(
        &self,
        law: Law,
        temperature: Option<f64>,
        statistic: Statistic,
        case: impl FnOnce() -> String,
    ) -> Check {
        let case = (!statistic.passes()).then(case);
        let Statistic { measure, value, threshold } = statistic;
        Check { law, engine: self.kernel.kind(), temperature, measure, statistic: value, threshold, case }
    }
}
