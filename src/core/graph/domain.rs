//! The values that a unit can take, apart from how its slots hold them and what constrains them.

use std::ops::Range;

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use crate::limits::CLASSES;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    Finite(Finite),
    /// Too many to list.
    Interval(Interval),
    /// Those of a gaussian unit.
    Real,
}

/// The numbers between two ends, which may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// Whether it holds only whole numbers. The others are held in f32, and so are their ends.
    pub is_whole: bool,
}

impl Interval {
    pub const CIRCLE: Self = Self { low: 0.0, high: std::f32::consts::TAU as f64, is_whole: false };

    #[inline]
    pub fn ends(self) -> [f64; 2] {
        [self.low, self.high]
    }

    #[inline]
    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// A length that suits it, until more is known: its width, or else 1.
    #[inline]
    pub fn scale(self) -> f64 {
        if self.width().is_finite() { self.width() } else { 1.0 }
    }

    /// About half of the values that [`draw`](Self::draw) gives are above it.
    pub fn middle(self) -> f64 {
        match [self.low.is_finite(), self.high.is_finite()] {
            [true, true] => self.low.midpoint(self.high),
            [true, false] => self.low + 1.0,
            [false, true] => self.high - 1.0,
            [false, false] => 0.0,
        }
    }

    /// The nearest number that a unit can hold. It may lie beyond an end.
    pub fn rounded(self, value: f64) -> f64 {
        if self.is_whole { value.round() } else { (value as f32).into() }
    }

    pub fn has_value(self, value: f64) -> bool {
        (self.low..=self.high).contains(&self.rounded(value)) && (!self.is_whole || value.fract() == 0.0)
    }

    /// Uniform between two ends, and otherwise near the one end or 0. A real number is never at an end, where its energy
    /// need not be finite.
    pub fn draw(self, rng: &mut impl RngExt) -> f64 {
        let [low, high] = self.ends();
        if self.is_whole {
            return rng.random_range(low as i32..=high as i32).into();
        }
        let value = match [low.is_finite(), high.is_finite()] {
            [true, true] => rng.random_range(low..high),
            [true, false] => low + rng.sample::<f64, _>(Exp1),
            [false, true] => high - rng.sample::<f64, _>(Exp1),
            [false, false] => rng.sample(StandardNormal),
        };
        (value as f32).clamp((low as f32).next_up(), (high as f32).next_down()).into()
    }
}

/// Equally spaced whole numbers. Its *states* number them from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finite {
    states: u16,
    lowest: i16,
    step: u8,
}

impl Finite {
    pub const SPIN: Self = Self { states: 2, lowest: -1, step: 2 };

    /// The numbers from 0 to `states` - 1.
    pub const fn below(states: u16) -> Self {
        Self { states, lowest: 0, step: 1 }
    }

    /// The numbers from `low` to `high`, if they are few enough.
    #[inline]
    pub fn between(low: i32, high: i32) -> Option<Self> {
        let fits = low >= i16::MIN.into() && high <= i16::MAX.into() && high - low < CLASSES as i32;
        fits.then(|| Self { states: (high - low + 1) as u16, lowest: low as i16, step: 1 })
    }

    #[inline]
    pub fn states(self) -> usize {
        self.states.into()
    }

    /// How much the value rises from one state to the next.
    #[inline]
    pub fn step(self) -> f64 {
        self.step.into()
    }

    #[inline]
    pub fn value_of(self, state: usize) -> f64 {
        (i64::from(self.lowest) + i64::from(self.step) * state as i64) as f64
    }

    /// The state that has this value.
    #[inline]
    pub fn state_of(self, value: f64) -> u16 {
        ((value - f64::from(self.lowest)) / self.step()) as u16
    }

    pub fn values(self) -> impl Iterator<Item = f64> {
        (0..self.states()).map(move |state| self.value_of(state))
    }

    /// The lowest value and the highest.
    #[inline]
    pub fn ends(self) -> [f64; 2] {
        [self.value_of(0), self.value_of(self.states() - 1)]
    }

    #[inline]
    pub fn has_value(self, value: f64) -> bool {
        let state = (value - self.value_of(0)) / self.step();
        state.fract() == 0.0 && (0.0..self.states() as f64).contains(&state)
    }
}

/// A unit's only slot holds its value. If it has more, each state has one, which is 1 in that state and otherwise 0.
impl Finite {
    /// The value in one state of `slot`, which is among the unit's `slots`.
    #[inline]
    pub fn slot_value(self, state: usize, slot: usize, slots: &Range<usize>) -> f64 {
        if slots.len() == 1 { self.value_of(state) } else { (slot == slots.start + state).into() }
    }

    #[inline]
    pub fn write(self, state: usize, slots: &mut [f64]) {
        if let [value] = slots {
            *value = self.value_of(state);
        } else {
            slots.fill(0.0);
            slots[state] = 1.0;
        }
    }

    /// The slots' means, given the probability of each state.
    #[inline]
    pub fn write_means(self, probabilities: &[f64], slots: &mut [f64]) {
        if let [mean] = slots {
            *mean = self.values().zip(probabilities).map(|(value, probability)| value * probability).sum();
        } else {
            slots.copy_from_slice(probabilities);
        }
    }

    /// The energy of each state, given the slots' fields.
    #[inline]
    pub fn energies(self, fields: &[f64]) -> impl Iterator<Item = f64> + Clone {
        let energy = move |state| if let [field] = fields { -field * self.value_of(state) } else { -fields[state] };
        (0..self.states()).map(energy)
    }
}
