//! Floats in memory, aligned for the vector registers.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x4, f32x16, prelude::*};

/// How many chains fit in a [`Vector`].
pub const VALUE_LANES: usize = 16;

/// Sixteen floats, on a cache line of their own.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Vector(pub [f32; 16]);

impl Vector {
    pub const ZERO: Self = Self([0.0; 16]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        self.0.simd_into(simd)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, values: f32x16<S>) {
        self.0 = *values;
    }

    #[inline(always)]
    pub fn scale<S: Simd>(&mut self, factors: f32x16<S>) {
        self.store(self.load(factors.simd) * factors);
    }
}

/// Sixty-four floats.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Strip(pub [Vector; 4]);

impl Strip {
    pub const ZERO: Self = Self([Vector::ZERO; 4]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> [f32x16<S>; 4] {
        let [a, b, c, d] = &self.0;
        [a.load(simd), b.load(simd), c.load(simd), d.load(simd)]
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, [a, b, c, d]: [f32x16<S>; 4]) {
        self.0 = [Vector(*a), Vector(*b), Vector(*c), Vector(*d)];
    }

    #[inline(always)]
    pub fn floats(&self) -> &[f32; 64] {
        bytemuck::cast_ref(self)
    }

    #[inline(always)]
    pub fn floats_mut(&mut self) -> &mut [f32; 64] {
        bytemuck::cast_mut(self)
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> f32 {
        self.0[position / 16].0[position % 16]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, position: usize) -> &mut f32 {
        &mut self.0[position / 16].0[position % 16]
    }

    /// sums += factor x self
    #[inline(always)]
    pub fn add_to<S: Simd>(&self, simd: S, sums: &mut [f32x16<S>; 4], factor: f32) {
        for (sum, weights) in sums.iter_mut().zip(self.load(simd)) {
            *sum = weights.mul_add(factor, *sum);
        }
    }
}

/// Shuffles within 128 bits are cheap at every SIMD level, so larger transposes are made of this one.
#[inline(always)]
pub fn transposed<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let ac = a.interleave(c);
    let bd = b.interleave(d);
    let (first, second) = ac.0.interleave(bd.0);
    let (third, fourth) = ac.1.interleave(bd.1);
    [first, second, third, fourth]
}

/// Asks for a value to be loaded into the cache. The address need not be valid.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch<T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..size_of::<T>() / 64 {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: a prefetch is a hint that faults on no address, and every x86-64 CPU has it.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(value.cast::<i8>().wrapping_add(64 * line)) };
    }
}
