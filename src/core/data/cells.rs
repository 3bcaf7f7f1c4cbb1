//! The storage of a table's numbers.

use std::ops::Range;

/// Cells in the narrowest storage that holds them all exactly. Pixels and states take a quarter of the room of f64.
#[derive(Clone, Debug)]
pub enum Cells {
    Integer(Vec<i16>),
    Real(Vec<f64>),
}

const UNKNOWN: i16 = i16::MIN;

impl Default for Cells {
    fn default() -> Self {
        Self::Integer(Vec::new())
    }
}

impl Cells {
    #[inline]
    pub fn push(&mut self, value: f64) {
        match self {
            Self::Integer(cells) if f64::from(value as i16) == value && value as i16 != UNKNOWN => {
                cells.push(value as i16)
            }
            Self::Integer(cells) if value.is_nan() => cells.push(UNKNOWN),
            Self::Integer(_) => self.widen(value),
            Self::Real(cells) => cells.push(value),
        }
    }

    #[cold]
    fn widen(&mut self, next: f64) {
        let Self::Integer(integers) = &self else { return };
        let mut cells = Vec::with_capacity(integers.capacity());
        cells.extend((0..self.len()).map(|index| self.get(index)).chain([next]));
        *self = Self::Real(cells);
    }

    pub fn with_capacity(count: usize) -> Self {
        Self::Integer(Vec::with_capacity(count))
    }

    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        match self {
            Self::Integer(cells) if cells[index] == UNKNOWN => f64::NAN,
            Self::Integer(cells) => cells[index].into(),
            Self::Real(cells) => cells[index],
        }
    }

    /// The offset in `range` of the first cell that meets a condition.
    #[inline]
    pub(super) fn position(&self, range: Range<usize>, condition: impl Fn(f64) -> bool) -> Option<usize> {
        match self {
            // Most rows hold only 0, 1 and -1, so a vectorised pass can rule them out first.
            Self::Integer(cells) => {
                let matches = [-1.0, 0.0, 1.0].map(&condition);
                let may_match = cells[range.clone()].iter().fold(false, |any, &cell| {
                    any | (cell.unsigned_abs() > 1)
                        | (cell == -1) & matches[0]
                        | (cell == 0) & matches[1]
                        | (cell == 1) & matches[2]
                });
                if may_match { range.map(|index| self.get(index)).position(condition) } else { None }
            }
            Self::Real(cells) => cells[range].iter().copied().position(condition),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Integer(cells) => cells.len(),
            Self::Real(cells) => cells.len(),
        }
    }
}

impl FromIterator<f64> for Cells {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let values = values.into_iter();
        let mut cells = Self::with_capacity(values.size_hint().0);
        values.for_each(|value| cells.push(value));
        cells
    }
}
