//! An f32 matrix, stored one strip of 64 columns after another. The last strip is padded with zeros.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::BatchContext;
use crate::Strip;

pub struct Matrix {
    rows: usize,
    columns: usize,
    pub(super) strips: Vec<Strip>,
}

impl Clone for Matrix {
    fn clone(&self) -> Self {
        Self { strips: self.strips.clone(), ..*self }
    }

    /// Reuses the allocation, which a derived `Clone` would not.
    fn clone_from(&mut self, other: &Self) {
        self.rows = other.rows;
        self.columns = other.columns;
        self.strips.clone_from(&other.strips);
    }
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, strips: vec![Strip::ZERO; rows * columns.div_ceil(64)] }
    }

    /// From values in row-major order.
    pub fn from_values(rows: usize, columns: usize, values: impl IntoIterator<Item = f32>) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        let mut values = values.into_iter();
        for row in 0..rows {
            for (column, value) in values.by_ref().take(columns).enumerate() {
                *matrix.get_mut(row, column) = value;
            }
        }
        matrix
    }

    /// The rows of some matrices of one width, in order.
    pub fn stacked(parts: &[&Self]) -> Self {
        let columns = parts[0].columns;
        let mut strips = Vec::new();
        for index in 0..columns.div_ceil(64) {
            for part in parts {
                strips.extend_from_slice(part.strip(index));
            }
        }
        Self { rows: parts.iter().map(|part| part.rows).sum(), columns, strips }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f32 {
        self.strips[column / 64 * self.rows + row].get(column % 64)
    }

    #[inline]
    pub fn get_mut(&mut self, row: usize, column: usize) -> &mut f32 {
        self.strips[column / 64 * self.rows + row].get_mut(column % 64)
    }

    /// In row-major order.
    pub fn values(&self) -> impl Iterator<Item = f32> {
        (0..self.rows).flat_map(move |row| (0..self.columns).map(move |column| self.get(row, column)))
    }

    /// A copy of one row.
    pub fn row(&self, row: usize) -> Self {
        Self { rows: 1, columns: self.columns, strips: self.strips[row..].iter().step_by(self.rows).copied().collect() }
    }

    pub fn map(&self, function: impl FnMut(f32) -> f32) -> Self {
        Self::from_values(self.rows, self.columns, self.values().map(function))
    }

    pub fn clear(&mut self) {
        self.strips.fill(Strip::ZERO);
    }

    /// Sets every row to the one row of `other`.
    pub fn broadcast(&mut self, other: &Self) {
        for (rows, strip) in self.strips.chunks_exact_mut(self.rows).zip(&other.strips) {
            rows.fill(*strip);
        }
    }

    /// Adds a multiple of a row of `other` to one of its own.
    #[inline]
    pub fn add_row(&mut self, row: usize, factor: f32, other: &Self, other_row: usize) {
        let others = other.strips[other_row..].iter().step_by(other.rows);
        for (sums, terms) in self.strips[row..].iter_mut().step_by(self.rows).zip(others) {
            for (sums, terms) in sums.0.iter_mut().zip(&terms.0) {
                for (sum, term) in sums.0.iter_mut().zip(&terms.0) {
                    *sum += factor * term;
                }
            }
        }
    }

    #[inline]
    pub fn set_row(&mut self, row: usize, cells: &[f32]) {
        let vectors = self.strips[row..].iter_mut().step_by(self.rows).flat_map(|strip| &mut strip.0);
        for (vector, cells) in vectors.zip(cells.chunks(16)) {
            match cells.as_array() {
                Some(cells) => vector.0 = *cells,
                None => vector.0[..cells.len()].copy_from_slice(cells),
            }
        }
    }

    pub fn read_row(&self, row: usize, cells: &mut [f32]) {
        for (cells, strip) in cells.chunks_mut(64).zip(self.strips[row..].iter().step_by(self.rows)) {
            cells.copy_from_slice(&strip.floats()[..cells.len()]);
        }
    }

    /// Copies a row of another matrix of the same width.
    #[inline]
    pub fn copy_row(&mut self, row: usize, other: &Self, other_row: usize) {
        let others = other.strips[other_row..].iter().step_by(other.rows);
        self.strips[row..].iter_mut().step_by(self.rows).zip(others).for_each(|(strip, other)| *strip = *other);
    }

    /// Exchanges a row with the same row of another matrix of its shape.
    pub fn swap_row(&mut self, row: usize, other: &mut Self) {
        let others = other.strips[row..].iter_mut().step_by(other.rows);
        for (strip, other) in self.strips[row..].iter_mut().step_by(self.rows).zip(others) {
            std::mem::swap(strip, other);
        }
    }

    /// Every row's columns from 64 x `index` on.
    pub(super) fn strip(&self, index: usize) -> &[Strip] {
        &self.strips[index * self.rows..][..self.rows]
    }

    pub(super) fn clear_padding(&mut self) {
        let used = self.columns % 64;
        if used == 0 {
            return;
        }
        let last = self.strips.len() - self.rows;
        for strip in &mut self.strips[last..] {
            strip.0[used / 16].0[used % 16..].fill(0.0);
            for vector in &mut strip.0[used / 16 + 1..] {
                vector.0 = [0.0; 16];
            }
        }
    }
}

