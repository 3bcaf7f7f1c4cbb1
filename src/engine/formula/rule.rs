//! Decides, in each of sixteen chains, whether a move is taken.

use std::f64::consts::LN_2;

use ebmc_core::graph::Dynamics;
use fearless_simd::prelude::*;

use super::lanes::Lanes;
use crate::Vector;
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

    /// ln(-ln u). Among some states, the lowest E / T plus this has the Boltzmann distribution.
    #[inline(always)]
    pub fn negative_gumbel(&mut self) -> Lanes {
        let exponential = (log2(uniform(self.rng.next()), 0) * -LN_2 as f32).max(1e-9);
        Lanes::of(&Vector(*log2(exponential, 0))) * LN_2
    }
}
