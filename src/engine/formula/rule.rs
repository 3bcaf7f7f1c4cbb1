//! Decides, in each of sixteen chains, whether a move is taken.

use std::f32::consts::LOG2_E;

use ebmc_core::graph::Dynamics;
use fearless_simd::{f32x16, i32x16, prelude::*};

use super::lanes::Lanes;
use crate::Vector;
use crate::classes::draw_classes;
use crate::math::uniform;
use crate::threshold::{FlipRule, TIE_FLIP_PROBABILITY};
use crate::xoshiro::Xoshiro;

/// One pass's rule, and the draws for it.
pub struct MoveRule<S: Simd> {
    pub inverse_temperatures: Lanes,
    /// At T = 1.
    pub thresholds: FlipRule,
    pub rng: Xoshiro<S>,
}

impl<S: Simd> MoveRule<S> {
    #[inline(always)]
    pub fn new(thresholds: FlipRule, inverse_temperatures: Lanes, rng: Xoshiro<S>) -> Self {
        Self { inverse_temperatures, thresholds, rng }
    }

    #[inline(always)]
    pub fn dynamics(&self) -> Dynamics {
        self.thresholds.dynamics
    }

    /// The lanes that take a move.
    #[inline(always)]
    pub fn accepts(&mut self, delta_energy: Lanes) -> Lanes {
        if self.dynamics() == Dynamics::Hopfield {
            return delta_energy.test(
                #[inline(always)]
                |delta| delta < 0.0,
            );
        }
        let tie = if self.dynamics() == Dynamics::Metropolis { -TIE_FLIP_PROBABILITY.ln() } else { 0.0 };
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
        FlipRule::METROPOLIS.draw_one(self.rng.next())
    }

    /// p(class) ∝ exp(`factor` x field). It overwrites the fields.
    #[inline(always)]
    pub fn draw_class(&mut self, fields: &mut [Vector], factor: f32x16<S>) -> f32x16<S> {
        let noise = uniform(self.rng.next());
        draw_classes(noise.simd, fields, factor * LOG2_E, noise).bitcast::<i32x16<S>>().to_float()
    }
}
