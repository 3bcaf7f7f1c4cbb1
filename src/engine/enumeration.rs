//! The inner loops of enumeration, in f64 with states across the vector lanes.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::{dispatch, f64x8, prelude::*, u64x8};

use super::SimdLevel;

/// Sets energies[64 a + b] = table[64 a + b] + coarse[a] + fine[b], and returns the lowest.
pub fn fill_energies(level: SimdLevel, energies: &mut [f64], table: &[f64], coarse: &[f64], fine: &[f64; 64]) -> f64 {
    dispatch!(level.level, simd => {
        let mut lowest = f64x8::splat(simd, f64::INFINITY);
        for ((energies, table), &coarse) in energies.chunks_exact_mut(64).zip(table.chunks_exact(64)).zip(coarse) {
            for ((energy, table), fine) in energies.as_chunks_mut().0.iter_mut().zip(table.as_chunks().0).zip(fine.as_chunks().0) {
                let sum = f64x8::load_array_ref(simd, table) + f64x8::load_array_ref(simd, fine) + coarse;
                *energy = *sum;
                lowest = lowest.min(sum);
            }
        }
        lowest.iter().copied().fold(f64::INFINITY, f64::min)
    })
}

/// Adds w = exp((ground - E) / T) to each of `weights`, and returns Σ w and Σ w E.
pub fn add_weights(level: SimdLevel, weights: &mut [f64], energies: &[f64], ground: f64, temperature: f64) -> [f64; 2] {
    let slope = -(LOG2_E / temperature).min(f64::MAX);
    dispatch!(level.level, simd => {
        let mut total = f64x8::splat(simd, 0.0);
        let mut moment = f64x8::splat(simd, 0.0);
        for (sum, energy) in weights.as_chunks_mut().0.iter_mut().zip(energies.as_chunks().0) {
            let energy = f64x8::load_array_ref(simd, energy);
            let weight = exp2((energy - ground) * slope);
            *sum = *(f64x8::load_array_ref(simd, sum) + weight);
            total += weight;
            moment = weight.mul_add(energy, moment);
        }
        [total.iter().sum(), moment.iter().sum()]
    })
}

/// (ln 2)^k / k!, for 2^f with |f| ≤ 1/2.
const TAYLOR: [f64; 13] = {
    let mut terms = [1.0; 13];
    let mut k = 1;
    while k < terms.len() {
        terms[k] = terms[k - 1] * LN_2 / k as f64;
        k += 1;
    }
    terms
};
/// Adding this leaves the nearest integer in the lowest bits.
pub const ROUNDER: f64 = (3u64 << 51) as f64;

/// [`exp2`] of one number, for loops that the compiler vectorises.
#[inline(always)]
pub(super) fn exp2_of_negative(x: f64) -> f64 {
    let x = if x > -500.0 { x } else { -500.0 };
    let rounded = x + ROUNDER;
    let fraction = x - (rounded - ROUNDER);
    let mut sum = TAYLOR[12];
    for degree in (0..12).rev() {
        sum = sum * fraction + TAYLOR[degree];
    }
    f64::from_bits(sum.to_bits().wrapping_add(rounded.to_bits() << 52))
}

/// 2^x for x ≤ 0, to the last digit or two. It stops at 2^-500, so that no product is subnormal.
#[inline(always)]
fn exp2<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let x = x.max(-500.0);
    let rounded = x + ROUNDER;
    let fraction = x - (rounded - ROUNDER);
    let mut sum = fraction.mul_add(TAYLOR[12], TAYLOR[11]);
    for degree in (0..11).rev() {
        sum = sum.mul_add(fraction, TAYLOR[degree]);
    }
    (sum.bitcast::<u64x8<S>>() + (rounded.bitcast::<u64x8<S>>() << 52)).bitcast()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The exponent reaches 204 in base 2, and three roundings of that give a relative error of 5e-14.
    #[test]
    fn weights_are_right_to_thirteen_digits() {
        let energies: Vec<f64> = (0..8000).map(|step| f64::from(step) * 0.01237 - 3.0).collect();
        for level in SimdLevel::available() {
            let mut weights = vec![0.0; energies.len()];
            add_weights(level, &mut weights, &energies, -3.0, 0.7);
            let is_right = |(weight, energy): (&f64, &f64)| (weight * ((energy + 3.0) / 0.7).exp() - 1.0).abs() < 1e-13;
            assert!(weights.iter().zip(&energies).all(is_right), "{}", level.name);
        }
    }
}
