//! Takes the groups of a step through its sweeps: each on its own, or all abreast where one of them may stop the rest.

use std::ops::Range;
use std::time::Instant;

use rayon::prelude::*;

use super::Job;
use super::group::{Group, GroupResult};
use super::word::Word;
use crate::engine::Sampler;
use crate::observer::Interrupted;

/// Why a step ran fewer sweeps than it might have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Target,
    Seconds,
}

/// The share of `seconds` before which nothing is hurried, so that a run that fits does not depend on the clock.
const GRACE: f64 = 0.1;

pub fn run<E: Sampler<Word: Word>>(job: &Job, engine: &E) -> Result<(Vec<GroupResult>, Option<Stop>), Interrupted> {
    let (simulation, size) = (job.simulation, job.plan.group);
    let firsts = (0..simulation.chains()).into_par_iter().step_by(size).with_max_len(1);
    let groups = firsts.map(|first| Group::new(job, engine, first..simulation.chains().min(first + size)));
    if simulation.has_stops() {
        let mut groups: Vec<Group<E>> = groups.collect();
        let stop = run_abreast(job, &mut groups)?;
        return Ok((groups.into_par_iter().map(Group::finish).collect(), stop));
    }
    let results = groups.map(|mut group| group.advance(0..simulation.sweeps).map(|()| group.finish()));
    Ok((results.collect::<Result<_, _>>()?, None))
}

/// Where the legs end depends on the plan alone, so a run that meets its target stops at the same sweep on any threads.
fn run_abreast<E: Sampler<Word: Word>>(job: &Job, groups: &mut [Group<E>]) -> Result<Option<Stop>, Interrupted> {
    let (simulation, mut done, mut stop) = (job.simulation, 0, None);
    while done < simulation.sweeps && groups.iter().any(|group| group.running() != 0) {
        let due = simulation.seconds.map_or(0, |seconds| sweeps_due(job.began, seconds, simulation.sweeps));
        if due > done {
            job.observer.advance((due - done).saturating_mul(simulation.chains()) as u64)?;
            (done, stop) = (due, Some(Stop::Seconds));
        }
        let leg: Range<usize> = done..simulation.sweeps.min(done + job.plan.leg);
        groups.par_iter_mut().with_max_len(1).try_for_each(|group| {
            group.advance(leg.clone())?;
            simulation.target.inspect(|_| group.look());
            Ok(())
        })?;
        done = leg.end;
        if groups.iter().any(|group| simulation.target.is_some_and(|target| reaches(group.best_energy(), target))) {
            return Ok(Some(Stop::Target));
        }
    }
    Ok(stop)
}

/// A run that is behind skips ahead to here, so its schedule and warm-up shrink to fit the time. The last sweep is run.
fn sweeps_due(began: Instant, seconds: f64, sweeps: usize) -> usize {
    let share = (began.elapsed().as_secs_f64() / seconds - GRACE) / (1.0 - GRACE);
    ((share * sweeps as f64) as usize).min(sweeps - 1)
}

/// Whether an energy is as low as another, but for the rounding of their sums.
pub fn reaches(energy: f64, goal: f64) -> bool {
    energy <= goal + 1e-12 * goal.abs()
}
