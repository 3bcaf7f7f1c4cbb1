//! One chain of any model of discrete units, in f64, for local search. It may break constraints, and counts by how much.
//!
//! The energy's polynomial and look-ups, and the small constraints, are linear in each unit's literals. The chain keeps
//! each literal's *slope*, so a move's effect on those is a few loads, and only a move that is made costs more. Kept
//! sums and the general graph are evaluated for each move.

mod chain;
mod general;
mod layout;
mod literals;
mod lookups;
mod nogoods;
mod polynomial;
mod sums;
mod violations;

pub use chain::{Chain, Change, Effect};
pub use layout::SearchLayout;
pub use literals::{FEW_STATES, listed_states};
