//! Moves that add a step to an integer, a real unit or an angle.

use std::f64::consts::TAU;

use ebmc_core::graph::{Dynamics, Interval, UnitKind};
use ebmc_core::limits::REAL_VALUE;
use fearless_simd::{dispatch, f32x16, prelude::*};

use super::incidence::Incidence;
use super::lanes::Lanes;
use super::rule::MoveRule;
use super::state::BlockState;
use super::step_sizes::StepSizes;
use super::transfers::Rate;
use crate::math::{exp2, uniform};
use crate::{SimdLevel, Vector};

/// No value goes beyond this, so that one which has passed [`REAL_VALUE`] still has a finite square.
const FAR: f64 = 4.0 * REAL_VALUE;

pub struct Stepper<'i> {
    incidence: &'i Incidence<'i>,
    simd: SimdLevel,
    pub sizes: StepSizes,
    /// Whether wide integers take steps of every size in this pass, as the others always do, and not tuned ones.
    tries_every_size: bool,
    /// Whether they descend instead. A random start may be so far out that steps would take the whole warm-up.
    descends: bool,
}

impl<'i> Stepper<'i> {
    pub fn new(incidence: &'i Incidence, simd: SimdLevel) -> Self {
        Self { incidence, simd, sizes: StepSizes::new(&incidence.kinds), tries_every_size: true, descends: false }
    }

    /// Chooses how wide integers move in a pass. Passes count from 1.
    pub fn begin_pass(&mut self, pass: u64, warmup: Option<u64>) {
        self.descends = pass == 1 && warmup.is_some_and(|warmup| warmup > 1);
        self.tries_every_size = pass % 4 == 1;
    }

    #[inline(always)]
    fn interval(&self, unit: usize) -> Interval {
        self.incidence.kinds[unit].interval().expect("it takes steps")
    }

    #[inline(always)]
    fn value(&self, state: &BlockState, unit: usize) -> Lanes {
        Lanes::decoded(self.incidence.kinds[unit], &state.values[unit])
    }

    /// One update along a direction. Returns the lanes that have moved.
    #[inline(always)]
    pub fn update<S: Simd>(
        &mut self,
        state: &mut BlockState,
        direction: &[Rate],
        is_free: Lanes,
        rule: &mut MoveRule<S>,
    ) -> Lanes {
        let unit = direction[0].0;
        let interval = self.interval(unit);
        let is_wide = interval.is_whole && self.incidence.kinds[unit].is_unlisted();
        if rule.dynamics() == Dynamics::Hopfield || is_wide && self.descends {
            return self.descend(state, direction, is_free);
        }
        let is_tuned = !interval.is_whole || is_wide && direction.len() == 1 && !self.tries_every_size;
        let mut step = if is_tuned { self.sizes.draw(unit, rule) } else { self.step_of_any_size(direction, rule) };
        if interval.is_whole {
            step = step.abs().floor().max(1.0).copysign(step);
        }
        let delta_energy = self.propose(state, direction, Lanes::of(&Vector(*step)), is_free);
        // Under Gibbs's rule, no step would be accepted more than half the time.
        let threshold = Lanes::of(&rule.metropolis_threshold());
        let is_kept = (delta_energy * rule.inverse_temperatures).test_with(
            threshold,
            #[inline(always)]
            |a, b| a < b,
        );
        state.settle(is_kept);
        if is_tuned {
            self.sizes.tune(step.simd, unit, is_kept.narrowed().load(step.simd).simd_gt(0.0));
        }
        is_kept
    }

    /// Every order of magnitude is tried, and the smallest most often. Tuning would bias learning, which keeps its chains.
    #[inline(always)]
    fn step_of_any_size<S: Simd>(&self, direction: &[Rate], rule: &mut MoveRule<S>) -> f32x16<S> {
        let octaves = (self.longest_step(direction) as f32 + 1.0).log2();
        let signed = uniform(rule.rng.next()) * 2.0 - 1.0;
        exp2(signed * signed * octaves).copysign(signed)
    }

