//! Each slot's mean and each edge's mean product, for each row of the cues: over the measured sweeps of a stationary
//! run, and otherwise over the final states. An angle's is that of its mean direction.
//!
//! The grouping cannot change them, since sums of bits are exact and groups that hold floats have a fixed size.

use std::f64::consts::TAU;
use std::ops::Range;

use ebmc_core::graph::UnitKind;
use ebmc_core::model::PairModel;
use ebmc_engine::Archive;
use ebmc_engine::formula::Evaluator;

use super::Recorder;
use crate::sample::Sampled;
use crate::sample::group_state::GroupState;
use crate::sample::job::SimulationJob;
use crate::sample::sampled::Means;
use crate::sample::word::Word;

pub struct MeanRecorder<'j> {
    job: &'j SimulationJob<'j>,
    chains: Range<usize>,
    /// The model, if its edges' products are wanted.
    correlated: Option<&'j PairModel>,
    /// For each row of the cues in this group, the lanes of its chains.
    lanes: Vec<u64>,
    /// rows x slots
    slots: Vec<f64>,
    /// The same for the sines of angles, whose cosines are in `slots`. It is empty if there are no angles.
    sines: Vec<f64>,
    /// rows x edges
    products: Vec<f64>,
    count: usize,
    /// 0 before the first.
    last_sweep: usize,
}

impl<'j> MeanRecorder<'j> {
    pub fn new(job: &'j SimulationJob, chains: Range<usize>) -> Option<Self> {
        if !job.plan.means {
            return None;
        }
        let simulation = job.simulation;
        let first_row = simulation.row_of(chains.start);
        let mut lanes = vec![0; simulation.row_of(chains.end - 1) + 1 - first_row];
        for (lane, chain) in chains.clone().enumerate() {
            lanes[simulation.row_of(chain) - first_row] |= 1 << lane;
        }
        let correlated = job.model.pairs().filter(|_| simulation.correlations);
        let edges = correlated.map_or(0, |model| model.graph.weights() as usize);
        let [slots, products] = [job.graph.slots(), edges].map(|width| vec![0.0; lanes.len() * width]);
        let has_angles = job.graph.layers.iter().any(|layer| layer.kind == UnitKind::Angle);
        let sines = if has_angles { slots.clone() } else { Vec::new() };
        Some(Self { job, chains, correlated, lanes, slots, sines, products, count: 0, last_sweep: 0 })
    }

    fn add<W: Word>(&mut self, current: &mut GroupState<W>) {
        self.count += 1;
        self.last_sweep = current.now.sweeps;
        let words = &*current.states();
        for (sums, &lanes) in self.slots.chunks_exact_mut(words.len()).zip(&self.lanes) {
            for layer in self.job.graph.layers.iter().filter(|layer| layer.kind != UnitKind::Angle) {
                let slots = sums[layer.slots()].iter_mut().zip(&words[layer.slots()]);
                slots.for_each(|(sum, word)| *sum += word.total(layer.kind, lanes));
            }
        }
        if !self.sines.is_empty() {
            self.add_directions(words);
        }
        let Some(model) = self.correlated else { return };
        let kinds = model.graph.slot_kinds().collect::<Vec<_>>();
        let edges = self.products.len() / self.lanes.len();
        for (sums, &lanes) in self.products.chunks_exact_mut(edges.max(1)).zip(&self.lanes) {
            let mut edge = 0;
            model.for_each_edge(|i, j, _| {
                sums[edge] += W::total_product([words[i], words[j]], [kinds[i], kinds[j]], lanes);
                edge += 1;
            });
        }
    }

    fn add_directions<W: Word>(&mut self, words: &[W]) {
        let graph = self.job.graph;
        let evaluator = Evaluator::new(self.job.simd);
        let values = evaluator.unpack(graph, words, 0);
        for layer in graph.layers.iter().filter(|layer| layer.kind == UnitKind::Angle) {
            for (slot, angles) in layer.slots().zip(&values[layer.units()]) {
                let [cosines, sines] = evaluator.direction(angles);
                for (row, &lanes) in self.lanes.iter().enumerate() {
                    self.slots[row * words.len() + slot] += cosines.total(layer.kind, lanes);
                    self.sines[row * words.len() + slot] += sines.total(layer.kind, lanes);
                }
            }
        }
    }
}

impl<W: Word> Recorder<W> for MeanRecorder<'_> {
    fn after_sweep(&mut self, current: &mut GroupState<W>) {
        if current.is_measurement_due() && self.job.simulation.is_stationary() {
            self.add(current);
        }
    }

    fn at_end(&mut self, current: &mut GroupState<W>) {
        if self.last_sweep != current.now.sweeps {
            self.add(current);
        }
    }

    fn archive(&mut self, archive: &mut Archive) {
        archive.list(&mut self.slots);
        archive.list(&mut self.products);
        self.sines.iter_mut().for_each(|sum| archive.value(sum));
        archive.count(&mut self.count);
        archive.count(&mut self.last_sweep);
    }

    /// Each group adds its sums, and the last group divides the totals by the number of measurements.
    fn merge_into(self: Box<Self>, all: &mut Sampled) {
        let simulation = self.job.simulation;
        let edges = || self.correlated.map(|model| model.edges()).unwrap_or_default();
        let means = all.means.get_or_insert_with(|| Means { edges: edges(), ..Means::default() });
        for (totals, sums) in
            [(&mut means.slots, &self.slots), (&mut means.products, &self.products), (&mut means.sines, &self.sines)]
        {
            let width = sums.len() / self.lanes.len();
            totals.resize(simulation.cues.rows() * width, 0.0);
            let own = totals[simulation.row_of(self.chains.start) * width..].iter_mut();
            own.zip(sums).for_each(|(total, sum)| *total += sum);
            if self.chains.end == simulation.chains() {
                totals.iter_mut().for_each(|total| *total /= (self.count * simulation.chains_per_row) as f64);
            }
        }
        if self.chains.end == simulation.chains() {
            let kinds = std::iter::repeat_with(|| self.job.graph.slot_kinds()).flatten();
            for ((mean, sine), kind) in means.slots.iter_mut().zip(means.sines.drain(..)).zip(kinds) {
                if kind == UnitKind::Angle {
                    *mean = sine.atan2(*mean).rem_euclid(TAU);
                }
            }
        }
    }
}
