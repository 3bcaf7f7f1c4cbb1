//! Decides, in each of sixteen chains, whether a move is taken.

use std::f32::consts::{LN_2, LOG2_E};

use ebmc_core::graph::Dynamics;
use fearless_simd::{f32x16, i32x16, prelude::*};

use super::lanes::Lanes;
use crate::Vector;
use crate::classes::draw_classes;
use crate::math::{log2, uniform};
use crate::threshold::{FlipRule, TIE_FLIP_PROBABILITY};
use crate::xoshiro::Xoshiro;

/// One pass's rule, and the draws for it.
pub struct MoveRule<S: Simd> {
    pub dynamics: Dynamics,
    pub inverse_temperatures: Lanes,
    /// At T = 1.
    pub thresholds: FlipRule,
    pub rng: Xoshiro<S>,
}

impl<S: Simd> MoveRule<S> {
    #[inline(always)]
    pub fn new(thresholds: FlipRule, inverse_temperatures: Lanes, rng: Xoshiro<S>) -> Self {
        Self { dynamics: thresholds.dynamics, inverse_temperatures, thresholds, rng }
    }

    /// The lanes that take a move.
    #[inline(always)]
    pub fn accepts(&mut self, delta_energy: Lanes) -> Lanes {
        if self.dynamics == Dynamics::Hopfield {
            return delta_energy.test(
                #[inline(always)]
                |delta| delta < 0.0,
            );
        }
        let tie = if self.dynamics == Dynamics::Metropolis { -TIE_FLIP_PROBABILITY.ln() } else { 0.0 };
        let reduced = delta_energy.select(delta_energy * self.inverse_temperatures, Lanes::splat(tie));
        reduced.test_with(
            Lanes::of(&self.thresholds.draw_one(self.rng.next())),
            #[inline(always)]
            |reduced, threshold| reduced < threshold,
        )
    }

    /// Whatever the rule is, a move whose ΔE / T is below this is taken as Metropolis would take it.
    #[inline(always)]
    pub fn metropolis_threshold(&mut self) -> Vector {
        let bits = self.rng.next();
        let odd: f32x16<S> = ((bits >> 1) | 1).bitcast::<i32x16<S>>().to_float();
        Vector(*(log2(odd, -31) * -LN_2))
    }

    /// p(class) ∝ exp(field). It overwrites the fields.
    #[inline(always)]
    pub fn draw_class(&mut self, fields: &mut [Vector]) -> Lanes {
        let noise = uniform(self.rng.next());
        let classes = draw_classes(noise.simd, fields, f32x16::splat(noise.simd, LOG2_E), noise);
        Lanes::of(&Vector(*classes.bitcast::<i32x16<S>>().to_float::<f32x16<S>>()))
    }
}
