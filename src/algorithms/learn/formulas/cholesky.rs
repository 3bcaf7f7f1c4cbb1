//! Factors a covariance matrix that may be singular, leaving out each parameter that the earlier ones account for.

use nalgebra::{DMatrix, DVector};

/// The columns that one matrix product updates.
const PANEL: usize = 64;
/// The relative error of an entry of the matrix, unless it is the sum of very many terms.
const ROUNDING: f64 = 1e-12;
/// A larger pivot is never put down to rounding.
const SMALL_PIVOT: f64 = 1e-3;

/// A parameter whose statistic is a constant plus a combination of others.
#[derive(Clone, Debug)]
pub struct Dependent {
    pub parameter: usize,
    /// Empty if its statistic does not vary at all.
    pub on: Vec<usize>,
}

pub struct Cholesky {
    /// The parameter of each row, and the factor that gives it a variance of 1.
    order: Vec<usize>,
    scales: Vec<f64>,
    /// The column of a dependent parameter is 0.
    lower: DMatrix<f64>,
    pub dependent: Vec<Dependent>,
}

impl Cholesky {
    /// Of the matrix with these entries, for the parameters in `order`.
    pub fn new(entry: impl Fn(usize, usize) -> f64, order: &[usize]) -> Self {
        Self::of_sums(entry, order, 0)
    }

    /// The same, where each entry is a sum of up to this many terms.
    pub fn of_sums(entry: impl Fn(usize, usize) -> f64, order: &[usize], terms: usize) -> Self {
        let rounding = ROUNDING.max(f64::EPSILON * terms as f64 / 8.0);
        let size = order.len();
        let scale = |&parameter: &usize| Some(entry(parameter, parameter).sqrt().recip()).filter(|it| it.is_finite());
        let scales: Vec<f64> = order.iter().map(|parameter| scale(parameter).unwrap_or(0.0)).collect();
        let scaled = |i: usize, j: usize| if i < j { 0.0 } else { scales[i] * entry(order[i], order[j]) * scales[j] };
        let mut factor =
            Self { lower: DMatrix::from_fn(size, size, scaled), order: order.into(), scales, dependent: Vec::new() };
        for first in (0..size).step_by(PANEL) {
            let width = PANEL.min(size - first);
            if first > 0 {
                let (done, mut panel) = factor.lower.columns_range_pair_mut(..first, first..first + width);
                let right = done.rows(first, width).transpose();
                panel.rows_range_mut(first..).gemm(-1.0, &done.rows_range(first..), &right, 1.0);
            }
            for column in first..first + width {
                factor.finish_column(first, column, rounding);
            }
        }
        factor
    }

    /// The columns before `first` have been taken out of it already.
    fn finish_column(&mut self, first: usize, column: usize, rounding: f64) {
        let size = self.order.len();
        let (earlier, own) = self.lower.as_mut_slice().split_at_mut(column * size);
        for earlier in earlier.chunks(size).skip(first) {
            subtract(&mut own[column..size], earlier[column], &earlier[column..]);
        }
        let pivot = own[column];
        let mut scale = pivot.sqrt().recip();
        if pivot < SMALL_PIVOT || pivot.is_nan() {
            let mut combination: Vec<f64> = self.lower.row(column).iter().copied().take(column).collect();
            self.substitute_back(&mut combination);
            let rounding = rounding * (1.0 + combination.iter().map(|share| share * share).sum::<f64>());
            if pivot <= rounding || pivot.is_nan() {
                let on = (0..column).filter(|&other| combination[other].abs() > 1e-4);
                self.dependent
                    .push(Dependent { parameter: self.order[column], on: on.map(|it| self.order[it]).collect() });
                scale = 0.0;
            }
        }
        self.lower.column_mut(column).apply(|entry| *entry = if scale == 0.0 { 0.0 } else { *entry * scale });
    }

    fn column(&self, column: usize) -> &[f64] {
        &self.lower.as_slice()[column * self.order.len()..][..self.order.len()]
    }

    /// Solves L x = b in place.
    fn substitute_forward(&self, values: &mut [f64]) {
        for index in 0..values.len() {
            let column = self.column(index);
            values[index] = if column[index] == 0.0 { 0.0 } else { values[index] / column[index] };
            let (done, rest) = values.split_at_mut(index + 1);
            subtract(rest, done[index], &column[index + 1..]);
        }
    }

    /// Solves Lᵀ x = b in place, for as many of the first rows as there are values.
    fn substitute_back(&self, values: &mut [f64]) {
        for index in (0..values.len()).rev() {
            let column = self.column(index);
            let known: f64 = values[index + 1..].iter().zip(&column[index + 1..]).map(|(x, entry)| x * entry).sum();
            values[index] = if column[index] == 0.0 { 0.0 } else { (values[index] - known) / column[index] };
        }
    }

    /// The parameters that are not dependent, in order.
    pub fn independent(&self) -> Vec<usize> {
        (0..self.order.len()).filter(|&row| self.lower[(row, row)] != 0.0).map(|row| self.order[row]).collect()
    }

    /// H⁻¹ b, with 0 for each parameter that is dependent or was left out.
    pub fn solve(&self, right: &DVector<f64>) -> DVector<f64> {
        let mut values: Vec<f64> = self.order.iter().zip(&self.scales).map(|(&at, scale)| right[at] * scale).collect();
        self.substitute_forward(&mut values);
        self.substitute_back(&mut values);
        let mut solution = DVector::zeros(right.len());
        for ((&at, scale), value) in self.order.iter().zip(&self.scales).zip(values) {
            solution[at] = scale * value;
        }
        solution
    }

    /// The diagonal of H⁻¹ among `count` parameters, with NaN for those same ones.
    pub fn variances(&self, count: usize) -> Vec<f64> {
        let mut variances = vec![f64::NAN; count];
        for row in (0..self.order.len()).filter(|&row| self.lower[(row, row)] != 0.0) {
            let mut values = vec![0.0; self.order.len()];
            values[row] = self.scales[row];
            self.substitute_forward(&mut values);
            variances[self.order[row]] = values.iter().map(|value| value * value).sum();
        }
        variances
    }
}

fn subtract(values: &mut [f64], factor: f64, terms: &[f64]) {
    if factor != 0.0 {
        values.iter_mut().zip(terms).for_each(|(value, term)| *value -= factor * term);
    }
}
