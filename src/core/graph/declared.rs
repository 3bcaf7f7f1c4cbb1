//! The numbers that a `weight` statement declares, or that a schedule gives to a formula.

use std::ops::Range;

use super::{Initializer, Schedule};

#[derive(Clone, Debug)]
pub struct DeclaredWeight {
    pub name: String,
    /// Empty for one number.
    pub shape: Vec<usize>,
    /// The position of its first number among all that are declared.
    pub first: usize,
    pub start: Initializer,
    /// Whether the spec gives no start.
    pub awaits_learning: bool,
    /// If it is one number that follows this over each `simulate` step. It is then neither learned nor saved.
    pub schedule: Option<Schedule>,
}

impl DeclaredWeight {
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn positions(&self) -> Range<usize> {
        self.first..self.first + self.size()
    }

    /// "W[2, 0]", for one of its positions.
    pub fn name_of(&self, position: usize) -> String {
        let mut rest = position - self.first;
        let mut indices = self.shape.clone();
        for index in indices.iter_mut().rev() {
            (rest, *index) = (rest / *index, rest % *index);
        }
        if indices.is_empty() { self.name.clone() } else { format!("{}{indices:?}", self.name) }
    }
}
