//! The measurements of some chains at one temperature, in the order of time.

use super::job::Job;
use super::overlap;
use super::word::Word;
use crate::bits::{low_bits, ones};
use crate::engine::formula::Evaluator;
use crate::engine::{Archive, Measurement, VALUE_LANES};
use crate::graph::Dynamics;
use crate::model::independent_mean;

#[derive(Clone, Default)]
pub struct Series {
    /// For each chain. Each has the same number, once the step has ended.
    pub measurements: Vec<Vec<Measurement>>,
    /// For each chain, measurements x the items of the spec's own measures. Empty if it has none.
    pub measured: Vec<Vec<f64>>,
    /// For each pair of chains. Empty without `overlap`.
    pub overlaps: Vec<Vec<f64>>,
}

impl Series {
    pub(super) fn new(job: &Job, chains: usize) -> Self {
        Self {
            measurements: vec![Vec::new(); chains],
            measured: vec![Vec::new(); if job.graph.formulas.measures.is_empty() { 0 } else { chains }],
            overlaps: vec![Vec::new(); if job.simulation.overlap { chains / 2 } else { 0 }],
        }
    }

    pub(super) fn add(&mut self, measurements: &[Measurement], lanes: u64) {
        ones(lanes).for_each(|lane| self.measurements[lane].push(measurements[lane]));
    }

    pub(super) fn needs_states(&self) -> bool {
        !self.measured.is_empty() || !self.overlaps.is_empty()
    }

    /// Adds the measures and the overlaps. `time` is the position in the schedule after the sweep.
    pub(super) fn add_states<W: Word>(&mut self, job: &Job, words: &[W], lanes: u64, time: usize) {
        let (graph, chains, mut evaluator) = (job.graph, self.measured.len(), Evaluator::new(job.simd));
        if !self.overlaps.is_empty() {
            let states = W::states(graph, words, self.measurements.len());
            for (pair, overlaps) in self.overlaps.iter_mut().enumerate() {
                overlaps.push(overlap::between(graph, &states, [2 * pair, 2 * pair + 1]));
            }
        }
        if job.simulation.dynamics() == Dynamics::MeanField {
            let temperature = job.temperature_at(time.saturating_sub(1));
            for lane in ones(lanes & low_bits(chains)) {
                let means = W::slot_values(graph, words, lane);
                self.measured[lane]
                    .extend(graph.formulas.measured().map(|item| independent_mean(graph, item, &means, temperature)));
            }
            return;
        }
        for first in (0..chains).step_by(VALUE_LANES) {
            let values = evaluator.unpack(graph, words, first);
            for item in graph.formulas.measured() {
                let (results, _) = evaluator.evaluate(item, &values);
                ones(lanes >> first & low_bits(VALUE_LANES))
                    .for_each(|lane| self.measured[first + lane].push(results[lane]));
            }
        }
    }

    /// Appends later chains.
    pub(super) fn append(&mut self, mut later: Self) {
        self.measurements.append(&mut later.measurements);
        self.measured.append(&mut later.measured);
        self.overlaps.append(&mut later.overlaps);
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.lists(&mut self.measurements);
        archive.lists(&mut self.measured);
        archive.lists(&mut self.overlaps);
    }
}
