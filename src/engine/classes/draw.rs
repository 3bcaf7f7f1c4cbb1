//! Draws a class from its fields, in sixteen chains.

use fearless_simd::{f32x16, prelude::*, u32x16};

use crate::Vector;
use crate::math::exp2;

/// p(class) ∝ 2^(`factor` x field). It overwrites the fields.
#[inline(always)]
pub fn draw_classes<S: Simd>(simd: S, fields: &mut [Vector], factor: f32x16<S>, uniform: f32x16<S>) -> u32x16<S> {
    let largest = largest_field(simd, fields);
    let mut total = f32x16::splat(simd, 0.0);
    for field in fields.iter_mut() {
        total += exp2((field.load(simd) - largest) * factor);
        field.store(total);
    }
    let target = uniform * total;
    let mut class = u32x16::splat(simd, 0);
    for cumulative in &fields[..fields.len() - 1] {
        class = cumulative.load(simd).simd_lt(target).select(class + 1, class);
    }
    class
}

/// Replaces the fields with the probabilities that [`draw_classes`] draws from.
#[inline(always)]
pub fn class_probabilities<S: Simd>(simd: S, fields: &mut [Vector], factor: f32x16<S>) {
    let largest = largest_field(simd, fields);
    let mut total = f32x16::splat(simd, 0.0);
    for field in fields.iter_mut() {
        field.store(exp2((field.load(simd) - largest) * factor));
        total += field.load(simd);
    }
    for field in fields {
        field.store(field.load(simd) / total);
    }
}

#[inline(always)]
fn largest_field<S: Simd>(simd: S, fields: &[Vector]) -> f32x16<S> {
    let mut largest = fields[0].load(simd);
    for field in &fields[1..] {
        largest = largest.max(field.load(simd));
    }
    largest
}
