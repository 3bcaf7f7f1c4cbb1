//! One group of chains, from its start to its last sweep.

use std::ops::Range;

use super::best::Best;
use super::convergence::ConvergenceCheck;
use super::group_state::GroupState;
use super::job::Job;
use super::recorders::{self, Recorder};
use super::start::start;
use super::transitions::{self, SwapCounts};
use super::word::Word;
use super::{Convergence, Sampled};
use crate::engine::Engine;
use crate::model::Failure;
use crate::plan::shuffled;
use crate::random::Stream;

pub struct Group<'j, W> {
    current: GroupState<'j, W>,
    recorders: Vec<Box<dyn Recorder<W> + 'j>>,
    /// For dynamics that stop at a fixed point.
    convergence: Option<ConvergenceCheck>,
    /// Draws random orders. All groups draw the same ones, unless each is a single chain that needs its own.
    order_rng: Stream,
}

/// A group that has ended, without the memory of its chains.
pub struct FinishedGroup<'j, W> {
    recorders: Vec<Box<dyn Recorder<W> + 'j>>,
    sweeps: usize,
    best: Best,
    convergence: Vec<Convergence>,
    pub swaps: Vec<SwapCounts>,
}

impl<'j, W: Word> Group<'j, W> {
    pub fn new(job: &'j Job, engine: &'j dyn Engine<W>, chains: Range<usize>) -> Self {
        let (simulation, count) = (job.simulation, chains.len());
        let mut start =
            start::<W>(job.graph, chains.clone(), |chain| (&simulation.cues, simulation.row_of(chain)), job.key);
        job.starts.iter().for_each(|starts| starts.write(job.graph, chains.clone(), &mut start.states));
        let (mut recorders, mut states) = (recorders::for_group(job, chains.clone(), &start), start.states.clone());
        let convergence = simulation
            .stops_at_fixed_point()
            .then(|| ConvergenceCheck::new(W::bits(&mut states), count, job.order.first.len() == 1));
        let order_rng = job.key.child("order").stream(if simulation.needs_own_orders() { chains.start } else { 0 });
        let mut current =
            GroupState::new(job, engine, transitions::for_group(job, engine, chains, start), states, count);
        recorders.iter_mut().for_each(|recorder| recorder.at_start(&mut current));
        Self { current, recorders, convergence, order_rng }
    }

    pub fn is_running(&self) -> bool {
        self.current.running != 0
    }

    /// Runs these sweeps of the schedule, which are numbered from 0.
    pub fn advance(&mut self, times: Range<usize>) -> Result<(), Failure> {
        let (job, chains, mut reported) = (self.current.job, self.current.chains, times.start);
        for time in times.clone() {
            if !self.is_running() {
                break;
            }
            self.sweep(time);
            if let Some(state) = self.current.transition.fault() {
                return Err(Failure::not_finite(job.graph, state));
            }
            if time - reported >= job.plan.progress_interval {
                job.observer.advance(((time - reported) * chains) as u64)?;
                reported = time;
            }
        }
        Ok(job.observer.advance(((times.end - reported) * chains) as u64)?)
    }

    fn sweep(&mut self, time: usize) {
        let (order, mut changed) = (&self.current.job.order, 0);
        let current = &mut self.current;
        current.now.time = time;
        current.transition.begin_sweep(time);
        for pass in order.passes(current.now.sweeps) {
            let reordered = order.is_random.then(|| shuffled(pass, &mut self.order_rng));
            let pass = reordered.as_ref().unwrap_or(pass);
            changed |= current.update(pass);
            self.recorders.iter_mut().for_each(|recorder| recorder.after_pass(current, pass));
        }
        current.end_sweep();
        let running = match &mut self.convergence {
            Some(check) => check.update(current.now.sweeps, changed, W::bits(current.states())),
            None => current.running,
        };
        self.recorders.iter_mut().for_each(|recorder| recorder.after_sweep(current));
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
        recorders.iter_mut().for_each(|recorder| recorder.at_end(&mut current));
        let convergence = convergence.map_or_else(Vec::new, ConvergenceCheck::finish);
        let (sweeps, swaps) = (current.now.sweeps, current.transition.swaps());
        FinishedGroup { recorders, sweeps, best: current.best, convergence, swaps }
    }
}

impl<W> FinishedGroup<'_, W> {
    pub fn merge_into(self, all: &mut Sampled) {
        all.sweeps = all.sweeps.max(self.sweeps);
        all.best.merge(self.best);
        all.convergence.extend(self.convergence);
        self.recorders.into_iter().for_each(|recorder| recorder.merge_into(all));
    }
}
