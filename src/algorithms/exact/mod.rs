//! Exact inference: enumeration, summing out whole layers, and variable elimination.

mod boltzmann;
mod count;
mod eliminate;
mod enumerate;
mod fields;
mod formulas;
mod ground;
mod landscape;
mod layers;
mod marginaliser;
mod moments;
mod ordering;
mod solution;
mod solver;
mod state_batch;
mod state_list;
mod state_tree;
mod sums;

pub use boltzmann::BoltzmannWeights;
pub use count::Count;
pub use fields::WeightColumns;
pub use formulas::FormulaEnumerator;
pub use landscape::{Basin, Landscape};
pub use marginaliser::Marginaliser;
pub use moments::Moments;
pub use ordering::EliminationOrder;
pub use solution::{Exact, ListedState};
pub use solver::{MAX_ENUMERATED, Solver, linear_mean, pair_mean};
pub use state_batch::StateBatch;
pub use state_list::{StateList, listed_states};
pub use state_tree::{StateTree, Visit};
