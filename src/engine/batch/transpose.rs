//! Transposes a matrix, one tile of 64 x 64 at a time.

use fearless_simd::{dispatch, f32x4, prelude::*};

use super::{BatchContext, Matrix};
use crate::Strip;
use crate::vector::transposed;

impl Matrix {
    /// Splits this matrix, the destination, into tiles. Entry `[s][t]` receives tile `t` of strip `s` of the source.
    pub(super) fn destination_tiles(&mut self) -> Vec<Vec<&mut [Strip]>> {
        let rows = self.rows();
        let mut tiles: Vec<Vec<_>> = (0..rows.div_ceil(64)).map(|_| Vec::new()).collect();
        for strip in self.strips.chunks_exact_mut(rows) {
            for (tiles, tile) in tiles.iter_mut().zip(strip.chunks_mut(64)) {
                tiles.push(tile);
            }
        }
        tiles
    }
}

impl BatchContext {
    pub fn transpose(self, from: &Matrix, to: &mut Matrix) {
        let parts = from.strips.chunks_exact(from.rows()).zip(to.destination_tiles());
        self.for_each(16 * from.strips.len(), parts, |(strip, tiles)| {
            for (from, to) in strip.chunks(64).zip(tiles) {
                self.transpose_tile(from, to);
            }
        });
    }

    pub fn transposed(self, matrix: &Matrix) -> Matrix {
        let mut transposed = Matrix::zeros(matrix.columns(), matrix.rows());
        self.transpose(matrix, &mut transposed);
        transposed
    }

    /// Copies the upper triangle of a square matrix to the lower, and zeroes the blocks of `size` on its diagonal.
    pub fn mirror(self, matrix: &mut Matrix, size: usize) {
        let rows = matrix.rows();
        for row in 0..rows {
            for column in row..(row + 1).next_multiple_of(size) {
                *matrix.get_mut(row, column) = 0.0;
            }
            for column in row / 64 * 64..row {
                *matrix.get_mut(row, column) = matrix.get(column, row);
            }
        }
        let mut above = Vec::new();
        let mut below = Vec::new();
        for (index, strip) in matrix.strips.chunks_exact_mut(rows).enumerate() {
            let (upper, lower) = strip.split_at_mut(rows.min(64 * index + 64));
            above.push(&*upper);
            below.push(lower);
        }
        self.for_each(8 * rows * rows / 64, below.into_iter().enumerate(), |(index, tiles)| {
            for (from, to) in above[index + 1..].iter().zip(tiles.chunks_mut(64)) {
                self.transpose_tile(&from[64 * index..][..64], to);
            }
        });
    }

    /// Either may have fewer than 64 rows. The columns of `to` past the rows of `from` are left as they are.
    pub(super) fn transpose_tile(self, from: &[Strip], to: &mut [Strip]) {
        let whole_from = from.len() / 4 * 4;
        let whole_to = to.len() / 4 * 4;
        dispatch!(self.simd.level, simd => for (column, to) in to.as_chunks_mut::<4>().0.iter_mut().take(16).enumerate() {
            for (row, [a, b, c, d]) in from.as_chunks::<4>().0.iter().take(16).enumerate() {
                let cells = transposed([load_four(simd, a, column), load_four(simd, b, column), load_four(simd, c, column), load_four(simd, d, column)]);
                for index in 0..4 {
                    to[index].0[row / 4].0.as_chunks_mut().0[row % 4] = *cells[index];
                }
            }
        });
        if whole_from < from.len() || whole_to < to.len() {
            for (column, to) in to.iter_mut().enumerate() {
                let rest = if column < whole_to { whole_from } else { 0 }..from.len();
                for row in rest {
                    *to.get_mut(row) = from[row].get(column);
                }
            }
        }
    }
}

#[inline(always)]
fn load_four<S: Simd>(simd: S, strip: &Strip, index: usize) -> f32x4<S> {
    strip.0[index / 4].0.as_chunks::<4>().0[index % 4].simd_into(simd)
}
