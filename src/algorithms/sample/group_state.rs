//! A group's chains as its recorders see them. States are read from the engine only when a recorder asks.

use ebmc_core::bits::low_bits;
use ebmc_engine::{Archive, Engine, Measurement, Pass};

use super::best::Best;
use super::job::SimulationJob;
use super::sampled::SweepCount;
use super::transitions::Transition;
use super::word::Word;

pub struct GroupState<'j, W> {
    pub job: &'j SimulationJob<'j>,
    pub chains: usize,
    pub now: SweepCount,
    /// The lanes of the chains that had not converged before this sweep.
    pub running: u64,
    /// The best of all the states that have been measured.
    pub best: Best,
    /// The sweeps that had been run at the last measurement.
    pub last_measured: Option<usize>,
    pub transition: Box<dyn Transition<W> + 'j>,
    pub engine: &'j dyn Engine<W>,
    states: Vec<W>,
    /// Whether the chains have moved since `states` was read.
    is_stale: bool,
}

impl<'j, W: Word> GroupState<'j, W> {
    pub fn new(
        job: &'j SimulationJob,
        engine: &'j dyn Engine<W>,
        transition: Box<dyn Transition<W> + 'j>,
        states: Vec<W>,
        chains: usize,
    ) -> Self {
        let now = SweepCount::default();
        let running = low_bits(chains);
        let best = Best::empty(job.graph.units(), chains);
        Self { job, chains, now, running, best, last_measured: None, transition, engine, states, is_stale: false }
    }

    /// Returns the lanes of the chains that may have changed.
    pub fn update(&mut self, pass: &Pass) -> u64 {
        self.is_stale = true;
        self.transition.update(pass, self.now.time)
    }

    pub fn end_sweep(&mut self) {
        self.now.sweeps += 1;
        self.now.time += 1;
        self.is_stale = true;
    }

    /// Whether the plan measures after the sweep that has just ended.
    pub fn is_measurement_due(&self) -> bool {
        self.is_due_every(self.job.plan.interval)
    }

    pub fn is_due_every(&self, interval: usize) -> bool {
        let simulation = self.job.simulation;
        let is_warm = self.now.time > simulation.warmup || !simulation.is_stationary();
        is_warm && (simulation.sweeps - self.now.sweeps).is_multiple_of(interval)
    }

    /// Without `with_chains`, the chains can be measured but not moved.
    pub fn archive(&mut self, archive: &mut Archive, with_chains: bool) {
        let mut is_measured = self.last_measured == Some(self.now.sweeps);
        self.states();
        archive.list(&mut self.states);
        self.now.archive(archive);
        archive.value(&mut self.running);
        archive.flag(&mut is_measured);
        self.last_measured = is_measured.then_some(self.now.sweeps);
        self.best.archive(archive);
        self.transition.archive(archive, with_chains);
    }

    /// A word for each slot. Changing them does not change the chains.
    pub fn states(&mut self) -> &mut [W] {
        if std::mem::take(&mut self.is_stale) {
            self.transition.read(&mut self.states);
        }
        &mut self.states
    }

    pub fn measure_only(&mut self) -> Vec<Measurement> {
        self.states();
        let job = self.job;
        let measure = |engine: &dyn Engine<W>| engine.measure(&self.states, self.chains);
        if job.simulation.is_driven {
            job.with_engine(&job.model_at(self.now.time.saturating_sub(1)), measure)
        } else {
            measure(self.engine)
        }
    }

    /// Measures every chain, and keeps a new best state.
    pub fn measure(&mut self) -> Vec<Measurement> {
        let in_place =
            if self.is_stale && !self.job.simulation.is_driven { self.transition.measure_in_place() } else { None };
        if in_place.as_ref().is_none_or(|measured| measured.iter().any(|state| state.energy < self.best.energy)) {
            self.states();
        }
        let measured = in_place.unwrap_or_else(|| self.measure_only());
        self.best.update(self.now.sweeps, &measured, self.running, |lane| W::state(self.job.graph, &self.states, lane));
        self.last_measured = Some(self.now.sweeps);
        measured
    }
}
