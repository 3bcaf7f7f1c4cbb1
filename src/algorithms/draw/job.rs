//! What every method of drawing is given, and what it returns.

use ebmc_core::graph::{Dynamics, Rule, Schedule, Simulation, Temperature};
use ebmc_core::model::{Failure, Model};
use ebmc_engine::Workload;

use crate::plan::{Plan, Settings};
use crate::sample::{Context, FeasibleStarts, Sampled, simulate_from};

#[derive(Clone, Copy)]
pub struct DrawJob<'j> {
    pub model: &'j Model,
    /// It has a chain for each state that is wanted.
    pub step: &'j Simulation,
    pub temperature: f64,
    pub settings: Settings,
    pub context: Context<'j>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DrawMethod {
    Elimination,
    /// With this many steps.
    Annealing(usize),
    /// Those of the simulation's rule.
    Chains,
}

pub struct Drawn {
    pub method: DrawMethod,
    /// The last that was run.
    pub simulation: Simulation,
    pub plan: Plan,
    /// Its `states` are the draws, for one row of the clamp after another.
    pub sampled: Sampled,
}

impl DrawJob<'_> {
    /// Its updates of one unit at a time. Those of real units are Metropolis's under either rule.
    pub fn gibbs(&self) -> Rule {
        let has_states = self.model.graph().unlisted_layer().is_none();
        Rule::Local(if has_states { Dynamics::Gibbs } else { Dynamics::Metropolis }, self.at(1.0))
    }

    /// This multiple of its temperature.
    pub fn at(&self, factor: f64) -> Temperature {
        Temperature::Given(Schedule::Constant(factor * self.temperature))
    }

    /// Takes states that have the model's distribution through some Gibbs sweeps, which keep it, and measures the last.
    pub fn finish(&self, method: DrawMethod, starts: FeasibleStarts, sweeps: usize) -> Result<Drawn, Failure> {
        let simulation =
            Simulation { rule: self.gibbs(), sweeps, warmup: sweeps - 1, seconds: None, ..self.step.clone() };
        let work = Workload::of_model(self.model, &simulation);
        let plan = Plan::cheapest(&work, self.settings);
        self.context.observer.end();
        self.context.observer.begin("measuring the states", (simulation.chains() * sweeps) as u64);
        let mut sampled = simulate_from(Some(starts), &work, &plan, self.context)?;
        drop(work);
        sampled.statistics.are_independent = Some(true);
        Ok(Drawn { method, simulation, plan, sampled })
    }
}
