//! Counts through the joint states of a few discrete units, to tabulate a term.

use crate::graph::domain::Finite;

pub struct JointState {
    /// Each unit, with its domain and its state.
    units: Vec<(u32, Finite, usize)>,
}

impl JointState {
    pub fn new(units: impl IntoIterator<Item = (u32, Finite)>) -> Self {
        Self { units: units.into_iter().map(|(unit, domain)| (unit, domain, 0)).collect() }
    }

    /// Moves to the joint state with this number. The first unit's state changes fastest.
    pub fn set(&mut self, mut number: usize) {
        for (_, domain, state) in &mut self.units {
            *state = number % domain.states();
            number /= domain.states();
        }
    }

    pub fn units(&self) -> &[(u32, Finite, usize)] {
        &self.units
    }

    /// It is 0 for any other unit.
    pub fn value_of(&self, wanted: usize) -> f64 {
        let found = self.units.iter().find(|&&(unit, ..)| unit as usize == wanted);
        found.map_or(0.0, |&(_, domain, state)| domain.value_of(state))
    }
}
