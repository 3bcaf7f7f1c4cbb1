//! One estimate from independent runs. Each counts in proportion to its own Z.

use ebmc_core::graph::formula::log_sum_exp;
use ebmc_core::statistics::{Estimate, effective_count, mean_and_variance};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::estimator::{Level, Run};
use super::outcome::Thermodynamics;

/// The estimate is in doubt if under this share of the runs are effective.
const MIN_EFFECTIVE_SHARE: f64 = 0.3;

pub struct Pooled {
    pub found: Thermodynamics,
    /// Each run's, with a mean of 1.
    weights: Vec<f64>,
}

impl Pooled {
    /// `None` if no run met a feasible state.
    pub fn of(runs: &[Run], level: usize, temperature: f64) -> Option<Self> {
        let count = runs.len() as f64;
        let levels = || runs.iter().map(|run| run.levels[level]);
        let log_z = log_sum_exp(levels().map(|level| level.log_z)) - count.ln();
        if !log_z.is_finite() {
            return None;
        }
        let weights: Vec<f64> = levels().map(|level| (level.log_z - log_z).exp()).collect();
        let weighted = || levels().zip(&weights).filter(|(_, weight)| **weight > 0.0);
        let total: f64 = weights.iter().sum();
        let energy = weighted().map(|(level, weight)| weight * level.energy).sum::<f64>() / total;

        // The delta method. Student's factor lets 1.96 errors make a 95% interval, although the runs are few.
        let student = StudentsT::new(0.0, 1.0, count - 1.0).map_or(1.0, |law| law.inverse_cdf(0.975) / 1.959_964);
        let stderr = |of_log_z: f64, of_energy: f64| {
            let influence = |(Level { energy: own, .. }, weight): (Level, &f64)| {
                of_log_z * (weight - 1.0) + if *weight > 0.0 { of_energy * weight * (own - energy) } else { 0.0 }
            };
            student * Estimate::of(&levels().zip(&weights).map(influence).collect::<Vec<_>>()).stderr
        };
        // If the runs' logarithms are normal and widely spread, the few high ones that carry the mean have not been seen.
        let logs: Vec<f64> = levels().map(|level| level.log_z - log_z).filter(|log| log.is_finite()).collect();
        let (mean_log, spread) = mean_and_variance(&logs);
        let unseen = if spread > 1.0 { (mean_log + spread / 2.0).max(0.0) } else { 0.0 };
        let found = Thermodynamics {
            temperature,
            log_z: Estimate { mean: log_z, stderr: stderr(1.0, 0.0).hypot(unseen) },
            mean_energy: Estimate { mean: energy, stderr: stderr(0.0, 1.0) },
            entropy: Estimate {
                mean: log_z + energy / temperature,
                stderr: stderr(1.0, temperature.recip()).hypot(unseen),
            },
        };
        Some(Self { found, weights })
    }

    pub fn effective_runs(&self) -> f64 {
        effective_count(&self.weights)
    }

    pub fn is_trusted(&self) -> bool {
        self.effective_runs() >= MIN_EFFECTIVE_SHARE * self.weights.len() as f64
    }

    pub fn means(&self, runs: &[Run], slots: usize) -> Vec<f64> {
        let total: f64 = self.weights.iter().sum();
        let mut means = vec![0.0; slots];
        for (run, weight) in runs.iter().zip(&self.weights) {
            means.iter_mut().zip(&run.means).for_each(|(mean, own)| *mean += weight / total * own);
        }
        means
    }
}
