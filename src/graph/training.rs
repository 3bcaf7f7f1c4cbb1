//! The steps that learn from rows, and those that score them.

use std::sync::Arc;

use super::{Graph, Schedule};
use crate::data::Dataset;

/// Whole rows that fill the layers that are not hidden.
#[derive(Clone, Debug)]
pub struct Examples(pub Arc<Dataset>);

impl Examples {
    pub fn count(&self) -> usize {
        self.0.rows()
    }

    /// The chance that a column is on in a row. Both 0 and -1 are off.
    #[inline]
    pub fn chance(&self, row: usize, column: usize) -> f64 {
        self.0.cell(row, column).max(0.0)
    }

    /// A value for every unit of the model, which is 0 for the hidden ones.
    pub fn state(&self, graph: &Graph, row: usize) -> Vec<f64> {
        let mut state = vec![0.0; graph.units()];
        for (column, (unit, kind)) in graph.shown_units().enumerate() {
            state[unit] = kind.low() + kind.span() * self.chance(row, column);
        }
        state
    }

    /// How often each column is on, with half a row of each kind added so that none is certain.
    pub fn base_rates(&self) -> Vec<f32> {
        let (mut sums, mut cells) = (vec![0.5; self.0.width()], vec![0.0; self.0.width()]);
        for row in 0..self.count() {
            self.0.read_row(row, 0, &mut cells);
            sums.iter_mut().zip(&cells).for_each(|(sum, cell)| *sum += f64::from(cell.max(0.0)));
        }
        sums.into_iter().map(|sum| (sum / (self.count() + 1) as f64).clamp(1e-7, 1.0 - 1e-7) as f32).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GradientRule {
    Exact,
    /// Chains start at the data.
    Cd,
    /// Chains persist.
    Pcd,
}

#[derive(Clone, Debug)]
pub struct Training {
    pub rule: GradientRule,
    pub data: Examples,
    pub validation: Option<Examples>,
    /// Gibbs sweeps for each update.
    pub k: usize,
    pub chains: usize,
    /// Whether hidden statistics are states and not probabilities.
    pub is_sampled: bool,
    pub epochs: usize,
    pub batch: usize,
    pub rate: Schedule,
    pub momentum: f64,
    pub weight_decay: f64,
    pub is_adam: bool,
    pub is_centered: bool,
}

impl Training {
    pub fn batches(&self) -> usize {
        self.data.count().div_ceil(self.batch)
    }

    pub fn updates(&self) -> usize {
        self.epochs.saturating_mul(self.batches())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Exact,
    /// Without a number of steps, they are raised until the error is small.
    Ais {
        chains: usize,
        steps: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Score {
    Likelihood(Method),
    Energy,
    Features,
}

#[derive(Clone, Debug)]
pub struct Evaluation {
    pub score: Score,
    pub data: Examples,
}
