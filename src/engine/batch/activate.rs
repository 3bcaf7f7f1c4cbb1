//! From fields to each unit's mean, and a draw.

use std::f32::consts::LOG2_E;

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};

use super::{Kernels, Matrix};
use crate::engine::Strip;
use crate::engine::xoshiro::{Seeds, Xoshiro};
use crate::graph::UnitKind;
use crate::random::Stream;

/// A unit acts on the field β h + (1 - β) base.
#[derive(Clone, Copy)]
pub struct Activation<'a> {
    pub kind: UnitKind,
    pub beta: f32,
    /// One row.
    pub base: Option<&'a Matrix>,
}

impl Activation<'_> {
    /// The chance that one unit is on.
    pub fn chance(&self, unit: usize, field: f32) -> f32 {
        let field = self.beta * field + self.base.map_or(0.0, |base| (1.0 - self.beta) * base.get(0, unit));
        1.0 / (1.0 + (-self.kind.span() as f32 * field).exp())
    }
}

impl Kernels {
    /// Replaces `fields` with the means, and fills `draws` with states.
    pub fn activate(self, activation: Activation, fields: &mut Matrix, draws: &mut Matrix, stream: &mut Stream) {
        let (rows, cycles) = (fields.rows(), 40 * fields.strips.len());
        let (low, span) = (activation.kind.low() as f32, activation.kind.span() as f32);
        let strips = fields.strips.chunks_exact_mut(rows).zip(draws.strips.chunks_exact_mut(rows)).enumerate();
        let parts = strips.map(|(index, (fields, draws))| {
            (fields, draws, activation.base.map_or(Strip::ZERO, |base| base.strips[index]), Seeds::all_from(stream))
        });
        self.for_each(cycles, parts, |(fields, draws, base, seeds)| {
            dispatch!(self.simd.level, simd => {
                let (slope, mut offsets) = (-LOG2_E * span * activation.beta, base.load(simd));
                for offset in &mut offsets {
                    *offset *= -LOG2_E * span * (1.0 - activation.beta);
                }
                let (mut generator, on, off) = (Xoshiro::load(simd, &seeds), f32x16::splat(simd, 1.0), f32x16::splat(simd, low));
                for (fields, draws) in fields.iter_mut().zip(draws.iter_mut()) {
                    for ((field, draw), offset) in fields.0.iter_mut().zip(&mut draws.0).zip(offsets) {
                        let chance = on / (exp2(field.load(simd).mul_add(slope, offset)) + 1.0);
                        let uniform = (generator.next() >> 8).bitcast::<i32x16<_>>().to_float::<f32x16<_>>();
                        draw.store(uniform.simd_lt(chance.mul_add((1 << 24) as f32, -0.5)).select(on, off));
                        field.store(chance.mul_add(span, low));
                    }
                }
            });
        });
        fields.clear_spare_columns();
        draws.clear_spare_columns();
    }
}

/// 2^x within 2e-7, relatively. x is held to ±40, where no chance is told from 0 or 1 and no product is subnormal.
#[inline(always)]
fn exp2<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // (ln 2)^k / k!, for |f| ≤ 1/2.
    const TAYLOR: [f32; 7] =
        [1.0, std::f32::consts::LN_2, 0.240_226_5, 0.055_504_11, 0.009_618_129, 0.001_333_355_8, 0.000_154_035_3];
    // Adding this leaves the nearest whole number in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    let x = x.max(-40.0).min(40.0);
    let rounded = x + ROUNDER;
    let fraction = x - (rounded - ROUNDER);
    let mut sum = fraction.mul_add(TAYLOR[6], TAYLOR[5]);
    for degree in (0..5).rev() {
        sum = sum.mul_add(fraction, TAYLOR[degree]);
    }
    (sum.bitcast::<i32x16<S>>() + (rounded.bitcast::<i32x16<S>>() << 23)).bitcast()
}
