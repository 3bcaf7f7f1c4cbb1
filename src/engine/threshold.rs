//! Every rule as one test: a unit flips when ΔE is below a random threshold.
//!
//! | rule | threshold |
//! |---|---|
//! | Gibbs | T ln(u / (1 - u)) |
//! | Metropolis | -T ln u |
//! | Hopfield | 0 |
//!
//! A threshold does not depend on the field, so the logarithm stays off the path from one flip to the next.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2};

use fearless_simd::{f32x16, i32x16, mask32x16, prelude::*, u32x16};

use super::Scale;
use super::xoshiro::Xoshiro;
use crate::graph::Dynamics;

/// Metropolis flips a tie this often. Always flipping, in a fixed order, only moves the walls of a ring along.
pub const TIE_FLIP_PROBABILITY: f64 = 0.9;

/// In the kernel's units, these act as T = 0 and T = ∞, while thresholds stay normal numbers.
const COLDEST: f64 = 1e-20;
const HOTTEST: f64 = 1e30;

/// A rule at one temperature, in the kernel's units.
#[derive(Clone, Copy)]
pub struct Rule {
    pub dynamics: Dynamics,
    /// T ln 2, which turns a base-2 logarithm into a threshold.
    heat: f32,
    /// For a sign test on rounded weights: gaps no larger than this must be settled in f64.
    pub doubt: Option<f32>,
}

/// Sixteen thresholds.
#[derive(Clone, Copy)]
pub struct Threshold<S: Simd> {
    pub limit: f32x16<S>,
    /// A ΔE that does not flip although it is below the limit: zero for a Metropolis tie that stays, otherwise ∞.
    pub barred: f32x16<S>,
}

impl Rule {
    pub fn new(dynamics: Dynamics, temperature: f64, scale: &Scale) -> Self {
        let temperature = (temperature / scale.step).clamp(COLDEST, HOTTEST);
        Self {
            // Metropolis would flip every unit in every sweep at T = ∞, and never forget its start.
            dynamics: if temperature == HOTTEST { Dynamics::Gibbs } else { dynamics },
            heat: temperature as f32 * LN_2,
            doubt: scale.rounding.filter(|_| temperature == COLDEST),
        }
    }

    /// The same rule, which must have these dynamics and no doubt, with both as constants that the compiler can see.
    #[inline(always)]
    pub fn known(self, dynamics: Dynamics) -> Self {
        debug_assert!(self.dynamics == dynamics && self.doubt.is_none());
        Self { dynamics, doubt: None, ..self }
    }

    #[inline(always)]
    pub fn draw<S: Simd>(&self, simd: S, generator: &mut Xoshiro<S>) -> Threshold<S> {
        let bits = if self.dynamics == Dynamics::Hopfield { u32x16::splat(simd, 0) } else { generator.next() };
        self.threshold(simd, bits)
    }

    #[inline(always)]
    fn threshold<S: Simd>(&self, simd: S, bits: u32x16<S>) -> Threshold<S> {
        let (zero, never) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, f32::INFINITY));
        // u = odd / 2^31, which is neither 0 nor 1.
        let odd: i32x16<S> = ((bits >> 1) | 1).bitcast();
        match self.dynamics {
            Dynamics::Hopfield => Threshold { limit: zero, barred: never },
            Dynamics::Gibbs => {
                let odds = odd.to_float::<f32x16<S>>() / (odd ^ (i32::MAX - 1)).to_float::<f32x16<S>>();
                Threshold { limit: log2(simd, odds, 0) * self.heat, barred: never }
            }
            Dynamics::Metropolis => {
                let tie_stays = odd.simd_gt((TIE_FLIP_PROBABILITY * f64::from(i32::MAX)) as i32);
                Threshold { limit: log2(simd, odd.to_float(), -31) * -self.heat, barred: tie_stays.select(zero, never) }
            }
        }
    }

    /// The lanes that flip, given each one's ΔE.
    #[inline(always)]
    pub fn flips<S: Simd>(&self, rise: f32x16<S>, threshold: Threshold<S>) -> mask32x16<S> {
        let below = rise.simd_lt(threshold.limit);
        if self.dynamics == Dynamics::Metropolis { below & rise.simd_ne(threshold.barred) } else { below }
    }
}

/// ΔE of a flip: the gap for a unit that is on, and minus the gap for one that is off.
#[inline(always)]
pub fn rise<S: Simd>(simd: S, gap: f32x16<S>, on: u16) -> f32x16<S> {
    mask32x16::from_bitmask(simd, on.into()).select(gap, -gap)
}

/// log2(x 2^shift) for a positive, normal x, within 3.1e-7 before rounding.
#[inline(always)]
fn log2<S: Simd>(simd: S, x: f32x16<S>, shift: i32) -> f32x16<S> {
    // Minimax fit of log2(1 + f) = f P(f) for 1 + f in [√½, √2).
    const P: [f32; 7] =
        [1.442_699_7, -0.721_375_9, 0.480_465_02, -0.358_961_76, 0.297_262_67, -0.272_698_82, 0.170_635_4];
    let root_half = FRAC_1_SQRT_2.to_bits() as i32;
    let offset = x.bitcast::<i32x16<S>>() - (root_half - (shift << 23));
    let fraction = ((offset & 0x7F_FFFF) + root_half).bitcast::<f32x16<S>>() - 1.0;
    let mut sum = f32x16::splat(simd, P[6]);
    for degree in (0..6).rev() {
        sum = sum.mul_add(fraction, P[degree]);
    }
    sum.mul_add(fraction, (offset >> 23).to_float::<f32x16<S>>())
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::engine::SimdLevel;

    /// If the threshold drawn from u is t, then a flip with ΔE = t must have probability u (Metropolis) or 1 - u
    /// (Gibbs). The worst miss over all u bounds the error of every flip's probability.
    #[test]
    fn flip_probabilities_are_within_a_millionth() {
        let scale = Scale { step: 1.0, rounding: None };
        for level in SimdLevel::available() {
            for dynamics in [Dynamics::Gibbs, Dynamics::Metropolis] {
                let rule = Rule::new(dynamics, 0.7, &scale);
                let mut worst = 0f64;
                for first in (0..=u32::MAX - 15 * 1021).step_by(16 * 1021).chain([u32::MAX - 15 * 1021]) {
                    let bits: [u32; 16] = std::array::from_fn(|lane| first + 1021 * lane as u32);
                    let limits = dispatch!(level.level, simd => *rule.threshold(simd, bits.simd_into(simd)).limit);
                    for (bits, limit) in bits.into_iter().zip(limits) {
                        let boltzmann = (-f64::from(limit) / 0.7).exp();
                        let u = if dynamics == Dynamics::Gibbs { 1.0 / (1.0 + boltzmann) } else { boltzmann };
                        assert!(u.is_finite());
                        worst = worst.max((u - f64::from(bits) / 2f64.powi(32)).abs());
                    }
                }
                assert!(worst < 5e-7, "{dynamics:?} on {}: {worst:e}", level.name);
            }
        }
    }
}
