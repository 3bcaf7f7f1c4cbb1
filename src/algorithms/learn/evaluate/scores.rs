//! The results of scoring rows.

use ebmc_core::graph::Examples;
use ebmc_core::statistics::Estimate;

use super::ais::AisEstimate;

pub struct Scores {
    /// One for each row; for features, one for each row and hidden slot. For accuracy, the class predicted.
    pub values: Vec<f64>,
    /// Its standard error is that of sampling the rows. For accuracy, the mean is the fraction that is correct.
    pub mean: Estimate,
    pub partition_function: Option<PartitionFunction>,
    pub confusion: Option<Confusion>,
}

impl Scores {
    /// `values` has the same number for each row.
    pub(super) fn of(data: &Examples, values: Vec<f64>) -> Self {
        let width = values.len() / data.count;
        let mean = if data.weights.is_some() && width > 1 {
            data.mean_of(&values.chunks(width).map(|row| Estimate::of(row).mean).collect::<Vec<_>>())
        } else {
            data.mean_of(&values)
        };
        Self { mean, values, partition_function: None, confusion: None }
    }
}

/// The normalising constant of the likelihoods.
pub struct PartitionFunction {
    /// With inputs, its mean over the rows.
    pub log_z: f64,
    /// `None` if log Z is exact.
    pub ais: Option<AisEstimate>,
    /// The mean log p of the rows under the base-rate model.
    pub baseline: f64,
    /// The standard error, from sampling the rows, of the mean log p less the baseline.
    pub gain_stderr: f64,
    /// If it was asked for, how far reverse AIS puts log Z above `log_z`. It is 0 where log Z is exact.
    pub reverse_gap: Option<Estimate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predictor {
    Classifier,
    /// The exact p(label | the rest of the row).
    Exact,
    MeanField,
}

pub struct Confusion {
    pub predictor: Predictor,
    /// For each true class, how many rows were given each class.
    pub counts: Vec<Vec<usize>>,
}
