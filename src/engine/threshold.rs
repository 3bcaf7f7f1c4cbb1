//! Every rule as one test: a unit flips when ΔE is below a random threshold.
//!
//! | rule | threshold |
//! |---|---|
//! | Gibbs | T ln(u / (1 - u)) |
//! | Metropolis | -T ln u |
//! | Hopfield | 0 |
//!
//! Thresholds do not depend on the fields, so they are drawn ahead in batches, off the critical path of the flips.

use std::f32::consts::LN_2;

use ebmc_core::graph::Dynamics;
use fearless_simd::{dispatch, f32x16, i32x16, mask32x16, prelude::*, u32x16};

use super::math::log2;
use super::scale::Scale;
use super::xoshiro::{Xoshiro, XoshiroState};
use super::{SimdLevel, Vector};

/// Metropolis flips a tie this often. Always flipping ties in a fixed order is not ergodic on a ring.
pub const TIE_FLIP_PROBABILITY: f64 = 0.9;

/// In the kernel's units, these act as T = 0 and T = ∞, while thresholds stay normal numbers.
const MIN_TEMPERATURE: f64 = 1e-20;
const MAX_TEMPERATURE: f64 = 1e30;

/// A rule at one temperature, in the kernel's units.
#[derive(Clone, Copy)]
pub struct FlipRule {
    pub dynamics: Dynamics,
    /// T ln 2, which turns a base-2 logarithm into a threshold.
    pub log2_scale: f32,
    /// The ΔE that a tie counts as: for Metropolis, the one that is accepted as often as a tie should be.
    tie: f32,
    /// For a sign test on rounded weights: the sign of a gap within this bound is checked in f64.
    pub rounding_bound: Option<f32>,
}

impl FlipRule {
    /// At T = 1, and with no rule for ties.
    pub const METROPOLIS: Self =
        Self { dynamics: Dynamics::Metropolis, log2_scale: LN_2, tie: 0.0, rounding_bound: None };

    pub fn new(dynamics: Dynamics, temperature: f64, scale: &Scale) -> Self {
        let temperature = (temperature / scale.step).clamp(MIN_TEMPERATURE, MAX_TEMPERATURE);
        // Metropolis would flip every unit in every sweep at T = ∞, and never forget its start.
        let dynamics =
            if temperature == MAX_TEMPERATURE && dynamics == Dynamics::Metropolis { Dynamics::Gibbs } else { dynamics };
        Self {
            dynamics,
            log2_scale: temperature as f32 * LN_2,
            tie: if dynamics == Dynamics::Metropolis { (-temperature * TIE_FLIP_PROBABILITY.ln()) as f32 } else { 0.0 },
            rounding_bound: scale.rounding.filter(|_| temperature == MIN_TEMPERATURE),
        }
    }

    /// For a kernel that divides ΔE by the temperature in f64: the rule at T = 1, and a temperature to divide by.
    pub fn reduced(dynamics: Dynamics, temperature: f64) -> (Self, f64) {
        const HOTTEST: f64 = 1e200;
        let dynamics = if temperature >= HOTTEST { Dynamics::Gibbs } else { dynamics };
        (Self::new(dynamics, 1.0, &Scale::exact(1.0)), temperature.clamp(HOTTEST.recip(), HOTTEST))
    }

    #[inline(always)]
    pub fn temperature(self) -> f32 {
        self.log2_scale / LN_2
    }

    #[inline(always)]
    pub fn is_hopfield(self) -> bool {
        self.dynamics == Dynamics::Hopfield
    }

    /// Calls `body` with this rule. The common rules get a copy of `body` in which the compiler sees them as constants.
    #[inline(always)]
    pub fn specialised<R>(self, mut body: impl FnMut(Self) -> R) -> R {
        match (self.dynamics, self.rounding_bound) {
            (Dynamics::Gibbs, None) => body(Self { dynamics: Dynamics::Gibbs, rounding_bound: None, ..self }),
            (Dynamics::Metropolis, None) => body(Self { dynamics: Dynamics::Metropolis, rounding_bound: None, ..self }),
            (Dynamics::Hopfield | Dynamics::MeanField, None) | (_, Some(_)) => body(self),
        }
    }

    /// The same with only two copies, for a `body` that asks only whether the rule is Gibbs's. Any other rule is passed
    /// as Metropolis's, since it makes the same comparison with its own thresholds and tie.
    #[inline(always)]
    pub fn specialised_by_test<R>(self, mut body: impl FnMut(Self) -> R) -> R {
        if self.dynamics == Dynamics::Gibbs {
            body(Self { dynamics: Dynamics::Gibbs, ..self })
        } else {
            body(Self { dynamics: Dynamics::Metropolis, ..self })
        }
    }

