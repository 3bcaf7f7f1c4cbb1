//! Chains across the vector lanes: a unit's state is one bit for each chain, and each neighbour is one masked add.
//!
//! On a lattice, drawing the thresholds takes about half the time. At higher degree, the bottleneck is one mask load
//! for each neighbour.

mod chains;
mod counts;
mod factor;
mod factors;
mod overlaps;
mod rows;
mod weight;
mod weight_rows;

pub use factors::{Factors, factor_gaps};
pub use overlaps::Overlaps;
pub use rows::{SmallMatrix, SparseRows};
