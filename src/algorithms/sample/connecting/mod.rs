//! Moves that lead from any feasible state to any other, where changing one unit or exchanging two may not.
//!
//! A model that is narrow enough is drawn whole, by elimination. Otherwise each chain redraws some *blocks* given the rest,
//! and makes some *excursions* through infeasible states. Each of these keeps the Boltzmann distribution.

mod conditional;
mod excursion;
mod moves;

pub use conditional::ConditionalExcursions;
pub use excursion::Excursions;
pub use moves::{ConnectingMoves, Lane};
