//! Draws from Markov chains. The rules take turns, each with the same work, which grows until one of them has mixed.

use ebmc_core::graph::{Dynamics, Ladder, Rule, Simulation};
use ebmc_core::model::Failure;
use ebmc_engine::{Bonds, Workload};

use super::budget::Budget;
use super::job::{DrawJob, DrawMethod, Drawn};
use crate::plan::{Plan, Temperatures};
use crate::sample::{Context, Sampled, States, Warning, simulate, tune};

/// These are shared among the rows of the clamp, each of which has at least the second number.
const CHAINS: usize = 64;
const MIN_CHAINS: usize = 16;
const MIN_SWEEPS: usize = 400;
const GROWTH: f64 = 3.0;
/// With this many effective samples for each draw, two draws in a row from one chain are correlated by about e⁻⁴.
const EFFECTIVE_PER_DRAW: f64 = 2.0;
/// Plain chains may all miss a mode, and agree. So tempering goes first if its shortest run takes less than this.
const CHEAP_CYCLES: f64 = 4e9;
/// Clusters span a model that is denser than this.
const MAX_CLUSTER_DEGREE: f64 = 12.0;

struct Race<'r> {
    job: &'r DrawJob<'r>,
    budget: &'r mut Budget,
    /// The shortest run, with Gibbs updates.
    shortest: Simulation,
    runs: usize,
}

pub fn draw(job: &DrawJob, budget: &mut Budget) -> Result<Drawn, Failure> {
    match race(job, budget, true) {
        // Heavy tails may leave a hotter replica with no distribution.
        Err(Failure::RunsOff { .. }) => race(job, budget, false),
        drawn => drawn,
    }
}

fn race(job: &DrawJob, budget: &mut Budget, may_temper: bool) -> Result<Drawn, Failure> {
    let DrawJob { model, step, .. } = *job;
    let chains_per_row = (CHAINS / step.cues.rows()).max(MIN_CHAINS);
    let samples = step.chains_per_row.div_ceil(chains_per_row);
    let sweeps = MIN_SWEEPS.max(8 * samples);
    let shortest = Simulation {
        rule: job.gibbs(),
        chains_per_row,
        samples,
        sweeps,
        warmup: sweeps / 4,
        seconds: None,
        ..step.clone()
    };
    let mut race = Race { job, budget, shortest, runs: 0 };
    let mut rules = vec![job.gibbs()];
    let is_sparse = model.graph().mean_degree() <= MAX_CLUSTER_DEGREE && !step.has_real_values(model.graph());
    if is_sparse && model.graph().is_two_valued() && model.pairs().and_then(Bonds::of).is_some() {
        rules.push(Rule::Clusters(job.at(1.0)));
    }
    let ladder = Ladder { is_tuned: true, ..Ladder::geometric(None, Some(job.temperature), 16) };
    let tempering_cycles = race.shortest_cycles(&Rule::Tempering(ladder.clone()));
    let is_cheap = tempering_cycles <= CHEAP_CYCLES.min(race.budget.left() / 10.0);
    if may_temper {
        rules.insert(if is_cheap { 0 } else { rules.len() }, Rule::Tempering(ladder));
    }
    let mut cycles = race.shortest_cycles(&rules[0]);
    let mut best: Option<Drawn> = None;
    let mut tempered_energy = None;
    loop {
        for rule in &mut rules {
            let left = race.budget.left();
            let is_last = left < 2.0 * cycles;
            if is_last && let Some(best) = best {
                return race.last_run(best);
            }
            if race.shortest_cycles(rule) > cycles {
                continue;
            }
            if let Rule::Tempering(ladder) = rule
                && ladder.is_tuned
            {
                *rule = race.tuned(ladder)?;
            }
            let drawn = race.run(rule, cycles)?;
            let energy = drawn.sampled.statistics.energy;
            if drawn.simulation.ladder().is_some() {
                tempered_energy = Some(energy);
            }
            let differs = tempered_energy
                .is_some_and(|other| (energy.mean - other.mean).abs() > 4.0 * energy.stderr.hypot(other.stderr));
            if differs {
                continue;
            } else if race.has_mixed(&drawn.sampled) {
                return Ok(race.with_draws(drawn));
            } else if best.as_ref().is_none_or(|best| is_better(&drawn, best)) {
                best = Some(drawn);
            }
        }
        cycles *= GROWTH;
    }
}

/// Whether it has mixed more.
fn is_better(drawn: &Drawn, other: &Drawn) -> bool {
    let rhat = |drawn: &Drawn| drawn.sampled.statistics.rhat();
    drawn.simulation.rule.name() == other.simulation.rule.name() || rhat(drawn) < rhat(other)
}

