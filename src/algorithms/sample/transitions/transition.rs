//! What a group asks of the rule that moves its chains.

use bytemuck::{Pod, Zeroable};
use ebmc_engine::{Archive, Chains, Measurement, Pass};

use crate::sample::word::Word;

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
    fn fault(&self) -> Option<&[f32]> {
        None
    }

    /// Saves or restores its results and, `with_chains`, all that it needs to go on.
    fn archive(&mut self, archive: &mut Archive, with_chains: bool);

    /// Under tempering, the states at each temperature in turn.
    fn read_ladder(&mut self) -> Vec<W> {
        Vec::new()
    }

    fn swaps(&self) -> Swaps {
        Swaps::default()
    }
}

pub fn archive_chains<W: Word>(chains: &mut dyn Chains<W>, slots: usize, archive: &mut Archive) {
    let mut states = vec![W::OFF; slots];
    chains.read(&mut states);
    archive.list(&mut states);
    if archive.is_restoring() {
        chains.write(&states);
    }
    chains.archive(archive);
}

#[derive(Clone, Default)]
pub struct Swaps {
    /// Between each pair of adjacent temperatures.
    pub counts: Vec<SwapCounts>,
    pub round_trips: u64,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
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
