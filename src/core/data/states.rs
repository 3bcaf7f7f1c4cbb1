//! Reading cells as the states of units.

use std::ops::Range;

use super::{DataError, Dataset};
use crate::limits::GAUSSIAN_VALUE;

/// How a data set writes a unit that is off. One that is on is always 1.
#[derive(Clone, Copy, Debug)]
pub struct Coding {
    pub off: f64,
}

impl Dataset {
    /// Checks that every known cell of some columns is a state, or a mean between 0 and 1. True if some are means.
    pub fn check_means(&self, columns: Range<usize>) -> Result<bool, DataError> {
        let find = |condition: fn(f64) -> bool| self.find_in(columns.clone(), condition);
        match find(|value| !(value.is_nan() || value == -1.0 || (0.0..=1.0).contains(&value))) {
            Some((place, value)) => Err(DataError::new(
                format!("{place} holds {value}, which is neither a state nor a mean from 0 to 1"),
                "`load(..., binarize = THRESHOLD)` makes states, `load(..., scale = LARGEST)` makes means, and \
                 `gaussian` units take any number",
            )),
            None if find(|value| value == -1.0).is_some() => self.coding_of(columns).map(|_| false),
            None => Ok(find(|value| value > 0.0 && value < 1.0).is_some()),
        }
    }

    /// Checks that every known cell of some columns is the index of a class.
    pub fn check_classes(&self, columns: Range<usize>, classes: usize) -> Result<(), DataError> {
        if self.is_binarized && classes > 2 {
            return Err(DataError::new(
                format!(
                    "column {} is for a `categorical({classes})` unit, and `binarize` has made it 0 and 1",
                    columns.start + 1
                ),
                "if it holds the labels, name it: `load(..., labels = \"digit\")`",
            ));
        }
        let is_class = |value: f64| value.is_nan() || value.fract() == 0.0 && (0.0..classes as f64).contains(&value);
        let Some((place, value)) = self.find_in(columns, |value| !is_class(value)) else { return Ok(()) };
        Err(DataError::new(
            format!("{place} holds {value}, which is not a state of a `categorical({classes})` unit"),
            format!(
                "its states are the whole numbers from 0 to {}; `labels` reads a column of other names",
                classes - 1
            ),
        ))
    }

    /// Checks that no row repeats a number in the `size` columns from `first`, and that each is below `size`.
    pub fn check_permutations(&self, first: usize, size: usize) -> Result<(), DataError> {
        for row in 0..self.rows() {
            let mut is_taken = vec![false; size];
            for column in first..first + size {
                let fault = match self.cell(row, column % self.width()) {
                    cell if cell.is_nan() => continue,
                    cell if cell.fract() != 0.0 || !(0.0..size as f64).contains(&cell) => format!("holds {cell}"),
                    cell if std::mem::replace(&mut is_taken[cell as usize], true) => format!("holds {cell} twice"),
                    _ => continue,
                };
                let help = format!("a permutation of {size} holds each of the numbers from 0 to {} once", size - 1);
                return Err(DataError::new(format!("row {} {fault}, so it is no permutation", row + 1), help));
            }
        }
        Ok(())
    }

    /// Checks that the known cells of some columns suit gaussian units.
    pub fn check_reals(&self, columns: Range<usize>) -> Result<(), DataError> {
        let Some((place, value)) = self.find_in(columns, |value| value.abs() > GAUSSIAN_VALUE) else { return Ok(()) };
        Err(DataError::new(
            format!("{place} holds {value:e}, and the limit for a gaussian unit is {GAUSSIAN_VALUE:e}"),
            "`standardize(...)` gives each column the unit's own variance of 1",
        ))
    }

    pub fn coding(&self) -> Result<Coding, DataError> {
        self.coding_of(0..self.width())
    }

    /// Checks that every known cell of some columns is a state, in 0/1 or in -1/+1.
    pub fn coding_of(&self, columns: Range<usize>) -> Result<Coding, DataError> {
        let is_state = |value: f64| value.is_nan() || value.abs() == 1.0 || value == 0.0;
        if let Some((place, value)) = self.find_in(columns.clone(), |value| !is_state(value)) {
            let threshold = if (0.0..1.0).contains(&value) { "0.5" } else { "THRESHOLD" };
            return Err(DataError::new(
                format!("{place} holds {value}, which is not a state"),
                format!(
                    "states are 0 and 1, or -1 and +1; `binarize = {threshold}` in `load` or `images` makes 0 and 1 of other values"
                ),
            ));
        }
        match [-1.0, 0.0].map(|off| self.find_in(columns.clone(), |value| value == off)) {
            [Some((minus, _)), Some((zero, _))] if !self.has_mixed_codings => Err(DataError::new(
                format!("{minus} holds -1 and {zero} holds 0"),
                "use either 0 and 1, or -1 and +1; an unknown cell is written `?`",
            )),
            [Some(_), _] => Ok(Coding { off: -1.0 }),
            [None, _] => Ok(Coding { off: 0.0 }),
        }
    }
}
