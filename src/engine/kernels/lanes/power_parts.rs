//! Thirty-two sums, and the total of their powers: in f64, or in a quarter of the space where they are small integers.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f64x8, i16x32, i32x16, prelude::*};

pub const PART: usize = 32;

pub trait Part: Pod + Send + Sync {
    type Total: Copy + Send + Zeroable;

    fn add(&mut self, index: usize, value: f64);

    fn values(&self) -> [f64; PART];

    /// That of the powers of sums + sign x rises, which replace the sums if they are kept.
    fn total<S: Simd, const IS_KEPT: bool>(
        simd: S,
        exponent: u32,
        sums: &mut [Self],
        rises: &[Self],
        sign: i16,
    ) -> Self::Total;

    fn difference<S: Simd>(simd: S, from: &Self::Total, subtracted: &Self::Total) -> f64;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct RealPart([[f64; 8]; 4]);

impl Part for RealPart {
    type Total = f64;

    fn add(&mut self, index: usize, value: f64) {
        self.0.as_flattened_mut()[index] += value;
    }

    fn values(&self) -> [f64; PART] {
        bytemuck::cast(self.0)
    }

    #[inline(always)]
    fn total<S: Simd, const IS_KEPT: bool>(
        simd: S,
        exponent: u32,
        sums: &mut [Self],
        rises: &[Self],
        sign: i16,
    ) -> f64 {
        let mut totals = [f64x8::splat(simd, 0.0); 4];
        for (sums, rises) in sums.iter_mut().zip(rises) {
            for (vector, total) in totals.iter_mut().enumerate() {
                let old = f64x8::simd_from(simd, sums.0[vector]);
                let sum = f64x8::simd_from(simd, rises.0[vector]).mul_add(f64::from(sign), old);
                if IS_KEPT {
                    sums.0[vector] = *sum;
                }
                let mut power = sum;
                for _ in 2..exponent {
                    power *= sum;
                }
                *total = power.mul_add(sum, *total);
            }
        }
        ((totals[0] + totals[1]) + (totals[2] + totals[3])).reduce_sum()
    }

    #[inline(always)]
    fn difference<S: Simd>(_: S, from: &f64, subtracted: &f64) -> f64 {
        from - subtracted
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct WholePart([i16; PART]);

/// A rise or a total may overflow and wrap. The sums and the differences fit, so they come out right.
impl Part for WholePart {
    /// One for each lane.
    type Total = [[i32; 16]; 2];

    fn add(&mut self, index: usize, value: f64) {
        self.0[index] = self.0[index].wrapping_add(value as i32 as i16);
    }

    fn values(&self) -> [f64; PART] {
        self.0.map(f64::from)
    }

    #[inline(always)]
    fn total<S: Simd, const IS_KEPT: bool>(
        simd: S,
        exponent: u32,
        sums: &mut [Self],
        rises: &[Self],
        sign: i16,
    ) -> Self::Total {
        let mut totals = [i32x16::splat(simd, 0); 2];
        for (sums, rises) in sums.iter_mut().zip(rises) {
            let moved = i16x32::simd_from(simd, sums.0) + i16x32::simd_from(simd, rises.0) * sign;
            if IS_KEPT {
                sums.0 = *moved;
            }
            let (low, high) = moved.widen();
            for (total, sum) in totals.iter_mut().zip([low, high]) {
                let mut power = sum;
                for _ in 1..exponent {
                    power *= sum;
                }
                *total += power;
            }
        }
        [*totals[0], *totals[1]]
    }

    #[inline(always)]
    fn difference<S: Simd>(simd: S, from: &Self::Total, subtracted: &Self::Total) -> f64 {
        let low = i32x16::simd_from(simd, from[0]) - i32x16::simd_from(simd, subtracted[0]);
        let high = i32x16::simd_from(simd, from[1]) - i32x16::simd_from(simd, subtracted[1]);
        (low.pairwise_widening_add() + high.pairwise_widening_add()).reduce_sum() as f64
    }
}
