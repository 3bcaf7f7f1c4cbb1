//! The measurements of some chains at one temperature, in the order of time.

use ebmc_core::bits::{low_bits, ones};
use ebmc_core::graph::{Dynamics, Graph, Layer, UnitKind};
use ebmc_core::model::independent_mean;
use ebmc_engine::formula::Evaluator;
use ebmc_engine::{Archive, Measurement, VALUE_LANES};

use super::job::SimulationJob;
use super::overlap;
use super::word::Word;

#[derive(Clone, Default)]
pub struct Series {
    /// For each chain. Each has the same number, once the step has ended.
    pub measurements: Vec<Vec<Measurement>>,
    /// For each chain, measurements x the items of the spec's own measures. Empty if it has none.
    pub measured: Vec<Vec<f64>>,
    /// For each pair of chains. Empty without `overlap`.
    pub overlaps: Vec<Vec<f64>>,
    /// For each chain, the sum of its bits at each measurement. Empty unless the magnetisation has bits and other units.
    bit_sums: Vec<Vec<f64>>,
}

/// The units that the magnetisation counts, and the bits among them.
fn magnetic_units(graph: &Graph) -> [usize; 2] {
    [UnitKind::is_magnetic, |kind| kind == UnitKind::Binary]
        .map(|is_counted| graph.layers.iter().filter(|layer| is_counted(layer.kind)).map(Layer::size).sum())
}

impl Series {
    pub(super) fn new(job: &SimulationJob, chains: usize) -> Self {
        let [units, bits] = magnetic_units(job.graph);
        Self {
            measurements: vec![Vec::new(); chains],
            measured: vec![Vec::new(); if job.graph.formulas.measures.is_empty() { 0 } else { chains }],
            overlaps: vec![Vec::new(); if job.simulation.overlap { chains / 2 } else { 0 }],
            bit_sums: vec![Vec::new(); if (1..units).contains(&bits) { chains } else { 0 }],
        }
    }

    pub(super) fn add(&mut self, measurements: &[Measurement], lanes: u64) {
        ones(lanes).for_each(|lane| self.measurements[lane].push(measurements[lane]));
    }

    pub(super) fn needs_states(&self) -> bool {
        !self.measured.is_empty() || !self.overlaps.is_empty() || !self.bit_sums.is_empty()
    }

    /// Adds the measures, the overlaps and the sums of the bits. `time` is the position in the schedule after the sweep.
    pub(super) fn add_states<W: Word>(&mut self, job: &SimulationJob, words: &[W], lanes: u64, time: usize) {
        let graph = job.graph;
        let chains = self.measured.len();
        let mut evaluator = Evaluator::new(job.simd);
        if !self.overlaps.is_empty() {
            let states = W::states(graph, words, self.measurements.len());
            for (pair, overlaps) in self.overlaps.iter_mut().enumerate() {
                overlaps.push(overlap::between(graph, &states, [2 * pair, 2 * pair + 1]));
            }
        }
        if !self.bit_sums.is_empty() {
            let layers = graph.layers.iter().filter(|layer| layer.kind == UnitKind::Binary);
            let bits: Vec<W> = layers.flat_map(|layer| &words[layer.slots()]).copied().collect();
            let sums = W::sums_of_bits(&bits, self.bit_sums.len());
            ones(lanes).for_each(|lane| self.bit_sums[lane].push(sums[lane]));
        }
        let model = job.model_at(time.saturating_sub(1));
        let measures = model.measured();
        if job.simulation.dynamics() == Dynamics::MeanField {
            let temperature = job.temperature_at(time.saturating_sub(1));
            for lane in ones(lanes & low_bits(chains)) {
                let means = W::slot_values(graph, words, lane);
                self.measured[lane].extend(
                    measures
                        .iter()
                        .map(|item| independent_mean(job.model.parameters().weights(), item, &means, temperature)),
                );
            }
            return;
        }
        for first in (0..chains).step_by(VALUE_LANES) {
            let values = evaluator.unpack(graph, words, first);
            for item in &measures {
                let (results, _) = evaluator.evaluate(item, &values);
                ones(lanes >> first & low_bits(VALUE_LANES))
                    .for_each(|lane| self.measured[first + lane].push(results[lane]));
            }
        }
    }

    /// For each chain, its magnetisations with each bit n read as the spin 2n - 1. Unless the run is stationary, there is
    /// only the last.
    pub(super) fn spin_magnetizations(&self, job: &SimulationJob) -> Vec<Vec<f64>> {
        let [units, bits] = magnetic_units(job.graph).map(|count| count as f64);
        // A checkpoint of format 1 has no sums of bits, so only the later measurements have them.
        let known = self.bit_sums.iter().map(Vec::len).min().unwrap_or(self.measurements[0].len());
        let count = if job.simulation.is_stationary() { known } else { known.min(1) };
        let of_chain = |(chain, measurements): (usize, &Vec<Measurement>)| {
            let of_measurement = |from_end: usize| {
                let magnetization = measurements[measurements.len() - from_end].magnetization;
                if bits == 0.0 {
                    return magnetization;
                }
                // A whole total is restored exactly, so that mirror images have one |m|, and so one rank.
                let total = magnetization * units;
                let total = if (total - total.round()).abs() < 1e-6 { total.round() } else { total };
                let bit_sum = self.bit_sums.get(chain).map_or(total, |sums| sums[sums.len() - from_end]);
                (total + bit_sum - bits) / units
            };
            if count == 0 { vec![f64::NAN] } else { (1..=count).rev().map(of_measurement).collect() }
        };
        self.measurements.iter().enumerate().map(of_chain).collect()
    }

    /// Appends later chains.
    pub(super) fn append(&mut self, mut later: Self) {
        self.measurements.append(&mut later.measurements);
        self.measured.append(&mut later.measured);
        self.overlaps.append(&mut later.overlaps);
        self.bit_sums.append(&mut later.bit_sums);
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.lists(&mut self.measurements);
        archive.lists(&mut self.measured);
        archive.lists(&mut self.overlaps);
    }

    pub(super) fn archive_appendix(&mut self, archive: &mut Archive) {
        archive.lists(&mut self.bit_sums);
    }
}
