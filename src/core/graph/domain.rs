//! The values that a unit can take, apart from how its slots hold them and what constrains them.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Finite(Finite),
    Real,
}

/// Equally spaced whole numbers. Its *states* number them from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finite {
    states: u16,
    lowest: i8,
    step: u8,
}

impl Finite {
    pub const SPIN: Self = Self { states: 2, lowest: -1, step: 2 };

    /// The numbers from 0 to `states` - 1.
    pub const fn below(states: u16) -> Self {
        Self { states, lowest: 0, step: 1 }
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
