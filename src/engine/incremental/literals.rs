//! Numbers every literal: each unit has a test for each of its states, and then its own value.

use std::ops::Range;

use crate::graph::UnitKind;
use crate::graph::formula::Literal;

/// The number of the literal that is always 1.
pub const ONE: u32 = 0;

pub struct Literals {
    pub kinds: Vec<UnitKind>,
    /// Each unit's first literal, and then the number of literals.
    firsts: Vec<u32>,
}

/// The literals that a unit's move changes, each with its change.
pub type Steps = [(u32, f64); 3];

impl Literals {
    pub fn new(kinds: Vec<UnitKind>) -> Self {
        let mut firsts = vec![ONE + 1];
        kinds.iter().for_each(|kind| firsts.push(firsts[firsts.len() - 1] + kind.states() as u32 + 1));
        Self { kinds, firsts }
    }

    pub fn count(&self) -> usize {
        self.firsts[self.kinds.len()] as usize
    }

    #[inline(always)]
    pub fn of_unit(&self, unit: usize) -> Range<u32> {
        self.firsts[unit]..self.firsts[unit + 1]
    }

    pub fn unit_of(&self, literal: u32) -> usize {
        self.firsts.partition_point(|&first| first <= literal) - 1
    }

    #[inline(always)]
    pub fn test(&self, unit: usize, state: u16) -> u32 {
        self.firsts[unit] + u32::from(state)
    }

    pub fn number(&self, literal: Literal) -> u32 {
        self.as_test(literal).unwrap_or(self.firsts[literal.unit as usize + 1] - 1)
    }

    /// `None` for the value of a unit that is not a bit.
    pub fn as_test(&self, Literal { unit, equals }: Literal) -> Option<u32> {
        let state = equals.or((self.kinds[unit as usize] == UnitKind::Binary).then_some(1))?;
        Some(self.test(unit as usize, state.max(0) as u16))
    }

    #[inline(always)]
    pub fn steps(&self, unit: usize, old: u16, new: u16) -> Steps {
        let (own, span) = (self.of_unit(unit), if self.kinds[unit] == UnitKind::Spin { 2.0 } else { 1.0 });
        let rise = span * (f64::from(new) - f64::from(old));
        [(own.start + u32::from(old), -1.0), (own.start + u32::from(new), 1.0), (own.end - 1, rise)]
    }

    /// The literals of a unit that are not 0 in one of its states, each with its value.
    pub fn in_state(&self, unit: usize, state: u16) -> [(u32, f64); 2] {
        [(self.test(unit, state), 1.0), (self.of_unit(unit).end - 1, self.kinds[unit].value_of(state.into()))]
    }
}
