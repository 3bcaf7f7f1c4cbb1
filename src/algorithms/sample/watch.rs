//! Chooses the chains whose *snapshots* are kept: evenly spaced states, from which their units' means are compared.

use std::ops::Range;

use ebmc_core::graph::{Finite, Graph, Layer};

use super::job::SimulationJob;
use super::word::indicated_states;

/// A chain's snapshots of one indicator fit in a `u32`.
const MAX_SNAPSHOTS: usize = 32;
pub const MIN_SNAPSHOTS: usize = 8;
/// Over all the chains and temperatures. That is 32 MB.
const MAX_BITS: usize = 1 << 28;
/// The chains that are watched in each clamp, if there are so many: at least, if memory allows, and at most.
const MIN_CHAINS: usize = 4;
const ENOUGH_CHAINS: usize = 16;
const MAX_CHAINS: usize = 256;
/// So many indicators of chains take no time to speak of.
const FEW_INDICATORS: usize = 1 << 16;
/// A chain is watched for every so many sweeps, which keeps the cost to a few per cent with the fastest kernel.
const SWEEPS_FOR_A_CHAIN: usize = 30;

/// The bits that a snapshot has for each unit of a layer: one for each class or number, and otherwise one, which tells
/// whether the unit is above the middle of its range.
pub fn indicators_of(layer: &Layer) -> usize {
    indicated_states(layer.kind).map_or(layer.kind.slots(), Finite::states)
}

pub fn indicators(graph: &Graph) -> usize {
    graph.layers.iter().map(|layer| layer.size() * indicators_of(layer)).sum()
}

/// Which chains are watched. It does not depend on their groups.
#[derive(Clone, Copy)]
pub struct Watch {
    /// The chains of each clamp.
    block: usize,
    chain_stride: usize,
    clamp_stride: usize,
    /// The most that are kept of a chain.
    pub snapshots: usize,
}

impl Watch {
    /// `None` if the step has no verdict, or its model is too large.
    pub fn of(job: &SimulationJob) -> Option<Self> {
        let simulation = job.simulation;
        let indicators = indicators(job.graph);
        let block = simulation.chains() / job.conditions();
        let states = MAX_BITS / indicators.next_multiple_of(64) / simulation.replicas();
        let least = MIN_CHAINS.min(block);
        if !simulation.is_stationary() || states < least * MIN_SNAPSHOTS {
            return None;
        }
        let snapshots = (states / least).min(MAX_SNAPSHOTS);
        let quick = (simulation.sweeps / SWEEPS_FOR_A_CHAIN).max(FEW_INDICATORS / indicators / job.conditions());
        let chains =
            quick.clamp(ENOUGH_CHAINS, MAX_CHAINS).min(states / snapshots / job.conditions()).clamp(least, block);
        let clamps = (states / snapshots / chains).max(1);
        let clamp_stride = job.conditions().div_ceil(clamps);
        Some(Self { block, chain_stride: block.div_ceil(chains), clamp_stride, snapshots })
    }

    pub fn has(self, chain: usize) -> bool {
        (chain / self.block).is_multiple_of(self.clamp_stride) && (chain % self.block).is_multiple_of(self.chain_stride)
    }

    /// The positions of one clamp's chains among all those that are watched.
    pub fn of_clamp(self, clamp: usize) -> Range<usize> {
        let chains = self.block.div_ceil(self.chain_stride);
        let first = clamp / self.clamp_stride * chains;
        first..first + if clamp.is_multiple_of(self.clamp_stride) { chains } else { 0 }
    }
}
