//! What a compiled kernel offers: groups of chains that can be updated, read, written and saved.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use ebmc_core::graph::{Dynamics, Graph, LayerId};
use ebmc_core::random::Stream;

use super::Archive;

/// One visit to some units.
#[derive(Clone, Debug)]
pub struct Pass {
    /// A kernel that builds a layout for a pass recognises the pass by this pointer.
    pub units: Arc<[u32]>,
    pub mode: UpdateMode,
}

impl Pass {
    pub fn by_layer(graph: &Graph, layers: Vec<LayerId>) -> Self {
        let units = layers.iter().flat_map(|&layer| graph.layers[layer].units());
        Self { units: units.map(|unit| unit as u32).collect(), mode: UpdateMode::ByLayer(layers) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UpdateMode {
    /// One after another, in any order.
    OneByOne,
    /// One after another, and the units are those of these layers, in order.
    ByLayer(Vec<LayerId>),
    /// All at once, from the state as it was before the pass.
    Synchronous,
}

/// What a group of chains begins with. A `Word` holds one slot of every chain, with a *lane* for each chain.
pub struct Start<Word = u64> {
    pub states: Vec<Word>,
    /// For each unit, the lanes in which it may change. `None` if nothing is clamped.
    pub free: Option<Vec<u64>>,
    /// One for each chain.
    pub streams: Vec<Stream>,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Measurement {
    pub energy: f64,
    /// The mean of the units' values.
    pub magnetization: f64,
}

/// The kernel cannot do what was asked.
#[derive(Debug)]
pub struct Unsupported;

pub trait Chains<Word = u64>: Send {
    /// Updates each unit of the pass once, and returns the lanes of the chains that changed.
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64;

    fn read(&self, states: &mut [Word]);

    fn write(&mut self, states: &[Word]);

    /// Saves or restores the generators and cached fields. To restore, write the states first.
    fn archive(&mut self, archive: &mut Archive);

    /// The part of that which has been tuned, and which also suits the same model with other weights.
    fn archive_tuning(&mut self, _archive: &mut Archive) {}

    /// Lane k then runs Gibbs updates at `ratios[k]` times the temperature. `ratios` must cover every lane.
    fn set_temperature_ratios(&mut self, _ratios: &[f32]) -> Result<(), Unsupported> {
        Err(Unsupported)
    }

    /// Gibbs updates then add these to the log odds that each slot is on, at any temperature.
    fn set_logit_offsets(&mut self, _offsets: &[f32]) -> Result<(), Unsupported> {
        Err(Unsupported)
    }

    /// Adds noise to the free means of mean field, to break symmetry. It does nothing to sampled states.
    fn perturb(&mut self) {}

    /// A feasible state whose energy is not finite, if a chain has met one. It has a value for each unit.
    fn fault(&self) -> Option<&[f32]> {
        None
    }

    /// What [`Engine::measure`] would give, if that is quicker than reading the states.
    fn measure_in_place(&self) -> Option<Vec<Measurement>> {
        None
    }
}

/// A model compiled for one kernel.
pub trait Engine<Word = u64>: Sync {
    fn start(&self, start: Start<Word>) -> Box<dyn Chains<Word> + '_>;

    /// The first `chains` lanes, in f64 from the model's own weights.
    fn measure(&self, states: &[Word], chains: usize) -> Vec<Measurement>;
}
