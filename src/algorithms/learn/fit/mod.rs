//! `learn fit`: the maximum-likelihood weights, by the best method that the model allows.

mod analysis;
mod boundary;
mod driver;
mod elimination;
mod gradient;
mod monte_carlo;
mod outcome;
mod path;
mod problem;
mod sampler;
mod search;
mod separation;
mod start;
mod tally;

pub use driver::fit;
pub use outcome::{Ascended, Estimated, FitMethod, Verdict};
