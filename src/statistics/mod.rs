//! Means with their standard errors, and convergence diagnostics for Markov chains.

mod estimate;
mod split_chains;

pub use estimate::{Estimate, Mixing};
pub use split_chains::mean_and_variance;
