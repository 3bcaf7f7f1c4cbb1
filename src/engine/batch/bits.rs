//! Layers of spins or bits whose states are held as bits, for sweeps that need no means.

use std::f32::consts::{LN_2, LOG2_E};

use ebmc_core::bits::{BitRows, low_bits};
use ebmc_core::graph::UnitKind;
use fearless_simd::{dispatch, f32x16, prelude::*};

use super::sparse::NonzeroValues;
use super::{Activation, BatchContext, Matrix, RowRngs, SparseMatrix};
use crate::math::{exp2, log2, uniform};
use crate::xoshiro::Xoshiro;

impl BatchContext {
    /// The units that are on.
    pub fn to_bits(self, states: &Matrix) -> BitRows {
        let mut bits = BitRows::zeros(states.rows(), states.columns());
        dispatch!(self.simd.level, simd => for (index, strips) in states.strips.chunks_exact(states.rows()).enumerate() {
            for (row, strip) in strips.iter().enumerate() {
                for (part, values) in strip.load(simd).into_iter().enumerate() {
                    bits.row_mut(row)[index] |= values.simd_gt(0.0).to_bitmask() << (16 * part);
                }
            }
        });
        bits
    }

    /// Draws each unit, given its field.
    pub fn draw_bits(self, kind: UnitKind, fields: &Matrix, rngs: &mut RowRngs) -> BitRows {
        let rows = fields.rows();
        let columns = fields.columns();
        let factor = -LOG2_E * kind.span() as f32;
        let mut bits = BitRows::zeros(rows, columns);
        dispatch!(self.simd.level, simd => for (row, seeds) in rngs.0.iter_mut().enumerate() {
            let mut rng = Xoshiro::load(simd, seeds);
            for (index, word) in bits.row_mut(row).iter_mut().enumerate() {
                let units = (columns - 64 * index).min(64);
                let mut drawn = 0;
                for (part, field) in fields.strips[index * rows + row].0[..units.div_ceil(16)].iter().enumerate() {
                    // u < 1 / (1 + odds), without the division.
                    let noise = uniform(rng.next());
                    let odds = exp2(field.load(simd) * factor);
                    drawn |= noise.mul_add(odds, noise).simd_lt(1.0).to_bitmask() << (16 * part);
                }
                *word = drawn & low_bits(units);
            }
            *seeds = rng.save();
        });
        bits
    }

    /// The changes from the `old` states to the `new`: those of the units that came on, and of those that went off.
    pub fn flips(self, kind: UnitKind, old: &BitRows, new: &BitRows) -> [SparseMatrix; 2] {
        let span = kind.span() as f32;
        [(old, new, span), (new, old, -span)].map(|(off, on, change)| {
            let mut pattern = on.clone();
            let mut count = 0;
            // The dispatch enables the CPU's instruction for counting bits.
            dispatch!(self.simd.level, _simd => for (word, off) in pattern.words_mut().iter_mut().zip(off.words()) {
                *word &= !off;
                count += word.count_ones() as usize;
            });
            SparseMatrix { pattern, count, values: NonzeroValues::Constant(change) }
        })
    }

    pub(super) fn sum_out_bits(self, activation: Activation, fields: &Matrix) -> Vec<f64> {
        /// Each vector gives a factor in (1, 2], so those of this many strips can share a logarithm.
        const STRIPS: usize = 16;
        let Activation { kind, beta, offsets, .. } = activation;
        let zeros = Matrix::zeros(1, fields.columns());
        let offsets = offsets.unwrap_or(&zeros);
        let rows = fields.rows();
        let strips = fields.columns().div_ceil(64);
        let low = kind.low() as f32;
        let factor = -LOG2_E * kind.span() as f32;
        // The padding's fields are 0, and so add ln 2 each.
        let mut totals = vec![-f64::from(LN_2) * (64 * strips - fields.columns()) as f64; rows];
        dispatch!(self.simd.level, simd => for (row, total) in totals.iter_mut().enumerate() {
            for first in (0..strips).step_by(STRIPS) {
                let mut sum = f32x16::splat(simd, 0.0);
                let mut product = f32x16::splat(simd, 1.0);
                for index in first..strips.min(first + STRIPS) {
                    for (field, offset) in fields.strips[index * rows + row].0.iter().zip(&offsets.strips[index].0) {
                        let field = field.load(simd).mul_add(beta, offset.load(simd));
                        sum += field.max(field * low);
                        product = product.mul_add(exp2(field.abs() * factor), product);
                    }
                }
                *total += f64::from(log2(product, 0).mul_add(LN_2, sum).reduce_sum());
            }
        });
        totals
    }
}
