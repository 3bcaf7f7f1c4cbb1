//! Hopfield, Gibbs and Metropolis updates of sixteen chains, by changes of one unit and exchanges between two.

use ebmc_core::bits::low_bits;
use ebmc_core::graph::formula::Moves;
use ebmc_core::graph::{Dynamics, UnitKind};
use ebmc_core::random::Stream;
use fearless_simd::{dispatch, prelude::*};

use super::incidence::Incidence;
use super::lanes::Lanes;
use super::rule::MoveRule;
use super::state::BlockState;
use crate::math::uniform;
use crate::partners::Partners;
use crate::threshold::FlipRule;
use crate::xoshiro::{Xoshiro, XoshiroState};
use crate::{Archive, Pass, SimdLevel, UpdateMode, Vector};

pub struct FormulaBlock<'i> {
    incidence: &'i Incidence<'i>,
    moves: &'i Moves,
    simd: SimdLevel,
    state: BlockState<'i>,
    in_use: u64,
    /// For each unit, the lanes in which it may change.
    free: Option<Vec<u16>>,
    partners: Partners,
    rng_state: XoshiroState,
    passes: u64,
    pub temperature_ratios: [f64; 16],
    /// The ΔE of each of a unit's classes, and its log odds against the likeliest.
    class_energies: Vec<Lanes>,
    class_fields: Vec<Vector>,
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
        let mut block = Self {
            incidence,
            moves,
            simd,
            state: BlockState::new(incidence, simd),
            in_use: low_bits(streams.len()),
            partners: Partners::new(moves, |unit| free.as_ref().is_none_or(|free| free[unit] != 0)),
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

    pub fn values(&self) -> &[Vector] {
        &self.state.values
    }

    /// A feasible state that it has met whose energy is not finite, with a value for each unit.
    pub fn fault(&self) -> Option<&[f32]> {
        self.state.fault.as_deref()
    }

    pub fn write(&mut self, values: Vec<Vector>) {
        self.state.write(values, self.in_use);
    }

    /// The ΔE of one move in the `active` lanes, which is ∞ if it is infeasible. The `kept` lanes then make it if it is not.
    pub fn try_move(&mut self, changes: &[(usize, Vector)], active: u64, kept: u64) -> [f64; 16] {
        dispatch!(self.simd.level, _ => {
            let delta_energy = self.state.propose(changes, Lanes::of_bits(active));
            self.state.settle(Lanes::of_bits(kept) * delta_energy.test(f64::is_finite));
            delta_energy.0
        })
    }

    pub fn archive(&mut self, archive: &mut Archive) {
        archive.value(&mut self.rng_state);
        archive.value(&mut self.passes);
        self.state.archive(archive);
    }

    /// Returns the lanes of the chains that changed.
    pub fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let (thresholds, temperature) = FlipRule::reduced(dynamics, temperature);
        self.passes += 1;
        let changed = dispatch!(self.simd.level, simd => {
            let mut rule = MoveRule {
                dynamics: thresholds.dynamics,
                inverse_temperatures: Lanes(self.temperature_ratios).map(|ratio| (ratio * temperature).recip()),
                thresholds,
                rng: Xoshiro::load(simd, &self.rng_state),
            };
            let changed = self.pass(pass, &mut rule);
            self.rng_state = rule.rng.save();
            changed
        });
        if pass.mode == UpdateMode::Synchronous {
            let values = std::mem::take(&mut self.state.values);
            self.write(values);
        } else if self.passes.is_multiple_of(BlockState::REFRESH_INTERVAL) {
            self.state.refresh();
        }
        changed.bits()
    }

    #[inline(always)]
    fn pass<S: Simd>(&mut self, pass: &Pass, rule: &mut MoveRule<S>) -> Lanes {
        let is_synchronous = pass.mode == UpdateMode::Synchronous;
        let in_use = Lanes::of_bits(self.in_use);
        let mut changed = Lanes::ZERO;
        let mut deferred = Vec::new();
        for unit in pass.units.iter().map(|&unit| unit as usize) {
            let is_free = match &self.free {
                Some(free) if free[unit] == 0 => continue,
                Some(free) => Lanes::of_bits(free[unit].into()),
                None => in_use,
            };
            if self.moves.changes_alone[unit] {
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
        match (self.incidence.kinds[unit], rule.dynamics) {
            (UnitKind::Categorical(classes), Dynamics::Metropolis) => {
                let others = f64::from(classes - 1);
                let other = (Lanes::of(&Vector(*uniform(rule.rng.next()))) * others).map(f64::floor);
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
            (UnitKind::Categorical(classes), _) => (self.choose_class(unit, classes, old, is_free, rule), true),
            (kind, _) => (Lanes::splat(1.0 + kind.low()) - old, false),
        }
    }

    /// Tries every class. Gibbs sampling draws one, and Hopfield dynamics takes the lowest if it is below the unit's own.
    #[inline(always)]
    fn choose_class<S: Simd>(
        &mut self,
        unit: usize,
        classes: u16,
        old: Lanes,
        is_free: Lanes,
        rule: &mut MoveRule<S>,
    ) -> Lanes {
        let mut lowest = Lanes::ZERO;
        self.class_energies.resize(classes.into(), Lanes::ZERO);
        self.state.polynomial_changes(unit, &mut self.class_energies);
        for (delta_energy, class) in self.class_energies.iter_mut().zip(0u16..) {
            if self.incidence.is_polynomial[unit] {
                *delta_energy = self.state.without_ties(*delta_energy, Lanes::splat(self.incidence.rounding[unit]));
            } else {
                let changes = [(unit, Vector([class.into(); 16]))];
                *delta_energy = self.state.propose_given(&changes, is_free, Some(*delta_energy));
                self.state.settle(Lanes::ZERO);
            }
            lowest = lowest.zip(
                *delta_energy,
                #[inline(always)]
                |a, b| if b < a { b } else { a },
            );
        }
        if rule.dynamics != Dynamics::Hopfield {
            self.class_fields.resize(classes.into(), Vector::ZERO);
            for (field, &delta_energy) in self.class_fields.iter_mut().zip(&self.class_energies) {
                *field = ((lowest - delta_energy) * rule.inverse_temperatures).narrowed();
            }
            return rule.draw_class(&mut self.class_fields);
        }
        let mut chosen = old;
        let mut best = Lanes::ZERO;
        for (&delta_energy, class) in self.class_energies.iter().zip(0u16..) {
            let is_better = delta_energy.test_with(
                best,
                #[inline(always)]
                |delta_energy, best| delta_energy < best,
            );
            chosen = is_better.select(Lanes::splat(class.into()), chosen);
            best = is_better.select(delta_energy, best);
        }
        chosen
    }

    #[inline(always)]
    fn exchange<S: Simd>(&mut self, unit: usize, group: usize, is_free: Lanes, rule: &mut MoveRule<S>) -> Lanes {
        let mut changed = Lanes::ZERO;
        let count = self.partners.count(group);
        let drawn = self.partners.drawn(group, rule.rng.next()[0]);
        for number in if count == 0 || rule.dynamics == Dynamics::Hopfield { 0..count } else { drawn..drawn + 1 } {
            let other = self.partners.of(unit, group, number);
            let [own, others] = [self.state.values[unit], self.state.values[other]];
            let mut is_active = is_free
                * Lanes::of(&own).test_with(
                    Lanes::of(&others),
                    #[inline(always)]
                    |a, b| a != b,
                );
            if let Some(free) = &self.free {
                is_active = is_active * Lanes::of_bits(free[other].into());
            }
            let is_kept = rule.accepts(self.state.propose(&[(unit, others), (other, own)], is_active));
            self.state.settle(is_kept);
            changed += is_kept;
        }
        changed
    }
}
