//! One state, with all that is kept to find a move's effect quickly.

use ebmc_core::precise::CompensatedSum;
use smallvec::SmallVec;

use super::general::GeneralState;
use super::layout::SearchLayout;
use super::literals::{ONE, Steps};
use super::nogoods::NogoodState;
use super::sums::SumState;
use super::violations::Violations;

/// A unit, and the state that it is to take. A move is a list of changes to different units.
pub type Change = (usize, u16);

/// What a move would add to the energy, and to the penalty: the sum of each constraint's weight times its violation.
#[derive(Clone, Copy, Debug)]
pub struct Effect {
    pub energy: f64,
    pub penalty: f64,
}

pub struct Chain<'l> {
    pub layout: &'l SearchLayout<'l>,
    /// Roughly, the processor cycles that it has used.
    pub cycles: usize,
    states: Vec<u16>,
    /// For each literal: its value, and its slope in the energy's polynomial and look-ups.
    values: Vec<f32>,
    slopes: Vec<f64>,
    energy: EnergyTotal,
    violations: Violations,
    nogoods: NogoodState,
    sums: SumState,
    general: GeneralState,
}

/// A compensated sum, so that a large term leaves no rounding behind when it is taken out again.
#[derive(Default)]
struct EnergyTotal {
    sum: CompensatedSum,
    /// The number of terms that are left out, because they are not finite.
    not_finite: isize,
}

impl EnergyTotal {
    #[inline(always)]
    fn add(&mut self, term: f64) {
        self.sum.add(term);
    }

    #[inline(always)]
    fn replace(&mut self, old: f64, new: f64) {
        for (term, count) in [(-old, -1), (new, 1)] {
            if term.is_finite() { self.add(term) } else { self.not_finite += count }
        }
    }
}

impl<'l> Chain<'l> {
    pub fn new(layout: &'l SearchLayout, states: &[u16]) -> Self {
        Self::with_weights(layout, states.into(), layout.weights.clone())
    }

    /// Starts with every literal at 0, and gives one unit after another its state.
    fn with_weights(layout: &'l SearchLayout, states: Vec<u16>, weights: Vec<f64>) -> Self {
        let SearchLayout { literals, linear, polynomial, lookups, nogoods, sums, general, .. } = layout;
        let mut values = vec![0.0; linear.len()];
        let mut slopes = linear.clone();
        let mut energy = EnergyTotal::default();
        let mut nogood_state = nogoods.start(&weights);
        let mut sum_state = sums.start();
        let mut cycles = 1000 + 4 * linear.len() + 12 * weights.len() + 30 * general.terms.general.size();
        let mut violations = Violations::new(weights);
        values[ONE as usize] = 1.0;
        energy.add(linear[ONE as usize]);
        for (unit, &state) in states.iter().enumerate() {
            for (literal, value) in literals.in_state(unit, state) {
                energy.add(value * slopes[literal as usize]);
                cycles += 30 + polynomial.spread(literal, value, &values, &mut slopes);
                cycles += sums.add(literal, value, &values, &mut sum_state);
                values[literal as usize] = value as f32;
            }
            cycles += lookups.spread(unit, None, state, literals, &mut slopes);
            cycles += nogoods.turn::<true>(literals.test(unit, state), &mut nogood_state, &mut violations);
        }
        sums.keep(&mut sum_state, &mut violations, |old, new| energy.replace(old, new));
        let value_of = |unit: usize| literals.domains[unit].value_of(states[unit].into());
        let general = general.start(value_of, &mut violations, |old, new| energy.replace(old, new));
        Self {
            layout,
            cycles,
            states,
            values,
            slopes,
            energy,
            violations,
            nogoods: nogood_state,
            sums: sum_state,
            general,
        }
    }

    /// Moves to another state, and recomputes all that is kept. The weights stay.
    pub fn reset(&mut self, states: Vec<u16>) {
        let fresh = Self::with_weights(self.layout, states, std::mem::take(&mut self.violations.weights));
        *self = Self { cycles: self.cycles + fresh.cycles, ..fresh };
    }

