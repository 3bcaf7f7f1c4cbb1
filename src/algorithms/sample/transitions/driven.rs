//! Updates of one unit at a time, while schedules change the energy.

use std::ops::Range;

use ebmc_core::graph::formula::PairTerms;
use ebmc_core::graph::{Dynamics, Schedule};
use ebmc_engine::{Archive, Engine, Pass, Start};

use super::local::Local;
use super::transition::Transition;
use crate::sample::connecting::ConnectingMoves;
use crate::sample::job::SimulationJob;
use crate::sample::word::Word;

/// `engine` has the schedules' first values.
pub fn for_group<'j, W: Word>(
    job: &'j SimulationJob,
    engine: &'j dyn Engine<W>,
    numbers: Range<usize>,
    start: Start<W>,
) -> Box<dyn Transition<W> + 'j> {
    let states = start.states.clone();
    let free = start.free.clone();
    if let Some(fields) = driven_fields(job) {
        let mut chains = engine.start(start);
        if chains.set_logit_offsets(&[]).is_ok() {
            return Box::new(DrivenFields { job, fields, local: Local::new(job, numbers, chains) });
        }
    }
    Box::new(Recompiled { job, numbers, states, free, tuning: Vec::new(), passes: 0, fault: None })
}

/// Each schedule, with what a rise of 1 in it adds to each slot's gap. `None` unless offsets to the log odds can stand for
/// all that the schedules do.
fn driven_fields<'j>(job: &SimulationJob<'j>) -> Option<Vec<(&'j Schedule, Vec<f64>)>> {
    let graph = job.graph;
    let temperatures = &job.temperatures.schedule;
    let is_warm = temperatures.lowest(job.simulation.sweeps) > 0.0 && temperatures.is_finite();
    if job.simulation.dynamics() != Dynamics::Gibbs || !is_warm || graph.formulas.pairs().is_none() {
        return None;
    }
    let weighted = graph.formulas.weighted.as_ref()?;
    let mut fields = Vec::new();
    for (weight, schedule) in graph.schedules() {
        let own = weighted.polynomial.iter().filter(|(id, _)| *id as usize == weight.first);
        let terms = PairTerms::new(own.map(|(_, monomial)| monomial), &graph.layers);
        if !terms.blocks.is_empty() {
            return None;
        }
        fields.push((schedule, graph.slot_kinds().zip(terms.bias).map(|(kind, bias)| kind.span() * bias).collect()));
    }
    Some(fields)
}

struct DrivenFields<'j, W> {
    job: &'j SimulationJob<'j>,
    fields: Vec<(&'j Schedule, Vec<f64>)>,
    local: Local<'j, W>,
}

impl<W: Word> Transition<W> for DrivenFields<'_, W> {
    fn begin_sweep(&mut self, time: usize) {
        let sweeps = self.job.simulation.sweeps;
        let mut offsets = vec![0.0; self.job.graph.slots()];
        for (schedule, gaps) in &self.fields {
            let factor = (schedule.at(time, sweeps) - schedule.at(0, sweeps)) / self.job.temperature_at(time);
            offsets.iter_mut().zip(gaps).for_each(|(offset, gap)| *offset += (factor * gap) as f32);
        }
        self.local.chains.set_logit_offsets(&offsets).expect("it took offsets before");
    }

    fn update(&mut self, pass: &Pass, time: usize) -> u64 {
        self.local.update(pass, time)
    }

    fn read(&mut self, states: &mut [W]) {
        self.local.read(states);
    }

    fn archive(&mut self, archive: &mut Archive, with_chains: bool) {
        self.local.archive(archive, with_chains);
    }
}

/// The kernel is compiled for each pass. Its draws are keyed by the sweep, so only the states and the tuning are kept.
struct Recompiled<'j, W> {
    job: &'j SimulationJob<'j>,
    numbers: Range<usize>,
    states: Vec<W>,
    free: Option<Vec<u64>>,
    tuning: Vec<u8>,
    /// In this sweep.
    passes: usize,
    fault: Option<Vec<f32>>,
}

impl<W: Word> Transition<W> for Recompiled<'_, W> {
    fn begin_sweep(&mut self, _: usize) {
        self.passes = 0;
    }

    fn update(&mut self, pass: &Pass, time: usize) -> u64 {
        let job = self.job;
        let model = job.model_at(time);
        let key = job.key.child(&format!("sweep {time} pass {}", self.passes));
        let streams = self.numbers.clone().map(|chain| key.stream(chain)).collect();
        let start = Start { states: self.states.clone(), free: self.free.clone(), streams };
        job.with_engine(&model, |engine| {
            let mut local = Local::new(job, self.numbers.clone(), engine.start(start));
            local.chains.archive_tuning(&mut Archive::Restoring(&std::mem::take(&mut self.tuning)));
            if self.passes == 0 {
                let stream = job.connecting_at(time, self.numbers.start).map(|(_, stream)| stream);
                let moves =
                    stream.as_ref().and_then(|_| ConnectingMoves::new(&model, &job.simulation.cues, &[], job.simd));
                local.prepare(time, moves.as_ref().zip(stream));
            }
            self.passes += 1;
            let changed = local.update(pass, time);
            local.read(&mut self.states);
            local.chains.archive_tuning(&mut Archive::Saving(&mut self.tuning));
            self.fault = self.fault.take().or(local.fault().map(Vec::from));
            changed
        })
    }

    fn read(&mut self, states: &mut [W]) {
        states.copy_from_slice(&self.states);
    }

    fn fault(&self) -> Option<&[f32]> {
        self.fault.as_deref()
    }

    fn archive(&mut self, archive: &mut Archive, _: bool) {
        archive.list(&mut self.states);
        archive.list(&mut self.tuning);
    }
}
