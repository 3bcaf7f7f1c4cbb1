//! Holds the compiled engines to the laws that they must obey, on one model. The right answers come from the definition
//! of the energy, in f64. `ebmc verify` and the property tests both run these checks.

mod descent;
mod equilibrium;
mod fit;
mod mean_field;
mod subsystem;
mod updates;

#[cfg(test)]
pub use fit::Pearson;
pub use subsystem::Subsystem;

use crate::engine::{EngineKind, Kernel, SimdLevel, Workload};
use crate::graph::{Cues, Dynamics, Order, Rule, Schedule, Simulation, Temperature};
use crate::model::{Model, PairModel};
use crate::observer::{Interrupted, Observer};
use crate::plan::{Plan, Settings, Temperatures};
use crate::random::Key;
use crate::sample::{self, Sampled};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Law {
    /// Hopfield updates never raise the energy, and nor does a rule at T = 0.
    Descent(Dynamics),
    /// Hopfield updates end where the reference's do.
    Agreement,
    /// The reported energy is that of the state.
    Energy,
    /// Each update has the chances that the reference gives it.
    Updates,
    /// Exact draws stay exact.
    Invariance,
    /// Chains from one state become exact draws. To fail it is only to be slow.
    Convergence,
    /// Mean field ends where each mean follows from the others.
    FixedPoint,
    /// It ends at all. To fail it is only to be slow.
    Rest,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub law: Law,
    pub engine: EngineKind,
    pub temperature: Option<f64>,
    /// What the statistic is.
    pub measure: String,
    pub statistic: f64,
    pub threshold: f64,
    /// If the statistic is not within its threshold, the smallest case found.
    pub case: Option<String>,
}

impl Check {
    pub fn is_failure(&self) -> bool {
        self.case.is_some() && !matches!(self.law, Law::Convergence | Law::Rest)
    }
}

/// A statistic and its threshold.
struct Reading {
    measure: String,
    statistic: f64,
    threshold: f64,
}

impl Reading {
    /// False of NaN.
    fn holds(&self) -> bool {
        self.statistic <= self.threshold
    }
}

/// One step's rule on one kernel.
#[derive(Clone, Copy)]
pub struct Subject<'s> {
    pub model: &'s Model,
    /// The same model. The right answers come from its edges.
    pub pairs: &'s PairModel,
    pub simulation: &'s Simulation,
    pub kernel: &'static dyn Kernel,
    pub simd: SimdLevel,
    pub key: Key,
    pub observer: &'s dyn Observer,
}

/// The processor cycles that a check aims to take.
const BUDGET: f64 = 1e9;

impl Subject<'_> {
    /// Every check that applies. `is_planned` adds those of the rule's speed of mixing, which no kernel changes.
    pub fn checks(&self, is_planned: bool) -> Result<Vec<Check>, Interrupted> {
        let (dynamics, temperatures) = (self.simulation.dynamics(), self.temperatures());
        let mut checks = self.sign_tests()?;
        for &temperature in temperatures.iter().filter(|_| dynamics != Dynamics::Hopfield) {
            match (dynamics, temperature > 0.0) {
                (Dynamics::MeanField, false) => {}
                (Dynamics::MeanField, true) => checks.push(self.fixed_point(temperature)?),
                (_, is_warm) => {
                    checks.extend(self.updates(temperature)?);
                    if is_warm && self.simulation.ladder().is_none() {
                        // A schedule is not meant to reach equilibrium at its cold end.
                        let converges = is_planned && temperatures.iter().all(|&other| other <= temperature);
                        checks.extend(self.equilibrium(&[temperature], converges)?);
                    }
                }
            }
        }
        if self.simulation.ladder().is_some() {
            checks.extend(self.equilibrium(&self.resolved().ladder, is_planned)?);
        }
        Ok(checks)
    }

    fn resolved(&self) -> Temperatures {
        Temperatures::of(&Workload::of_model(self.model, self.simulation)).expect("it is a pair model")
    }

    /// The ends and the middle of the schedule, or of the ladder.
    fn temperatures(&self) -> Vec<f64> {
        let (schedule, length) = match self.resolved() {
            Temperatures { schedule, ladder } if ladder.is_empty() => (schedule, self.simulation.sweeps),
            Temperatures { ladder, .. } => (Schedule::Steps(ladder.as_slice().into()), ladder.len()),
        };
        let mut temperatures = [0, length / 2, length - 1].map(|time| schedule.at(time, length)).to_vec();
        temperatures.dedup();
        temperatures
    }

    /// The step's own order and the first row of its clamp, from random states, measured only at the end.
    fn variant(&self, dynamics: Dynamics, temperature: f64, chains: usize, sweeps: usize) -> Simulation {
        Simulation {
            rule: Rule::Local(dynamics, Temperature::Given(Schedule::Constant(temperature))),
            order: if self.simulation.order == Order::Synchronous { Order::Random } else { self.simulation.order },
            sweeps,
            warmup: sweeps - 1,
            chains_per_row: chains,
            samples: 0,
            cues: Cues { start: None, clamp: self.simulation.cues.clamp.as_ref().map(|clamp| clamp.first_row()) },
            trace: false,
            correlations: false,
            target: None,
            seconds: None,
        }
    }

    fn is_free(&self, unit: usize) -> bool {
        self.simulation.cues.clamp.as_ref().is_none_or(|clamp| clamp.cell(0, unit).is_none())
    }

    fn plan(&self, simulation: &Simulation) -> Plan {
        let settings = Settings { engine: None, threads: rayon::current_num_threads(), is_saved: false };
        let plan = Plan::with_kernel(&Workload::of_model(self.model, simulation), settings, self.kernel);
        plan.expect("a kernel that runs a step also runs its variants")
    }

    fn run(&self, purpose: &str, simulation: &Simulation) -> Result<Sampled, Interrupted> {
        self.run_as(purpose, simulation, &self.plan(simulation))
    }

    /// The draws of each purpose are independent of the others'.
    fn run_as(&self, purpose: &str, simulation: &Simulation, plan: &Plan) -> Result<Sampled, Interrupted> {
        self.observer.begin("verifying", simulation.chains() as u64 * simulation.sweeps as u64);
        let sampled = sample::simulate(self.model, simulation, plan, self.simd, self.key.child(purpose), self.observer);
        self.observer.end();
        sampled
    }

    /// `case` is asked for only if the reading does not hold.
    fn check(&self, law: Law, temperature: Option<f64>, reading: Reading, case: impl FnOnce() -> String) -> Check {
        let case = (!reading.holds()).then(case);
        let Reading { measure, statistic, threshold } = reading;
        Check { law, engine: self.kernel.kind(), temperature, measure, statistic, threshold, case }
    }
}
