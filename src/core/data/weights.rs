//! Rows with weights. A row of weight w counts as w rows.

use super::{DataError, Dataset};
use crate::limits::ROW_WEIGHT;

impl Dataset {
    /// Takes each row's weight from one of its cells.
    pub fn weighted_by(mut self, column: usize) -> Result<Self, DataError> {
        let is_invalid = |weight: f64| !(0.0..=ROW_WEIGHT).contains(&weight);
        if let Some((place, weight)) = self.find_in(column..column + 1, is_invalid) {
            let weight = if weight.is_nan() { "unknown".into() } else { weight.to_string() };
            let help = format!("a weight is the number of rows that its row counts as, from 0 to {ROW_WEIGHT:e}");
            return Err(DataError::new(format!("the weight in {place} is {weight}"), help));
        }
        self.weights = Some((0..self.rows()).map(|row| self.cell(row, column)).collect());
        Ok(self)
    }
}
