//! Tests of chance. A correct sampler fails each about once in 10^7, or less.

use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};

use super::Reading;

const FALSE_ALARM: f64 = 1e-7;

/// Pearson's test of independent draws.
#[derive(Debug)]
pub struct Pearson {
    pub statistic: f64,
    pub freedom: usize,
}

impl Pearson {
    /// The rarest states are pooled until each class expects 30.
    pub fn of(counts: &[f64], chances: &[f64]) -> Self {
        const FEWEST: f64 = 30.0;
        let draws: f64 = counts.iter().sum();
        let mut states: Vec<(f64, f64)> =
            chances.iter().map(|chance| chance * draws).zip(counts.iter().copied()).collect();
        states.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut classes, mut left) = (vec![(0.0, 0.0)], draws);
        for (expected, seen) in states {
            match classes.last_mut() {
                Some(class) if class.0 < FEWEST || left < FEWEST => *class = (class.0 + expected, class.1 + seen),
                _ => classes.push((expected, seen)),
            }
            left -= expected;
        }
        let statistic = classes.iter().map(|(expected, seen)| (seen - expected).powi(2) / expected).sum();
        Self { statistic, freedom: classes.len() - 1 }
    }

    pub fn threshold(&self) -> f64 {
        ChiSquared::new(self.freedom.max(1) as f64).expect("it is positive").inverse_cdf(1.0 - FALSE_ALARM)
    }
}

/// A sum of bounded terms, each of which has a known mean and variance, given those before it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    pub seen: f64,
    pub expected: f64,
    variance: f64,
    /// The furthest that a term could have been from its mean.
    reach: f64,
}

impl Score {
    /// By Freedman's inequality, a [`deviation`](Self::deviation) beyond this has a chance under 2 exp(-6² / 2).
    pub const THRESHOLD: f64 = 6.0;

    /// `outcomes` gives each value that the term could have had, after its chance.
    pub fn add(&mut self, seen: f64, outcomes: impl Iterator<Item = (f64, f64)> + Clone) {
        let mean: f64 = outcomes.clone().map(|(chance, value)| chance * value).sum();
        let variance = outcomes.clone().map(|(chance, value)| chance * (value - mean).powi(2)).sum();
        self.add_term(seen, mean, variance, outcomes.fold(0.0, |reach, (_, value)| (value - mean).abs().max(reach)));
    }

    pub fn add_term(&mut self, seen: f64, mean: f64, variance: f64, reach: f64) {
        self.seen += seen;
        self.expected += mean;
        self.variance += variance;
        self.reach = self.reach.max(reach);
    }

    /// Adds a draw that should be standard normal to the scores of its centre and its spread, as a uniform one.
    pub fn add_normal([centre, spread]: &mut [Self; 2], draw: f64) {
        let offset = Normal::standard().cdf(draw) - 0.5;
        centre.add_term(offset, 0.0, 1.0 / 12.0, 0.5);
        spread.add_term(offset.abs(), 0.25, 1.0 / 48.0, 0.25);
    }

    /// In standard deviations, with an allowance for rare large terms.
    pub fn deviation(&self) -> f64 {
        let miss = (self.seen - self.expected).abs();
        if miss < 1e-9 { 0.0 } else { miss / (self.variance + self.reach * miss / 3.0).sqrt() }
    }

    /// The place of the one that is furthest off, and its reading.
    pub(super) fn worst(scores: &[Self], measure: String) -> (usize, Reading) {
        let deviations = scores.iter().map(Self::deviation).map(|off| if off.is_nan() { f64::INFINITY } else { off });
        let (place, statistic) = deviations.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        (place, Reading { measure, statistic, threshold: Self::THRESHOLD })
    }
}
