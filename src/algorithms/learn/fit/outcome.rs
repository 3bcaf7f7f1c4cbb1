//! What `learn fit` reports.

use ebmc_core::statistics::Estimate;

use crate::learn::formulas::Dependent;
use crate::learn::trained::Trained;

pub enum FitMethod {
    Newton,
    MonteCarlo,
    Gradient(Box<Ascended>),
}

pub struct Ascended {
    /// Its curve has a point for each round.
    pub trained: Trained,
    /// The round whose weights were kept, from 0.
    pub kept: usize,
    /// The factor on Σ |w| in that round or, with formulas, on Σ w² / 2.
    pub penalty: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Converged,
    /// The time or the iterations ran out.
    Unfinished,
    /// The chains keep to where they are, as between groups of states that no move joins.
    Unmixed,
    /// Whenever the weights came near to matching the rows, the chains left for states far from them.
    Degenerate,
    /// The chains match the rows only because they have not yet found states that are far more probable.
    Metastable,
}

/// Parameters are numbered as in their vector.
pub struct Estimated {
    pub method: FitMethod,
    pub verdict: Verdict,
    /// The log-likelihood of all the rows at the start, and after each step. Without `log_likelihood`, it is the gain.
    pub curve: Vec<f64>,
    pub log_likelihood: Option<Estimate>,
    /// For each parameter, or empty. It is NaN for one that has no error.
    pub stderrs: Vec<f64>,
    /// The parameters that the likelihood cannot tell from the others.
    pub held: Vec<Dependent>,
    /// Those that have no finite estimate.
    pub infinite: Vec<usize>,
}
