//! Whether rows are fixed points of Hopfield dynamics.

use ebmc_core::bits::{BitRows, spin_product};
use ebmc_core::model::{FieldTerms, Model};
use ebmc_core::observer::{Interrupted, Observer};
use rayon::prelude::*;
use statrs::function::erf::erfc;

/// The number of rows whose fields are computed in one pass over the edges.
const BATCH: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct RowStability {
    /// The units whose field opposes their value.
    pub unstable_bits: usize,
    /// The largest amount by which a unit's x_i h_i falls short of its value if the row were the only stored pattern.
    /// NaN if the weights store no patterns.
    pub crosstalk: f64,
}

pub struct Stability {
    pub rows: Vec<RowStability>,
    /// The fraction of all the rows' bits that are unstable.
    pub unstable_rate: f64,
    /// The theoretical fraction for p random patterns in d units under Hebb's rule: erfc(√(d / 2p)) / 2.
    pub random_rate: Option<f64>,
}

impl Stability {
    pub fn of(model: &Model, rows: &BitRows, observer: &dyn Observer) -> Result<Self, Interrupted> {
        let units = model.field_terms();
        let indices = (0..rows.rows()).collect::<Vec<_>>();
        observer.begin("stability", rows.rows() as u64);
        let batches = indices
            .par_chunks(BATCH)
            .map(|batch| observer.advance(batch.len() as u64).map(|()| row_stability(model, &units, rows, batch)));
        let rows = batches.collect::<Result<Vec<_>, _>>()?.concat();
        let size = units.len() as f64;
        let unstable = rows.iter().map(|row| row.unstable_bits as f64).sum::<f64>();
        Ok(Self {
            unstable_rate: unstable / (size * rows.len() as f64),
            random_rate: model
                .hebbian_patterns()
                .map(|patterns| erfc((size / (2.0 * patterns.rows.rows() as f64)).sqrt()) / 2.0),
            rows,
        })
    }

    pub fn fixed_points(&self) -> usize {
        self.rows.iter().filter(|row| row.unstable_bits == 0).count()
    }
}

/// How well a network holds the patterns that it has just stored.
pub struct StorageResult {
    /// The stability of every pattern or, in a large network, of an evenly spaced sample.
    pub stability: Stability,
    /// The root-mean-square overlap between those patterns, which is 1/√d for random ones.
    pub rms_overlap: f64,
}

impl StorageResult {
    pub fn of(model: &Model, patterns: &BitRows, observer: &dyn Observer) -> Result<Self, Interrupted> {
        /// The limit on rows x edges.
        const MAX_WORK: f64 = 2e9;
        const MAX_ROWS: usize = 2000;
        let affordable = ((MAX_WORK / model.field_work() as f64) as usize).clamp(BATCH, MAX_ROWS);
        let mut tested = BitRows::zeros(0, patterns.width());
        let units = patterns.width();
        for row in patterns.iter().step_by(patterns.rows().div_ceil(affordable)) {
            tested.push(row);
        }
        let pairs = (0..tested.rows()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let squares = pairs.map(|(a, b)| (spin_product(tested.row(a), tested.row(b), units) as f64).powi(2));
        let mean_square = squares.sum::<f64>() / (tested.rows() * (tested.rows() - 1) / 2).max(1) as f64;
        Ok(Self { rms_overlap: mean_square.sqrt() / units as f64, stability: Stability::of(model, &tested, observer)? })
    }
}

fn row_stability(model: &Model, units: &[FieldTerms], rows: &BitRows, batch: &[usize]) -> Vec<RowStability> {
    let of_row = |(&row, fields): (&usize, Vec<f64>)| {
        let mut stability = RowStability { unstable_bits: 0, crosstalk: f64::NAN };
        for ((unit, field), sign) in units.iter().zip(fields).zip(rows.spins(row)) {
            let rounding = (unit.neighbours + 1.0) * f64::EPSILON * unit.magnitude;
            stability.unstable_bits += usize::from(sign * field < -rounding);
            if model.patterns().is_some() {
                let shortfall = unit.neighbours / units.len() as f64 - sign * field;
                stability.crosstalk = stability.crosstalk.max(if shortfall.abs() > rounding { shortfall } else { 0.0 });
            }
        }
        stability
    };
    batch.iter().zip(model.fields_of_rows(rows, batch)).map(of_row).collect()
}
