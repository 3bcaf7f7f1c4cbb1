//! Activation functions, which turn the field on a unit into its mean.

use std::f32::consts::LOG2_E;

use ebmc_core::graph::{Conditional, Layer, UnitKind};
use fearless_simd::{dispatch, f32x16, prelude::*};

use super::{BatchContext, Matrix};
use crate::Strip;
use crate::math::exp2;

/// The activation function of a layer. It is applied to the field β h + offset, where tempering has β < 1.
#[derive(Clone, Copy)]
pub struct Activation<'a> {
    pub kind: UnitKind,
    /// Each value is the sum of this many identical units: 2 in a doubled layer.
    pub copies: u8,
    pub beta: f32,
    /// One row.
    pub offsets: Option<&'a Matrix>,
    /// One row of 1 / variance, for gaussians that have their own.
    pub precisions: Option<&'a Matrix>,
}

impl Activation<'_> {
    pub fn of_kind(kind: UnitKind) -> Self {
        Self { kind, copies: 1, beta: 1.0, offsets: None, precisions: None }
    }

    pub fn of(layer: &Layer) -> Self {
        Self { copies: layer.copies, ..Self::of_kind(layer.kind) }
    }

    #[inline]
    pub fn precision(&self, slot: usize) -> f32 {
        self.precisions.map_or(1.0, |precisions| precisions.get(0, slot))
    }

    /// Replaces the fields of one unit, whose first slot is `first`, with its means.
    #[inline]
    pub fn apply(&self, first: usize, slots: &mut [f32]) {
        for (field, slot) in slots.iter_mut().zip(first..) {
            *field = self.beta * *field + self.offsets.map_or(0.0, |offsets| offsets.get(0, slot));
        }
        let low = self.kind.low() as f32;
        let span = self.kind.span() as f32;
        match self.kind.conditional() {
            Conditional::Bernoulli => slots[0] = low + span / (1.0 + (-span * slots[0]).exp()),
            Conditional::Normal => slots[0] /= self.precision(first),
            Conditional::Categorical => {
                let largest = slots.iter().copied().fold(f32::MIN, f32::max);
                // A softmax. The floor keeps products of means from being subnormal, which is slow.
                for slot in slots.iter_mut() {
                    *slot = (*slot - largest).max(-28.0).exp();
                }
                let total: f32 = slots.iter().sum();
                for slot in slots.iter_mut() {
                    *slot /= total;
                }
            }
        }
        for mean in slots.iter_mut() {
            *mean *= f32::from(self.copies);
        }
    }
}

impl BatchContext {
    /// Replaces fields with means.
    pub fn activate(self, activation: Activation, fields: &mut Matrix) {
        let Activation { kind, copies, beta, offsets, precisions } = activation;
        if let UnitKind::Categorical(_) = kind {
            // A gaussian's mean is its field.
            self.activate(Activation { kind: UnitKind::Gaussian, copies: 1, ..activation }, fields);
            self.normalise(kind, fields);
            return self.scale_rows(fields, &[copies.into()]);
        }
        let rows = fields.rows();
        let copies = f32::from(copies);
        let span = kind.span() as f32;
        let factor = if kind == UnitKind::Gaussian { copies } else { -LOG2_E * span };
        dispatch!(self.simd.level, simd => for (index, strips) in fields.strips.chunks_exact_mut(rows).enumerate() {
            let mut offsets = offsets.map_or(Strip::ZERO, |offsets| offsets.strips[index]).load(simd);
            for offset in &mut offsets {
                *offset *= factor;
            }
            let low = copies * kind.low() as f32;
            let span = f32x16::splat(simd, copies * span);
            for strip in strips {
                for (slots, offset) in strip.0.iter_mut().zip(offsets) {
                    let field = slots.load(simd).mul_add(factor * beta, offset);
                    slots.store(if kind == UnitKind::Gaussian { field } else { span / (exp2(field) + 1.0) + low });
                }
            }
        });
        fields.clear_padding();
        if let Some(precisions) = precisions {
            self.multiply(fields, &precisions.map(f32::recip));
        }
    }

    /// Each row's Σ ln Z over its units, given their fields.
    pub fn sum_out(self, activation: Activation, fields: &Matrix) -> Vec<f64> {
        if activation.kind.is_two_valued() {
            return self.sum_out_bits(activation, fields);
        }
        let mut fields = fields.clone();
        self.activate(Activation { kind: UnitKind::Gaussian, precisions: None, ..activation }, &mut fields);
        let Some(precisions) = activation.precisions else { return self.normalise(activation.kind, &mut fields) };
        self.multiply(&mut fields, &precisions.map(|precision| precision.sqrt().recip()));
        let log_volume: f64 = precisions.values().map(|precision| -f64::from(precision).ln() / 2.0).sum();
        self.normalise(activation.kind, &mut fields).into_iter().map(|log_z| log_z + log_volume).collect()
    }

    /// Sets each of `values` to its mean if that is more than `tolerance` away, and writes the changes to `deltas`.
    pub fn update_changed(self, values: &mut Matrix, means: &Matrix, deltas: &mut Matrix, tolerance: f32) {
        dispatch!(self.simd.level, simd => for ((values, means), deltas) in values.strips.iter_mut().zip(&means.strips).zip(&mut deltas.strips) {
            for ((values, mean), delta) in values.0.iter_mut().zip(means.load(simd)).zip(&mut deltas.0) {
                let next = (mean - values.load(simd)).abs().simd_gt(tolerance).select(mean, values.load(simd));
                delta.store(next - values.load(simd));
                values.store(next);
            }
        });
    }

    /// Multiplies each error by the derivative of sigmoid or tanh, which is (mean - low) (1 - mean).
    pub fn multiply_by_derivative(self, kind: UnitKind, means: &Matrix, errors: &mut Matrix) {
        let low = kind.low() as f32;
        dispatch!(self.simd.level, simd => for (means, errors) in means.strips.iter().zip(&mut errors.strips) {
            for (mean, error) in means.load(simd).into_iter().zip(&mut errors.0) {
                error.store(error.load(simd) * (mean - low) * (-mean + 1.0));
            }
        });
    }
}
