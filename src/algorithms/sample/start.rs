//! The first state of each chain.

use std::ops::Range;

use ebmc_core::bits::{BitRows, low_bits};
use ebmc_core::graph::{Cues, Graph};
use ebmc_core::random::Key;
use ebmc_engine::Start;

use super::word::Word;

/// `cues_of` gives a chain's cues, and its row of them.
pub fn start<'c, W: Word>(
    graph: &Graph,
    chains: Range<usize>,
    cues_of: impl Fn(usize) -> (&'c Cues, usize),
    key: Key,
) -> Start<W> {
    let key = key.child("chains");
    let mut streams: Vec<_> = chains.clone().map(|chain| key.stream(chain)).collect();
    let rows: Vec<(&Cues, usize)> = chains.map(cues_of).collect();
    let mut clamped = BitRows::zeros(0, graph.units());
    rows.iter().filter_map(|(cues, row)| Some(cues.clamp.as_ref()?.row(*row).0)).for_each(|known| clamped.push(known));
    let free = (clamped.rows() > 0)
        .then(|| clamped.to_lanes().into_iter().map(|clamped| !clamped & low_bits(rows.len())).collect());
    Start { states: W::start(graph, &rows, &mut streams), free, streams }
}
