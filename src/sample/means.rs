//! Each slot's mean, for each row of the cues.
//!
//! The grouping cannot change them: sums of bits are exact, and groups that hold values are always of one size.

use std::ops::Range;

use super::word::Word;
use crate::graph::{Graph, Simulation};

/// The sums of one group.
pub struct Tally {
    first_row: usize,
    /// The lanes that follow each row.
    lanes: Vec<u64>,
    /// rows x slots
    sums: Vec<f64>,
    moments: usize,
}

impl Tally {
    pub fn new(simulation: &Simulation, chains: Range<usize>, slots: usize) -> Self {
        let first_row = simulation.row_of(chains.start);
        let mut lanes = vec![0; simulation.row_of(chains.end - 1) + 1 - first_row];
        for (lane, chain) in chains.enumerate() {
            lanes[simulation.row_of(chain) - first_row] |= 1 << lane;
        }
        Self { first_row, sums: vec![0.0; lanes.len() * slots], lanes, moments: 0 }
    }

    pub fn add(&mut self, graph: &Graph, words: &[impl Word]) {
        for (sums, &lanes) in self.sums.chunks_exact_mut(words.len()).zip(&self.lanes) {
            for layer in &graph.layers {
                let slots = sums[layer.slots()].iter_mut().zip(&words[layer.slots()]);
                slots.for_each(|(sum, word)| *sum += word.total(layer.kind, lanes));
            }
        }
        self.moments += 1;
    }
}

pub fn join<'t>(slots: usize, simulation: &Simulation, tallies: impl Iterator<Item = &'t Tally>) -> Vec<f64> {
    let (mut sums, mut seen) = (vec![0.0; simulation.cues.rows() * slots], 0);
    for tally in tallies {
        seen = tally.moments * simulation.chains_per_row;
        sums[tally.first_row * slots..].iter_mut().zip(&tally.sums).for_each(|(sum, term)| *sum += term);
    }
    sums.into_iter().map(|sum| sum / seen as f64).collect()
}
