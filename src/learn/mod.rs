//! Learning rules, and the scoring of rows under a model.

mod backprop;
mod curve;
pub mod evaluate;
mod gradient;
mod job;
mod layerwise;
pub mod network;
mod optimizer;
mod phases;
mod storage;
mod trainer;
mod unroll;

pub use backprop::fine_tune;
pub use job::{Checkpoint, CheckpointStore, Epoch, Snapshot, TrainingError, TrainingJob};
pub use layerwise::pretrain;
pub use storage::store;
pub use trainer::{Trained, load_weights, train};
#[cfg(test)]
pub use {backprop::BackpropTrainer, gradient::Gradient, phases::PhaseSampler, unroll::initial_classifier};
