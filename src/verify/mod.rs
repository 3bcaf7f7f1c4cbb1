//! Holds the compiled engines to the laws that they must obey, on one model. The right answers come from the definition
//! of the energy, in f64. `ebmc verify` and the property tests both run these checks.

mod descent;
mod equilibrium;
mod fit;
mod mean_field;
mod patch;
mod updates;

#[cfg(test)]
pub use fit::Pearson;
pub use patch::Patch;

use crate::engine::{Kernel, SimdLevel};
use crate::graph::{Cues, Dynamics, Order, Schedule, Simulation, Temperature};
use crate::model::{BitForm, Model};
use crate::observer::{Interrupted, Observer};
use crate::plan::{Plan, Settings, Traits, resolve_temperature};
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
    pub kernel: Kernel,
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
    pub simulation: &'s Simulation,
    pub kernel: Kernel,
    pub simd: SimdLevel,
    pub key: Key,
    pub observer: &'s dyn Observer,
}

/// The processor cycles that a check aims to take.
const BUDGET: f64 = 1e9;

impl Subject<'_> {
    /// Every check that applies. `is_planned` adds those of the rule's speed of mixing, which no kernel changes.
    pub fn checks(&self, is_planned: bool) -> Result<Vec<Check>, Interrupted> {
        let (dynamics, temperatures) = (self.simulation.dynamics, self.temperatures());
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
            checks.extend(self.equilibrium(&self.resolved().1, is_planned)?);
        }
        Ok(checks)
    }

    fn resolved(&self) -> (Schedule, Vec<f64>) {
        resolve_temperature(&self.simulation.temperature, &BitForm::new(self.model))
    }

    /// The ends and the middle of the schedule, or of the ladder.
    fn temperatures(&self) -> Vec<f64> {
        let (schedule, length) = match self.resolved() {
            (schedule, rungs) if rungs.is_empty() => (schedule, self.simulation.sweeps),
            (_, rungs) => (Schedule::Steps(rungs.as_slice().into()), rungs.len()),
        };
        let mut temperatures = [0, length / 2, length - 1].map(|time| schedule.at(time, length)).to_vec();
        temperatures.dedup();
        temperatures
    }

    fn holds_values(&self) -> bool {
        matches!(self.kernel, Kernel::ValueRows | Kernel::ValueTiles)
    }

    /// The step's own order and the first row of its clamp, from random states, measured only at the end.
    fn variant(&self, dynamics: Dynamics, temperature: f64, chains: usize, sweeps: usize) -> Simulation {
        Simulation {
            dynamics,
            temperature: Temperature::Given(Schedule::Constant(temperature)),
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
        Plan::with_kernel(
            &self.model.graph,
            simulation,
            settings,
            self.kernel,
            Traits::of(self.model, simulation, self.kernel.is_sparse()),
        )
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
        Check { law, kernel: self.kernel, temperature, measure, statistic, threshold, case }
    }
}
