//! Runs `simulate draw`: exact draws if the model is narrow, annealing if `fit` has left a path, and otherwise chains.

mod annealing;
mod budget;
mod chains;
mod driver;
mod elimination;
mod job;
mod projection;

pub use driver::draw;
pub use job::{DrawMethod, Drawn};
pub use projection::Projection;
