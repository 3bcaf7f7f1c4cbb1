//! One unit's new value in sixteen chains, given its fields.

use ebmc_core::graph::{Conditional, Dynamics, UnitKind};
use fearless_simd::{f32x16, mask32x16, prelude::*};

use crate::Vector;
use crate::classes::{class_probabilities, draw_classes};
use crate::math::{exp2, normal, uniform};
use crate::threshold::FlipRule;
use crate::xoshiro::Xoshiro;

pub struct UnitSampler<S: Simd> {
    pub simd: S,
    pub rule: FlipRule,
    /// The energy that a field of 1 stands for.
    pub step: f32,
    /// √T, a gaussian's standard deviation.
    pub sd: f32x16<S>,
    /// Each lane's multiple of the rule's temperature.
    pub temperature_ratios: f32x16<S>,
    pub rng: Xoshiro<S>,
    /// 1 over the precision of the gaussian unit that is being updated.
    pub variance: f32,
}

impl<S: Simd> UnitSampler<S> {
    /// Replaces the field of each of the unit's slots with its new value.
    #[inline(always)]
    pub fn decide(&mut self, kind: UnitKind, slots: &mut [Vector], old: &[Vector]) {
        let simd = self.simd;
        let field = slots[0].load(simd);
        let low = kind.low() as f32;
        let span = kind.span() as f32;
        let value = match (kind.conditional(), self.rule.dynamics) {
            (Conditional::Categorical, Dynamics::Metropolis) => return self.propose_class(slots, old),
            (Conditional::Categorical, _) => return self.softmax(slots),
            (Conditional::Normal, Dynamics::MeanField) => field * (self.step * self.variance),
            (Conditional::Normal, _) => normal(self.rng.next(), self.rng.next())
                .mul_add(self.sd * self.variance.sqrt(), field * (self.step * self.variance)),
            (Conditional::Bernoulli, Dynamics::MeanField) => {
                f32x16::splat(simd, span) / (exp2(field * (-span / self.rule.log2_scale)) + 1.0) + low
            }
            (Conditional::Bernoulli, _) => {
                let on = old[0].load(simd).simd_eq(1.0).to_bitmask() as u16;
                let thresholds = self.rule.draw_one(self.rng.next()).load(simd) * self.temperature_ratios;
                let flips = self.rule.flips(simd, field * span, on, &Vector(*thresholds));
                self.select(mask32x16::from_bitmask(simd, (on ^ flips).into()), low)
            }
        };
        slots[0].store(value);
    }

    #[inline(always)]
    fn select(&self, is_on: mask32x16<S>, low: f32) -> f32x16<S> {
        is_on.select(f32x16::splat(self.simd, 1.0), f32x16::splat(self.simd, low))
    }

    /// p(class) ∝ exp(field / T). Mean field keeps the probabilities, and Gibbs sampling draws a class.
    #[inline(always)]
    pub fn softmax(&mut self, slots: &mut [Vector]) {
        let simd = self.simd;
        let inverse_temperature = f32x16::splat(simd, 1.0) / (self.temperature_ratios * self.rule.log2_scale);
        // Mean field draws too, so that a run goes on from a checkpoint with the draws that it would have had.
        let noise = uniform(self.rng.next());
        if self.rule.dynamics == Dynamics::MeanField {
            return class_probabilities(simd, slots, inverse_temperature);
        }
        let class = draw_classes(simd, slots, inverse_temperature, noise);
        for (index, slot) in slots.iter_mut().enumerate() {
            slot.store(self.select(class.simd_eq(index as u32), 0.0));
        }
    }

    /// Metropolis proposes one of the other classes, uniformly.
    #[inline(always)]
    fn propose_class(&mut self, slots: &mut [Vector], old: &[Vector]) {
        let simd = self.simd;
        let zero = f32x16::splat(simd, 0.0);
        let mut class = zero;
        let mut gap = zero;
        for (index, (field, on)) in slots.iter().zip(old).enumerate() {
            class = on.load(simd).mul_add(index as f32, class);
            gap = on.load(simd).mul_add(field.load(simd), gap);
        }
        let others = slots.len() as f32 - 1.0;
        let other = (uniform(self.rng.next()) * others).floor().min(others - 1.0);
        let proposed = other + self.select(other.simd_ge(class), 0.0);
        for (index, field) in slots.iter().enumerate() {
            gap -= proposed.simd_eq(index as f32).select(field.load(simd), zero);
        }
        let accepted = self.rule.flips(simd, gap, u16::MAX, &self.rule.draw_one(self.rng.next()));
        let class = mask32x16::from_bitmask(simd, accepted.into()).select(proposed, class);
        for (index, slot) in slots.iter_mut().enumerate() {
            slot.store(self.select(class.simd_eq(index as f32), 0.0));
        }
    }
}
