//! Takes the groups of a step through its sweeps: independently, or in lockstep if one of them may stop the rest.

use std::time::Instant;

use ebmc_core::graph::Simulation;
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::Observer;
use ebmc_core::random::Key;
use ebmc_engine::{AnyEngine, Bonds, Engine, SimdLevel, Workload};
use rayon::prelude::*;

use super::checkpoint::ChainStore;
use super::connecting::ConnectingMoves;
use super::group::{FinishedGroup, Group};
use super::job::SimulationJob;
use super::modes::{self, TemperatureLevel};
use super::observables;
use super::overlap::Overlap;
use super::series::Series;
use super::start::FeasibleStarts;
use super::transitions::swap_rates;
use super::word::Word;
use super::{Sampled, Statistics, Stop, warnings};
use crate::plan::{Plan, SweepOrder, Temperatures};

/// No sweep is skipped in this first fraction of `seconds`, so that a short run does not depend on the clock.
const GRACE_FRACTION: f64 = 0.1;

/// What a step runs with, beside its model and its plan.
#[derive(Clone, Copy)]
pub struct Context<'c> {
    pub simd: SimdLevel,
    pub key: Key,
    pub observer: &'c dyn Observer,
    pub store: Option<&'c dyn ChainStore>,
}

pub fn simulate(model: &Model, simulation: &Simulation, plan: &Plan, context: Context) -> Result<Sampled, Failure> {
    simulate_from(None, &Workload::of_model(model, simulation), plan, context)
}

/// The same with each chain's first state, if those are given, and with what planning has found out about the model.
pub fn simulate_from(
    starts: Option<FeasibleStarts>,
    work: &Workload,
    plan: &Plan,
    context: Context,
) -> Result<Sampled, Failure> {
    let Workload { model, simulation, .. } = *work;
    let model = model.expect("its weights exist");
    if !plan.omits_constant {
        return run_chains(starts, model, work, plan, context);
    }
    let constant = model.constant().value();
    let simulation = Simulation { target: simulation.target.map(|target| target - constant), ..simulation.clone() };
    let model = model.without_large_constant();
    let mut sampled = run_chains(starts, &model, &Workload::of_model(&model, &simulation), plan, context)?;
    sampled.add_constant(constant);
    Ok(sampled)
}

fn run_chains(
    starts: Option<FeasibleStarts>,
    model: &Model,
    work: &Workload,
    plan: &Plan,
    context: Context,
) -> Result<Sampled, Failure> {
    let Context { simd, key, observer, store } = context;
    let now = Instant::now();
    let began = store.and_then(|store| now.checked_sub(store.elapsed())).unwrap_or(now);
    let simulation = work.simulation;
    let graph = &**model.graph();
    let bonds = if simulation.moves_clusters() {
        Some(model.pairs().and_then(Bonds::of).ok_or(Failure::NotPotts)?)
    } else {
        None
    };
    let starts = if starts.is_some() { starts } else { FeasibleStarts::find(model, simulation, simd, key, observer)? };
    let order = SweepOrder::new(model, simulation, plan.is_by_colour);
    let temperatures = Temperatures::of(work).expect("a step that chooses its temperatures has explicit weights");
    let engine = plan.kernel.compile(work, simd).expect("the step was planned for this model");
    let connecting = connecting_moves(model, simulation, plan, &temperatures, simd);
    let job = SimulationJob {
        model,
        graph,
        simulation,
        plan,
        order,
        temperatures,
        starts,
        bonds,
        connecting,
        store,
        simd,
        key,
        observer,
        began,
    };
    let mut sampled = match engine {
        AnyEngine::Bits(engine) => run(&job, &*engine)?,
        AnyEngine::Values(engine) => run(&job, &*engine)?,
        AnyEngine::Classes(engine) => run(&job, &*engine)?,
    };
    sampled.best.ties = model.ties();
    sampled.warnings = warnings::find(work, &sampled);
    Ok(sampled)
}

/// With the sweeps between their uses. A quench has no distribution to reach.
fn connecting_moves<'c>(
    model: &'c Model,
    simulation: &'c Simulation,
    plan: &Plan,
    Temperatures { schedule, ladder }: &Temperatures,
    simd: SimdLevel,
) -> Option<(ConnectingMoves<'c>, usize)> {
    let fixed = if ladder.is_empty() { Vec::from_iter(schedule.fixed()) } else { ladder.clone() };
    if fixed == [0.0] {
        return None;
    }
    let prepared = if simulation.is_driven { &[] } else { &fixed[..] };
    let moves = ConnectingMoves::new(model, &simulation.cues, prepared, simd)?;
    let interval = moves.interval(simulation.chains() * simulation.replicas(), simulation.sweeps, plan.costs.sweep);
    Some((moves, interval))
}

fn run<W: Word>(job: &SimulationJob, engine: &dyn Engine<W>) -> Result<Sampled, Failure> {
    let simulation = job.simulation;
    let size = job.plan.group;
    let firsts = (0..simulation.chains()).into_par_iter().step_by(size).with_max_len(1);
    let groups = firsts.map(|first| Group::new(job, engine, first..simulation.chains().min(first + size)));
    let ran = if simulation.has_stops() {
        let mut groups: Vec<Group<W>> = groups.collect();
        let stop = keep_unless_failed(run_in_lockstep(job, &mut groups), &mut groups);
        stop.map(|stop| (stop, groups.into_par_iter().map(Group::finish).collect()))
    } else {
        let finished = groups.map(|mut group| {
            let advanced = group.advance_to(simulation.sweeps);
            keep_unless_failed(advanced, [&mut group]).map(|()| group.finish())
        });
        finished.collect::<Result<_, _>>().map(|finished| (None, finished))
    };
    if let Some(store) = job.store {
        store.close(matches!(ran, Err(Failure::Interrupted)))?;
    }
    ran.map(|(stop, finished)| Sampled { stop, ..merge(job, finished) })
}

