//! The one [`Formula`](ebmc_core::graph::formula::Formula) that all the statements share, and its lowering to terms.

mod draft;
mod finish;
mod forbidden;
mod lost_digits;
mod potential;
mod reach;

pub use draft::{BYTES_PER_NODE, Draft, DraftMeasure, FileConstraints};
pub use finish::{Needs, finish};
pub use potential::LogPotential;
pub use reach::Reach;
