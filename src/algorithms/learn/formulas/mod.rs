//! Learns an energy of any form that is linear in its parameters: E = E₀ + Σ θ_k f_k(x).
//!
//! The gradient of log p is the mean of the *statistics* f under the model, less that given the row.

mod changes;
mod choices;
mod cholesky;
mod conditions;
mod covariance;
mod curve;
mod energy;
mod listing;
mod newton;
mod phases;
mod pseudolikelihood;
mod trainer;

pub use choices::{Choices, Derivatives};
pub use cholesky::{Cholesky, Dependent};
pub use conditions::{Condition, Conditions, require_feasible};
pub use covariance::Covariance;
pub use curve::CurveScorer;
pub use energy::{LinearEnergy, Profile};
pub use listing::Lister;
pub use newton::minimise;
pub use pseudolikelihood::fit_pseudolikelihood;
pub use trainer::{PARAMETERS, Trainer, exact_gradient, train};
