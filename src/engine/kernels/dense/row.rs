//! Sixty-four gaps or weights: in f32, or in half the space where they are small integers.

use std::ops::{AddAssign, SubAssign};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, i16x32, prelude::*};

use crate::Strip;

pub trait Row: Pod + Send + Sync {
    const ZERO: Self;

    type Register<S: Simd>: AddAssign + SubAssign;
    /// The row in registers.
    type Registers<S: Simd>: Copy + AsMut<[Self::Register<S>]> + IntoIterator<Item = Self::Register<S>>;

    fn load<S: Simd>(&self, simd: S) -> Self::Registers<S>;

    fn store<S: Simd>(&mut self, sums: Self::Registers<S>);

    fn floats<S: Simd>(&self, simd: S) -> [f32x16<S>; 4];

    fn at(&self, position: usize) -> f32;

    fn add_at(&mut self, position: usize, value: f32);

    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, sums: &mut Self::Registers<S>) {
        for (sum, weights) in sums.as_mut().iter_mut().zip(self.load(simd)) {
            *sum += weights;
        }
    }

    #[inline(always)]
    fn subtract<S: Simd>(&self, simd: S, sums: &mut Self::Registers<S>) {
        for (sum, weights) in sums.as_mut().iter_mut().zip(self.load(simd)) {
            *sum -= weights;
        }
    }
}

impl Row for Strip {
    const ZERO: Self = Strip::ZERO;

    type Register<S: Simd> = f32x16<S>;
    type Registers<S: Simd> = [f32x16<S>; 4];

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> Self::Registers<S> {
        Strip::load(self, simd)
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, sums: Self::Registers<S>) {
        Strip::store(self, sums);
    }

    #[inline(always)]
    fn floats<S: Simd>(&self, simd: S) -> [f32x16<S>; 4] {
        Strip::load(self, simd)
    }

    #[inline(always)]
    fn at(&self, position: usize) -> f32 {
        self.get(position)
    }

    #[inline(always)]
    fn add_at(&mut self, position: usize, value: f32) {
        *self.get_mut(position) += value;
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct ShortRow([[i16; 32]; 2]);

impl Row for ShortRow {
    const ZERO: Self = Self([[0; 32]; 2]);

    type Register<S: Simd> = i16x32<S>;
    type Registers<S: Simd> = [i16x32<S>; 2];

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> Self::Registers<S> {
        [self.0[0].simd_into(simd), self.0[1].simd_into(simd)]
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, [low, high]: Self::Registers<S>) {
        self.0 = [*low, *high];
    }

    #[inline(always)]
    fn floats<S: Simd>(&self, simd: S) -> [f32x16<S>; 4] {
        let [low, high] = self.load(simd);
        let (a, b) = low.widen();
        let (c, d) = high.widen();
        [a.to_float(), b.to_float(), c.to_float(), d.to_float()]
    }

    #[inline(always)]
    fn at(&self, position: usize) -> f32 {
        self.0.as_flattened()[position].into()
    }

    #[inline(always)]
    fn add_at(&mut self, position: usize, value: f32) {
        let cell = &mut self.0.as_flattened_mut()[position];
        // The weights of overlapping connections may pass the limit on the way to their sum.
        *cell = cell.wrapping_add(value as i32 as i16);
    }
}