    /// Each unit's class, or 0 for off and 1 for on.
    #[inline(always)]
    pub fn states(&self) -> &[u16] {
        &self.states
    }

    /// `None` if some term is not finite.
    #[inline(always)]
    pub fn energy(&self) -> Option<f64> {
        (self.energy.not_finite == 0).then_some(self.energy.sum.value())
    }

    #[inline(always)]
    pub fn broken(&self) -> &[u32] {
        &self.violations.broken
    }

    #[inline(always)]
    pub fn is_feasible(&self) -> bool {
        self.layout.is_soft || self.broken().is_empty()
    }

    /// In a state that is not feasible, the sum of the constraints' violations, without their weights.
    #[inline(always)]
    pub fn violation(&self) -> f64 {
        self.violations.total.max(f64::MIN_POSITIVE)
    }

    #[inline(always)]
    pub fn weight(&self, constraint: u32) -> f64 {
        self.violations.weights[constraint as usize]
    }

    #[inline(always)]
    pub fn set_weight(&mut self, constraint: u32, weight: f64) {
        let change = weight - std::mem::replace(&mut self.violations.weights[constraint as usize], weight);
        if (constraint as usize) < self.layout.nogoods.tests.count() {
            self.layout.nogoods.reweigh(constraint, change, &mut self.nogoods);
        }
        self.cycles += 25;
    }

    #[inline(always)]
    fn steps(&self, (unit, new): Change) -> Steps {
        self.layout.literals.steps(unit, self.states[unit], new)
    }

    /// The effect of a change on its own, in the terms that have slopes.
    #[inline(always)]
    fn by_slopes(&self, [(old, _), (new, _), (value, rise)]: &Steps) -> Effect {
        let [old, new, value] = [*old as usize, *new as usize, *value as usize];
        Effect {
            energy: self.slopes[new] - self.slopes[old] + rise * self.slopes[value],
            penalty: self.nogoods.slopes[new] - self.nogoods.slopes[old],
        }
    }

    /// The effect of a move of one unit.
    #[inline(always)]
    pub fn try_change(&mut self, change: Change) -> Effect {
        let steps = self.steps(change);
        let mut effect = self.by_slopes(&steps);
        self.cycles += 16;
        if !(self.layout.sums.is_empty() && self.layout.general.is_empty()) {
            self.add_to_move(change, &steps);
            self.undo_move(&mut effect);
        }
        effect
    }

    /// The effect of two units taking each other's states, which differ.
    #[inline(always)]
    pub fn try_exchange(&mut self, first: usize, second: usize) -> Effect {
        let SearchLayout { polynomial, lookups, nogoods, sums, general, .. } = self.layout;
        let [a, b] = [self.states[first], self.states[second]];
        if polynomial.has_factors() {
            return self.try_move(&[(first, b), (second, a)]);
        }
        let steps = [self.steps((first, b)), self.steps((second, a))];
        let mut effect = self.by_slopes(&steps[0]);
        let alone = self.by_slopes(&steps[1]);
        effect.energy += alone.energy;
        self.cycles += 30;
        if !polynomial.is_empty() {
            effect.energy += polynomial.interaction(&steps[0], &steps[1]);
            self.cycles += 40;
        }
        if !lookups.is_empty() {
            effect.energy += lookups.interaction([first, second], [a, b], [b, a]);
            self.cycles += 30;
        }
        if !(nogoods.is_empty() && sums.is_empty() && general.is_empty()) {
            self.add_to_move((first, b), &steps[0]);
            self.write(&steps[0], 1.0);
            effect.penalty += self.penalty_afresh(&steps[1]);
            self.add_to_move((second, a), &steps[1]);
            self.write(&steps[0], -1.0);
            self.undo_move(&mut effect);
        }
        effect
    }

