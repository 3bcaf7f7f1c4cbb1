//! Counts through the joint states of a few discrete units, to tabulate a term.

use crate::graph::layer::UnitKind;

pub struct JointState {
    /// Each unit, with its type and its state.
    units: Vec<(u32, UnitKind, usize)>,
}

impl JointState {
    pub fn new(units: impl IntoIterator<Item = (u32, UnitKind)>) -> Self {
        Self { units: units.into_iter().map(|(unit, kind)| (unit, kind, 0)).collect() }
    }

    /// Moves to the joint state with this number. The first unit's state changes fastest.
    pub fn set(&mut self, mut number: usize) {
        for (_, kind, state) in &mut self.units {
            *state = number % kind.states();
            number /= kind.states();
        }
    }

    pub fn units(&self) -> &[(u32, UnitKind, usize)] {
        &self.units
    }

    /// It is 0 for any other unit.
    pub fn value_of(&self, wanted: usize) -> f64 {
        let found = self.units.iter().find(|&&(unit, ..)| unit as usize == wanted);
        found.map_or(0.0, |&(_, kind, state)| kind.value_of(state))
    }
}
