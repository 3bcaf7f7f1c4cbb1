//! Searches that move one chain of any units that have lists of states, through states that may break its constraints.

mod annealing;
mod best_visited;
mod lagrangian;
mod neighbourhood;
mod polish;
mod relaxation;
mod tabu;
mod walk;

pub use annealing::Annealing;
pub use lagrangian::Lagrangian;
pub use neighbourhood::Neighbourhood;
pub use polish::polish;
pub use tabu::{Tabu, Tactics};
pub use walk::Walk;
