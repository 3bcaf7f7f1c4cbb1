//! Matrix products that skip zeros. Most binary units are off, so this does a fraction of a dense product's work.

use std::ops::Range;

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::{Kernels, Matrix};
use crate::bits::ones;
use crate::engine::Strip;
use crate::engine::vector::prefetch;

/// The column and value of each entry of a matrix that is not zero, row by row.
#[derive(Clone)]
pub struct Nonzero {
    /// Where the entries of each row's each strip of 64 columns begin.
    offsets: Vec<usize>,
    strips: usize,
    entries: Vec<(u32, f32)>,
}

impl Nonzero {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn rows(&self) -> usize {
        self.offsets.len().saturating_sub(1) / self.strips
    }

    #[inline(always)]
    fn within(&self, row: usize, strips: Range<usize>) -> &[(u32, f32)] {
        &self.entries[self.offsets[row * self.strips + strips.start]..self.offsets[row * self.strips + strips.end]]
    }

    /// A multiple of its transpose.
    pub fn transposed(&self, columns: usize, factor: f32) -> Self {
        let strips = self.rows().div_ceil(64);
        let mut offsets = vec![0; columns * strips + 2];
        let slot = |row: usize, column: u32| column as usize * strips + row / 64;
        for row in 0..self.rows() {
            self.within(row, 0..self.strips).iter().for_each(|&(column, _)| offsets[slot(row, column) + 2] += 1);
        }
        (2..offsets.len()).for_each(|slot| offsets[slot] += offsets[slot - 1]);
        let mut entries = vec![(0, 0.0); self.entries.len()];
        for row in 0..self.rows() {
            for &(column, value) in self.within(row, 0..self.strips) {
                let next = &mut offsets[slot(row, column) + 1];
                entries[*next] = (row as u32, factor * value);
                *next += 1;
            }
        }
        offsets.pop();
        Self { offsets, strips, entries }
    }
}

impl Kernels {
    pub fn nonzero(self, matrix: &Matrix) -> Nonzero {
        let (strips, mut offsets) = (matrix.columns().div_ceil(64), Vec::with_capacity(matrix.strips.len() + 1));
        let in_row_order = || (0..matrix.rows()).flat_map(|row| (0..strips).map(move |index| (row, index)));
        let mut masks = vec![0u64; matrix.strips.len()];
        dispatch!(self.simd.level, simd => for (mask, strip) in masks.iter_mut().zip(&matrix.strips) {
            for (part, values) in strip.load(simd).into_iter().enumerate() {
                *mask |= values.simd_ne(0.0).to_bitmask() << (16 * part);
            }
        });
        let mut entries = Vec::new();
        // Dispatched for the instructions that count and find bits.
        dispatch!(self.simd.level, _simd => {
            entries.resize(masks.iter().map(|mask| mask.count_ones() as usize).sum(), (0, 0.0));
            let mut next = 0;
            for (row, index) in in_row_order() {
                offsets.push(next);
                let slot = index * matrix.rows() + row;
                for position in ones(masks[slot]) {
                    entries[next] = ((64 * index + position) as u32, matrix.strips[slot].get(position));
                    next += 1;
                }
            }
        });
        offsets.push(entries.len());
        Nonzero { offsets, strips, entries }
    }

    /// sums += left x right
    pub fn add_product(self, left: &Nonzero, right: &Matrix, sums: &mut Matrix) {
        self.products(&[(left, right)], sums, false);
    }

    /// sums = Σ left x right
    pub fn sum_products(self, terms: &[(&Nonzero, &Matrix)], sums: &mut Matrix) {
        self.products(terms, sums, true);
    }

    /// Two strips of the sums take every term while they are in cache.
    fn products(self, terms: &[(&Nonzero, &Matrix)], sums: &mut Matrix, is_from_zero: bool) {
        let (rows, entries) = (sums.rows(), terms.iter().map(|(left, _)| left.entries.len()).sum::<usize>());
        let cycles = 4 * entries * sums.columns().div_ceil(64);
        self.for_each(cycles, sums.strips.chunks_mut(2 * rows).enumerate(), |(part, sums)| {
            if is_from_zero {
                sums.fill(Strip::ZERO);
            }
            for (left, right) in terms {
                let (inner, right) = (right.rows(), &right.strips[2 * part * right.rows()..]);
                dispatch!(self.simd.level, simd => {
                    // Two strips of sums take half the registers of AVX-512; one takes half of AVX2's.
                    if self.simd.name == "avx512" && sums.len() == 2 * rows {
                        add_strips::<_, 2>(simd, left, &right[..2 * inner], sums);
                    } else {
                        for (sums, right) in sums.chunks_exact_mut(rows).zip(right.chunks_exact(inner)) {
                            add_strips::<_, 1>(simd, left, right, sums);
                        }
                    }
                });
            }
        });
    }
}

/// `right` and `sums` hold `N` strips each. Every row takes its turn on one tile of `right`, which stays in cache.
#[inline(always)]
fn add_strips<S: Simd, const N: usize>(simd: S, left: &Nonzero, right: &[Strip], sums: &mut [Strip]) {
    /// A tile is widened until a row has about this many entries in it, to pay for loading and storing its sums.
    const ENTRIES_IN_A_TURN: usize = 12;
    let (inner, rows) = (right.len() / N, sums.len() / N);
    let tile = (ENTRIES_IN_A_TURN * rows * left.strips).div_ceil(left.entries.len().max(1)).clamp(1, left.strips);
    let share = if rows < 16 { 0 } else { (64 * tile).div_ceil(rows) };
    let columns: [&[Strip]; N] = std::array::from_fn(|strip| &right[strip * inner..][..inner]);
    for first in (0..left.strips).step_by(tile) {
        let strips = first..left.strips.min(first + tile);
        // Rows are read out of order, which the processor cannot foresee, so each turn fetches some of the next tile.
        let ahead = right.as_ptr().wrapping_add(if strips.end == left.strips { N * inner } else { 64 * strips.end });
        for row in 0..rows {
            for index in (row * share..(row + 1) * share).take_while(|&index| index < 64 * tile) {
                (0..N).for_each(|strip| prefetch(ahead.wrapping_add(strip * inner + index)));
            }
            let listed = left.within(row, strips.clone());
            if listed.is_empty() {
                continue;
            }
            let mut totals = [[f32x16::splat(simd, 0.0); 4]; N];
            for (strip, totals) in totals.iter_mut().enumerate() {
                *totals = sums[strip * rows + row].load(simd);
            }
            for &(index, value) in listed {
                for (column, totals) in columns.iter().zip(&mut totals) {
                    column[index as usize].add_to(simd, totals, value);
                }
            }
            for (strip, totals) in totals.into_iter().enumerate() {
                sums[strip * rows + row].store(totals);
            }
        }
    }
}
