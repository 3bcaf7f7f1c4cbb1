//! Chains across the vector lanes: a unit's state is one bit for each chain, and each neighbour is one masked add.
//!
//! On a lattice, drawing the thresholds takes about half the time. At higher degree, the bottleneck is one mask load
//! for each neighbour.

mod bounds;
mod chains;
mod counts;
mod factor;
mod factor_rows;
mod factors;
mod move_rule;
mod moves;
mod overlaps;
mod power_parts;
mod powers;
mod proposals;
mod rest;
mod rows;
mod sums;
mod weight;
mod weight_rows;

pub use factor_rows::factor_gaps;
pub use factors::Factors;
pub use overlaps::Overlaps;
pub use rows::{SmallMatrix, SparseRows};
