//! The first state of each chain.

use std::ops::Range;

use rand::Rng;

use crate::bits::{BitRows, low_bits};
use crate::engine::Start;
use crate::graph::Simulation;
use crate::random::Key;

/// Cells that the cues leave unknown start at random.
pub fn start(simulation: &Simulation, units: usize, chains: Range<usize>, key: Key) -> Start {
    let key = key.child("chains");
    let mut streams: Vec<_> = chains.clone().map(|chain| key.stream(chain)).collect();
    let mut states = BitRows::zeros(chains.len(), units);
    for (lane, chain) in chains.clone().enumerate() {
        let state = states.row_mut(lane);
        for (index, word) in state.iter_mut().enumerate() {
            *word = streams[lane].next_u64() & low_bits(units - 64 * index);
        }
        if let Some((known, on)) = simulation.cues.row(simulation.row_of(chain)) {
            for ((word, known), on) in state.iter_mut().zip(known).zip(on) {
                *word = *word & !known | on & known;
            }
        }
    }
    let free = simulation.cues.clamp.as_ref().map(|clamp| {
        let mut clamped = BitRows::zeros(0, units);
        chains.clone().for_each(|chain| clamped.push(clamp.row(simulation.row_of(chain)).0));
        clamped.to_lanes().into_iter().map(|clamped| !clamped & low_bits(chains.len())).collect()
    });
    Start { states: states.to_lanes(), free, streams }
}
