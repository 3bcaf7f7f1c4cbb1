//! The library's public surface. All of it is promised for good, so it stays small.

mod array;
mod collector;
mod data;
mod error;
mod monitor;
mod options;
mod program;
mod results;
mod run;
mod scan;
mod weights;

pub use array::{Array, Elements};
pub use data::Data;
pub use error::Error;
pub use monitor::Monitor;
pub use options::Options;
pub use program::Program;
pub use results::Results;
pub use run::Run;
pub use scan::Scan;
pub use weights::Weights;
