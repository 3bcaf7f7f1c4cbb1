//! Takes a step from its first round to its result.

use std::time::Instant;

use ebmc_core::graph::{Minimization, Simulation};
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::Observer;
use ebmc_core::random::Key;
use ebmc_engine::formula::{Evaluator, in_every_lane};
use ebmc_engine::{SimdLevel, Workload};

use super::best_states::BestStates;
use super::budget::{Budget, sweep_cycles};
use super::local::polish;
use super::methods::Methods;
use super::outcome::{Kept, Minimized, Outcome, Stop};
use super::portfolio::Portfolio;
use super::problem::Problem;
use super::proof::Proof;
use super::search::SearchMethod;

/// The work that the observer is told of.
const PROGRESS_STEPS: f64 = 1000.0;

pub struct MinimizationJob<'j> {
    pub model: &'j Model,
    pub minimization: &'j Minimization,
    pub threads: usize,
    pub simd: SimdLevel,
    pub key: Key,
    pub observer: &'j dyn Observer,
    /// The line of progress, given the best energy so far.
    pub title: &'j (dyn Fn(Option<f64>) -> String + Sync),
}

/// Each row of the clamp is a problem of its own, with an equal part of the budget.
pub fn minimize(job: &MinimizationJob) -> Result<Minimized, Failure> {
    let began = Instant::now();
    let &MinimizationJob { model, minimization, threads, .. } = job;
    let sweep = sweep_cycles(model, minimization.sweeps.is_some());
    let rows = minimization.problems() as f64;
    let mut minimized = Minimized { outcomes: Vec::new() };
    for row in 0..minimization.problems() {
        let now = began.elapsed().as_secs_f64();
        let deadline = minimization.seconds.map(|seconds| now + (seconds - now) / (rows - row as f64));
        let sweeps = minimization.sweeps.map(|sweeps| sweeps as f64 / rows);
        let budget = Budget::new(began, deadline, sweeps, sweep, model.graph(), threads);
        let stand_in = Problem::presolve(model, minimization, row);
        let key = job.key.child(&row.to_string());
        let problem = Problem::with_stand_in(model, stand_in.as_ref(), minimization, row, job.simd, key);
        job.observer.begin(&(job.title)(None), PROGRESS_STEPS as u64);
        minimized.outcomes.push(solve(job, &problem, budget, BestStates::new(&problem, began))?);
        job.observer.end();
        if minimized.is_interrupted() {
            break;
        }
    }
    Ok(minimized)
}

fn solve(
    job: &MinimizationJob,
    problem: &Problem,
    mut budget: Budget,
    mut best_states: BestStates,
) -> Result<Outcome, Failure> {
    for start in &problem.starts {
        best_states.offer(start, SearchMethod::Start)?;
    }
    let methods = Methods::new(problem);
    let simulation = Simulation::annealing();
    let work = methods.annealed_model().map(|model| Workload::of_model(model, &simulation));
    let annealer = work.as_ref().map(|work| methods.annealer(work));
    let mut portfolio = methods.portfolio(annealer.as_ref(), budget.workers);
    let mut proof = Proof::new(problem, &methods);
    let stop = search(job, &mut portfolio, &mut proof, &mut budget, &mut best_states)?;
    if !proof.is_complete(&best_states) {
        if stop != Stop::Target {
            portfolio.conclude(&mut best_states)?;
        }
        let cycles = budget.spent / budget.workers as f64 / 50.0;
        if let Some((layout, neighbourhood)) = &methods.local {
            polish(layout, neighbourhood, &mut best_states, cycles)?;
        } else if let Some(steps) = &methods.steps {
            steps.polish(&mut best_states, cycles)?;
        }
    }
    proof.try_bound(&best_states);
    let mut nearest = None;
    if best_states.kept.is_empty() {
        let any = || problem.random_state(&mut problem.key.stream(0));
        let state = best_states.nearest.take().map_or_else(any, |(_, state)| state);
        let values = problem.written_values(&state);
        let broken = problem.reference.broken_constraints(&problem.reference.graph().by_slot(values.iter().copied()));
        nearest = Some((values, broken));
    }
    Ok(Outcome {
        is_proved: proof.proves_best(),
        bound: proof.bound(&best_states),
        kept: best_states.kept.iter().map(|(energy, state)| kept(problem, energy.value() + 0.0, state)).collect(),
        nearest,
        improvements: best_states.improvements,
        stop,
        shares: portfolio.spent(),
        seconds: budget.elapsed(),
    })
}

fn search(
    MinimizationJob { minimization, observer, title, .. }: &MinimizationJob,
    portfolio: &mut Portfolio,
    proof: &mut Proof,
    budget: &mut Budget,
    best_states: &mut BestStates,
) -> Result<Stop, Failure> {
    let mut shown = None;
    let mut reported = 0;
    loop {
        let best = best_states.best_energy();
        let is_feasible = !best_states.kept.is_empty();
        if std::mem::replace(&mut shown, best) != best {
            observer.describe(&title(best));
        }
        let progress = reported.max((PROGRESS_STEPS * budget.progress(is_feasible)) as u64);
        let is_interrupted = observer.advance(progress - std::mem::replace(&mut reported, progress)).is_err();
        let stop = budget.stop(is_feasible).filter(|_| budget.spent > 0.0);
        proof.try_when_due(budget, stop == Some(Stop::Stalled), best_states)?;
        let is_at_target = minimization.target.is_some_and(|target| best_states.is_full_at(target));
        if is_interrupted && budget.spent > 0.0 {
            return Ok(Stop::Interrupted);
        }
        if is_at_target {
            return Ok(Stop::Target);
        }
        if proof.is_complete(best_states) {
            return Ok(Stop::Proved);
        }
        if let Some(stop) = stop {
            return Ok(stop);
        }
        if portfolio.contenders.is_empty() {
            return Ok(Stop::Stalled);
        }
        portfolio.advance(budget, best_states)?;
    }
}

fn kept(problem: &Problem, energy: f64, state: &[u16]) -> Kept {
    let values = problem.written_values(state);
    let measured = problem.reference.measured().into_iter();
    let mut lanes = Vec::new();
    if measured.clone().next().is_some() {
        lanes = in_every_lane(problem.reference.graph(), values.iter().copied());
    }
    let mut evaluator = Evaluator::new(problem.simd);
    Kept { energy, measures: measured.map(|item| evaluator.evaluate(item, &lanes).0[0]).collect(), values }
}