    /// Fills `thresholds` with an equal run from each set of generators in turn.
    #[inline(never)]
    pub fn draw(self, level: SimdLevel, rng_state: &mut [XoshiroState], thresholds: &mut [Vector]) {
        if self.is_hopfield() {
            return thresholds.fill(Vector::ZERO);
        }
        dispatch!(level.level, simd => {
            self.specialised_by_test(#[inline(always)] |rule| rule.fill(simd, rng_state, thresholds))
        });
    }

    /// Two short loops overlap more instructions than one long loop.
    #[inline(always)]
    fn fill<S: Simd>(self, simd: S, rng_state: &mut [XoshiroState], thresholds: &mut [Vector]) {
        for (run, rng_state) in thresholds.chunks_exact_mut(thresholds.len() / rng_state.len()).zip(rng_state) {
            let mut rng = Xoshiro::load(simd, rng_state);
            for slot in run {
                slot.store(self.argument(rng.next()));
            }
            *rng_state = rng.save();
        }
        for slot in thresholds {
            slot.store(self.threshold(slot.load(simd)));
        }
    }

    #[inline(always)]
    pub fn draw_one<S: Simd>(&self, bits: u32x16<S>) -> Vector {
        Vector(*self.threshold(self.argument(bits)))
    }

    /// The argument of the logarithm: u / (1 - u) for Gibbs, or 2^31 u for Metropolis.
    #[inline(always)]
    fn argument<S: Simd>(&self, bits: u32x16<S>) -> f32x16<S> {
        // u = odd / 2^31, which is neither 0 nor 1.
        let odd: i32x16<S> = ((bits >> 1) | 1).bitcast();
        let u: f32x16<S> = odd.to_float();
        let rest: f32x16<S> = (odd ^ (i32::MAX - 1)).to_float();
        if self.dynamics == Dynamics::Gibbs { u / rest } else { u }
    }

    #[inline(always)]
    fn threshold<S: Simd>(&self, argument: f32x16<S>) -> f32x16<S> {
        let (shift, factor) =
            if self.dynamics == Dynamics::Gibbs { (0, self.log2_scale) } else { (-31, -self.log2_scale) };
        log2(argument, shift) * factor
    }

    /// The lanes that flip. A flip's ΔE is the gap for a unit that is on, and minus the gap for one that is off.
    #[inline(always)]
    pub fn flips<S: Simd>(&self, simd: S, gaps: f32x16<S>, on: u16, thresholds: &Vector) -> u16 {
        if self.dynamics == Dynamics::Gibbs {
            return gaps.simd_gt(thresholds.load(simd)).to_bitmask() as u16 ^ on;
        }
        self.flipping(gaps, mask32x16::from_bitmask(simd, on.into()), thresholds).to_bitmask() as u16
    }

    /// The same, with lanes as masks.
    #[inline(always)]
    pub fn flipping<S: Simd>(&self, gaps: f32x16<S>, on: mask32x16<S>, thresholds: &Vector) -> mask32x16<S> {
        let thresholds = thresholds.load(gaps.simd);
        if self.dynamics == Dynamics::Gibbs {
            // The threshold is symmetric about zero, so the old state does not matter.
            return gaps.simd_gt(thresholds) ^ on;
        }
        gaps.simd_eq(0.0).select(f32x16::splat(gaps.simd, self.tie), on.select(gaps, -gaps)).simd_lt(thresholds)
    }

    /// Whether one unit flips, given its ΔE.
    #[inline(always)]
    pub fn flips_one(&self, delta_energy: f32, threshold: f32) -> bool {
        (if delta_energy == 0.0 { self.tie } else { delta_energy }) < threshold
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A flip with ΔE = t happens for the draws whose threshold is above t. So if u gives the threshold t, the rule's
    /// probability at t must be u (Metropolis) or 1 - u (Gibbs), and the worst difference bounds every flip's error.
    #[test]
    fn flip_probabilities_are_within_a_millionth() {
        let scale = Scale::exact(1.0);
        for level in SimdLevel::available() {
            for dynamics in [Dynamics::Gibbs, Dynamics::Metropolis] {
                let rule = FlipRule::new(dynamics, 0.7, &scale);
                let mut worst = 0f64;
                for first in (0..=u32::MAX - 15 * 1021).step_by(16 * 1021).chain([u32::MAX - 15 * 1021]) {
                    let bits: [u32; 16] = std::array::from_fn(|lane| first + 1021 * lane as u32);
                    let drawn = dispatch!(level.level, simd => *rule.threshold(rule.argument(bits.simd_into(simd))));
                    for (bits, threshold) in bits.into_iter().zip(drawn) {
                        let boltzmann = (-f64::from(threshold) / 0.7).exp();
                        let u = if dynamics == Dynamics::Gibbs { 1.0 / (1.0 + boltzmann) } else { boltzmann };
                        assert!(u.is_finite());
                        worst = worst.max((u - f64::from(bits) / 2f64.powi(32)).abs());
                    }
                }
                // `log2` is within 3.1e-7, which moves u by ln 2 times that at most. Each f32 rounding adds 6e-8.
                assert!(worst < 5e-7, "{dynamics:?} on {}: {worst:e}", level.name);
            }
        }
    }
}
