//! What a group asks of the rule that moves its chains.

use crate::engine::{Measurement, Pass};

pub trait Transition<W>: Send {
    /// `time` is the sweep's position in the schedule, from 0.
    fn begin_sweep(&mut self, _time: usize) {}

    /// Returns the lanes of the chains that may have changed.
    fn update(&mut self, pass: &Pass, time: usize) -> u64;

    /// The states whose results are reported.
    fn read(&mut self, states: &mut [W]);

    /// Their measurements, if that is quicker than reading them.
    fn measure_in_place(&self) -> Option<Vec<Measurement>> {
        None
    }

    /// A feasible state whose energy is not finite, if one has been met.
    fn fault(&self) -> Option<&[f32]>;

    /// The swaps between each pair of adjacent temperatures. Empty without tempering.
    fn swaps(&self) -> Vec<SwapCounts> {
        Vec::new()
    }
}

#[derive(Clone, Copy, Default)]
pub struct SwapCounts {
    pub proposed: u64,
    pub accepted: u64,
}

/// The fraction accepted between each two temperatures, over all the groups.
pub fn swap_rates<'s>(groups: impl Iterator<Item = &'s [SwapCounts]> + Clone) -> Vec<f64> {
    let total = |count: &dyn Fn(&[SwapCounts]) -> u64| groups.clone().map(count).sum::<u64>() as f64;
    let pairs = groups.clone().next().map_or(0, <[_]>::len);
    (0..pairs).map(|pair| total(&|swaps| swaps[pair].accepted) / total(&|swaps| swaps[pair].proposed)).collect()
}
