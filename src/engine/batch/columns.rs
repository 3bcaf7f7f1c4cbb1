//! A matrix with its rows across the vector lanes, as the kernels of `simulate` hold their chains.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::{BatchContext, Matrix};
use crate::Vector;

impl BatchContext {
    /// Appends a vector for each column to the list of each sixteen rows.
    pub fn append_columns(self, matrix: &Matrix, blocks: &mut [Vec<Vector>]) {
        let by_column = self.transposed(matrix);
        for (block, vectors) in blocks.iter_mut().enumerate() {
            vectors.extend(by_column.strip(block / 4).iter().map(|strip| strip.0[block % 4]));
        }
    }

    /// The reverse, from the vector numbered `first` in each list.
    pub fn set_columns(self, matrix: &mut Matrix, blocks: &[Vec<Vector>], first: usize) {
        let columns = matrix.columns();
        let mut by_column = Matrix::zeros(columns, matrix.rows());
        for (block, vectors) in blocks.iter().enumerate() {
            for (strip, &vector) in by_column.strips[block / 4 * columns..].iter_mut().zip(&vectors[first..][..columns])
            {
                strip.0[block % 4] = vector;
            }
        }
        self.transpose(&by_column, matrix);
    }

    /// Adds `factor` x the dot product of each pair of columns to the one row of `sums`.
    pub fn add_column_dots(self, factor: f32, matrix: &Matrix, pairs: &[[usize; 2]], sums: &mut Matrix) {
        let by_column = self.transposed(matrix);
        dispatch!(self.simd.level, simd => for (pair, &[i, j]) in pairs.iter().enumerate() {
            let mut dot = f32x16::splat(simd, 0.0);
            for strips in by_column.strips.chunks_exact(matrix.columns()) {
                for (a, b) in strips[i].load(simd).into_iter().zip(strips[j].load(simd)) {
                    dot = a.mul_add(b, dot);
                }
            }
            *sums.get_mut(0, pair) += factor * dot.reduce_sum();
        });
    }
}
