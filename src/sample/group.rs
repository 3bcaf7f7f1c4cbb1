//! One group of chains, from its start to its last sweep.

use std::ops::Range;

use super::best::Best;
use super::film::{Camera, Reel};
use super::means::Tally;
use super::movers::Movers;
use super::settling::{Ending, Settling};
use super::start::start;
use super::tempering::Swaps;
use super::trace::{Trace, Tracer, lane_values};
use super::word::Word;
use super::{Job, States, mean_field};
use crate::bits::{low_bits, ones};
use crate::engine::{Measurement, Sampler};
use crate::graph::Dynamics;
use crate::observer::Interrupted;
use crate::plan::shuffled;
use crate::random::Stream;

#[derive(Clone, Copy)]
pub struct Moment {
    /// The sweeps that had been run, and the schedule's sweeps that were behind, of which some may have been skipped.
    pub sweeps: usize,
    pub time: usize,
}

pub struct GroupResult {
    pub sweeps: usize,
    pub states: States,
    pub samples: States,
    pub best: Best,
    pub measurements: Vec<Vec<Measurement>>,
    pub moments: Vec<Moment>,
    pub start_energies: Vec<f64>,
    pub reels: Vec<Reel>,
    pub tally: Option<Tally>,
    pub swaps: Swaps,
    pub endings: Vec<Ending>,
    pub free_energies: Vec<f64>,
    pub trace: Option<Trace>,
}

pub struct Group<'a, E: Sampler> {
    job: &'a Job<'a>,
    engine: &'a E,
    /// The number of its first chain.
    first: usize,
    count: usize,
    movers: Movers<'a, E>,
    now: Moment,
    /// The states when they were last read, and whether a sweep has run since.
    states: Vec<E::Word>,
    is_stale: bool,
    /// Every group draws the same orders, unless each is a single chain that needs its own.
    shuffler: Stream,
    settling: Option<Settling>,
    tracer: Option<Tracer>,
    /// All the chains at each moment that was kept.
    kept: Vec<States>,
    best: Best,
    measurements: Vec<Vec<Measurement>>,
    moments: Vec<Moment>,
    start_energies: Vec<f64>,
    camera: Option<Camera<'a>>,
    tally: Option<Tally>,
}

impl<'a, E: Sampler<Word: Word>> Group<'a, E> {
    pub fn new(job: &'a Job, engine: &'a E, chains: Range<usize>) -> Self {
        let (simulation, form) = (job.simulation, job.form);
        let cues_of = |chain| (&simulation.cues, simulation.row_of(chain));
        let mut start = start::<E::Word>(&form.model.graph, chains.clone(), cues_of, job.key);
        let starts =
            (job.plan.pictures && !simulation.is_stationary()).then(|| engine.measure(&start.states, chains.len()));
        Self {
            job,
            engine,
            first: chains.start,
            count: chains.len(),
            now: Moment { sweeps: 0, time: 0 },
            moments: Vec::new(),
            start_energies: starts.into_iter().flatten().map(|start| start.energy).collect(),
            camera: job
                .plan
                .pictures
                .then(|| Camera::new(&form.model.graph, simulation, chains.clone(), &start.states))
                .flatten(),
            states: start.states.clone(),
            is_stale: false,
            shuffler: job.key.child("order").stream(if simulation.needs_own_orders() { chains.start } else { 0 }),
            settling: simulation
                .comes_to_rest()
                .then(|| Settling::new(Word::bits(&mut start.states), chains.len(), job.order.first.len() == 1)),
            tracer: (simulation.trace && chains.start == 0).then(|| Tracer::new(form, &start)),
            kept: Vec::new(),
            best: Best::none(form.model.units(), chains.len()),
            measurements: vec![Vec::new(); chains.len()],
            tally: job.plan.means.then(|| Tally::new(simulation, chains.clone(), form)),
            movers: Movers::new(job, engine, chains, start),
        }
    }

    /// The lanes of the chains that have not settled.
    pub fn running(&self) -> u64 {
        self.settling.as_ref().map_or(low_bits(self.count), Settling::running)
    }

    pub fn best_energy(&self) -> f64 {
        self.best.energy
    }

    /// Runs these sweeps of the schedule, which are numbered from 0.
    pub fn advance(&mut self, leg: Range<usize>) -> Result<(), Interrupted> {
        let mut reported = leg.start;
        for time in leg.clone() {
            if self.running() == 0 {
                break;
            }
            let changed = self.sweep(time);
            self.observe(changed);
            if time - reported >= self.job.plan.stride {
                self.job.observer.advance(((time - reported) * self.count) as u64)?;
                reported = time;
            }
        }
        self.job.observer.advance(((leg.end - reported) * self.count) as u64)
    }

