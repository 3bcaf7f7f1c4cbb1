//! A model's weights as the named tensors of `weights.safetensors`.

mod format;
mod load;
mod save;

pub use load::WeightsFile;
pub use save::{digest, to_bytes};
