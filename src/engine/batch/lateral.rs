//! Gibbs updates of a layer of spins or bits that is fully connected within itself, with the rows across the vector lanes.

use std::f32::consts::LOG2_E;

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::{Activation, BatchContext, Matrix, RowRngs};
use crate::Strip;
use crate::math::exp2;

impl BatchContext {
    /// Draws each unit in turn. `fields` are those of the old `states`, and the `weights` are symmetric.
    pub fn draw_in_turn(
        self,
        activation: Activation,
        weights: &Matrix,
        fields: &Matrix,
        states: &mut Matrix,
        rngs: &mut RowRngs,
    ) {
        let Activation { kind, beta, offsets, .. } = activation;
        let units = states.columns();
        let mut noise = Matrix::zeros(states.rows(), units);
        self.fill_with_noise(kind, &mut noise, rngs);
        let [noise, fields, mut by_unit] = [&noise, fields, states].map(|matrix| self.transposed(matrix));
        let low = kind.low() as f32;
        let factor = -LOG2_E * kind.span() as f32;
        let parts = by_unit.strips.chunks_exact_mut(units).enumerate();
        self.for_each(units * units * states.rows() / 50, parts, |(part, values)| {
            let mut changes: Vec<Strip> = Vec::with_capacity(units);
            dispatch!(self.simd.level, simd => for (unit, values) in values.iter_mut().enumerate() {
                let mut sums = fields.strip(part)[unit].load(simd);
                for (index, changes) in changes.chunks(64).enumerate() {
                    for (change, &weight) in changes.iter().zip(weights.strip(index)[unit].floats()) {
                        change.add_to(simd, &mut sums, weight);
                    }
                }
                let offset = offsets.map_or(0.0, |offsets| offsets.get(0, unit));
                let mut change = Strip::ZERO;
                for vector in 0..4 {
                    // u < 1 / (1 + odds), without the division.
                    let odds = exp2(sums[vector].mul_add(beta, offset) * factor);
                    let noise = noise.strip(part)[unit].0[vector].load(simd);
                    let new = noise.mul_add(odds, noise).simd_lt(1.0).select(f32x16::splat(simd, 1.0), f32x16::splat(simd, low));
                    change.0[vector].store(new - values.0[vector].load(simd));
                    values.0[vector].store(new);
                }
                changes.push(change);
            });
        });
        self.transpose(&by_unit, states);
        states.clear_padding();
    }
}
