//! Formulas of any kind in f64, with sixteen chains across the vector lanes.

mod block;
mod evaluate;
mod graph;
mod incidence;
mod lanes;
mod packed;
mod rule;
mod search;
mod state;
mod statistics;

pub use block::FormulaBlock;
pub use evaluate::{Evaluator, measure};
pub(super) use graph::GraphLinks;
pub use incidence::Incidence;
pub use lanes::Lanes;
pub use packed::Packed;
pub use search::{EnergyChanges, energy_changes, find_feasible};
pub(super) use state::BlockState;
pub use statistics::Statistics;
