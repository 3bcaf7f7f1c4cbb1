//! The number types in which gaps are summed, with one masked add for each term.

use fearless_simd::{f32x16, i8x64, mask8x64, mask32x16, prelude::*};

use super::chains::{Word, join};

pub trait Weight: Copy + Default + Sync {
    /// One sum for each of `16 V` chains.
    type GapSums<S: Simd, const V: usize>;

    /// A weight or a partial sum may overflow an integer and wrap. The total fits, so it comes out right.
    fn of(steps: f32) -> Self;

    fn plus(self, other: Self) -> Self;

    fn start<S: Simd, const V: usize>(self, simd: S) -> Self::GapSums<S, V>;

    /// Adds this weight in the chains whose bit is set.
    fn add_to<S: Simd, const V: usize>(self, simd: S, sums: &mut Self::GapSums<S, V>, on: &Word<V>);

    fn gaps<S: Simd, const V: usize>(simd: S, sums: Self::GapSums<S, V>) -> [f32x16<S>; V];
}

impl Weight for f32 {
    type GapSums<S: Simd, const V: usize> = [f32x16<S>; V];

    #[inline]
    fn of(steps: f32) -> Self {
        steps
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn start<S: Simd, const V: usize>(self, simd: S) -> [f32x16<S>; V] {
        [f32x16::splat(simd, self); V]
    }

    #[inline(always)]
    fn add_to<S: Simd, const V: usize>(self, simd: S, sums: &mut [f32x16<S>; V], on: &Word<V>) {
        for (sum, &on) in sums.iter_mut().zip(on) {
            *sum = mask32x16::from_bitmask(simd, on.into()).select(*sum + self, *sum);
        }
    }

    #[inline(always)]
    fn gaps<S: Simd, const V: usize>(_: S, sums: [f32x16<S>; V]) -> [f32x16<S>; V] {
        sums
    }
}

impl Weight for i8 {
    type GapSums<S: Simd, const V: usize> = i8x64<S>;

    #[inline]
    fn of(steps: f32) -> Self {
        steps as i32 as i8
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn start<S: Simd, const V: usize>(self, simd: S) -> i8x64<S> {
        i8x64::splat(simd, self)
    }

    #[inline(always)]
    fn add_to<S: Simd, const V: usize>(self, simd: S, sums: &mut i8x64<S>, on: &Word<V>) {
        *sums = mask8x64::from_bitmask(simd, join(*on)).select(*sums + self, *sums);
    }

    #[inline(always)]
    fn gaps<S: Simd, const V: usize>(simd: S, sums: i8x64<S>) -> [f32x16<S>; V] {
        let (low, high) = sums.widen();
        let (a, b) = low.widen();
        let (c, d) = high.widen();
        let mut gaps = [f32x16::splat(simd, 0.0); V];
        for (gap, integers) in gaps.iter_mut().zip([a, b, c, d]) {
            *gap = integers.to_float();
        }
        gaps
    }
}
