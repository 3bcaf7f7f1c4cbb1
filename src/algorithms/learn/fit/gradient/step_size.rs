//! Sets the rate by how far a step moves the distribution, and the sweeps by how far they move the chains.

use ebmc_core::graph::Graph;
use ebmc_core::statistics::mean_and_variance;

use crate::learn::job::{Visitor, visit_numbers};

const FIRST_RATE: f32 = 0.002;
/// The most sweeps for an update, in each round.
const MAX_SWEEPS: [f32; 5] = [2.0, 2.0, 4.0, 6.0, 8.0];
/// The sweeps are raised while the chains' slowest coordinates before and after an update are more correlated than this.
const MAX_CORRELATION: f64 = 0.5;

pub struct StepSize {
    /// At the start of a round.
    pub rate: f32,
    sweeps: f32,
    /// The KL divergence that a step at that rate is to make.
    divergence: f64,
    max_rate: f32,
}

impl StepSize {
    /// Noise in many directions at once harms none of them, so a larger model takes longer steps. More chains
    /// make less noise, but follow the weights no faster.
    pub fn new(graph: &Graph, chains: usize) -> Self {
        let divergence = graph.parameter_count().powf(2.0 / 3.0) / 80.0 / chains.max(128) as f64;
        // A precision may have to grow a thousandfold, and the weights with it.
        let max_rate = if graph.has_learned_variances() { 1000.0 } else { 1.0 };
        Self { rate: FIRST_RATE, sweeps: MAX_SWEEPS[0], divergence, max_rate }
    }

    pub fn sweeps(&self) -> usize {
        self.sweeps.round() as usize
    }

    /// After a step at this share of the rate. Its divergence is half the variance of what it adds to the energy.
    pub fn adapt_rate(&mut self, variance: f64, share: f32) {
        let divergence = variance / 2.0 / f64::from(share).powi(2);
        let factor = (self.divergence / divergence).powf(0.15) as f32;
        if !factor.is_nan() {
            self.rate = (self.rate * factor.clamp(0.5, 1.3)).min(self.max_rate);
        }
    }

    pub fn adapt_sweeps(&mut self, correlation: f64, round: usize) {
        let factor = if correlation < MAX_CORRELATION { 0.95 } else { 1.05 };
        self.sweeps = (self.sweeps * factor).clamp(1.0, MAX_SWEEPS[round.min(MAX_SWEEPS.len() - 1)]);
    }

    pub fn for_each_array(&mut self, visit: Visitor) {
        visit_numbers("step_size", [&mut self.rate, &mut self.sweeps], visit);
    }
}

/// The mean by which the positive phase's values exceed the negative's, and the variance within a phase. With inputs,
/// the particles of the two are paired by their row, so the variance between the rows is left out.
pub fn compare_phases([positive, negative]: [Vec<f64>; 2]) -> (f64, f64) {
    let differences: Vec<f64> = positive.iter().cycle().zip(negative).map(|(a, b)| a - b).collect();
    match differences[..] {
        [only] => (only, only * only / 2.0),
        _ => {
            let (mean, variance) = mean_and_variance(&differences);
            (mean, variance / 2.0)
        }
    }
}

/// The correlation between some coordinates of the chains at two times. It is NaN if the chains are all the same.
pub fn correlation(before: &[Vec<f64>], after: &[Vec<f64>]) -> f64 {
    let mut covariance = 0.0;
    let mut variance = 0.0;
    for (before, after) in before.iter().zip(after) {
        let [old_mean, new_mean] = [before, after].map(|values| mean_and_variance(values).0);
        for (old, new) in before.iter().zip(after) {
            covariance += (old - old_mean) * (new - new_mean);
            variance += (old - old_mean).powi(2);
        }
    }
    covariance / variance
}
