//! Takes the groups of a step through its sweeps: independently, or in lockstep if one of them may stop the rest.

use std::time::Instant;

use rayon::prelude::*;

use super::best::reaches;
use super::feasible::FeasibleStarts;
use super::group::{FinishedGroup, Group};
use super::job::Job;
use super::observables;
use super::transitions::swap_rates;
use super::word::Word;
use super::{Sampled, Statistics, Stop, Warning, warnings};
use crate::engine::{AnyEngine, Engine, SimdLevel, Workload};
use crate::graph::Simulation;
use crate::model::{Failure, Model};
use crate::observer::Observer;
use crate::plan::{Plan, SweepOrder, Temperatures};
use crate::random::Key;

/// No sweep is skipped in this first fraction of `seconds`, so that a short run does not depend on the clock.
const GRACE_FRACTION: f64 = 0.1;

pub fn simulate(
    model: &Model,
    simulation: &Simulation,
    plan: &Plan,
    simd: SimdLevel,
    key: Key,
    observer: &dyn Observer,
) -> Result<Sampled, Failure> {
    let (began, work) = (Instant::now(), Workload::of_model(model, simulation));
    let starts = FeasibleStarts::find(model, simulation, simd, key, observer)?;
    let order = SweepOrder::new(model, simulation, plan.is_by_colour);
    let (temperatures, engine) = Temperatures::of(&work)
        .zip(plan.kernel.compile(&work, simd))
        .expect("a step is checked and planned for its model");
    let job =
        Job { model, graph: model.graph(), simulation, plan, order, temperatures, starts, simd, key, observer, began };
    let (mut sampled, field_error) = match engine {
        AnyEngine::Bits(engine) => (run(&job, &*engine)?, engine.field_error()),
        AnyEngine::Values(engine) => (run(&job, &*engine)?, engine.field_error()),
    };
    sampled.warnings = warnings::find(&work, &sampled, field_error);
    sampled.statistics.is_disconnected =
        sampled.warnings.iter().any(|warning| matches!(warning, Warning::Disconnected { is_certain: true }));
    Ok(sampled)
}

fn run<W: Word>(job: &Job, engine: &dyn Engine<W>) -> Result<Sampled, Failure> {
    let (simulation, size) = (job.simulation, job.plan.group);
    let firsts = (0..simulation.chains()).into_par_iter().step_by(size).with_max_len(1);
    let groups = firsts.map(|first| Group::new(job, engine, first..simulation.chains().min(first + size)));
    if simulation.has_stops() {
        let mut groups: Vec<Group<W>> = groups.collect();
        let stop = run_in_lockstep(job, &mut groups)?;
        return Ok(Sampled { stop, ..merge(job, groups.into_par_iter().map(Group::finish).collect()) });
    }
    let finished = groups.map(|mut group| group.advance(0..simulation.sweeps).map(|()| group.finish()));
    Ok(merge(job, finished.collect::<Result<_, _>>()?))
}

/// The plan alone sets when the target is checked, so a run stops at the same sweep on any number of threads.
fn run_in_lockstep<W: Word>(job: &Job, groups: &mut [Group<W>]) -> Result<Option<Stop>, Failure> {
    let (simulation, mut done, mut stop) = (job.simulation, 0, None);
    while done < simulation.sweeps && groups.iter().any(Group::is_running) {
        let due = simulation.seconds.map_or(0, |seconds| sweeps_due(job.began, seconds, simulation.sweeps));
        if due > done {
            job.observer.advance((due - done).saturating_mul(simulation.chains()) as u64)?;
            (done, stop) = (due, Some(Stop::Seconds));
        }
        let times = done..simulation.sweeps.min(done + job.plan.stop_interval);
        let at_target = groups.par_iter_mut().with_max_len(1).map(|group| {
            group.advance(times.clone())?;
            Ok::<_, Failure>(simulation.target.is_some_and(|target| reaches(group.best_energy(), target)))
        });
        if at_target.try_reduce(|| false, |a, b| Ok(a || b))? {
            return Ok(Some(Stop::Target));
        }
        done = times.end;
    }
    Ok(stop)
}

/// The position in the schedule that the elapsed time calls for. A slower run skips to it, but never past the last sweep.
fn sweeps_due(began: Instant, seconds: f64, sweeps: usize) -> usize {
    let fraction = (began.elapsed().as_secs_f64() / seconds - GRACE_FRACTION) / (1.0 - GRACE_FRACTION);
    ((fraction * sweeps as f64) as usize).min(sweeps - 1)
}

fn merge<W>(job: &Job, groups: Vec<FinishedGroup<W>>) -> Sampled {
    let Temperatures { schedule, ladder } = &job.temperatures;
    let mut all = Sampled::empty(job.graph.units(), schedule.clone(), ladder.clone());
    all.swap_rates = swap_rates(groups.iter().map(|group| group.swaps.as_slice()));
    groups.into_iter().for_each(|group| group.merge_into(&mut all));
    // A chain that has converged keeps its last measurement while the others go on.
    for chain in &mut all.measurements {
        chain.resize(all.measured_at.len(), chain[chain.len() - 1]);
    }
    let items = job.graph.formulas.measured().count();
    for chain in &mut all.measured {
        while chain.len() < items * all.measured_at.len() {
            chain.extend_from_within(chain.len() - items..);
        }
    }
    let conditions = job.simulation.cues.clamp.as_ref().map_or(1, |clamp| clamp.known.rows());
    all.statistics = Statistics::new(&all.measurements, job.simulation.is_stationary(), conditions);
    all.statistics.measures = observables::analyse(job, &all.measured, &all.best.state, &all.free_energies, conditions);
    all
}
