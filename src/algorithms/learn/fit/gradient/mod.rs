//! `learn fit` for hidden units and large models: persistent contrastive divergence that sets its own rate, sweeps,
//! penalty and stop.

mod driver;
mod formulas;
mod ladder;
mod network;
mod penalty;
mod rounds;
mod score;
mod start;
mod step_size;

pub use driver::fit;
