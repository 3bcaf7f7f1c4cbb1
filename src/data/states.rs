//! Reading cells as the states of two-valued units.

use super::{DataError, Dataset};

/// How a data set writes a unit that is off. One that is on is always 1.
#[derive(Clone, Copy, Debug)]
pub struct Coding {
    pub off: f64,
}

impl Coding {
    pub fn state(self, cell: f64) -> Option<bool> {
        (!cell.is_nan()).then_some(cell == 1.0)
    }
}

impl Dataset {
    /// Checks that every known cell is a state, or a mean between 0 and 1.
    pub fn check_means(&self) -> Result<(), DataError> {
        let is_signed = self.find(|value| value == -1.0).is_some();
        match self.find(|value| !(value.is_nan() || value == -1.0 || (0.0..=1.0).contains(&value))) {
            Some((place, value)) => Err(DataError::new(
                format!("{place} holds {value}, which is neither a state nor a mean from 0 to 1"),
                "`load(..., binarize = THRESHOLD)` makes states, and `load(..., scale = LARGEST)` makes means",
            )),
            None if is_signed => self.coding().map(drop),
            None => Ok(()),
        }
    }

    /// Checks that every known cell is a state, in 0/1 or in -1/+1.
    pub fn coding(&self) -> Result<Coding, DataError> {
        if let Some((place, value)) = self.find(|value| !(value.is_nan() || value.abs() == 1.0 || value == 0.0)) {
            let threshold = if (0.0..1.0).contains(&value) { "0.5" } else { "THRESHOLD" };
            return Err(DataError::new(
                format!("{place} holds {value}, which is not a state"),
                format!(
                    "states are 0 and 1, or -1 and +1; `load(..., binarize = {threshold})` makes 0 and 1 of other values"
                ),
            ));
        }
        match (self.find(|value| value == -1.0), self.find(|value| value == 0.0)) {
            (Some((minus, _)), Some((zero, _))) if !self.joins_codings => Err(DataError::new(
                format!("{minus} holds -1 and {zero} holds 0"),
                "use either 0 and 1, or -1 and +1; an unknown cell is written `?`",
            )),
            (Some(_), _) => Ok(Coding { off: -1.0 }),
            (None, _) => Ok(Coding { off: 0.0 }),
        }
    }
}
