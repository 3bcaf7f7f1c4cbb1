//! Each slot's mean and each edge's mean product, for each row of the cues.
//!
//! The grouping cannot change them: sums of bits are exact, and groups that hold values are always of one size.

use std::ops::Range;

use super::word::Word;
use crate::graph::Simulation;
use crate::model::BitForm;

/// The sums of one group.
pub struct Tally {
    first_row: usize,
    /// The lanes that follow each row.
    lanes: Vec<u64>,
    /// rows x slots
    slots: Vec<f64>,
    /// rows x edges, or none
    products: Vec<f64>,
    moments: usize,
}

impl Tally {
    pub fn new(simulation: &Simulation, chains: Range<usize>, form: &BitForm) -> Self {
        let first_row = simulation.row_of(chains.start);
        let mut lanes = vec![0; simulation.row_of(chains.end - 1) + 1 - first_row];
        for (lane, chain) in chains.enumerate() {
            lanes[simulation.row_of(chain) - first_row] |= 1 << lane;
        }
        let edges = if simulation.correlations { form.model.graph.weights() as usize } else { 0 };
        let [slots, products] = [form.units(), edges].map(|width| vec![0.0; lanes.len() * width]);
        Self { first_row, lanes, slots, products, moments: 0 }
    }

    pub fn add(&mut self, form: &BitForm, words: &[impl Word]) {
        for (sums, &lanes) in self.slots.chunks_exact_mut(words.len()).zip(&self.lanes) {
            for layer in &form.model.graph.layers {
                let slots = sums[layer.slots()].iter_mut().zip(&words[layer.slots()]);
                slots.for_each(|(sum, word)| *sum += word.total(layer.kind, lanes));
            }
        }
        let edges = self.products.len() / self.lanes.len();
        for (sums, &lanes) in self.products.chunks_exact_mut(edges.max(1)).zip(&self.lanes) {
            let mut edge = 0;
            form.model.for_each_edge(|i, j, _| {
                sums[edge] += Word::total_product([words[i], words[j]], [form.kinds[i], form.kinds[j]], lanes);
                edge += 1;
            });
        }
        self.moments += 1;
    }
}

#[derive(PartialEq)]
pub struct Means {
    /// rows x slots
    pub slots: Vec<f64>,
    /// rows x edges, in the order in which the model visits them, if they were asked for
    pub products: Vec<f64>,
}

impl Means {
    pub fn join(simulation: &Simulation, tallies: &[&Tally]) -> Self {
        let mean = |sums_of: fn(&Tally) -> &Vec<f64>| {
            let width = sums_of(tallies[0]).len() / tallies[0].lanes.len();
            let mut sums = vec![0.0; simulation.cues.rows() * width];
            for tally in tallies {
                sums[tally.first_row * width..].iter_mut().zip(sums_of(tally)).for_each(|(sum, term)| *sum += term);
            }
            sums.into_iter().map(|sum| sum / (tallies[0].moments * simulation.chains_per_row) as f64).collect()
        };
        Self { slots: mean(|tally| &tally.slots), products: mean(|tally| &tally.products) }
    }
}
