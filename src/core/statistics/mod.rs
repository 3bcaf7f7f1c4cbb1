//! Means with their standard errors, and convergence diagnostics for Markov chains.

pub mod binder;
mod chain_mean;
pub mod crossing;
mod estimate;
mod many_rhats;
mod mixing;
mod resampling;
mod split_chains;

pub use chain_mean::ChainMean;
pub use estimate::Estimate;
pub use many_rhats::{HalfSums, ManyRhats};
pub use mixing::Mixing;
pub use resampling::{effective_count, stratified_sample, systematic_sample};
pub use split_chains::mean_and_variance;
