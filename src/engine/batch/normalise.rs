//! Means and normalising constants of whole units. The matrices are transposed, so that a unit's slots, which may
//! cross strips, lie one above another.

use std::f32::consts::{LN_2, LOG2_E, TAU};

use ebmc_core::graph::{Conditional, UnitKind};
use fearless_simd::{dispatch, f32x16, prelude::*};

use super::{BatchContext, Matrix};
use crate::Strip;
use crate::math::{exp2, log2};

impl BatchContext {
    /// Replaces fields with means, and returns each row's Σ ln Z over its units.
    pub fn normalise(self, kind: UnitKind, fields: &mut Matrix) -> Vec<f64> {
        let mut by_slot = self.transposed(fields);
        let mut totals = vec![[0f64; 64]; fields.rows().div_ceil(64)];
        let parts = by_slot.strips.chunks_exact_mut(fields.columns()).zip(&mut totals);
        self.for_each(100 * fields.strips.len(), parts, |(slots, totals)| {
            dispatch!(self.simd.level, simd => for unit in slots.chunks_exact_mut(kind.slots()) {
                for (part, totals) in totals.as_chunks_mut::<16>().0.iter_mut().enumerate() {
                    let log_z = normalise_unit(simd, kind, unit, part);
                    for (total, log_z) in totals.iter_mut().zip(*log_z) {
                        *total += f64::from(log_z);
                    }
                }
            });
        });
        self.transpose(&by_slot, fields);
        totals.as_flattened()[..fields.rows()].to_vec()
    }

    /// Replaces the means of categorical units with the sum of `copies` draws. Copy c takes the noise of slot c.
    pub(super) fn draw_one_hot(self, classes: usize, copies: u8, means: &Matrix, noise: &Matrix, states: &mut Matrix) {
        let mut by_slot = self.transposed(means);
        let noise = self.transposed(noise);
        let units = by_slot.strips.chunks_exact_mut(classes).zip(noise.strips.chunks_exact(classes));
        dispatch!(self.simd.level, simd => for (unit, noise) in units {
            for part in 0..4 {
                let zero = f32x16::splat(simd, 0.0);
                let mut total = f32x16::splat(simd, 0.0);
                for slot in unit.iter() {
                    total += slot.0[part].load(simd);
                }
                let mut before = zero;
                for slot in unit.iter_mut() {
                    let after = before + slot.0[part].load(simd);
                    let mut count = zero;
                    for noise in &noise[..copies.into()] {
                        let target = noise.0[part].load(simd) * total;
                        count = (before.simd_lt(target) & target.simd_le(after)).select(count + 1.0, count);
                    }
                    slot.0[part].store(count);
                    before = after;
                }
            }
        });
        self.transpose(&by_slot, states);
    }
}

/// Normalises one unit in the sixteen rows of one `part` of its strips, and returns its ln Z.
#[inline(always)]
fn normalise_unit<S: Simd>(simd: S, kind: UnitKind, slots: &mut [Strip], part: usize) -> f32x16<S> {
    let field = slots[0].0[part].load(simd);
    match kind.conditional() {
        Conditional::Normal => field.mul_add(field, TAU.ln()) * 0.5,
        Conditional::Bernoulli => {
            let low = kind.low() as f32;
            let span = kind.span() as f32;
            let odds = exp2(field.abs() * (-LOG2_E * span));
            let on = field.simd_gt(0.0).select(f32x16::splat(simd, 1.0), odds) / (odds + 1.0);
            slots[0].0[part].store(on.mul_add(span, low));
            log2(odds + 1.0, 0).mul_add(LN_2, field.max(field * low))
        }
        Conditional::Categorical => {
            let mut largest = field;
            let mut total = f32x16::splat(simd, 0.0);
            for slot in slots.iter() {
                largest = largest.max(slot.0[part].load(simd));
            }
            for slot in slots.iter_mut() {
                let weight = exp2((slot.0[part].load(simd) - largest) * LOG2_E);
                slot.0[part].store(weight);
                total += weight;
            }
            let factor = f32x16::splat(simd, 1.0) / total;
            for slot in slots {
                slot.0[part].scale(factor);
            }
            log2(total, 0).mul_add(LN_2, largest)
        }
    }
}