    /// The effect of any move.
    pub fn try_move(&mut self, changes: &[Change]) -> Effect {
        let SearchLayout { linear, polynomial, lookups, .. } = self.layout;
        let mut effect = Effect { energy: 0.0, penalty: 0.0 };
        let undoing: SmallVec<[Change; 32]> = changes.iter().map(|&(unit, _)| (unit, self.states[unit])).collect();
        for &(unit, new) in changes {
            let steps = self.steps((unit, new));
            let (of_lookups, cycles) = lookups.change(unit, new, &self.states);
            effect.energy += of_lookups;
            self.cycles += 80 + cycles;
            for (literal, change) in steps {
                let (slope, cycles) = polynomial.slope(literal, &self.values);
                effect.energy += change * (linear[literal as usize] + slope);
                self.cycles += cycles;
            }
            effect.penalty += self.penalty_afresh(&steps);
            self.add_to_move((unit, new), &steps);
            self.write(&steps, 1.0);
            self.states[unit] = new;
        }
        for (unit, old) in undoing {
            self.write(&self.steps((unit, old)), 1.0);
            self.states[unit] = old;
        }
        self.undo_move(&mut effect);
        effect
    }

    pub fn make(&mut self, changes: &[Change]) {
        let SearchLayout { literals, polynomial, lookups, nogoods, sums, general, .. } = self.layout;
        for &(unit, new) in changes {
            let steps = self.steps((unit, new));
            self.energy.add(self.by_slopes(&steps).energy);
            self.add_to_move((unit, new), &steps);
            self.cycles += 80;
            for (literal, change) in steps {
                self.cycles += polynomial.spread(literal, change, &self.values, &mut self.slopes);
            }
            if !lookups.is_empty() {
                self.cycles += lookups.spread(unit, Some(self.states[unit]), new, literals, &mut self.slopes);
            }
            self.cycles += nogoods.turn::<false>(steps[0].0, &mut self.nogoods, &mut self.violations);
            self.cycles += nogoods.turn::<true>(steps[1].0, &mut self.nogoods, &mut self.violations);
            self.write(&steps, 1.0);
            self.states[unit] = new;
        }
        sums.keep(&mut self.sums, &mut self.violations, |old, new| self.energy.replace(old, new));
        if !general.is_empty() {
            self.cycles += general.propagate(&mut self.general);
            general.keep(&mut self.general, &mut self.violations, |old, new| self.energy.replace(old, new));
        }
    }

    /// A `direction` of -1 takes the steps back.
    #[inline(always)]
    fn write(&mut self, steps: &Steps, direction: f64) {
        steps.iter().for_each(|&(literal, change)| self.values[literal as usize] += (direction * change) as f32);
    }

    /// The nogoods' part of a change's penalty, after earlier changes that the slopes do not know of.
    #[inline(always)]
    fn penalty_afresh(&mut self, steps: &Steps) -> f64 {
        let [old, new] =
            [0, 1].map(|step| self.layout.nogoods.slope(steps[step].0, &self.values, &self.violations.weights));
        self.cycles += old.1 + new.1;
        new.0 - old.0
    }

    /// Passes a change to the sums and the general graph.
    #[inline(always)]
    fn add_to_move(&mut self, (unit, new): Change, steps: &Steps) {
        let SearchLayout { literals, sums, general, .. } = self.layout;
        for &(literal, change) in steps {
            self.cycles += sums.add(literal, change, &self.values, &mut self.sums);
        }
        general.set(unit, literals.domains[unit].value_of(new.into()), &mut self.general);
        self.cycles += 15;
    }

    #[inline(always)]
    fn undo_move(&mut self, effect: &mut Effect) {
        let SearchLayout { sums, general, .. } = self.layout;
        let mut add = |[energy, penalty]: [f64; 2]| {
            *effect = Effect { energy: effect.energy + energy, penalty: effect.penalty + penalty }
        };
        add(sums.undo(&mut self.sums, &self.violations));
        if !general.is_empty() {
            self.cycles += general.propagate(&mut self.general);
            add(general.undo(&mut self.general, &self.violations));
        }
    }
}
