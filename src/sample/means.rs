//! Each unit's mean, for each row of the cues. Counts are whole numbers, so the grouping cannot change them.

use std::ops::Range;

use crate::graph::Simulation;
use crate::model::Model;

/// How often each unit was on, in one group.
pub struct Tally {
    first_row: usize,
    /// The lanes that follow each row.
    lanes: Vec<u64>,
    /// rows x units
    counts: Vec<u32>,
    moments: usize,
}

impl Tally {
    pub fn new(simulation: &Simulation, chains: Range<usize>, units: usize) -> Self {
        let first_row = simulation.row_of(chains.start);
        let mut lanes = vec![0; simulation.row_of(chains.end - 1) + 1 - first_row];
        for (lane, chain) in chains.enumerate() {
            lanes[simulation.row_of(chain) - first_row] |= 1 << lane;
        }
        Self { first_row, counts: vec![0; lanes.len() * units], lanes, moments: 0 }
    }

    pub fn add(&mut self, states: &[u64]) {
        for (counts, lanes) in self.counts.chunks_exact_mut(states.len()).zip(&self.lanes) {
            for (count, state) in counts.iter_mut().zip(states) {
                *count += (state & lanes).count_ones();
            }
        }
        self.moments += 1;
    }
}

pub fn join<'t>(model: &Model, simulation: &Simulation, tallies: impl Iterator<Item = &'t Tally>) -> Vec<f64> {
    let mut means = vec![0.0; simulation.cues.rows() * model.units()];
    let mut seen = 0;
    for tally in tallies {
        seen = tally.moments * simulation.chains_per_row;
        for (sum, &count) in means[tally.first_row * model.units()..].iter_mut().zip(&tally.counts) {
            *sum += f64::from(count);
        }
    }
    for row in means.chunks_exact_mut(model.units()) {
        for (mean, kind) in row.iter_mut().zip(model.graph.kinds()) {
            *mean = kind.low() + kind.span() * *mean / seen as f64;
        }
    }
    means
}
