//! What a gradient rule reports.

use ebmc_core::graph::Method;

use super::epoch::Epoch;
use super::infinite::InfiniteEstimates;
use super::standard_errors::Parameter;

#[derive(Default)]
pub struct Trained {
    pub curve: Vec<Epoch>,
    /// How the curve's log Z was found, if it needed one.
    pub method: Option<Method>,
    /// Whether the curve's likelihood is a lower bound.
    pub is_bound: bool,
    /// KL(data ‖ model), where it is exact and cheap.
    pub divergence: Option<f64>,
    /// The log-likelihood of independent units, if the curve ends far below it.
    pub unreached_baseline: Option<f64>,
    /// With `restarts`, the point that each run ended on.
    pub runs: Vec<Epoch>,
    /// After `exact`, if the model is small.
    pub parameters: Vec<Parameter>,
    /// The same for a model with formulas: the error of each number in the vector of parameters, or NaN.
    pub stderrs: Vec<f64>,
    pub infinite: InfiniteEstimates,
}
