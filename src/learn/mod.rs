//! Rules that change a model's weights.

mod ascent;
mod backprop;
mod contrast;
mod curve;
pub mod evaluate;
mod gradient;
mod job;
mod layerwise;
pub mod network;
mod storing;
mod trainer;
mod unroll;

pub use backprop::fine_tune;
pub use job::{Checkpoint, CheckpointStore, Epoch, Snapshot, TrainingError, TrainingJob};
pub use layerwise::pretrain;
pub use storing::store;
pub use trainer::{Trained, train};
#[cfg(test)]
pub use {backprop::Tuner, contrast::Contrast, gradient::Gradient, unroll::first_classifier};
