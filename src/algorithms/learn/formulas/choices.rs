//! A function of the parameters that sums over listed states: θ · a + c + Σ w ln Σ exp(-θ · d - e).
//!
//! Each outer term is a *choice*, and each inner one an *alternative*, whose statistics d and fixed energy e are relative
//! to some state. The negative log-likelihood has this form, and so has the negative log-pseudo-likelihood.

use std::ops::Range;

use ebmc_core::graph::formula::{WeightId, log_sum_exp};
use ebmc_core::rows::Rows;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::covariance::{Covariance, Sparse, SparseSum};

#[derive(Clone)]
pub struct Choices {
    pub linear: DVector<f64>,
    pub constant: f64,
    /// Each one's weight, and its alternatives.
    pub(super) choices: Vec<(f64, Range<usize>)>,
    pub(super) statistics: Rows<(WeightId, f64)>,
    pub(super) energies: Vec<f64>,
}

/// The Hessian is `model` - `rows`.
pub struct Derivatives {
    pub gradient: DVector<f64>,
    /// The sum of the covariances of the statistics under the model.
    pub model: DMatrix<f64>,
    /// The same given each row, if the rows leave some units free.
    pub rows: Option<DMatrix<f64>>,
}

impl Derivatives {
    /// Without the Hessian.
    pub fn of(gradient: DVector<f64>) -> Self {
        Self { gradient, model: DMatrix::zeros(0, 0), rows: None }
    }
}

impl Choices {
    pub fn empty(parameters: usize) -> Self {
        Self {
            linear: DVector::zeros(parameters),
            constant: 0.0,
            choices: Vec::new(),
            statistics: Rows::default(),
            energies: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.choices.is_empty()
    }

    /// The numbers that it holds, to which memory and the time of one evaluation are proportional.
    pub fn size(&self) -> usize {
        self.statistics.entries().len() + self.energies.len()
    }

    pub fn append(&mut self, other: Self) {
        let offset = self.energies.len();
        self.linear += other.linear;
        self.constant += other.constant;
        self.choices
            .extend(other.choices.into_iter().map(|(weight, own)| (weight, own.start + offset..own.end + offset)));
        if offset == 0 {
            self.statistics = other.statistics;
        } else {
            (0..other.energies.len()).for_each(|row| self.statistics.push(other.statistics.row(row).iter().copied()));
        }
        self.energies.extend(other.energies);
    }

    /// The largest size of each parameter's statistic in any alternative.
    pub fn ranges(&self) -> DVector<f64> {
        let mut ranges = DVector::zeros(self.linear.len());
        for &(index, value) in self.statistics.entries() {
            ranges[index as usize] = value.abs().max(ranges[index as usize]);
        }
        ranges
    }

    /// Roughly the diagonal of the Hessian, where all the alternatives are about as likely.
    pub fn curvatures(&self) -> DVector<f64> {
        let mut curvatures = DVector::zeros(self.linear.len());
        for (weight, own) in &self.choices {
            for &(index, value) in own.clone().flat_map(|row| self.statistics.row(row)) {
                curvatures[index as usize] += weight * value * value / (2 * own.len()) as f64;
            }
        }
        curvatures
    }

    /// The value, and each alternative's probability within its choice.
    pub fn evaluate(&self, point: &DVector<f64>) -> (f64, Vec<f64>) {
        let dot = |entries: &Sparse| entries.iter().map(|&(index, value)| point[index as usize] * value).sum::<f64>();
        let score = |row| -dot(self.statistics.row(row)) - self.energies[row];
        let mut shares: Vec<f64> = (0..self.energies.len()).into_par_iter().with_min_len(1 << 14).map(score).collect();
        let mut value = self.linear.dot(point) + self.constant;
        for (weight, own) in &self.choices {
            let own = &mut shares[own.clone()];
            let log_z = log_sum_exp(own.iter().copied());
            own.iter_mut().for_each(|score| *score = (*score - log_z).exp());
            value += weight * log_z;
        }
        (value, shares)
    }

    /// Probabilities under which every alternative counts, whatever the parameters.
    pub fn uniform(&self) -> Vec<f64> {
        self.choices.iter().flat_map(|(_, own)| std::iter::repeat_n((own.len() as f64).recip(), own.len())).collect()
    }

    pub fn gradient(&self, probabilities: &[f64]) -> DVector<f64> {
        let mut gradient = self.linear.clone();
        for (weight, own) in &self.choices {
            for row in own.clone() {
                let share = weight * probabilities[row];
                self.statistics.row(row).iter().for_each(|&(index, value)| gradient[index as usize] -= share * value);
            }
        }
        gradient
    }

    pub fn derivatives(&self, probabilities: &[f64]) -> Derivatives {
        let has_free_rows = self.choices.iter().any(|(weight, _)| *weight < 0.0);
        Derivatives {
            gradient: self.gradient(probabilities),
            model: self.covariance(1.0, probabilities),
            rows: has_free_rows.then(|| self.covariance(-1.0, probabilities)),
        }
    }

    /// Over the choices whose weights have this sign.
    fn covariance(&self, sign: f64, probabilities: &[f64]) -> DMatrix<f64> {
        /// The parts do not depend on the threads, so neither does the rounding.
        const MAX_PARTS: usize = 4;
        let size = self.linear.len();
        let length = self.energies.len().div_ceil((self.size() >> 17).clamp(1, MAX_PARTS));
        let part = |first: usize| {
            let mut covariance = Covariance::zeros(size);
            let mut mean = SparseSum::new(size);
            for (weight, own) in self.choices.iter().filter(|(weight, _)| sign * weight > 0.0) {
                let in_part = own.start.max(first)..own.end.min(first + length);
                in_part.for_each(|row| covariance.add(weight.abs() * probabilities[row], self.statistics.row(row)));
                if (first..first + length).contains(&own.start) {
                    mean.clear();
                    for row in own.clone() {
                        self.statistics
                            .row(row)
                            .iter()
                            .for_each(|&(index, value)| mean.add(index, probabilities[row] * value));
                    }
                    covariance.add(-weight.abs(), &Vec::from_iter(mean.entries()));
                }
            }
            covariance
        };
        let parts: Vec<Covariance> =
            (0..self.energies.len()).into_par_iter().step_by(length.max(1)).map(part).collect();
        parts.into_iter().reduce(Covariance::plus).unwrap_or_else(|| Covariance::zeros(size)).finish()
    }
}
