//! Hopfield, Gibbs and Metropolis updates of sixteen chains, by changes of one unit and moves of two.

use ebmc_core::bits::low_bits;
use ebmc_core::graph::formula::Moves;
use ebmc_core::graph::{Dynamics, Finite};
use ebmc_core::random::Stream;
use fearless_simd::{dispatch, f32x16, prelude::*};

use super::incidence::Incidence;
use super::lanes::Lanes;
use super::rule::MoveRule;
use super::runaway;
use super::state::BlockState;
use super::steps::Stepper;
use super::transfers::{Rate, Transfers};
use crate::math::uniform;
use crate::partners::{Partners, index_below};
use crate::threshold::FlipRule;
use crate::xoshiro::{Xoshiro, XoshiroState};
use crate::{Archive, Pass, SimdLevel, UpdateMode, Vector};

pub struct FormulaBlock<'i> {
    incidence: &'i Incidence<'i>,
    moves: &'i Moves,
    simd: SimdLevel,
    state: BlockState<'i>,
    free: FreeLanes,
    partners: Partners,
    stepper: Stepper<'i>,
    warmup: Option<u64>,
    /// Whether a pass in f32 has left the kept sums behind, and that pass's space for the directions of angles.
    has_stale_sums: bool,
    directions: Vec<[Vector; 2]>,
    rng_state: XoshiroState,
    passes: u64,
    pub temperature_ratios: [f64; 16],
    /// The ΔE of each of a unit's classes, and its log odds against the likeliest.
    class_energies: Vec<Lanes>,
    class_fields: Vec<Vector>,
}

/// The lanes in which each unit may change.
struct FreeLanes {
    in_use: u64,
    /// `None` if nothing is clamped.
    of_units: Option<Vec<u16>>,
}

impl FreeLanes {
    #[inline(always)]
    fn of(&self, unit: usize) -> u64 {
        self.of_units.as_ref().map_or(self.in_use, |lanes| lanes[unit].into())
    }
}

impl<'i> FormulaBlock<'i> {
    /// `free` gives each unit the lanes in which it may change.
    pub fn new(
        incidence: &'i Incidence,
        moves: &'i Moves,
        simd: SimdLevel,
        values: Vec<Vector>,
        free: Option<Vec<u16>>,
        streams: &mut [Stream],
    ) -> Self {
        let free = FreeLanes { in_use: low_bits(streams.len()), of_units: free };
        let mut block = Self {
            incidence,
            moves,
            simd,
            state: BlockState::new(incidence, simd),
            partners: Partners::new(moves, |unit| free.of(unit) != 0),
            stepper: Stepper::new(incidence, simd),
            warmup: None,
            has_stale_sums: false,
            directions: Vec::new(),
            free,
            rng_state: XoshiroState::from_streams(streams),
            passes: 0,
            temperature_ratios: [1.0; 16],
            class_energies: Vec::new(),
            class_fields: Vec::new(),
        };
        block.write(values);
        block
    }

    /// With a warm-up, the sizes of its steps are tuned only in those passes, and not in all.
    pub fn with_warmup(self, passes: Option<u64>) -> Self {
        Self { warmup: passes, ..self }
    }

    pub fn values(&self) -> &[Vector] {
        &self.state.values
    }

    /// A feasible state that it has met whose energy is not finite, with a value for each unit.
    pub fn fault(&self) -> Option<&[f32]> {
        self.state.fault.as_deref()
    }

    pub fn write(&mut self, values: Vec<Vector>) {
        self.state.write(values, self.free.in_use);
    }

    /// The ΔE of one move in the `active` lanes, which is ∞ if it is infeasible. The `kept` lanes then make it if it is not.
    pub fn try_move(&mut self, changes: &[(usize, Vector)], active: u64, kept: u64) -> [f64; 16] {
        self.refresh_if_stale();
        dispatch!(self.simd.level, _ => {
            let delta_energy = self.state.propose(changes, Lanes::of_bits(active));
            self.state.settle(Lanes::of_bits(kept) * delta_energy.test(f64::is_finite));
            delta_energy.0
        })
    }

