//! Functions of sixteen floats at once, and draws from random bits.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2, PI};

use fearless_simd::{f32x16, i32x16, prelude::*, u32x16};

/// log2(x 2^shift) for a positive, normal x, within 3.1e-7 before rounding.
#[inline(always)]
pub fn log2<S: Simd>(x: f32x16<S>, shift: i32) -> f32x16<S> {
    // Minimax fit of log2(1 + f) = f P(f) for 1 + f in [√½, √2).
    const P: [f32; 7] =
        [1.442_699_7, -0.721_375_9, 0.480_465_02, -0.358_961_76, 0.297_262_67, -0.272_698_82, 0.170_635_4];
    let root_half = FRAC_1_SQRT_2.to_bits() as i32;
    let offset = x.bitcast::<i32x16<S>>() - (root_half - (shift << 23));
    let fraction = ((offset & 0x7F_FFFF) + root_half).bitcast::<f32x16<S>>() - 1.0;
    let mut sum = fraction.mul_add(P[6], P[5]);
    for degree in (0..5).rev() {
        sum = sum.mul_add(fraction, P[degree]);
    }
    sum.mul_add(fraction, (offset >> 23).to_float::<f32x16<S>>())
}

/// 2^x within 2e-7, relatively. x is clamped to ±40, which changes no probability in f32 and keeps products normal.
#[inline(always)]
pub fn exp2<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // (ln 2)^k / k!, for |f| ≤ 1/2.
    const TAYLOR: [f32; 7] = [1.0, LN_2, 0.240_226_5, 0.055_504_11, 0.009_618_129, 0.001_333_355_8, 0.000_154_035_3];
    // Adding this leaves the nearest integer in the lowest bits.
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

/// Strictly between 0 and 1, on a grid of 2^23 points.
#[inline(always)]
pub fn uniform<S: Simd>(bits: u32x16<S>) -> f32x16<S> {
    ((bits >> 8) | 1).bitcast::<i32x16<S>>().to_float::<f32x16<S>>() * (1.0 / (1 << 24) as f32)
}

/// A standard normal draw, √(-2 ln u) sin θ for θ between ±π/2 (Box and Muller).
#[inline(always)]
pub fn normal<S: Simd>(radius_bits: u32x16<S>, angle_bits: u32x16<S>) -> f32x16<S> {
    let odd: f32x16<S> = ((radius_bits >> 1) | 1).bitcast::<i32x16<S>>().to_float();
    let radius = (log2(odd, -31) * (-2.0 * LN_2)).abs().sqrt();
    let angle = (uniform(angle_bits) - 0.5) * PI;
    radius * angle * sine_over_angle(angle)
}

/// The cosine and the sine of an angle from 0 to 2π, within 5e-7.
#[inline(always)]
pub fn direction<S: Simd>(angle: f32x16<S>) -> [f32x16<S>; 2] {
    let of_cosine = (angle - PI).abs() - FRAC_PI_2;
    let of_sine = (of_cosine.abs() - FRAC_PI_2).copysign(-(angle - PI));
    [of_cosine * sine_over_angle(of_cosine), of_sine * sine_over_angle(of_sine)]
}

/// For an angle between ±π/2.
#[inline(always)]
fn sine_over_angle<S: Simd>(angle: f32x16<S>) -> f32x16<S> {
    // (-1)^k / (2k + 1)!
    const SINE: [f32; 6] = [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0];
    let square = angle * angle;
    let mut sum = square.mul_add(SINE[5], SINE[4]);
    for degree in (0..4).rev() {
        sum = sum.mul_add(square, SINE[degree]);
    }
    sum
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::SimdLevel;

    /// The radius is at most 6.6, and its sine and logarithm are each within about 5e-7.
    #[test]
    fn normal_draws_follow_their_formula() {
        for (level, first) in SimdLevel::available().into_iter().flat_map(|level| (0..2000u32).map(move |n| (level, n)))
        {
            let spread =
                |factor: u32| std::array::from_fn::<u32, 16, _>(|lane| (16 * first + lane as u32).wrapping_mul(factor));
            let radii = spread(0x9E37_79B9);
            let angles = spread(0x85EB_CA6B);
            let drawn = dispatch!(level.level, simd => *normal(radii.simd_into(simd), angles.simd_into(simd)));
            for ((radius, angle), drawn) in radii.into_iter().zip(angles).zip(drawn) {
                let [u, v] = [radius | 2, angle].map(|bits| f64::from(bits) / 2f64.powi(32));
                let exact = (-2.0 * u.ln()).sqrt() * ((v - 0.5) * std::f64::consts::PI).sin();
                assert!((f64::from(drawn) - exact).abs() < 1e-5, "{drawn} against {exact} on {}", level.name);
            }
        }
    }
}
