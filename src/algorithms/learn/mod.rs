//! Learning rules, and the scoring of rows under a model.

mod ascent;
mod backprop;
mod base_rates;
pub(crate) mod components;
mod conditionals;
mod correlations;
mod curve;
mod epoch;
pub mod evaluate;
mod fit;
mod formulas;
mod gradient;
mod infinite;
mod job;
mod layerwise;
mod lbfgs;
pub mod network;
mod optimizer;
mod pairs;
mod phases;
mod potts;
mod preconditioner;
mod pseudolikelihood;
mod restarts;
mod scales;
mod standard_errors;
mod storage;
mod trained;
mod trainer;
mod unroll;

pub use backprop::fine_tune;
pub use epoch::{EarlyStop, Epoch, best_point, kept_point};
pub use fit::{Ascended, Estimated, FitMethod, Verdict, fit};
pub use formulas::Dependent;
pub use infinite::{InfiniteEstimates, Listed, UnitState};
pub use job::{Checkpoint, CheckpointStore, Snapshot, TrainingError, TrainingJob};
pub use layerwise::pretrain;
pub use pseudolikelihood::{Fitted, fit_pseudolikelihood};
pub use standard_errors::Parameter;
pub use storage::{store, store_in_weights};
pub use trained::Trained;
pub use trainer::{load_weights, train};

// For the laws.
pub use {
    ascent::sampler_for,
    backprop::BackpropTrainer,
    conditionals::ConditionalSample,
    formulas::exact_gradient,
    gradient::{Gradient, Update},
    unroll::initial_classifier,
};