impl Race<'_> {
    fn plan(&self, simulation: &Simulation) -> Plan {
        Plan::for_model(self.job.model, simulation, self.job.settings)
    }

    fn shortest_cycles(&self, rule: &Rule) -> f64 {
        self.plan(&Simulation { rule: rule.clone(), ..self.shortest.clone() }).costs.sweep * self.shortest.sweeps as f64
    }

    fn simulate(&mut self, simulation: &Simulation, plan: &Plan) -> Result<Sampled, Failure> {
        let Context { key, observer, .. } = self.job.context;
        self.runs += 1;
        let title = format!("{} for {} sweeps", simulation.rule.name(), simulation.sweeps);
        observer.end();
        observer.begin(&title, (simulation.chains() as u64).saturating_mul(simulation.sweeps as u64));
        let sampled = simulate(
            self.job.model,
            simulation,
            plan,
            Context { key: key.child(&self.runs.to_string()), ..self.job.context },
        );
        self.budget.spend(plan.costs.sweep * simulation.sweeps as f64);
        sampled
    }

    fn run(&mut self, rule: &Rule, cycles: f64) -> Result<Drawn, Failure> {
        let sweeps = (self.shortest.sweeps as f64 * (cycles / self.shortest_cycles(rule)).max(1.0)) as usize;
        let simulation = Simulation { rule: rule.clone(), sweeps, warmup: sweeps / 4, ..self.shortest.clone() };
        let plan = self.plan(&simulation);
        // There cannot be more effective samples than measurements.
        let interval = plan.interval.min(sweeps / (8 * simulation.samples).max(100));
        let plan = Plan { interval, ladder_interval: None, ..plan };
        let sampled = self.simulate(&simulation, &plan)?;
        Ok(Drawn { method: DrawMethod::Chains, simulation, plan, sampled })
    }

    /// Gives what is left of the budget to the rule that has done best, if that makes a longer run.
    fn last_run(mut self, best: Drawn) -> Result<Drawn, Failure> {
        let cycles = 0.9 * self.budget.left();
        let is_longer = cycles > best.plan.costs.sweep * best.simulation.sweeps as f64;
        let mut drawn = if is_longer { self.run(&best.simulation.rule, cycles)? } else { best };
        let statistics = &drawn.sampled.statistics;
        let effective = statistics.effective_size() / self.job.step.cues.rows() as f64;
        if statistics.is_mixed() != Some(false) && effective < self.job.step.chains_per_row as f64 {
            drawn.sampled.warnings.push(Warning::FewIndependent(effective as usize));
        }
        Ok(self.with_draws(drawn))
    }

    /// A ladder whose hottest replica mixes quickly on its own.
    fn tuned(&mut self, ladder: &Ladder) -> Result<Rule, Failure> {
        let DrawJob { model, temperature, settings, context, .. } = *self.job;
        let tempering = |ladder| Simulation { rule: Rule::Tempering(ladder), ..self.shortest.clone() };
        let usual =
            Temperatures::of(&Workload::of_model(model, &tempering(ladder.clone()))).expect("the weights are explicit");
        let mut factor = usual.ladder[0] / temperature;
        while 2.0 * factor < Ladder::MAX_RATIO && self.budget.left() > 0.0 {
            let rule = Rule::Local(Dynamics::Gibbs, self.job.at(factor));
            let pilot =
                Simulation { rule, sweeps: MIN_SWEEPS, warmup: MIN_SWEEPS / 4, samples: 0, ..self.shortest.clone() };
            if self.simulate(&pilot, &self.plan(&pilot))?.statistics.is_mixed() != Some(false) {
                break;
            }
            factor *= 2.0;
        }
        let ladder = Ladder { from: Some(factor * temperature), ..ladder.clone() };
        let step = Simulation { rule: Rule::Tempering(ladder.clone()), ..self.shortest.clone() };
        let tuned = tune(model, &step, &ladder, settings, None, context)?;
        self.budget.spend(1.5 * self.shortest_cycles(&tuned.rule));
        Ok(Rule::Tempering(Ladder { is_tuned: false, ..tuned.ladder().expect("it is a step of tempering").clone() }))
    }

    /// If nothing that is watched ever changes, only the length of the run speaks for it.
    fn has_mixed(&self, sampled: &Sampled) -> bool {
        let statistics = &sampled.statistics;
        let wanted = EFFECTIVE_PER_DRAW * self.job.step.chains() as f64;
        let has_doubts = sampled.warnings.iter().any(|warning| matches!(warning, Warning::NoRoundTrips));
        statistics.rhat().is_nan() && sampled.sweeps > 2 * self.shortest.sweeps
            || statistics.is_mixed() == Some(true) && statistics.effective_size() >= wanted && !has_doubts
    }

    /// Puts the samples in place of the final states. Neighbours are from different chains.
    fn with_draws(&self, mut drawn: Drawn) -> Drawn {
        let Simulation { chains_per_row: chains, samples, .. } = self.shortest;
        let mut states = States::empty(self.job.model.graph().units());
        for row in 0..self.job.step.cues.rows() {
            for draw in 0..self.job.step.chains_per_row {
                let chain = row * chains + draw % chains;
                states.push(&drawn.sampled.samples, (chain + 1) * samples - 1 - draw / chains);
            }
        }
        drawn.sampled.states = states;
        drawn.simulation.samples = 0;
        drawn
    }
}
