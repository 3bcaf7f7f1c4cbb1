//! Statistical tests. A correct sampler fails each at most about once in 10^7.

use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};

use super::check::Statistic;

const SIGNIFICANCE: f64 = 1e-7;

/// Pearson's goodness-of-fit test, for independent draws.
#[derive(Debug)]
pub struct ChiSquaredTest {
    pub statistic: f64,
    pub degrees_of_freedom: usize,
}

impl ChiSquaredTest {
    pub fn of(counts: &[f64], probabilities: &[f64]) -> Self {
        /// The rarest states are pooled until each bin expects this many. The usual 5 is too few so far into the tail.
        const MIN_EXPECTED: f64 = 30.0;
        let draws: f64 = counts.iter().sum();
        let mut states: Vec<(f64, f64)> = probabilities.iter().map(|p| p * draws).zip(counts.iter().copied()).collect();
        states.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut bins = vec![(0.0, 0.0)];
        let mut remaining = draws;
        for (expected, observed) in states {
            match bins.last_mut() {
                Some(bin) if bin.0 < MIN_EXPECTED || remaining < MIN_EXPECTED => {
                    *bin = (bin.0 + expected, bin.1 + observed)
                }
                _ => bins.push((expected, observed)),
            }
            remaining -= expected;
        }
        let statistic = bins.iter().map(|(expected, observed)| (observed - expected).powi(2) / expected).sum();
        Self { statistic, degrees_of_freedom: bins.len() - 1 }
    }

    pub fn threshold(&self) -> f64 {
        ChiSquared::new(self.degrees_of_freedom.max(1) as f64).expect("it is positive").inverse_cdf(1.0 - SIGNIFICANCE)
    }
}

/// Tests a martingale: a sum of bounded terms, each with a known mean and variance given the terms before it.
#[derive(Clone, Copy, Debug, Default)]
pub struct ZTest {
    pub observed: f64,
    pub expected: f64,
    variance: f64,
    /// The furthest that any term could have been from its mean.
    bound: f64,
}

impl ZTest {
    /// By Freedman's inequality, a [`z_score`](Self::z_score) above this has a probability under 2 exp(-6² / 2) = 3e-8.
    pub const THRESHOLD: f64 = 6.0;

    /// `distribution` lists the (probability, value) of each value that the term could have taken.
    pub fn add(&mut self, observed: f64, distribution: impl Iterator<Item = (f64, f64)> + Clone) {
        let mean: f64 = distribution.clone().map(|(probability, value)| probability * value).sum();
        let variance = distribution.clone().map(|(probability, value)| probability * (value - mean).powi(2)).sum();
        let bound = distribution.fold(0.0, |bound, (_, value)| (value - mean).abs().max(bound));
        self.add_term(observed, mean, variance, bound);
    }

    pub fn add_term(&mut self, observed: f64, mean: f64, variance: f64, bound: f64) {
        self.observed += observed;
        self.expected += mean;
        self.variance += variance;
        self.bound = self.bound.max(bound);
    }

    /// Tests the location and scale of a draw that should be standard normal. Its quantile is used, since that is
    /// bounded: Φ(draw) - ½ is uniform on ±½.
    pub fn add_normal([location, scale]: &mut [Self; 2], draw: f64) {
        let uniform = Normal::standard().cdf(draw) - 0.5;
        location.add_term(uniform, 0.0, 1.0 / 12.0, 0.5);
        scale.add_term(uniform.abs(), 0.25, 1.0 / 48.0, 0.25);
    }

    /// |observed - expected| in standard deviations, with Freedman's allowance for rare large terms.
    pub fn z_score(&self) -> f64 {
        /// Terms that are certain have no variance, and differ from their means only by rounding: a few ε each, in up
        /// to 400,000 terms.
        const ROUNDING: f64 = 1e-9;
        let error = (self.observed - self.expected).abs();
        if error < ROUNDING { 0.0 } else { error / (self.variance + self.bound * error / 3.0).sqrt() }
    }

    /// The index and the statistic of the test with the highest z-score.
    pub fn worst(tests: &[Self], measure: String) -> (usize, Statistic) {
        let scores = tests.iter().map(Self::z_score).map(|z| if z.is_nan() { f64::INFINITY } else { z });
        let (index, value) = scores.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        (index, Statistic { measure, value, threshold: Self::THRESHOLD })
    }
}
