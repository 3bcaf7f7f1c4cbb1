//! A sparse matrix: a bit mask of the nonzero cells, and their values.

use ebmc_core::bits::{BitRows, ones};
use fearless_simd::{dispatch, mask32x16, prelude::*};

use super::{BatchContext, Matrix};

#[derive(Clone)]
pub struct SparseMatrix {
    pub(super) pattern: BitRows,
    pub(super) count: usize,
    pub(super) values: NonzeroValues,
}

#[derive(Clone)]
pub(super) enum NonzeroValues {
    /// Every nonzero cell has this value, as in a batch of binary states.
    Constant(f32),
    /// In row-major order. `offsets` has the index of the first value of each word of `pattern`.
    Listed { offsets: Vec<usize>, values: Vec<f32> },
}

fn offsets_of(pattern: &BitRows) -> Vec<usize> {
    let counts = pattern.iter().flatten().map(|word| word.count_ones() as usize);
    counts.scan(0, |total, count| Some(std::mem::replace(total, *total + count))).collect()
}

impl SparseMatrix {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn rows(&self) -> usize {
        self.pattern.rows()
    }

    /// factor x the transpose.
    pub fn transposed(&self, factor: f32) -> Self {
        let pattern = self.pattern.transposed();
        let values = match &self.values {
            NonzeroValues::Constant(value) => NonzeroValues::Constant(factor * value),
            NonzeroValues::Listed { values: source, .. } => {
                let offsets = offsets_of(&pattern);
                let mut values = vec![0.0; self.count];
                let mut source = source.iter();
                let mut next: Vec<usize> = offsets.iter().copied().step_by(pattern.width().div_ceil(64)).collect();
                for row in self.pattern.iter() {
                    for (&word, next) in row.iter().zip(next.chunks_mut(64)) {
                        for (column, value) in ones(word).zip(source.by_ref()) {
                            values[next[column]] = factor * value;
                            next[column] += 1;
                        }
                    }
                }
                NonzeroValues::Listed { offsets, values }
            }
        };
        Self { pattern, values, count: self.count }
    }
}

impl BatchContext {
    pub fn to_sparse(self, matrix: &Matrix) -> SparseMatrix {
        let mut pattern = BitRows::zeros(matrix.rows(), matrix.columns());
        let mut count = 0;
        let mut are_ones = true;
        dispatch!(self.simd.level, simd => for (index, strips) in matrix.strips.chunks_exact(matrix.rows()).enumerate() {
            for (row, strip) in strips.iter().enumerate() {
                let mut word = 0u64;
                let mut is_real = mask32x16::splat(simd, false);
                for (part, values) in strip.load(simd).into_iter().enumerate() {
                    word |= values.simd_ne(0.0).to_bitmask() << (16 * part);
                    is_real |= values.simd_ne(0.0) & values.simd_ne(1.0);
                }
                pattern.row_mut(row)[index] = word;
                count += word.count_ones() as usize;
                are_ones &= !is_real.any_true();
            }
        });
        if are_ones {
            return SparseMatrix { pattern, count, values: NonzeroValues::Constant(1.0) };
        }
        let mut values = vec![0.0; count];
        let mut unset = values.iter_mut();
        // The dispatch enables the CPU's bit-scan instructions.
        dispatch!(self.simd.level, _simd => for (row, words) in pattern.iter().enumerate() {
            for (&word, strip) in words.iter().zip(matrix.strips[row..].iter().step_by(matrix.rows())) {
                for (position, value) in ones(word).zip(unset.by_ref()) {
                    *value = strip.get(position);
                }
            }
        });
        SparseMatrix { values: NonzeroValues::Listed { offsets: offsets_of(&pattern), values }, pattern, count }
    }
}
