//! Standardisation: (x - mean) / sd in each column.

use std::sync::Arc;

use super::{Dataset, Scaling};

impl Scaling {
    /// Unknown cells are left out. The variance divides by n, not n - 1.
    pub fn of(data: &Dataset) -> Self {
        // Welford's running count, mean and sum of squares.
        let mut columns = vec![[0.0; 3]; data.width()];
        for row in (0..data.rows()).filter(|&row| data.weight(row) > 0.0) {
            let weight = data.weight(row);
            for ([count, mean, squares], cell) in columns.iter_mut().zip(data.row(row)).filter(|(_, x)| !x.is_nan()) {
                let delta = cell - *mean;
                *count += weight;
                *mean += weight * delta / *count;
                *squares += weight * delta * (cell - *mean);
            }
        }
        let sd = |&[count, _, squares]: &[f64; 3]| if squares > 0.0 { (squares / count).sqrt() } else { 1.0 };
        Self { mean: columns.iter().map(|column| column[1]).collect(), sd: columns.iter().map(sd).collect() }
    }

    pub fn fits(&self, width: usize) -> bool {
        let is_valid = |(mean, sd): (&f64, &f64)| mean.is_finite() && sd.is_finite() && *sd > 0.0;
        [self.mean.len(), self.sd.len()] == [width; 2] && self.mean.iter().zip(&self.sd).all(is_valid)
    }

    pub fn apply(self: Arc<Self>, data: &Dataset) -> Dataset {
        let columns = self.mean.iter().zip(&self.sd).cycle();
        let mut rows = data.with_values(data.values().zip(columns).map(|(cell, (mean, sd))| (cell - mean) / sd));
        rows.scaling = Some(self);
        rows
    }
}
