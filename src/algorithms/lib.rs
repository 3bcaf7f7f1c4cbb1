//! The back end: it sums over, samples, minimises and learns a model.

pub mod draw;
pub mod exact;
pub mod factors;
pub mod learn;
pub mod minimize;
pub mod partition;
pub mod plan;
pub mod sample;
pub mod verify;
