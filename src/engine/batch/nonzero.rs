//! The cells of a matrix that are not zero.

use fearless_simd::{dispatch, mask32x16, prelude::*};

use super::{Kernels, Matrix};
use crate::bits::{BitRows, ones};

#[derive(Clone)]
pub struct Nonzero {
    pub(super) cells: BitRows,
    pub(super) count: usize,
    pub(super) values: Values,
}

#[derive(Clone)]
pub(super) enum Values {
    /// As in a batch of binary states.
    All(f32),
    /// Row by row. `offsets` has where those of each word of `cells` begin.
    Each { offsets: Vec<usize>, values: Vec<f32> },
}

fn offsets_of(cells: &BitRows) -> Vec<usize> {
    let counts = cells.iter().flatten().map(|word| word.count_ones() as usize);
    counts.scan(0, |total, count| Some(std::mem::replace(total, *total + count))).collect()
}

impl Nonzero {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// A multiple of its transpose.
    pub fn transposed(&self, factor: f32) -> Self {
        let cells = self.cells.transposed();
        let values = match &self.values {
            Values::All(value) => Values::All(factor * value),
            Values::Each { values: listed, .. } => {
                let (offsets, mut values, mut listed) = (offsets_of(&cells), vec![0.0; self.count], listed.iter());
                let mut next: Vec<usize> = offsets.iter().copied().step_by(cells.width().div_ceil(64)).collect();
                for row in self.cells.iter() {
                    for (&word, next) in row.iter().zip(next.chunks_mut(64)) {
                        for (column, value) in ones(word).zip(listed.by_ref()) {
                            values[next[column]] = factor * value;
                            next[column] += 1;
                        }
                    }
                }
                Values::Each { offsets, values }
            }
        };
        Self { cells, values, count: self.count }
    }
}

impl Kernels {
    pub fn nonzero(self, matrix: &Matrix) -> Nonzero {
        let (mut cells, mut count, mut are_ones) = (BitRows::zeros(matrix.rows(), matrix.columns()), 0, true);
        dispatch!(self.simd.level, simd => for (index, strips) in matrix.strips.chunks_exact(matrix.rows()).enumerate() {
            for (row, strip) in strips.iter().enumerate() {
                let (mut word, mut odd) = (0u64, mask32x16::splat(simd, false));
                for (part, values) in strip.load(simd).into_iter().enumerate() {
                    word |= values.simd_ne(0.0).to_bitmask() << (16 * part);
                    odd |= values.simd_ne(0.0) & values.simd_ne(1.0);
                }
                cells.row_mut(row)[index] = word;
                count += word.count_ones() as usize;
                are_ones &= !odd.any_true();
            }
        });
        if are_ones {
            return Nonzero { cells, count, values: Values::All(1.0) };
        }
        let mut values = vec![0.0; count];
        let mut unset = values.iter_mut();
        // Dispatched for the instructions that find bits.
        dispatch!(self.simd.level, _simd => for (row, words) in cells.iter().enumerate() {
            for (&word, strip) in words.iter().zip(matrix.strips[row..].iter().step_by(matrix.rows())) {
                for (position, value) in ones(word).zip(unset.by_ref()) {
                    *value = strip.get(position);
                }
            }
        });
        Nonzero { values: Values::Each { offsets: offsets_of(&cells), values }, cells, count }
    }
}