    /// The ΔE of a step of this fraction of the longest, which is not made. An integer's is at least 1.
    pub(super) fn try_step(&mut self, direction: &[Rate], fraction: f64) -> [f64; 16] {
        let mut length = fraction.abs() * self.stepper.longest_step(direction);
        if !self.incidence.kinds[direction[0].0].is_continuous() {
            length = length.ceil().max(1.0);
        }
        let step = Lanes::splat(length.copysign(fraction));
        let delta_energy = self.stepper.propose(&mut self.state, direction, step, Lanes::ONE);
        self.state.settle(Lanes::ZERO);
        delta_energy.0
    }

    pub fn archive(&mut self, archive: &mut Archive) {
        self.refresh_if_stale();
        archive.value(&mut self.rng_state);
        archive.value(&mut self.passes);
        self.state.archive(archive);
        self.stepper.sizes.archive(archive);
    }

    pub fn archive_tuning(&mut self, archive: &mut Archive) {
        archive.value(&mut self.passes);
        self.stepper.sizes.archive(archive);
    }

    /// Returns the lanes of the chains that changed or, at some temperatures above 0, all of them.
    pub fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let is_warm = temperature > 0.0;
        self.passes += 1;
        self.stepper.begin_pass(self.passes, self.warmup);
        self.stepper.sizes.begin_pass(self.passes, self.warmup, temperature, &self.temperature_ratios);
        let (thresholds, temperature) = FlipRule::reduced(dynamics, temperature);
        let inverse_temperatures = Lanes(self.temperature_ratios).map(|ratio| (ratio * temperature).recip());
        if is_warm {
            self.check_confinement(temperature);
        }
        if self.pass_in_f32(pass, thresholds, inverse_temperatures) {
            self.has_stale_sums = true;
            return self.free.in_use;
        }
        self.refresh_if_stale();
        let changed = dispatch!(self.simd.level, simd => {
            let mut rule = MoveRule::new(thresholds, inverse_temperatures, Xoshiro::load(simd, &self.rng_state));
            let changed = self.pass(pass, &mut rule);
            self.rng_state = rule.rng.save();
            changed
        });
        runaway::check_values(self.incidence, &mut self.state);
        if pass.mode == UpdateMode::Synchronous {
            let values = std::mem::take(&mut self.state.values);
            self.write(values);
        } else if self.passes.is_multiple_of(BlockState::REFRESH_INTERVAL) {
            self.state.refresh();
        }
        changed.bits()
    }

    fn refresh_if_stale(&mut self) {
        if std::mem::take(&mut self.has_stale_sums) {
            self.state.refresh();
        }
    }

    fn check_confinement(&mut self, temperature: f64) {
        if self.incidence.unbounded.is_empty() || !self.passes.is_power_of_two() {
            return;
        }
        let is_free = |unit: usize| Lanes::of_bits(self.free.of(unit));
        if self.passes == 1 {
            runaway::check_axes(self.incidence, &self.stepper, &mut self.state, is_free, temperature);
        }
        runaway::check_ray(self.incidence, self.simd, &mut self.state, is_free, temperature);
    }

    /// Returns false, and does nothing, unless the terms have a form for it in which f32 resolves the temperature.
    #[inline(never)]
    fn pass_in_f32(&mut self, pass: &Pass, thresholds: FlipRule, inverse_temperatures: Lanes) -> bool {
        /// With terms of up to this many T, rounding moves ΔE / T by under 0.001.
        const MAX_REDUCED_ENERGY: f64 = 1000.0;
        let coldest = inverse_temperatures.0.into_iter().fold(0.0, f64::max);
        let is_resolved = |energy: f64| (1e-20..1e20).contains(&energy) && energy * coldest <= MAX_REDUCED_ENERGY;
        let Incidence { integer_pairs, angle_pairs, .. } = self.incidence;
        let is_gibbs = thresholds.dynamics == Dynamics::Gibbs && pass.mode != UpdateMode::Synchronous;
        let integers = integer_pairs.as_ref().filter(|it| is_gibbs && is_resolved(it.largest_energy));
        let angles = angle_pairs.as_ref().filter(|it| !thresholds.is_hopfield() && is_resolved(it.largest_energy));
        if integers.is_none() && angles.is_none() {
            return false;
        }
        let Self { free, state, stepper, directions, rng_state, .. } = self;
        let free = |unit: usize| free.of(unit);
        dispatch!(self.simd.level, simd => {
            let mut rule = MoveRule::new(thresholds, inverse_temperatures, Xoshiro::load(simd, rng_state));
            if let Some(integers) = integers {
                integers.pass(&pass.units, &mut state.values, free, &mut rule);
            } else if let Some(angles) = angles {
                angles.pass(&pass.units, (&mut state.values, directions), free, &mut stepper.sizes, &mut rule);
            }
            *rng_state = rule.rng.save();
        });
        true
    }

    #[inline(always)]
    fn pass<S: Simd>(&mut self, pass: &Pass, rule: &mut MoveRule<S>) -> Lanes {
        let is_synchronous = pass.mode == UpdateMode::Synchronous;
        let mut changed = Lanes::ZERO;
        let mut deferred = Vec::new();
        for unit in pass.units.iter().map(|&unit| unit as usize) {
            let is_free = match self.free.of(unit) {
                0 => continue,
                lanes => Lanes::of_bits(lanes),
            };
            if self.incidence.kinds[unit].moves_by_steps() {
                changed += self.step(&[(unit, 1.0)], is_free, rule);
            } else if self.moves.changes_alone[unit] {
                let old = Lanes::of(&self.state.values[unit]);
                let (new, is_decided) = self.candidate(unit, old, is_free, rule);
                let is_kept = if is_decided {
                    self.take_chosen(unit, [new, old], is_free, is_synchronous)
                } else {
                    let is_kept = rule.accepts(self.state.propose(&[(unit, new.narrowed())], is_free));
                    self.state.settle(if is_synchronous { Lanes::ZERO } else { is_kept });
                    is_kept
                };
                changed += is_kept;
                if is_synchronous {
                    deferred.push((unit, is_kept.select(new, old).narrowed()));
                }
            }
            for &group in self.moves.groups_of.row(unit) {
                changed += self.exchange(unit, group as usize, is_free, rule);
            }
            for (weight, members) in self.incidence.transfers.of(unit) {
                changed += self.transfer((unit, weight), members, is_free, rule);
            }
        }
        for (unit, value) in deferred {
            self.state.values[unit] = value;
        }
        changed
    }

    /// Gives a unit the class that the rule chose, unless that is deferred. Returns the lanes in which it is another.
    #[inline(always)]
    fn take_chosen(&mut self, unit: usize, [new, old]: [Lanes; 2], is_free: Lanes, is_deferred: bool) -> Lanes {
        let mut is_kept = is_free
            * new.test_with(
                old,
                #[inline(always)]
                |new, old| new != old,
            );
        if !self.incidence.is_polynomial[unit] {
            // A draw may, once in 2^40, be of an infeasible class.
            let delta_energy = self.state.propose_given(&[(unit, new.narrowed())], is_free, Some(Lanes::ZERO));
            is_kept = is_kept * delta_energy.test(f64::is_finite);
            self.state.settle(if is_deferred { Lanes::ZERO } else { is_kept });
        } else if !is_deferred {
            self.state.values[unit] = is_kept.select(new, old).narrowed();
        }
        is_kept
    }

    /// A new value for a unit, and whether the rule has already chosen it.
    #[inline(always)]
    fn candidate<S: Simd>(&mut self, unit: usize, old: Lanes, is_free: Lanes, rule: &mut MoveRule<S>) -> (Lanes, bool) {
        let kind = self.incidence.kinds[unit];
        if kind.is_two_valued() {
            return (Lanes::splat(1.0 + kind.low()) - old, false);
        }
        let domain = kind.expect_finite();
        if rule.dynamics() != Dynamics::Metropolis {
            return (self.choose_class(unit, domain, old, is_free, rule), true);
        }
        let others = (domain.states() - 1) as f64;
        let state = (Lanes::of(&Vector(*uniform(rule.rng.next()))) * others).map(f64::floor);
        let other = state + Lanes::splat(domain.value_of(0));
        (
            other
                + other.test_with(
                    old,
                    #[inline(always)]
                    |other, old| other >= old,
                ),
            false,
        )
    }

    /// Tries every class. Gibbs sampling draws one, and Hopfield dynamics takes the lowest if it is below the unit's own.
    #[inline(always)]
    fn choose_class<S: Simd>(
        &mut self,
        unit: usize,
        domain: Finite,
        old: Lanes,
        is_free: Lanes,
        rule: &mut MoveRule<S>,
    ) -> Lanes {
        let mut lowest = Lanes::ZERO;
        let first = domain.value_of(0);
        self.class_energies.resize(domain.states(), Lanes::ZERO);
        self.state.polynomial_changes(unit, first as i16, &mut self.class_energies);
        for (delta_energy, value) in self.class_energies.iter_mut().zip(domain.values()) {
            if self.incidence.is_polynomial[unit] {
                *delta_energy = self.state.without_ties(*delta_energy, Lanes::splat(self.incidence.rounding[unit]));
            } else {
                let changes = [(unit, Vector([value as f32; 16]))];
                *delta_energy = self.state.propose_given(&changes, is_free, Some(*delta_energy));
                self.state.settle(Lanes::ZERO);
            }
            lowest = lowest.zip(
                *delta_energy,
                #[inline(always)]
                |a, b| if b < a { b } else { a },
            );
        }
        if rule.dynamics() != Dynamics::Hopfield {
            self.class_fields.resize(domain.states(), Vector::ZERO);
            for (field, &delta_energy) in self.class_fields.iter_mut().zip(&self.class_energies) {
                *field = ((lowest - delta_energy) * rule.inverse_temperatures).narrowed();
            }
            let class = rule.draw_class(&mut self.class_fields, f32x16::splat(rule.rng.simd(), 1.0));
            return Lanes::of(&Vector(*class)) + Lanes::splat(first);
        }
        let mut chosen = old;
        let mut best = Lanes::ZERO;
        for (&delta_energy, value) in self.class_energies.iter().zip(domain.values()) {
            let is_better = delta_energy.test_with(
                best,
                #[inline(always)]
                |delta_energy, best| delta_energy < best,
            );
            chosen = is_better.select(Lanes::splat(value), chosen);
            best = is_better.select(delta_energy, best);
        }
        chosen
    }

    /// It is not inlined, so that models without steps keep a short loop.
    #[inline(never)]
    fn step<S: Simd>(&mut self, direction: &[Rate], is_free: Lanes, rule: &mut MoveRule<S>) -> Lanes {
        rule.rng.simd().vectorize(
            #[inline(always)]
            || self.stepper.update(&mut self.state, direction, is_free, rule),
        )
    }

    /// With one of the sum's members or, under Hopfield dynamics, with each.
    #[inline(always)]
    fn transfer<S: Simd>(&mut self, own: Rate, members: &[Rate], is_free: Lanes, rule: &mut MoveRule<S>) -> Lanes {
        let drawn = index_below(members.len(), rule.rng.next()[0]);
        let partners = if rule.dynamics() == Dynamics::Hopfield { members } else { &members[drawn..=drawn] };
        let mut changed = Lanes::ZERO;
        for direction in partners.iter().filter_map(|&other| Transfers::direction(own, other)) {
            let is_other_free = Lanes::of_bits(self.free.of(direction[1].0));
            changed += self.step(&direction, is_free * is_other_free, rule);
        }
        changed
    }

    #[inline(always)]
    fn exchange<S: Simd>(&mut self, unit: usize, group: usize, is_free: Lanes, rule: &mut MoveRule<S>) -> Lanes {
        let mut changed = Lanes::ZERO;
        let count = self.partners.count(group);
        let drawn = self.partners.drawn(group, rule.rng.next()[0]);
        for number in if count == 0 || rule.dynamics() == Dynamics::Hopfield { 0..count } else { drawn..drawn + 1 } {
            let other = self.partners.of(unit, group, number);
            let [own, others] = [self.state.values[unit], self.state.values[other]];
            let is_active = is_free
                * Lanes::of_bits(self.free.of(other))
                * Lanes::of(&own).test_with(
                    Lanes::of(&others),
                    #[inline(always)]
                    |a, b| a != b,
                );
            let is_kept = rule.accepts(self.state.propose(&[(unit, others), (other, own)], is_active));
            self.state.settle(is_kept);
            changed += is_kept;
        }
        changed
    }
}