    /// Returns the lanes of the chains that changed.
    fn sweep(&mut self, time: usize) -> u64 {
        let Job { simulation, order, schedule, form, .. } = self.job;
        let temperature = schedule.at(time, simulation.sweeps);
        let (running, mut changed) = (self.running(), 0);
        if mean_field::needs_jostling(simulation, time) {
            self.movers.jostle();
        }
        for pass in order.passes(self.now.sweeps) {
            let reordered = order.is_random.then(|| shuffled(pass, &mut self.shuffler));
            let pass = reordered.as_ref().unwrap_or(pass);
            changed |= self.movers.update(pass, simulation.dynamics, temperature);
            if let Some(tracer) = self.tracer.as_mut().filter(|tracer| running & 1 == 1 && !tracer.is_full()) {
                self.movers.read(&mut self.states);
                tracer.replay(form, self.now.sweeps + 1, pass, &self.states);
            }
            if let Some(camera) = self.camera.as_mut().filter(|camera| camera.is_due(simulation, time + 1, running)) {
                self.movers.read(&mut self.states);
                camera.shoot(&self.states, simulation.comes_to_rest().then_some(pass), running);
            }
        }
        self.is_stale = true;
        self.now = Moment { sweeps: self.now.sweeps + 1, time: time + 1 };
        changed
    }

    fn observe(&mut self, changed: u64) {
        let (Job { simulation, plan, .. }, time) = (self.job, self.now.time);
        let is_warm = time > simulation.warmup || !simulation.is_stationary();
        let is_measured = is_warm && (simulation.sweeps - self.now.sweeps).is_multiple_of(plan.interval);
        let is_kept = self.kept.len() < simulation.samples && time >= self.next_kept_sweep();
        if !is_measured && !is_kept {
            return;
        }
        let running = self.running();
        if is_kept || self.settling.is_some() {
            self.read();
        }
        if let Some(settling) = &mut self.settling {
            settling.note(self.now.sweeps, changed, Word::bits(&mut self.states));
        }
        if is_measured {
            self.record(running);
        }
        if is_kept {
            self.kept.push(Word::states(&self.job.form.model.graph, &self.states, self.count));
        }
    }

    /// Kept states are evenly spaced after the warm-up, and the last is the final state.
    fn next_kept_sweep(&self) -> usize {
        let simulation = self.job.simulation;
        let span = (simulation.sweeps - simulation.warmup) as u128;
        simulation.warmup + (span * (self.kept.len() as u128 + 1) / simulation.samples as u128) as usize
    }

    fn read(&mut self) {
        if std::mem::take(&mut self.is_stale) {
            self.movers.read(&mut self.states);
        }
    }

    /// Sees whether a chain is now at a new best.
    pub fn look(&mut self) {
        if !self.is_recorded() {
            self.measure(self.running());
        }
    }

    fn measure(&mut self, lanes: u64) -> Vec<Measurement> {
        let in_place = self.is_stale.then(|| self.movers.measure_in_place()).flatten();
        if in_place.as_ref().is_none_or(|measured| measured.iter().any(|state| state.energy < self.best.energy)) {
            self.read();
        }
        let measured = in_place.unwrap_or_else(|| self.engine.measure(&self.states, self.count));
        self.best.note(self.now.sweeps, &measured, lanes, |lane| {
            Word::state(&self.job.form.model.graph, &self.states, lane)
        });
        measured
    }

    fn record(&mut self, lanes: u64) {
        let measured = self.measure(lanes);
        ones(lanes).for_each(|lane| self.measurements[lane].push(measured[lane]));
        if self.job.simulation.is_stationary() {
            self.add_to_tally();
        }
        self.moments.push(self.now);
    }

    fn add_to_tally(&mut self) {
        if let Some(mut tally) = self.tally.take() {
            self.read();
            tally.add(self.job.form, &self.states);
            self.tally = Some(tally);
        }
    }

    fn is_recorded(&self) -> bool {
        self.moments.last().is_some_and(|last| last.sweeps == self.now.sweeps)
    }

    pub fn finish(mut self) -> GroupResult {
        let (simulation, graph) = (self.job.simulation, &self.job.form.model.graph);
        self.read();
        if !self.is_recorded() {
            self.record(self.running());
        }
        let relaxed = if simulation.dynamics == Dynamics::MeanField { self.count } else { 0 };
        let free_energy =
            |lane| mean_field::free_energy(self.job, self.first + lane, &lane_values(graph, &self.states, lane));
        let free_energies = (0..relaxed).map(free_energy).collect();
        if !simulation.is_stationary() {
            self.add_to_tally();
        }
        let states = Word::states(graph, &self.states, self.count);
        // A chain at rest would have stayed as it is. One that was stopped has only the moments that it reached.
        let moments = if simulation.comes_to_rest() { simulation.samples } else { self.kept.len() };
        let mut samples = States::none(graph.units());
        for chain in 0..self.count {
            (0..moments).for_each(|moment| samples.push(self.kept.get(moment).unwrap_or(&states), chain));
        }
        GroupResult {
            sweeps: self.now.sweeps,
            states,
            samples,
            free_energies,
            best: self.best,
            measurements: self.measurements,
            moments: self.moments,
            start_energies: self.start_energies,
            reels: self.camera.map_or_else(Vec::new, |camera| camera.reels),
            tally: self.tally,
            swaps: self.movers.swaps(),
            endings: self.settling.map_or_else(Vec::new, Settling::endings),
            trace: self.tracer.map(Tracer::finish),
        }
    }
}