/// Hands groups that have ended or were interrupted to the store, and passes on how they ran.
fn keep_unless_failed<'g, 'j: 'g, T, W: Word>(
    ran: Result<T, Failure>,
    groups: impl IntoIterator<Item = &'g mut Group<'j, W>>,
) -> Result<T, Failure> {
    if let Ok(_) | Err(Failure::Interrupted) = ran {
        groups.into_iter().try_for_each(Group::keep)?;
    }
    ran
}

/// The plan alone sets when the target is checked, so a run stops at the same sweep on any number of threads.
fn run_in_lockstep<W: Word>(job: &SimulationJob, groups: &mut [Group<W>]) -> Result<Option<Stop>, Failure> {
    let simulation = job.simulation;
    let interval = job.plan.stop_interval;
    // Resumed groups may be at different sweeps. The run goes on with the last check that one of them may have missed.
    let mut done = groups.iter().map(|group| group.done.saturating_sub(1)).min().unwrap_or(0);
    let target = simulation.target.map(|target| (target, job.model.ties()));
    loop {
        let due = simulation.seconds.map_or(0, |seconds| sweeps_due(job.began, seconds, simulation.sweeps));
        if due > done {
            job.observer.advance((due - done).saturating_mul(simulation.chains()) as u64)?;
            for group in groups.iter_mut() {
                group.done = group.done.max(due);
            }
            done = due;
        }
        done = simulation.sweeps.min((done + 1).next_multiple_of(interval));
        let at_target = groups.par_iter_mut().with_max_len(1).map(|group| {
            group.advance_to(done)?;
            // A group that is further on has passed this check before.
            Ok::<_, Failure>(
                target.is_some_and(|(target, ties)| group.done == done && ties.reaches(group.best_energy(), target)),
            )
        });
        if at_target.try_reduce(|| false, |a, b| Ok(a || b))? {
            return Ok(Some(Stop::Target));
        } else if done == simulation.sweeps || groups.iter().all(|group| !group.is_running() && group.done == done) {
            return Ok(groups.iter().any(Group::has_skipped).then_some(Stop::Seconds));
        }
    }
}

/// The position in the schedule that the elapsed time calls for. A slower run skips to it, but never past the last sweep.
fn sweeps_due(began: Instant, seconds: f64, sweeps: usize) -> usize {
    let fraction = (began.elapsed().as_secs_f64() / seconds - GRACE_FRACTION) / (1.0 - GRACE_FRACTION);
    ((fraction * sweeps as f64) as usize).min(sweeps - 1)
}

fn merge<W>(job: &SimulationJob, groups: Vec<FinishedGroup<W>>) -> Sampled {
    let Temperatures { schedule, ladder } = &job.temperatures;
    let mut all = Sampled::empty(job.graph.units(), schedule.clone(), ladder.clone());
    all.swap_rates = swap_rates(groups.iter().map(|group| group.swaps.counts.as_slice()));
    all.round_trips = groups.iter().map(|group| group.swaps.round_trips).sum();
    for group in groups {
        group.merge_into(&mut all);
    }
    // A chain that has converged keeps its last measurement while the others go on.
    for chain in &mut all.series.measurements {
        chain.resize(all.measured_at.len(), chain[chain.len() - 1]);
    }
    let items = job.graph.formulas.measured().count();
    for chain in &mut all.series.measured {
        while chain.len() < items * all.measured_at.len() {
            chain.extend_from_within(chain.len() - items..);
        }
    }
    add_statistics(job, &mut all);
    all
}

fn add_statistics(job: &SimulationJob, all: &mut Sampled) {
    let hotter = std::mem::take(&mut all.hotter);
    let snapshots = std::mem::take(&mut all.snapshots);
    let series =
        hotter.iter().chain([&all.series]).enumerate().filter(|(_, series)| !series.measurements[0].is_empty());
    let mut levels = Vec::new();
    for (index, series) in series {
        let magnetizations = series.spin_magnetizations(job);
        let statistics = statistics(job, series, &magnetizations, all);
        levels.push(TemperatureLevel {
            statistics,
            magnetizations,
            snapshots: snapshots.get(index).map_or(&[], Vec::as_slice),
        });
    }
    if job.simulation.is_stationary() {
        modes::compare(job, all, &mut levels);
    }
    all.hotter_statistics = levels.into_iter().map(|level| level.statistics).collect();
    all.statistics = all.hotter_statistics.pop().expect("the final states are measured");
}

fn statistics(job: &SimulationJob, series: &Series, magnetizations: &[Vec<f64>], all: &Sampled) -> Statistics {
    let conditions = job.conditions();
    Statistics {
        measures: observables::analyse(job, &series.measured, &all.best.state, &all.free_energies),
        overlap: Overlap::of(&series.overlaps, job.simulation.is_stationary(), conditions),
        ..Statistics::new(&series.measurements, magnetizations, job.simulation.is_stationary(), conditions)
    }
}
