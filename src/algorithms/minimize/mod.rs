//! Runs a `minimize` step. Several *methods* suit a model, and each runs one *search* for every worker. They take turns
//! in short rounds, and the states that they find are checked by the plain reference before they are kept.

mod annealer;
mod best_states;
mod blocks;
mod bound;
mod budget;
mod driver;
mod enumeration;
mod ising;
mod local;
mod methods;
mod outcome;
mod population;
mod portfolio;
mod presolve;
mod problem;
mod proof;
mod search;
mod state;
mod steps;
mod tour;

pub use driver::{MinimizationJob, minimize};
pub use outcome::{Kept, Minimized, Outcome, Stop};

/// For the laws.
pub mod parts {
    pub use super::ising::{Recombiner, Reduced};
    pub use super::methods::Methods;
    pub use super::problem::{Generator, Problem};
    pub use super::search::{Round, SearchMethod};
    pub use super::state::State;
}