impl BatchContext {
    /// total += factor x the sum of the rows, which are added in order.
    pub fn add_rows(self, factor: f32, matrix: &Matrix, total: &mut Matrix) {
        dispatch!(self.simd.level, simd => for (total, rows) in total.strips.iter_mut().zip(matrix.strips.chunks_exact(matrix.rows)) {
            let mut sums = total.load(simd);
            for row in rows {
                row.add_to(simd, &mut sums, factor);
            }
            total.store(sums);
        });
    }

    /// Multiplies each row, cell by cell, by the same row of `by`, or by its only row.
    pub fn multiply(self, matrix: &mut Matrix, by: &Matrix) {
        let strips = matrix.strips.chunks_exact_mut(matrix.rows).zip(by.strips.chunks_exact(by.rows));
        dispatch!(self.simd.level, simd => for (rows, by) in strips {
            for (strip, by) in rows.iter_mut().zip(by.iter().cycle()) {
                for (cells, by) in strip.0.iter_mut().zip(by.load(simd)) {
                    cells.store(cells.load(simd) * by);
                }
            }
        });
    }

    /// sums += factor x the sign of each term, which passes linearly from -1 to 1 between ±`width`.
    pub fn add_signs(self, sums: &mut Matrix, factor: f32, terms: &Matrix, width: f32) {
        dispatch!(self.simd.level, simd => for (sums, terms) in sums.strips.iter_mut().zip(&terms.strips) {
            for (sum, term) in sums.0.iter_mut().zip(terms.load(simd)) {
                let sign = (term * width.recip()).max(-1.0).min(1.0);
                sum.store(sign.mul_add(factor, sum.load(simd)));
            }
        });
    }

    /// Moves each cell this share of the way to that of `target`.
    pub fn blend(self, matrix: &mut Matrix, share: f32, target: &Matrix) {
        dispatch!(self.simd.level, simd => for (strip, target) in matrix.strips.iter_mut().zip(&target.strips) {
            for (cells, target) in strip.0.iter_mut().zip(target.load(simd)) {
                cells.store((target - cells.load(simd)).mul_add(share, cells.load(simd)));
            }
        });
    }

    /// Multiplies each row by its factor.
    pub fn scale_rows(self, matrix: &mut Matrix, factors: &[f32]) {
        dispatch!(self.simd.level, simd => for (strip, &factor) in matrix.strips.iter_mut().zip(factors.iter().cycle()) {
            for cells in &mut strip.0 {
                cells.scale(f32x16::splat(simd, factor));
            }
        });
    }

    /// sums += factor x terms
    pub fn add_scaled(self, sums: &mut Matrix, factor: f32, terms: &Matrix) {
        dispatch!(self.simd.level, simd => for (strip, terms) in sums.strips.iter_mut().zip(&terms.strips) {
            let mut sums = strip.load(simd);
            terms.add_to(simd, &mut sums, factor);
            strip.store(sums);
        });
    }

    /// Each row less the one row of `offsets`.
    pub fn deviations(self, values: &Matrix, offsets: &Matrix) -> Matrix {
        let mut deviations = Matrix::zeros(values.rows, values.columns);
        deviations.broadcast(&offsets.map(|offset| -offset));
        self.add_scaled(&mut deviations, 1.0, values);
        deviations
    }

    /// Each row's Σ factor x², given one row of factors.
    pub fn weighted_squares(self, values: &Matrix, factors: &Matrix) -> Vec<f64> {
        let mut weighted = values.clone();
        self.multiply(&mut weighted, factors);
        self.row_dots(values, &weighted)
    }

    /// The dot product of each row of `a` with the same row of `b`, or with its only row.
    pub fn row_dots(self, a: &Matrix, b: &Matrix) -> Vec<f64> {
        let mut dots = vec![0.0; a.rows];
        dispatch!(self.simd.level, simd => for (row, dot) in dots.iter_mut().enumerate() {
            let mut sum = f32x16::splat(simd, 0.0);
            for strip in 0..a.columns.div_ceil(64) {
                let [p, q, r, s] = a.strips[strip * a.rows + row].load(simd);
                let [w, x, y, z] = b.strips[strip * b.rows + row.min(b.rows - 1)].load(simd);
                sum += p.mul_add(w, q * x) + r.mul_add(y, s * z);
            }
            *dot = sum.reduce_sum().into();
        });
        dots
    }
}
