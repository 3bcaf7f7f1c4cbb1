//! One group of chains, from its start to its last sweep.

use std::ops::Range;
use std::time::{Duration, Instant};

use ebmc_core::model::Failure;
use ebmc_core::random::Stream;
use ebmc_engine::{Archive, Engine};

use super::best::Best;
use super::convergence::ConvergenceCheck;
use super::group_state::GroupState;
use super::job::SimulationJob;
use super::recorders::{self, Recorder};
use super::start::start;
use super::transitions::{self, Swaps};
use super::word::Word;
use super::{Convergence, Sampled};
use crate::plan::shuffled;

pub struct Group<'j, W> {
    current: GroupState<'j, W>,
    recorders: Vec<Box<dyn Recorder<W> + 'j>>,
    /// For dynamics that stop at a fixed point.
    convergence: Option<ConvergenceCheck>,
    /// Draws random orders. All groups draw the same ones, unless each is a single chain that needs its own.
    order_rng: Stream,
    first_chain: usize,
    /// The position in the schedule that it has been taken to, whether or not its chains were still running.
    pub done: usize,
    /// When it is next to be kept, if there is a store.
    due: Option<Instant>,
}

/// A group that has ended, without the memory of its chains.
pub struct FinishedGroup<'j, W> {
    recorders: Vec<Box<dyn Recorder<W> + 'j>>,
    sweeps: usize,
    best: Best,
    convergence: Vec<Convergence>,
    pub swaps: Swaps,
}

impl<'j, W: Word> Group<'j, W> {
    pub fn new(job: &'j SimulationJob, engine: &'j dyn Engine<W>, chains: Range<usize>) -> Self {
        let simulation = job.simulation;
        let count = chains.len();
        let first_chain = chains.start;
        let mut start =
            start::<W>(job.graph, chains.clone(), |chain| (&simulation.cues, simulation.row_of(chain)), job.key);
        if let Some(starts) = &job.starts {
            starts.write(job.graph, chains.clone(), &mut start.states);
        }
        let mut recorders = recorders::for_group(job, chains.clone(), &start);
        let mut states = start.states.clone();
        let mut convergence = None;
        if simulation.stops_at_fixed_point() {
            convergence = Some(ConvergenceCheck::new(W::bits(&mut states), count, job.order.first.len() == 1));
        }
        let order_rng = job.key.child("order").stream(if simulation.needs_own_orders() { first_chain } else { 0 });
        let mut current =
            GroupState::new(job, engine, transitions::for_group(job, engine, chains, start), states, count);
        for recorder in &mut recorders {
            recorder.at_start(&mut current);
        }
        let due = job.store.map(|store| Instant::now() + store.interval(Duration::ZERO));
        let mut group = Self { current, recorders, convergence, order_rng, first_chain, done: 0, due };
        if let Some(saved) = job.store.and_then(|store| store.resumed(first_chain)) {
            group.archive(&mut Archive::Restoring(&saved));
            // An interruption shows again at the next report.
            let _ = job.observer.advance(group.done.saturating_mul(count) as u64);
        }
        group
    }

    fn archive(&mut self, archive: &mut Archive) {
        let mut will_move = self.is_running() && self.done < self.current.job.simulation.sweeps;
        archive.flag(&mut will_move);
        archive.count(&mut self.done);
        archive.stream(&mut self.order_rng);
        self.current.archive(archive, will_move);
        if let Some(check) = &mut self.convergence {
            check.archive(archive);
        }
        for recorder in &mut self.recorders {
            recorder.archive(archive);
        }
        for recorder in &mut self.recorders {
            recorder.archive_appendix(archive);
        }
    }

    /// Hands its state to the step's store, if there is one.
    pub fn keep(&mut self) -> Result<(), Failure> {
        let Some(store) = self.current.job.store else { return Ok(()) };
        let began = Instant::now();
        let mut state = Vec::new();
        self.archive(&mut Archive::Saving(&mut state));
        self.due = Some(Instant::now() + store.interval(began.elapsed()));
        store.keep(self.first_chain, state)
    }

    /// Whether `seconds` has made it skip some sweeps.
    pub fn has_skipped(&self) -> bool {
        self.current.now.sweeps < self.current.now.time
    }

    pub fn is_running(&self) -> bool {
        self.current.running != 0
    }

    /// Runs the sweeps of the schedule that come before `end`.
    pub fn advance_to(&mut self, end: usize) -> Result<(), Failure> {
        let job = self.current.job;
        while self.done < end {
            let times = self.done..end.min(self.done.saturating_add(job.plan.progress_interval));
            for time in times.clone() {
                if !self.is_running() {
                    break;
                }
                self.sweep(time);
                if let Some(state) = self.current.transition.fault() {
                    return Err(Failure::not_finite(job.graph, state));
                }
            }
            self.done = if self.is_running() { times.end } else { end };
            job.observer.advance((self.done - times.start).saturating_mul(self.current.chains) as u64)?;
            if self.due.is_some_and(|due| Instant::now() >= due) {
                self.keep()?;
            }
        }
        Ok(())
    }

    fn sweep(&mut self, time: usize) {
        let order = &self.current.job.order;
        let mut changed = 0;
        let current = &mut self.current;
        current.now.time = time;
        current.transition.begin_sweep(time);
        for pass in order.passes(current.now.sweeps) {
            let reordered = order.is_random.then(|| shuffled(pass, &mut self.order_rng));
            let pass = reordered.as_ref().unwrap_or(pass);
            changed |= current.update(pass);
            for recorder in &mut self.recorders {
                recorder.after_pass(current, pass);
            }
        }
        current.end_sweep();
        let running = match &mut self.convergence {
            Some(check) => check.update(current.now.sweeps, changed, W::bits(current.states())),
            None => current.running,
        };
        for recorder in &mut self.recorders {
            recorder.after_sweep(current);
        }
        current.running = running;
    }

    /// The lowest energy so far, including the current states.
    pub fn best_energy(&mut self) -> f64 {
        if self.current.last_measured != Some(self.current.now.sweeps) {
            self.current.measure();
        }
        self.current.best.energy
    }

    pub fn finish(self) -> FinishedGroup<'j, W> {
        let Self { mut current, mut recorders, convergence, .. } = self;
        for recorder in &mut recorders {
            recorder.at_end(&mut current);
        }
        let convergence = convergence.map_or_else(Vec::new, ConvergenceCheck::finish);
        let sweeps = current.now.sweeps;
        let swaps = current.transition.swaps();
        FinishedGroup { recorders, sweeps, best: current.best, convergence, swaps }
    }
}

impl<W> FinishedGroup<'_, W> {
    pub fn merge_into(self, all: &mut Sampled) {
        all.sweeps = all.sweeps.max(self.sweeps);
        all.best.merge(self.best);
        all.convergence.extend(self.convergence);
        for recorder in self.recorders {
            recorder.merge_into(all);
        }
    }
}
