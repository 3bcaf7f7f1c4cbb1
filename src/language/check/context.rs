//! What the checker is given besides the text of the spec.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use ebmc_core::data::{Cache, Dataset, Given, Scaling, Source};
use ebmc_core::limits::Memory;
use ebmc_core::observer::Observer;
use ebmc_core::random::Key;

use super::overrides::Override;

pub struct Context<'c> {
    /// The folder that the spec's paths are relative to.
    pub folder: &'c Path,
    pub source: &'c dyn Source,
    pub overrides: &'c [Override],
    pub data: &'c BTreeMap<String, Given>,
    /// For what the declarations draw.
    pub seed: Key,
    /// For what the arguments of the steps draw.
    pub step_seed: Key,
    pub memory: Memory,
    /// False if the model is only to be described, so that it need not fit in memory.
    pub will_run: bool,
    /// Whether the command needs explicit weights, so that Hebbian patterns cannot replace them.
    pub needs_weights: bool,
    /// Whether the weights are to be written as a coupling file, so that every formula must come to pairs.
    pub is_export: bool,
    pub selection: Selection<'c>,
    /// The metadata of the weights file that the run starts from, if any.
    pub stored: Option<&'c WeightsMetadata>,
    /// An editor keeps the data between its checks, and interrupts a check that an edit has outdated.
    pub cache: Option<&'c Cache>,
    /// For `reweight`: the total weight of the rows that differ from each in at most so many cells.
    pub similar_weights: fn(&Dataset, usize) -> Vec<f64>,
    pub observer: &'c dyn Observer,
}

/// What a weights file records besides the weights.
pub struct WeightsMetadata {
    pub labels: Vec<String>,
    pub columns: Vec<String>,
    pub alphabet: Option<Arc<str>>,
    pub scaling: Option<Arc<Scaling>>,
    /// False for bare arrays, as another tool writes them.
    pub is_described: bool,
    pub has_classifier: bool,
    /// The number of Hebbian patterns, if the file stores those instead of weights.
    pub hebbian_patterns: Option<usize>,
}

/// The steps that are to run. Data that only the other steps need is not read.
#[derive(Clone, Copy)]
pub struct Selection<'c> {
    pub learn: bool,
    pub evaluate: bool,
    pub simulate: bool,
    /// If not empty, only the `evaluate` and `simulate` steps with these names run.
    pub only: &'c [String],
}

impl Selection<'_> {
    pub const ALL: Self = Self { learn: true, evaluate: true, simulate: true, only: &[] };
}
