//! Rules that change a model's weights.

mod ascent;
mod backprop;
mod contrast;
mod course;
mod curve;
mod gradient;
mod layerwise;
mod storing;
mod trainer;
mod unroll;

pub use backprop::fine_tune;
pub use course::{Checkpoint, Course, Epoch, Halt, Snapshot, Vault};
pub use layerwise::pretrain;
pub use storing::store;
pub use trainer::{Trained, train};
#[cfg(test)]
pub use {backprop::Tuner, contrast::Contrast, gradient::Gradient, unroll::first_classifier};
