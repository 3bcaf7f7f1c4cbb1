//! The sizes of the steps of real units, angles and wide integers, which each chain tunes to the share that it accepts.

use ebmc_core::graph::{Interval, UnitKind};
use ebmc_core::limits::REAL_VALUE;
use fearless_simd::{f32x16, mask32x16, prelude::*};

use super::rule::MoveRule;
use crate::math::uniform;
use crate::{Archive, VALUE_LANES, Vector};

/// The share of the steps that tuning wants accepted.
const ACCEPTANCE: f64 = 1.0 / 3.0;

pub struct StepSizes {
    /// For each unit, its size in each chain, and the least and most that this may be. They are empty if no unit is tuned.
    sizes: Vec<Vector>,
    limits: Vec<[f32; 2]>,
    /// The factors on a size after a rejection and after an acceptance. `None` once tuning is over.
    factors: Option<[f32; 2]>,
    /// √(temperature ratio), to which a step is proportional.
    spread: Vector,
    /// ln T in the last pass.
    log_temperature: f64,
}

impl StepSizes {
    pub fn new(kinds: &[UnitKind]) -> Self {
        let kinds = if kinds.iter().any(|kind| kind.is_unlisted()) { kinds } else { &[] };
        let intervals = kinds.iter().map(|kind| kind.interval().unwrap_or(Interval::CIRCLE));
        let limits = |it: Interval| [if it.is_whole { 1.0 } else { 1e-30 }, it.width().min(REAL_VALUE) as f32];
        Self {
            sizes: intervals.clone().map(|it| Vector([(it.scale() / 4.0) as f32; VALUE_LANES])).collect(),
            limits: intervals.map(limits).collect(),
            factors: None,
            spread: Vector::ZERO,
            log_temperature: 0.0,
        }
    }

    /// Passes count from 1. Without a warm-up of so many passes, the sizes are tuned throughout.
    pub fn begin_pass(
        &mut self,
        pass: u64,
        warmup: Option<u64>,
        temperature: f64,
        temperature_ratios: &[f64; VALUE_LANES],
    ) {
        if self.sizes.is_empty() {
            return;
        }
        let change = (temperature.ln() - std::mem::replace(&mut self.log_temperature, temperature.ln())).abs();
        // ln size changes by rate x (accepted - ACCEPTANCE). The first rates can find any scale.
        let first = 4.0 / (pass as f64).sqrt();
        let rate = match warmup {
            Some(warmup) => (pass <= warmup).then_some(first.max(0.15)),
            // A rate of 0.1 biases a variance by about 2%, so it falls as far as the changes of T allow. At T = 0, NaN gives 0.3.
            None => Some(first.min(30.0 / pass as f64).max(0.01).max((20.0 * change).min(0.3))),
        };
        self.factors = rate.map(|rate| [-ACCEPTANCE, 1.0 - ACCEPTANCE].map(|excess| (rate * excess).exp() as f32));
        self.spread = Vector(temperature_ratios.map(|ratio| ratio.sqrt() as f32));
    }

    /// A step of over k sizes has a chance of 1 / (3 k²), which lets a chain leave a narrow well.
    #[inline(always)]
    pub fn draw<S: Simd>(&self, unit: usize, rule: &mut MoveRule<S>) -> f32x16<S> {
        let signed = uniform(rule.rng.next()) * 2.0 - 1.0;
        let size = self.sizes[unit].load(signed.simd) * self.spread.load(signed.simd);
        signed * size / uniform(rule.rng.next()).sqrt()
    }

    #[inline(always)]
    pub fn tune<S: Simd>(&mut self, simd: S, unit: usize, is_kept: mask32x16<S>) {
        let Some([down, up]) = self.factors else { return };
        let sizes = self.sizes[unit].load(simd);
        let [least, most] = self.limits[unit];
        self.sizes[unit].store(is_kept.select(sizes * up, sizes * down).max(least).min(most));
    }

    pub fn archive(&mut self, archive: &mut Archive) {
        if !self.sizes.is_empty() {
            self.sizes.iter_mut().for_each(|sizes| archive.value(sizes));
            archive.value(&mut self.log_temperature);
        }
    }
}
