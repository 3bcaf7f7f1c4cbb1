//! Formulas of any kind in f64, with sixteen chains across the vector lanes.

mod angle_pairs;
mod block;
mod evaluate;
mod graph;
mod incidence;
mod integer_pairs;
mod lanes;
mod packed;
mod rule;
mod runaway;
mod search;
mod state;
mod statistics;
mod step_sizes;
mod steps;
mod transfers;
mod trigonometry;

pub use block::FormulaBlock;
pub use evaluate::{Evaluator, measure};
pub(super) use graph::GraphLinks;
pub use incidence::Incidence;
pub use lanes::Lanes;
pub use packed::{Packed, in_every_lane, in_lane};
pub use search::{EnergyChanges, energy_changes, every_unit, find_feasible};
pub(super) use state::BlockState;
pub use statistics::Statistics;
