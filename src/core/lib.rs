//! What every other part shares: data, the checked spec as a graph, and the model with its weights.

pub mod bits;
pub mod data;
pub mod diagnostic;
pub mod graph;
pub mod limits;
pub mod model;
pub mod observer;
pub mod precise;
pub mod random;
pub mod rows;
pub mod statistics;
pub mod wording;
