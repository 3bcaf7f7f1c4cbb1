//! The first state of each chain.

use std::ops::Range;

use super::word::Word;
use crate::bits::{BitRows, low_bits};
use crate::engine::Start;
use crate::graph::{Graph, Simulation};
use crate::random::Key;

pub fn start<W: Word>(graph: &Graph, simulation: &Simulation, chains: Range<usize>, key: Key) -> Start<W> {
    let key = key.child("chains");
    let mut streams: Vec<_> = chains.clone().map(|chain| key.stream(chain)).collect();
    let rows: Vec<usize> = chains.clone().map(|chain| simulation.row_of(chain)).collect();
    let free = simulation.cues.clamp.as_ref().map(|clamp| {
        let mut clamped = BitRows::zeros(0, graph.units());
        rows.iter().for_each(|&row| clamped.push(clamp.row(row).0));
        clamped.to_lanes().into_iter().map(|clamped| !clamped & low_bits(chains.len())).collect()
    });
    Start { states: W::start(graph, &simulation.cues, &rows, &mut streams), free, streams }
}
