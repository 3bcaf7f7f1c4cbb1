//! Estimates ln Z, and checks an anneal for the phases that it may have missed.

use ebmc_core::graph::{Dynamics, Minimization, Rule, Schedule, Simulation, Temperature};
use ebmc_core::model::Failure;
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_engine::{AnyEngine, Engine, Pass, Workload};

use super::annealing::{Annealing, POPULATIONS, Warmed};
use super::base_rates::BaseRates;
use super::estimator::{Estimator, SamplingProblem};
use super::importance::Importance;
use super::outcome::{Algorithm, Doubt, Summed, Thermodynamics};
use super::rounds::{Effort, Race};
use crate::minimize::{MinimizationJob, minimize};
use crate::plan::{Detail, Plan, Settings, SweepOrder};
use crate::sample::Word;

/// The share of a given time that a model of pairs spends before it tries base rates.
const FIRST_SHARE: f64 = 0.6;
/// A quick anneal from base rates has this share of the work, and stops at this error.
const QUICK_SHARE: f64 = 0.05;
const QUICK_STDERR: f64 = 0.2;
/// It shows a missed phase if its ln Z is higher by this many errors.
const SURE_ERRORS: f64 = 4.0;
const MIN_SEARCH_SWEEPS: usize = 200;
/// Hysteresis of under this many nats is passed over.
const MIN_AREA: f64 = 1.0;

/// Also gives the slots of a likely state.
pub fn estimate(
    problem: SamplingProblem,
    effort: Effort,
    (settings, max_bytes): (Settings, f64),
    key: Key,
) -> Result<(Summed, Vec<f64>), Failure> {
    let model = problem.model;
    let coldest = problem.temperatures.iter().copied().fold(f64::MAX, f64::min);
    let settings = Settings { threads: 1, detail: Detail::Summary, ..settings };
    let [large, small] = POPULATIONS.map(|chains_per_row| {
        let rule = Rule::Local(Dynamics::Gibbs, Temperature::Given(Schedule::Constant(coldest)));
        let simulation = Simulation { rule, chains_per_row, cues: problem.cues.clone(), ..Simulation::annealing() };
        (Plan::for_model(model, &simulation, settings), simulation)
    });
    // Longer anneals do more for a slow model than larger populations do.
    let is_slow = effort.is_slow(large.0.costs.sweep);
    let (plan, simulation) = if is_slow && 2.0 * small.0.costs.sweep < large.0.costs.sweep { small } else { large };
    let work = Workload::of_model(model, &simulation);
    let pass = SweepOrder::new(model, &simulation, plan.is_by_colour).later;
    let job = Sampling { problem, effort, max_bytes, key, plan: &plan, chains: simulation.chains(), pass: &pass };
    match plan.kernel.compile(&work, problem.simd).expect("the step was planned for this model") {
        AnyEngine::Bits(engine) => job.run(&*engine),
        AnyEngine::Values(engine) => job.run(&*engine),
        AnyEngine::Classes(engine) => job.run(&*engine),
    }
}

struct Sampling<'s> {
    problem: SamplingProblem<'s>,
    effort: Effort,
    max_bytes: f64,
    key: Key,
    plan: &'s Plan,
    chains: usize,
    pass: &'s Pass,
}

