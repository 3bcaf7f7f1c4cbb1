//! A mean with its standard error, and whether the chains behind it have mixed.

use super::split_chains::{SplitChains, mean_and_variance};

#[derive(Clone, Copy, Debug, Default)]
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

    /// The mean of concatenated chains of equal length, with its Monte Carlo standard error (MCSE).
    pub fn of_chains(values: &[f64], chains: usize) -> Self {
        let (mean, variance) = mean_and_variance(values);
        let Some(halves) = SplitChains::of(values, chains) else {
            let means: Vec<f64> = values.chunks(values.len() / chains).map(|chain| Self::of(chain).mean).collect();
            return Self::of(&means);
        };
        Self { mean, stderr: (variance / halves.effective_size()).sqrt() }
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

    /// The 95% confidence interval.
    pub fn interval(self) -> [f64; 2] {
        [-1.96, 1.96].map(|errors| self.mean + errors * self.stderr)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Mixing {
    /// NaN if the quantity never changed.
    pub rhat: f64,
    pub effective_size: f64,
}

impl Mixing {
    pub fn of(values: &[f64], chains: usize) -> Option<Self> {
        let (rhat, effective_size) = SplitChains::of(values, chains).filter(|_| !values[0].is_nan())?.rank_normalized();
        Some(Self { rhat, effective_size })
    }

    /// R-hat is pooled as a root mean square, since the largest of many would be large by chance.
    pub fn pooled(parts: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let parts: Vec<Self> = parts.collect::<Option<_>>()?;
        let squares: Vec<f64> = parts.iter().map(|part| part.rhat.powi(2)).filter(|square| !square.is_nan()).collect();
        Some(Self {
            rhat: (squares.iter().sum::<f64>() / squares.len() as f64).sqrt(),
            effective_size: parts.iter().map(|part| part.effective_size).sum(),
        })
    }
}
