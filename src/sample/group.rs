//! One group of chains, from its start to its last sweep.

use std::ops::Range;

use super::Job;
use super::means::Tally;
use super::settling::{Ending, Settling};
use super::start::start;
use super::trace::{Trace, Tracer};
use crate::bits::{BitRows, low_bits, ones};
use crate::engine::{Chains, Measurement};
use crate::graph::Dynamics;
use crate::observer::Interrupted;
use crate::plan::shuffled;
use crate::random::Stream;

pub struct GroupResult {
    pub states: BitRows,
    pub samples: BitRows,
    pub best: Best,
    pub measurements: Vec<Vec<Measurement>>,
    pub tally: Option<Tally>,
    pub endings: Vec<Ending>,
    pub trace: Option<Trace>,
}

pub struct Best {
    pub energy: f64,
    sweep: usize,
    pub state: BitRows,
}

impl Best {
    /// Of equal energies the earlier sweep wins, and then the earlier chain, however the chains are grouped.
    pub fn lower(earlier_chain: Self, later_chain: Self) -> Self {
        let is_later_lower = (later_chain.energy, later_chain.sweep) < (earlier_chain.energy, earlier_chain.sweep);
        if is_later_lower { later_chain } else { earlier_chain }
    }
}

pub fn run(job: &Job, chains: Range<usize>) -> Result<GroupResult, Interrupted> {
    let simulation = job.simulation;
    let mut group = Group::new(job, chains);
    let mut reported = 0;
    for sweep in 1..=simulation.sweeps {
        let changed = group.sweep(sweep);
        group.observe(sweep, changed);
        if group.running() == 0 {
            break;
        }
        if sweep - reported >= job.plan.stride {
            job.observer.advance(((sweep - reported) * group.count) as u64)?;
            reported = sweep;
        }
    }
    job.observer.advance(((simulation.sweeps - reported) * group.count) as u64)?;
    Ok(group.finish())
}

struct Group<'a> {
    job: &'a Job<'a>,
    count: usize,
    chains: Box<dyn Chains + 'a>,
    /// The states when they were last read, in lanes.
    states: Vec<u64>,
    /// Every group draws the same orders, unless each is a single chain that needs its own.
    shuffler: Stream,
    settling: Option<Settling>,
    tracer: Option<Tracer>,
    /// All the chains at each moment that was kept.
    kept: Vec<BitRows>,
    best: Best,
    measurements: Vec<Vec<Measurement>>,
    tally: Option<Tally>,
}

impl<'a> Group<'a> {
    fn new(job: &'a Job, chains: Range<usize>) -> Self {
        let (simulation, form) = (job.simulation, job.engine.form);
        let start = start(simulation, form.units(), chains.clone(), job.key);
        let is_hopfield = simulation.dynamics == Dynamics::Hopfield;
        Self {
            job,
            count: chains.len(),
            states: start.states.clone(),
            shuffler: job.key.child("order").stream(if simulation.needs_own_orders() { chains.start } else { 0 }),
            settling: is_hopfield.then(|| Settling::new(&start.states, chains.len(), job.order.first.len() == 1)),
            tracer: (simulation.trace && chains.start == 0).then(|| Tracer::new(form, &start)),
            kept: Vec::new(),
            best: Best { energy: f64::INFINITY, sweep: 0, state: BitRows::zeros(1, form.units()) },
            measurements: vec![Vec::new(); chains.len()],
            tally: job.plan.means.then(|| Tally::new(simulation, chains, form.units())),
            chains: job.engine.start(start),
        }
    }

    /// The lanes of the chains that have not settled.
    fn running(&self) -> u64 {
        self.settling.as_ref().map_or(low_bits(self.count), Settling::running)
    }

    /// Runs a sweep, numbered from 1, and returns the lanes of the chains that it changed.
    fn sweep(&mut self, sweep: usize) -> u64 {
        let Job { simulation, order, schedule, engine, .. } = self.job;
        let temperature = schedule.at(sweep - 1, simulation.sweeps);
        let is_first_running = self.running() & 1 == 1;
        let mut changed = 0;
        for pass in order.passes(sweep - 1) {
            let reordered = order.is_random.then(|| shuffled(pass, &mut self.shuffler));
            let pass = reordered.as_ref().unwrap_or(pass);
            changed |= self.chains.update(pass, simulation.dynamics, temperature);
            if let Some(tracer) = self.tracer.as_mut().filter(|tracer| is_first_running && !tracer.is_full()) {
                self.chains.read(&mut self.states);
                tracer.replay(engine.form, sweep, pass, &self.states);
            }
        }
        changed
    }

    fn observe(&mut self, sweep: usize, changed: u64) {
        let Job { simulation, plan, .. } = self.job;
        let is_warm = sweep > simulation.warmup || !simulation.is_stationary();
        let is_measured = is_warm && (simulation.sweeps - sweep).is_multiple_of(plan.interval);
        let is_kept = self.kept.len() < simulation.samples && sweep == self.next_kept_sweep();
        if !is_measured && !is_kept {
            return;
        }
        let running = self.running();
        self.chains.read(&mut self.states);
        if let Some(settling) = &mut self.settling {
            settling.note(sweep, changed, &mut self.states);
        }
        if is_measured {
            self.measure(sweep, running);
        }
        if is_kept {
            self.kept.push(BitRows::from_lanes(&self.states, self.count));
        }
    }

    /// Kept states are evenly spaced after the warm-up, and the last is the final state.
    fn next_kept_sweep(&self) -> usize {
        let simulation = self.job.simulation;
        let span = (simulation.sweeps - simulation.warmup) as u128;
        simulation.warmup + (span * (self.kept.len() as u128 + 1) / simulation.samples as u128) as usize
    }

    fn measure(&mut self, sweep: usize, lanes: u64) {
        let measured = self.job.engine.measure(&self.states, self.count);
        let mut best_lane = None;
        for lane in ones(lanes) {
            self.measurements[lane].push(measured[lane]);
            if measured[lane].energy < self.best.energy {
                (self.best.energy, self.best.sweep, best_lane) = (measured[lane].energy, sweep, Some(lane));
            }
        }
        if let Some(lane) = best_lane {
            for (word, units) in self.best.state.row_mut(0).iter_mut().zip(self.states.chunks(64)) {
                *word = units.iter().rev().fold(0, |word, lanes| word << 1 | lanes >> lane & 1);
            }
        }
        if let Some(tally) = self.tally.as_mut().filter(|_| self.job.simulation.is_stationary()) {
            tally.add(&self.states);
        }
    }

    fn finish(mut self) -> GroupResult {
        let simulation = self.job.simulation;
        if let Some(tally) = self.tally.as_mut().filter(|_| !simulation.is_stationary()) {
            tally.add(&self.states);
        }
        let states = BitRows::from_lanes(&self.states, self.count);
        let mut samples = BitRows::zeros(0, states.width());
        for chain in 0..self.count {
            // Moments after every chain had settled were never reached.
            (0..simulation.samples)
                .for_each(|moment| samples.push(self.kept.get(moment).unwrap_or(&states).row(chain)));
        }
        GroupResult {
            states,
            samples,
            best: self.best,
            measurements: self.measurements,
            tally: self.tally,
            endings: self.settling.map_or_else(Vec::new, Settling::endings),
            trace: self.tracer.map(Tracer::finish),
        }
    }
}