    /// The most steps of 1 that the units' intervals hold.
    #[inline(always)]
    pub fn longest_step(&self, direction: &[Rate]) -> f64 {
        direction.iter().map(|&(unit, rate)| self.interval(unit).scale() / rate.abs()).fold(f64::INFINITY, f64::min)
    }

    /// The ΔE of a step. It is ∞ in the lanes where a unit would leave its interval, or not move at all.
    #[inline(never)]
    pub fn propose(&self, state: &mut BlockState, direction: &[Rate], step: Lanes, mut is_active: Lanes) -> Lanes {
        dispatch!(self.simd.level, _ => {
            let mut moved = [Lanes::ZERO; 2];
            for (new, &(unit, rate)) in moved.iter_mut().zip(direction) {
                let old = self.value(state, unit);
                let is_inside;
                (*new, is_inside) = self.value_within(unit, old + step * rate);
                is_active = is_active * is_inside * new.test_with(old, #[inline(always)] |new, old| new != old);
            }
            let mut changes = [(0, Vector::ZERO); 2];
            for ((change, new), &(unit, _)) in changes.iter_mut().zip(moved).zip(direction) {
                *change = (unit, is_active.select(new, self.value(state, unit)).encoded(self.incidence.kinds[unit]));
            }
            state.propose(&changes[..direction.len()], is_active)
        })
    }

    /// The value as a chain would hold it, and the lanes in which the unit may take that.
    #[inline(always)]
    fn value_within(&self, unit: usize, mut value: Lanes) -> (Lanes, Lanes) {
        let interval = self.interval(unit);
        let [low, high] = interval.ends();
        if interval.is_whole {
            return (
                value,
                value.test(
                    #[inline(always)]
                    |value| (low <= value) & (value <= high),
                ),
            );
        }
        if self.incidence.kinds[unit] == UnitKind::Angle {
            value = value - (value * TAU.recip()).map(f64::floor) * TAU;
        }
        let value = Lanes::of(&value.narrowed());
        // The energy need not be finite at an end.
        let [low, high] = [low.max(-FAR), high.min(FAR)];
        (
            value,
            value.test(
                #[inline(always)]
                |value| (low < value) & (value < high),
            ),
        )
    }

    /// Goes down to the nearest minimum along a direction, by steps that grow while they help and then shrink.
    /// Returns the lanes that have moved by a distance that counts.
    #[inline(never)]
    fn descend(&self, state: &mut BlockState, direction: &[Rate], is_free: Lanes) -> Lanes {
        const MAX_TRIES: usize = 200;
        /// The first step, the least step and the least move that counts, as fractions of a real unit's size.
        const FRACTIONS: [f64; 3] = [1e-3, 1e-7, 1e-5];
        let unit = direction[0].0;
        let interval = self.interval(unit);
        dispatch!(self.simd.level, _ => {
            let start = self.value(state, unit);
            let size = start.map(|value| value.abs().max(interval.width().min(1.0)));
            let [mut step, least, counted] = FRACTIONS.map(|it| if interval.is_whole { Lanes::ONE } else { size * it });
            let mut is_active = is_free;
            for _ in 0..MAX_TRIES {
                let mut has_moved = Lanes::ZERO;
                for sign in [1.0, -1.0] {
                    let delta_energy = self.propose(state, direction, step * sign, is_active - has_moved);
                    let is_lower = delta_energy.test(|delta| delta < 0.0);
                    state.settle(is_lower);
                    has_moved += is_lower;
                }
                step = has_moved.select(step * 2.0, step * 0.25);
                is_active = is_active * step.test_with(least, |step, least| step >= least);
                if !is_active.any() {
                    break;
                }
            }
            (self.value(state, unit) - start).abs().test_with(counted, |moved, counted| moved >= counted)
        })
    }
}
