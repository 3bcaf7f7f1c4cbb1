//! Sixteen floats in memory, on a cache line of their own.

use fearless_simd::{f32x16, prelude::*};

#[derive(Clone, Copy)]
#[repr(align(64))]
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
}
