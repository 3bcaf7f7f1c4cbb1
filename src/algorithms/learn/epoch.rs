//! The points of a learning curve, and what is decided from them: which is best, and when to stop.

use ebmc_core::graph::Training;
use serde::{Deserialize, Serialize};

/// Each figure is of the validation rows, or else of the training rows. `pearson` is always of the training rows.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Epoch {
    /// From 1.
    pub epoch: usize,
    /// The mean log p of the rows or, for a classifier, of their labels.
    pub likelihood: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<f64>,
    /// The mean of Σ_i log p(x_i | the rest).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pseudolikelihood: Option<f64>,
    /// Of the persistent chains' connected correlations with the rows'.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pearson: Option<f64>,
    /// How many times as large theirs are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slope: Option<f64>,
}

impl Epoch {
    /// Its figures, in the order in which they decide which of two points is better. A likelihood that comes with a
    /// pseudo-likelihood is from a quick AIS, which is too noisy to decide.
    pub fn merits(&self) -> Vec<f64> {
        [self.accuracy, self.pseudolikelihood, self.likelihood, self.pearson].into_iter().flatten().collect()
    }

    /// The likelihood, or else the pseudo-likelihood.
    pub fn score(&self) -> Option<f64> {
        self.likelihood.or(self.pseudolikelihood)
    }

    pub fn reaches(&self, until: Option<f64>) -> bool {
        self.pearson.zip(until).is_some_and(|(pearson, until)| pearson >= until)
    }
}

/// Why training ended before its last epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EarlyStop {
    Until,
    Patience,
}

impl EarlyStop {
    pub fn after(curve: &[Epoch], training: &Training) -> Option<Self> {
        if curve.last()?.reaches(training.until) {
            return Some(Self::Until);
        }
        (curve.len() - best_point(curve)? > training.patience?).then_some(Self::Patience)
    }
}

/// The index of the first of the best points.
pub fn best_point(points: &[Epoch]) -> Option<usize> {
    (0..points.len()).reduce(|best, next| if points[next].merits() > points[best].merits() { next } else { best })
}

/// The point whose weights training ends on.
pub fn kept_point(curve: &[Epoch], training: &Training) -> Option<Epoch> {
    if training.keeps_best { best_point(curve).map(|best| curve[best]) } else { curve.last().copied() }
}