impl Sampling<'_> {
    fn run<W: Word>(&self, engine: &dyn Engine<W>) -> Result<(Summed, Vec<f64>), Failure> {
        let Self { problem, effort, key, .. } = *self;
        let model = problem.model;
        let general = model.graph().formulas.general().filter(|general| general.terms.has_constraints());
        let violation = general.map(|general| general.terms.violation());
        let mut annealing = Annealing::new(problem, (engine, self.pass), (self.plan, self.chains), violation.as_ref());
        let step_cycles = annealing.step_cycles();
        let budget = effort.budget(step_cycles);
        let mut importance = Importance::new(problem, (budget / 64.0).min(2e9), self.max_bytes)?;
        let mut estimators: Vec<&mut dyn Estimator> = vec![&mut annealing];
        estimators.extend(importance.as_mut().map(|importance| importance as &mut dyn Estimator));
        let first = effort.with_part_of_the_time(if model.pairs().is_some() { FIRST_SHARE } else { 1.0 });
        let (mut summed, runs) = Race { problem, effort: first, budget, key }.run(estimators)?;

        let mut warmed = Vec::new();
        if let Algorithm::Annealing { steps, .. } = summed.algorithm {
            warmed = annealing.warm_from_the_cold(self.lowest_state(steps)?.as_deref(), &runs, key.child("cold"))?;
        }
        for (level, chains) in warmed.iter().enumerate() {
            summed.doubts.extend(missed_phase(&mut summed.by_temperature[level], chains));
            let problem = SamplingProblem { temperatures: &problem.temperatures[level..=level], ..problem };
            if let Some(mut rates) = BaseRates::new(problem, &chains.means, self.chains, step_cycles) {
                let effort = effort.with_part_of_the_time(((warmed.len() - level) as f64).recip());
                let key = key.child("base rates").child(&level.to_string());
                let race = Race { problem, effort, budget: budget / warmed.len() as f64, key };
                try_base_rates(race, &mut rates, &mut summed, level)?;
            }
        }
        let best = runs.into_iter().max_by(|a, b| {
            let [a, b] = [a, b].map(|run| run.levels[run.levels.len() - 1].log_z);
            a.total_cmp(&b)
        });
        Ok((summed, best.unwrap_or_default().state))
    }

    /// What a short search finds for a formula. A quench does as well for a model of pairs.
    fn lowest_state(&self, sweeps: usize) -> Result<Option<Vec<f32>>, Failure> {
        let SamplingProblem { model, cues, simd, .. } = self.problem;
        if model.graph().formulas.general().is_none() {
            return Ok(None);
        }
        let sweeps = Some(sweeps.max(MIN_SEARCH_SWEEPS));
        let minimization = &Minimization { cues: cues.clone(), keep: 1, target: None, seconds: None, sweeps };
        let key = self.key.child("lowest");
        let job = MinimizationJob {
            model,
            minimization,
            threads: 1,
            simd,
            key,
            observer: &Unobserved,
            title: &|_| String::new(),
        };
        Ok(minimize(&job)?.outcomes.swap_remove(0).kept.pop().map(|kept| job.model.graph().encoded(&kept.values)))
    }
}

/// d ln Z = -E dβ, so the area of a hysteresis is the most that ln Z lacks. The errors are widened to cover it.
fn missed_phase(found: &mut Thermodynamics, warmed: &Warmed) -> Option<Doubt> {
    if warmed.area < MIN_AREA {
        return None;
    }
    found.log_z.stderr = found.log_z.stderr.max(warmed.area / 1.96);
    found.entropy.stderr = found.entropy.stderr.max(warmed.area / 1.96);
    found.mean_energy.stderr = found.mean_energy.stderr.max(warmed.gap / 1.96);
    Some(Doubt::MissedPhase { temperature: found.temperature })
}

/// Replaces one level of `summed` with a better one, if it is in doubt or a quick anneal finds a higher Z.
fn try_base_rates(race: Race, rates: &mut BaseRates, summed: &mut Summed, level: usize) -> Result<(), Failure> {
    let Thermodynamics { temperature, log_z: first, .. } = summed.by_temperature[level];
    let is_here = |doubt: &Doubt| doubt.temperature() == temperature;
    if !summed.doubts.iter().any(is_here) {
        let effort = Effort { stderr: QUICK_STDERR, deadline: None, ..race.effort };
        let quick = Race { effort, budget: QUICK_SHARE * race.budget, key: race.key.child("quick"), ..race };
        let found = quick.run(vec![rates])?.0.last().log_z;
        // An estimate is seldom much too high, however large its error.
        if found.mean - first.mean < SURE_ERRORS * found.stderr.min(1.0).hypot(first.stderr) {
            return Ok(());
        }
    }
    let (second, _) = race.run(vec![rates])?;
    let found = second.last().log_z;
    if found.mean > first.mean || second.doubts.is_empty() && found.mean + 2.0 * found.stderr > first.mean {
        summed.by_temperature[level] = *second.last();
        summed.doubts.retain(|doubt| !is_here(doubt));
        summed.doubts.extend(second.doubts.into_iter().chain([Doubt::BaseRates { temperature }]));
        if level + 1 == summed.by_temperature.len() {
            summed.means = second.means;
        }
    }
    Ok(())
}
