//! The one [`Formula`](ebmc_core::graph::formula::Formula) that all the statements share, and its lowering to terms.

mod draft;
mod finish;
mod reach;

pub use draft::{BYTES_PER_NODE, Draft, DraftMeasure, HardClauses};
pub use finish::{Needs, finish};
pub use reach::Reach;
