//! The kernels that update units. This is the only place for SIMD.
//!
//! An engine advances a group of up to 64 chains. What happens to a chain never depends on the group that it is in, or
//! else the groups are of a fixed size, which is why the number of threads changes no result.

pub mod batch;
mod colours;
mod compiled;
mod dense;
mod lanes;
mod level;
mod math;
mod measure;
mod reference;
mod scale;
mod segments;
mod sliced;
mod threshold;
mod values;
mod vector;
mod weigh;
mod xoshiro;

use std::sync::Arc;

pub use compiled::{Engine, is_exact, is_measured_in_place};
pub use level::SimdLevel;
pub use measure::Measurement;
#[cfg(test)]
pub use reference::Flaw;
pub use reference::flip_probability;
pub use values::{VALUE_LANES, ValueEngine};
pub use vector::Vector;
pub use weigh::{add_weights, fill_energies};

use crate::graph::{Dynamics, LayerId};
use crate::random::Stream;
use scale::Scale;
use threshold::Rule;
use vector::Strip;

/// How the weights are laid out and the fields are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    /// Compressed rows, with chains across the vector lanes.
    SparseRows,
    /// For a model of votes: a word of chains for each unit, and units across the vector lanes.
    Sliced,
    /// For few chains: the units of one colour across the vector lanes.
    Colours,
    /// For Hebbian weights: each chain keeps its overlaps with the patterns.
    Overlaps,
    /// One small matrix, with chains across the vector lanes.
    SmallMatrix,
    /// Matrices between layers, with units across the vector lanes. Each chain keeps its fields.
    KeptFields,
    /// Compressed rows, with a real value for each chain across the vector lanes.
    ValueRows,
    /// The same, with matrices.
    ValueTiles,
    /// Plain and slow, in f64.
    Reference,
    #[cfg(test)]
    Flawed(Flaw),
}

impl Kernel {
    pub fn is_sparse(self) -> bool {
        matches!(self, Self::SparseRows | Self::Sliced | Self::Colours | Self::ValueRows)
    }

    pub fn engine(self) -> &'static str {
        if self.is_sparse() { "sparse" } else { "dense" }
    }
}

/// One visit to some units.
#[derive(Clone, Debug)]
pub struct Pass {
    /// A kernel that lays itself out for a pass knows it again by this pointer.
    pub units: Arc<[u32]>,
    pub manner: Manner,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Manner {
    /// One after another, in any order.
    Scattered,
    /// One after another, and they are the units of these layers in order.
    ByLayer(Vec<LayerId>),
    /// All at once, each seeing the state as it was before the pass.
    Together,
}

/// What a group of chains begins with. A `Word` holds one slot in every chain.
pub struct Start<Word = u64> {
    pub states: Vec<Word>,
    /// The units that may change, in lanes. `None` if all may.
    pub free: Option<Vec<u64>>,
    /// One for each chain.
    pub streams: Vec<Stream>,
}

pub trait Chains<Word = u64>: Send {
    /// Updates each unit of the pass once, and returns the lanes of the chains that changed.
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64;

    /// From now on, the Gibbs updates in each lane are at this share of the temperature. Every lane has a share.
    fn cool(&mut self, shares: &[f32]);

    /// Moves each free mean of a spin or a bit by a little, at random.
    fn jostle(&mut self) {}

    fn read(&self, states: &mut [Word]);

    /// What [`Sampler::measure`] would give, if that is quicker than to read the states.
    fn measure_in_place(&self) -> Option<Vec<Measurement>> {
        None
    }
}

/// A model compiled for one kernel.
pub trait Sampler: Sync {
    type Word;

    fn start(&self, start: Start<Self::Word>) -> Box<dyn Chains<Self::Word> + '_>;

    /// The energy and magnetisation of the first `chains` lanes, in f64 from the model's own weights.
    fn measure(&self, states: &[Self::Word], chains: usize) -> Vec<Measurement>;

    /// About the most by which rounding moves a ΔE.
    fn field_error(&self) -> f64;
}
