//! Patterns, and the rule that stores them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::bits::BitRows;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StorageRule {
    Hebbian,
    Storkey,
    Projection,
}

impl StorageRule {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hebbian => "hebbian",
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
}

impl Patterns {
    pub fn new(rule: StorageRule, rows: BitRows) -> Self {
        Self { rule, by_unit: Arc::new(rows.transposed()), rows: Arc::new(rows) }
    }
}
