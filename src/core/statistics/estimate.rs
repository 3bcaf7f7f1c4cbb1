//! A mean with its standard error.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Estimate {
    pub mean: f64,
    /// NaN if there is only one value.
    pub stderr: f64,
}

impl Estimate {
    /// The mean of values that are taken to be independent.
    pub fn of(values: &[f64]) -> Self {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { mean, stderr: (squares / (count - 1.0) / count).sqrt() }
    }

    /// The same, where each value counts as many times as its weight.
    pub fn weighted(values: &[f64], weights: &[f64]) -> Self {
        let count = weights.iter().sum::<f64>();
        let counted = || values.iter().zip(weights).filter(|(_, w)| **w > 0.0);
        let mean = counted().map(|(value, weight)| weight * value).sum::<f64>() / count;
        let squares: f64 = counted().map(|(value, weight)| weight * (value - mean).powi(2)).sum();
        Self { mean, stderr: if count > 1.0 { (squares / (count - 1.0) / count).sqrt() } else { f64::NAN } }
    }

    /// The mean of independent estimates.
    pub fn pooled(parts: impl ExactSizeIterator<Item = Self>) -> Self {
        let count = parts.len() as f64;
        let (sum, squares) =
            parts.fold((0.0, 0.0), |(sum, squares), part| (sum + part.mean, squares + part.stderr.powi(2)));
        Self { mean: sum / count, stderr: f64::sqrt(squares) / count }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { mean: self.mean * factor, stderr: self.stderr * factor }
    }
}
