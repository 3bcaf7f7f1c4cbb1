//! A model in f32 for the batch kernels: its parameters, batches of its states, and its classifier.

mod feedforward;
mod flips;
mod gibbs;
mod parameters;
mod particles;
mod path;

pub use feedforward::{Dropout, Feedforward, LayerActivations};
pub use gibbs::{Gibbs, GibbsMethod, RowBatch};
pub use parameters::{Network, WeightBlock, WeightLayout, by_layer, learned_precisions};
pub use particles::{MeanFieldLimits, Particles, add_scaled};
pub use path::{Level, Path, Tempered};
