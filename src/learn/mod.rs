//! Rules that change a model's weights.

mod ascent;
mod backprop;
mod contrast;
mod course;
mod curve;
mod gradient;
mod hebbian;
mod layerwise;
mod trainer;
mod unroll;

pub use backprop::fine_tune;
pub use course::{Checkpoint, Course, Epoch, Halt, Snapshot, Vault};
pub use hebbian::store_hebbian;
pub use layerwise::pretrain;
pub use trainer::{Trained, train};
#[cfg(test)]
pub use {backprop::Tuner, contrast::Contrast, gradient::Gradient, unroll::first_classifier};
