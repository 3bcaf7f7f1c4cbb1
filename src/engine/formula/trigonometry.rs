//! Sines and cosines of sixteen numbers at once, to the last digit or two.

use std::f64::consts::FRAC_2_PI;

use ebmc_core::graph::formula::{Unary, zero_within_rounding};
use fearless_simd::dispatch;

use super::lanes::Lanes;
use crate::SimdLevel;
use crate::enumeration::ROUNDER;

/// Up to here, a multiple of the first part of π / 2 is exact.
const MAX_ANGLE: f64 = 1e6;
/// π / 2, as its first 33 bits and the rest.
const QUARTER_TURN: [f64; 2] = [1.570_796_326_734_125_6, 6.077_100_506_506_192e-11];
/// ±1 / n!, with the sign of that term of the sine or the cosine.
const TAYLOR: [f64; 18] = {
    let mut terms = [1.0; 18];
    let mut n = 2;
    while n < terms.len() {
        terms[n] = -terms[n - 2] / (n * (n - 1)) as f64;
        n += 1;
    }
    terms
};

/// `function` is one of the two.
#[inline(never)]
pub fn sine_or_cosine(simd: SimdLevel, function: Unary, angle: Lanes) -> Lanes {
    // cos x = sin(x + π / 2)
    let shift = u64::from(function == Unary::Cos);
    dispatch!(simd.level, _ => {
        if angle.test(#[inline(always)] |x| x.abs() > MAX_ANGLE).any() {
            return angle.map(|x| function.apply(x));
        }
        angle.map(#[inline(always)] |x| zero_within_rounding(shifted_sine(x, shift), x))
    })
}

/// sin(x + `quarters` π / 2)
#[inline(always)]
fn shifted_sine(x: f64, quarters: u64) -> f64 {
    let rounded = x * FRAC_2_PI + ROUNDER;
    let turns = rounded - ROUNDER;
    let rest = x - turns * QUARTER_TURN[0] - turns * QUARTER_TURN[1];
    let quadrant = rounded.to_bits().wrapping_add(quarters);
    let square = rest * rest;
    let mut cosine = TAYLOR[16];
    let mut sine = TAYLOR[17];
    for degree in (0..8).rev() {
        cosine = cosine * square + TAYLOR[2 * degree];
        sine = sine * square + TAYLOR[2 * degree + 1];
    }
    let size = if quadrant & 1 == 0 { sine * rest } else { cosine };
    f64::from_bits(size.to_bits() ^ (quadrant & 2) << 62)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_agree_with_the_reference_at_every_size() {
        for simd in SimdLevel::available() {
            for (function, step) in [Unary::Sin, Unary::Cos].into_iter().flat_map(|it| (0..4000).map(move |n| (it, n)))
            {
                let unit = if step % 2 == 0 { std::f64::consts::FRAC_PI_2 } else { 1.01f64.powi(step - 2000) };
                let angles = Lanes::from_fn(|lane| (lane as f64 - 7.0) * unit);
                for (angle, found) in angles.0.into_iter().zip(sine_or_cosine(simd, function, angles).0) {
                    let expected = function.apply(angle);
                    let allowed = if expected.fract() == 0.0 && step % 2 == 0 { 0.0 } else { 4e-16 };
                    assert!((found - expected).abs() <= allowed, "{function:?} of {angle} is {found}");
                }
            }
        }
    }
}
