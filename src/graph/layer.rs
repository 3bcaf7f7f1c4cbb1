//! Units, in named layers.

use std::ops::Range;

pub type LayerId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitKind {
    Spin,
    Binary,
}

impl UnitKind {
    pub fn value(self, on: bool) -> i8 {
        match (self, on) {
            (_, true) => 1,
            (Self::Spin, false) => -1,
            (Self::Binary, false) => 0,
        }
    }

    /// The value of a unit that is off.
    pub fn low(self) -> f64 {
        self.value(false).into()
    }

    /// How much the value rises when the unit turns on.
    pub fn span(self) -> f64 {
        1.0 - self.low()
    }

    /// The field under which a unit is on with this chance.
    pub fn field_for(self, chance: f64) -> f64 {
        (chance / (1.0 - chance)).ln() / self.span()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Spin => "spin",
            Self::Binary => "binary",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Visible,
    Hidden,
}

#[derive(Clone, Debug)]
pub struct Layer {
    pub name: String,
    pub role: Role,
    pub kind: UnitKind,
    /// Empty for a single unit.
    pub shape: Vec<usize>,
    /// The number of its first unit in the whole model.
    pub start: usize,
}

impl Layer {
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn units(&self) -> Range<usize> {
        self.start..self.start + self.size()
    }
}
