//! A model's weights as the named tensors of `weights.safetensors`.

mod format;
mod from_checkpoint;
mod load;
mod named;
mod save;

pub use format::{CHECKPOINT_FORMAT, FORMAT, Metadata};
pub use load::WeightsFile;
pub use named::{NamedWeights, WeightsSource};
pub use save::{digest, metadata, structure_digest};
