//! Searches that move one chain of any model, through states that may break its constraints.

mod annealing;
mod best_visited;
mod neighbourhood;
mod polish;
mod tabu;
mod walk;

pub use annealing::Annealing;
pub use neighbourhood::Neighbourhood;
pub use polish::polish;
pub use tabu::{Tabu, Tactics};
pub use walk::Walk;
