//! Products of a sparse and a dense matrix. Most binary units are 0, so these do a fraction of the work of a dense
//! product.

use ebmc_core::bits::ones;
use fearless_simd::{dispatch, f32x16, prelude::*};

use super::sparse::NonzeroValues;
use super::{BatchContext, Matrix, SparseMatrix};
use crate::Strip;
use crate::vector::prefetch;

impl BatchContext {
    /// sums += left x right
    pub fn add_product(self, left: &SparseMatrix, right: &Matrix, sums: &mut Matrix) {
        self.products(None, &[(left, right)], sums);
    }

    /// sums = Σ left x right
    pub fn sum_products(self, terms: &[(&SparseMatrix, &Matrix)], sums: &mut Matrix) {
        self.products(Some(&Matrix::zeros(1, sums.columns())), terms, sums);
    }

    /// sums = base + Σ left x right, where the one row of `base` is broadcast. Without a base, it adds to `sums`.
    pub fn products(self, base: Option<&Matrix>, terms: &[(&SparseMatrix, &Matrix)], sums: &mut Matrix) {
        if let (Some(base), []) = (base, terms) {
            return sums.broadcast(base);
        }
        let rows = sums.rows();
        let entries = terms.iter().map(|(left, _)| left.count).sum::<usize>();
        let cycles = 4 * entries * sums.columns().div_ceil(64);
        let width = dispatch!(self.simd.level, simd => strips_at_once(simd));
        self.for_each(cycles, sums.strips.chunks_mut(width * rows).enumerate(), |(part, sums)| {
            let mut base = base.map(|base| &base.strips[width * part..]);
            for (left, right) in terms {
                let inner = right.rows();
                let right = &right.strips[width * part * inner..];
                let base = base.take();
                dispatch!(self.simd.level, simd => add_part(simd, base, left, right, inner, rows, sums));
            }
        });
    }
}

/// Two strips of sums take a quarter of the registers of AVX-512; one takes half of AVX2's.
const fn fits_two_strips<S: Simd>() -> bool {
    S::f32s::LEN == 16
}

#[inline(always)]
fn strips_at_once<S: Simd>(_: S) -> usize {
    if fits_two_strips::<S>() { 2 } else { 1 }
}

/// `sums` holds one strip or two. Each of those has `rows` rows, and each strip of `right` has `inner`.
#[inline(always)]
fn add_part<S: Simd>(
    simd: S,
    base: Option<&[Strip]>,
    left: &SparseMatrix,
    right: &[Strip],
    inner: usize,
    rows: usize,
    sums: &mut [Strip],
) {
    if const { fits_two_strips::<S>() } && sums.len() > rows {
        add_strips::<_, 2>(simd, base, left, &right[..2 * inner], sums);
    } else {
        add_strips::<_, 1>(simd, base, left, &right[..inner], sums);
    }
}

/// `right` and `sums` hold `N` strips each. All the rows use one tile of `right` before the next, so it stays in cache.
#[inline(always)]
fn add_strips<S: Simd, const N: usize>(
    simd: S,
    mut base: Option<&[Strip]>,
    left: &SparseMatrix,
    right: &[Strip],
    sums: &mut [Strip],
) {
    /// A tile is widened until a row has about this many entries in it, to pay for loading and storing its sums.
    const ENTRIES_PER_TILE_ROW: usize = 12;
    let inner = right.len() / N;
    let rows = sums.len() / N;
    let words = left.pattern.width().div_ceil(64);
    let tile = (ENTRIES_PER_TILE_ROW * rows * words).div_ceil(left.count.max(1)).clamp(1, words);
    let prefetches_per_row = if rows < 16 { 0 } else { (64 * tile).div_ceil(rows) };
    let columns: [&[Strip]; N] = std::array::from_fn(|strip| &right[strip * inner..][..inner]);
    for first in (0..words).step_by(tile) {
        let end = words.min(first + tile);
        let base = base.take();
        // The CPU cannot predict which rows of `right` are read, so each row prefetches a part of the next tile.
        let next_tile = right.as_ptr().wrapping_add(if end == words { N * inner } else { 64 * end });
        for (row, cells) in left.pattern.iter().enumerate() {
            for index in row * prefetches_per_row..(64 * tile).min((row + 1) * prefetches_per_row) {
                (0..N).for_each(|strip| prefetch(next_tile.wrapping_add(strip * inner + index)));
            }
            let cells = &cells[first..end];
            if base.is_none() && cells.iter().all(|&word| word == 0) {
                continue;
            }
            let mut totals = [Strip::ZERO.load(simd); N];
            for (strip, totals) in totals.iter_mut().enumerate() {
                *totals = base.map_or(&sums[strip * rows + row], |base| &base[strip]).load(simd);
            }
            // Loads limit the speed, so a constant value is loaded only once.
            match &left.values {
                &NonzeroValues::Constant(value) => {
                    add_rows(simd, &mut totals, columns, cells, first, std::iter::repeat(value))
                }
                NonzeroValues::Listed { offsets, values } => {
                    add_rows(
                        simd,
                        &mut totals,
                        columns,
                        cells,
                        first,
                        values[offsets[row * words + first]..].iter().copied(),
                    );
                }
            }
            for (strip, totals) in totals.into_iter().enumerate() {
                sums[strip * rows + row].store(totals);
            }
        }
    }
}

/// For each set bit of `cells`, adds its value x that row of `columns`. `cells` starts at word `first`.
#[inline(always)]
fn add_rows<S: Simd, const N: usize>(
    simd: S,
    totals: &mut [[f32x16<S>; 4]; N],
    columns: [&[Strip]; N],
    cells: &[u64],
    first: usize,
    mut values: impl Iterator<Item = f32>,
) {
    for (&word, index) in cells.iter().zip(first..) {
        for (position, value) in ones(word).zip(values.by_ref()) {
            for (column, totals) in columns.iter().zip(totals.iter_mut()) {
                column[64 * index + position].add_to(simd, totals, value);
            }
        }
    }
}
