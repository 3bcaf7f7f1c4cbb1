//! Sums of sparse vectors of statistics, and of their outer products.

use ebmc_core::graph::formula::WeightId;
use nalgebra::DMatrix;

/// What is left of a sum is rounding if it is below this share of its largest term.
const ROUNDING: f64 = 1e-12;
/// The vectors in one matrix product.
const BATCH: usize = 256;

/// The statistics that are not 0, in order.
pub type Sparse = [(WeightId, f64)];

pub struct SparseSum {
    /// Each sum, and its largest term.
    sums: Vec<[f64; 2]>,
    touched: Vec<WeightId>,
}

impl SparseSum {
    pub fn new(length: usize) -> Self {
        Self { sums: vec![[0.0; 2]; length], touched: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, index: WeightId, term: f64) {
        if term != 0.0 {
            let [sum, largest] = &mut self.sums[index as usize];
            if *largest == 0.0 {
                self.touched.push(index);
            }
            *largest = largest.max(term.abs());
            *sum += term;
            if sum.abs() < ROUNDING * *largest {
                *sum = 0.0;
            }
        }
    }

    pub fn get(&self, index: WeightId) -> f64 {
        self.sums[index as usize][0]
    }

    pub fn clear(&mut self) {
        self.touched.drain(..).for_each(|index| self.sums[index as usize] = [0.0; 2]);
    }

    /// Those that are not 0, in order.
    pub fn entries(&mut self) -> impl Iterator<Item = (WeightId, f64)> {
        self.touched.sort_unstable();
        self.touched.iter().map(|&index| (index, self.sums[index as usize][0])).filter(|entry| entry.1 != 0.0)
    }
}

/// Σ w d dᵀ, where the means are given with negative weights.
pub struct Covariance {
    lower: DMatrix<f64>,
    /// The diagonal of the terms with positive weights alone.
    squares: Vec<f64>,
    /// Vectors that are too dense to be added one by one, as columns, and their weights.
    batch: DMatrix<f64>,
    weights: Vec<f64>,
}

impl Covariance {
    pub fn zeros(size: usize) -> Self {
        Self {
            lower: DMatrix::zeros(size, size),
            squares: vec![0.0; size],
            batch: DMatrix::zeros(size, 0),
            weights: Vec::new(),
        }
    }

    /// Roughly, for one vector.
    pub fn cycles(size: usize, entries: f64) -> f64 {
        (3.0 * entries * entries).min(0.15 * (size * size) as f64) + 10.0 * entries
    }

    pub fn add(&mut self, weight: f64, vector: &Sparse) {
        let size = self.squares.len();
        for &(index, value) in vector.iter().filter(|_| weight > 0.0) {
            self.squares[index as usize] += weight * value * value;
        }
        if vector.len() > 16 && 5 * vector.len() > 2 * size {
            if self.batch.is_empty() {
                self.batch = DMatrix::zeros(size, BATCH);
            }
            vector.iter().for_each(|&(index, value)| self.batch[(index as usize, self.weights.len())] = value);
            self.weights.push(weight);
            if self.weights.len() == BATCH {
                self.flush();
            }
            return;
        }
        for (position, &(index, value)) in vector.iter().enumerate() {
            let column = &mut self.lower.as_mut_slice()[index as usize * size..][..size];
            let factor = weight * value;
            vector[position..].iter().for_each(|&(row, other)| column[row as usize] += factor * other);
        }
    }

    fn flush(&mut self) {
        const PANEL: usize = 64;
        let (size, count) = (self.squares.len(), self.weights.len());
        for first in (0..size).step_by(PANEL).filter(|_| count > 0) {
            let width = PANEL.min(size - first);
            let right =
                DMatrix::from_fn(count, width, |item, row| self.weights[item] * self.batch[(first + row, item)]);
            let left = self.batch.view((first, 0), (size - first, count));
            self.lower.view_mut((first, first), (size - first, width)).gemm(1.0, &left, &right, 1.0);
        }
        self.batch.fill(0.0);
        self.weights.clear();
    }

    pub fn plus(mut self, mut other: Self) -> Self {
        other.flush();
        self.lower += other.lower;
        self.squares.iter_mut().zip(other.squares).for_each(|(sum, term)| *sum += term);
        self
    }

    /// The whole matrix. A statistic that varies only by rounding has a row of zeros.
    pub fn finish(mut self) -> DMatrix<f64> {
        self.flush();
        self.lower.fill_upper_triangle_with_lower_triangle();
        for (index, square) in self.squares.into_iter().enumerate() {
            if self.lower[(index, index)] <= ROUNDING * square {
                self.lower.row_mut(index).fill(0.0);
                self.lower.column_mut(index).fill(0.0);
            }
        }
        self.lower
    }
}
