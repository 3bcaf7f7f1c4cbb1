//! Patterns, and the rule that stores them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::bits::BitRows;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StorageRule {
    Hebbian,
    /// Hebb's rule on rows with weights. Its weights do not follow from the patterns alone.
    WeightedHebbian,
    Storkey,
    Projection,
}

impl StorageRule {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hebbian | Self::WeightedHebbian => "hebbian",
            Self::Storkey => "storkey",
            Self::Projection => "projection",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Patterns {
    pub rule: StorageRule,
    pub rows: Arc<BitRows>,
    /// The transpose of `rows`.
    pub by_unit: Arc<BitRows>,
    /// How many times each counts, if not once.
    pub weights: Option<Arc<[f64]>>,
}

impl Patterns {
    pub fn new(rule: StorageRule, rows: BitRows) -> Self {
        Self { rule, by_unit: Arc::new(rows.transposed()), rows: Arc::new(rows), weights: None }
    }

    pub fn weighted(rule: StorageRule, rows: BitRows, weights: Option<Arc<[f64]>>) -> Self {
        let rule = if rule == StorageRule::Hebbian && weights.is_some() { StorageRule::WeightedHebbian } else { rule };
        Self { weights, ..Self::new(rule, rows) }
    }

    pub fn row_weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }
}
