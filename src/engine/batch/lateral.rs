//! Gibbs sweeps of a layer of spins or bits that is fully connected within itself, with the rows across the vector lanes.

use std::f32::consts::LOG2_E;

use ebmc_core::graph::UnitKind;
use fearless_simd::{dispatch, f32x16, prelude::*};

use super::{Activation, BatchContext, Matrix, RowRngs};
use crate::Strip;
use crate::math::{exp2, uniform};
use crate::xoshiro::{Xoshiro, XoshiroState};

/// The fields on a layer with lateral weights.
#[derive(Clone, Copy)]
pub struct LateralFields<'f> {
    /// They are symmetric.
    pub weights: &'f Matrix,
    pub fields: &'f Matrix,
    /// Whether `fields` already has the lateral part, for the states as they are.
    pub is_whole: bool,
}

impl BatchContext {
    /// Each sweep draws the units in turn.
    pub fn sweep_laterally(
        self,
        activation: Activation,
        LateralFields { weights, fields, is_whole }: LateralFields,
        states: &mut Matrix,
        sweeps: usize,
        rngs: &mut RowRngs,
    ) {
        let Activation { kind, beta, offsets, .. } = activation;
        let units = states.columns();
        let fields = self.transposed(fields);
        let mut by_unit = self.transposed(states);
        let parts = by_unit.strips.chunks_exact_mut(units).zip(rngs.0.chunks_mut(64)).enumerate();
        self.for_each(sweeps * units * units * states.rows() / 25, parts, |(part, (values, rngs))| {
            // What each unit has yet to add to the fields, per unit of weight.
            let mut uncounted = if is_whole { vec![Strip::ZERO; units] } else { values.to_vec() };
            dispatch!(self.simd.level, simd => {
                let mut rngs = lane_generators(simd, rngs);
                for sweep in 0..sweeps {
                    for (unit, values) in values.iter_mut().enumerate() {
                        let mut sums = fields.strip(part)[unit].load(simd);
                        let end = if is_whole && sweep == 0 { unit } else { units };
                        for (index, others) in uncounted[..end].chunks(64).enumerate() {
                            for (other, &weight) in others.iter().zip(weights.strip(index)[unit].floats()) {
                                other.add_to(simd, &mut sums, weight);
                            }
                        }
                        let offset = offsets.map_or(0.0, |offsets| offsets.get(0, unit));
                        for (vector, rng_state) in rngs.iter_mut().enumerate() {
                            let new = drawn(kind, sums[vector].mul_add(beta, offset), rng_state);
                            let uncounted = &mut uncounted[unit].0[vector];
                            uncounted.store(uncounted.load(simd) + new - values.0[vector].load(simd));
                            values.0[vector].store(new);
                        }
                    }
                }
            });
        });
        self.transpose(&by_unit, states);
        states.clear_padding();
    }
}

/// A generator for each of 64 rows, seeded from the row's own.
#[inline(always)]
fn lane_generators<S: Simd>(simd: S, of_rows: &mut [XoshiroState]) -> [XoshiroState; 4] {
    let mut generators = [XoshiroState::IDLE; 4];
    for (row, rng_state) in of_rows.iter_mut().enumerate() {
        let mut rng = Xoshiro::load(simd, rng_state);
        let words = *rng.next();
        *rng_state = rng.save();
        generators[row / 16].set_lane(row % 16, [words[0], words[1], words[2], words[3]]);
    }
    generators
}

#[inline(always)]
fn drawn<S: Simd>(kind: UnitKind, fields: f32x16<S>, rng_state: &mut XoshiroState) -> f32x16<S> {
    let simd = fields.simd;
    let mut rng = Xoshiro::load(simd, rng_state);
    let noise = uniform(rng.next());
    *rng_state = rng.save();
    // u < 1 / (1 + odds), without the division.
    let odds = exp2(fields * (-LOG2_E * kind.span() as f32));
    noise.mul_add(odds, noise).simd_lt(1.0).select(f32x16::splat(simd, 1.0), f32x16::splat(simd, kind.low() as f32))
}
