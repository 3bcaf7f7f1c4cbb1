//! One group of chains, from its start to its last sweep.

use std::ops::Range;

use super::means::Tally;
use super::settling::{Ending, Settling};
use super::start::start;
use super::trace::{Trace, Tracer, lane_values};
use super::word::Word;
use super::{Job, States};
use crate::bits::{low_bits, ones};
use crate::engine::{Chains, Measurement, Sampler};
use crate::graph::Dynamics;
use crate::model::mean_field_entropy;
use crate::observer::Interrupted;
use crate::plan::shuffled;
use crate::random::Stream;

pub struct GroupResult {
    pub states: States,
    pub samples: States,
    pub best: Best,
    pub measurements: Vec<Vec<Measurement>>,
    pub tally: Option<Tally>,
    pub endings: Vec<Ending>,
    pub free_energies: Vec<f64>,
    pub trace: Option<Trace>,
}

pub struct Best {
    pub energy: f64,
    sweep: usize,
    pub state: States,
}

impl Best {
    /// Of equal energies the earlier sweep wins, and then the earlier chain, however the chains are grouped.
    pub fn lower(earlier_chain: Self, later_chain: Self) -> Self {
        let is_later_lower = (later_chain.energy, later_chain.sweep) < (earlier_chain.energy, earlier_chain.sweep);
        if is_later_lower { later_chain } else { earlier_chain }
    }
}

pub fn run<E: Sampler<Word: Word>>(job: &Job, engine: &E, chains: Range<usize>) -> Result<GroupResult, Interrupted> {
    let simulation = job.simulation;
    let mut group = Group::new(job, engine, chains);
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

struct Group<'a, E: Sampler> {
    job: &'a Job<'a>,
    engine: &'a E,
    /// The number of its first chain.
    first: usize,
    count: usize,
    chains: Box<dyn Chains<E::Word> + 'a>,
    /// The states when they were last read.
    states: Vec<E::Word>,
    /// Every group draws the same orders, unless each is a single chain that needs its own.
    shuffler: Stream,
    settling: Option<Settling>,
    tracer: Option<Tracer>,
    /// All the chains at each moment that was kept.
    kept: Vec<States>,
    best: Best,
    measurements: Vec<Vec<Measurement>>,
    tally: Option<Tally>,
}

impl<'a, E: Sampler<Word: Word>> Group<'a, E> {
    fn new(job: &'a Job, engine: &'a E, chains: Range<usize>) -> Self {
        let (simulation, form) = (job.simulation, job.form);
        let mut start = start::<E::Word>(&form.model.graph, simulation, chains.clone(), job.key);
        Self {
            job,
            engine,
            first: chains.start,
            count: chains.len(),
            states: start.states.clone(),
            shuffler: job.key.child("order").stream(if simulation.needs_own_orders() { chains.start } else { 0 }),
            settling: simulation
                .comes_to_rest()
                .then(|| Settling::new(Word::bits(&mut start.states), chains.len(), job.order.first.len() == 1)),
            tracer: (simulation.trace && chains.start == 0).then(|| Tracer::new(form, &start)),
            kept: Vec::new(),
            best: Best { energy: f64::INFINITY, sweep: 0, state: States::none(form.model.units()) },
            measurements: vec![Vec::new(); chains.len()],
            tally: job.plan.means.then(|| Tally::new(simulation, chains, form.model.slots())),
            chains: engine.start(start),
        }
    }

    /// The lanes of the chains that have not settled.
    fn running(&self) -> u64 {
        self.settling.as_ref().map_or(low_bits(self.count), Settling::running)
    }

    /// Runs a sweep, numbered from 1, and returns the lanes of the chains that it changed.
    fn sweep(&mut self, sweep: usize) -> u64 {
        let Job { simulation, order, schedule, form, .. } = self.job;
        let temperature = schedule.at(sweep - 1, simulation.sweeps);
        let is_first_running = self.running() & 1 == 1;
        let mut changed = 0;
        for pass in order.passes(sweep - 1) {
            let reordered = order.is_random.then(|| shuffled(pass, &mut self.shuffler));
            let pass = reordered.as_ref().unwrap_or(pass);
            changed |= self.chains.update(pass, simulation.dynamics, temperature);
            if let Some(tracer) = self.tracer.as_mut().filter(|tracer| is_first_running && !tracer.is_full()) {
                self.chains.read(&mut self.states);
                tracer.replay(form, sweep, pass, &self.states);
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
            settling.note(sweep, changed, Word::bits(&mut self.states));
        }
        if is_measured {
            self.measure(sweep, running);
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

    fn measure(&mut self, sweep: usize, lanes: u64) {
        let (graph, measured) = (&self.job.form.model.graph, self.engine.measure(&self.states, self.count));
        let mut best_lane = None;
        for lane in ones(lanes) {
            self.measurements[lane].push(measured[lane]);
            if measured[lane].energy < self.best.energy || self.best.sweep == 0 {
                (self.best.energy, self.best.sweep, best_lane) = (measured[lane].energy, sweep, Some(lane));
            }
        }
        if let Some(lane) = best_lane {
            self.best.state = Word::state(graph, &self.states, lane);
        }
        if let Some(tally) = self.tally.as_mut().filter(|_| self.job.simulation.is_stationary()) {
            tally.add(graph, &self.states);
        }
    }

    /// E - T S of a chain's final means.
    fn free_energy(&self, lane: usize) -> f64 {
        let Job { simulation, schedule, form, .. } = self.job;
        let (graph, temperature) = (&form.model.graph, schedule.at(simulation.sweeps - 1, simulation.sweeps));
        let (means, row) = (lane_values(graph, &self.states, lane), simulation.row_of(self.first + lane));
        let is_free = |unit| simulation.cues.clamp.as_ref().is_none_or(|clamp| clamp.cell(row, unit).is_none());
        let entropies = graph.layers.iter().flat_map(|layer| {
            let units = layer.units().filter(|&unit| is_free(unit));
            units.map(|unit| mean_field_entropy(layer.kind, &means[layer.slots_of(unit)], temperature))
        });
        form.model.energy_of(&means) - if temperature > 0.0 { temperature * entropies.sum::<f64>() } else { 0.0 }
    }

    fn finish(mut self) -> GroupResult {
        let (simulation, graph) = (self.job.simulation, &self.job.form.model.graph);
        let relaxed = if simulation.dynamics == Dynamics::MeanField { self.count } else { 0 };
        let free_energies = (0..relaxed).map(|lane| self.free_energy(lane)).collect();
        if let Some(tally) = self.tally.as_mut().filter(|_| !simulation.is_stationary()) {
            tally.add(graph, &self.states);
        }
        let states = Word::states(graph, &self.states, self.count);
        let mut samples = States::none(graph.units());
        for chain in 0..self.count {
            // Moments after every chain had settled were never reached.
            (0..simulation.samples).for_each(|moment| samples.push(self.kept.get(moment).unwrap_or(&states), chain));
        }
        GroupResult {
            states,
            samples,
            free_energies,
            best: self.best,
            measurements: self.measurements,
            tally: self.tally,
            endings: self.settling.map_or_else(Vec::new, Settling::endings),
            trace: self.tracer.map(Tracer::finish),
        }
    }
}
