//! The metadata of a weights file, and the names and shapes of its tensors.

use std::collections::BTreeMap;

use ebmc_core::data::Scaling;
use ebmc_core::graph::{Connection, Graph, StorageRule};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Format 2 adds `stored_by`, and format 3 the tensors of variances and of a tempering path.
pub const FORMAT: u64 = 3;
pub const PATH_BETAS: &str = "tempering.betas";
pub const PATH_FIELDS: &str = "tempering.fields";

/// A checkpoint of training serves as weights too. Its format 2 fingerprints the step's settings in place of the spec's
/// text, and adds the time and what `--weights` needs. Format 3 has keys for the fingerprint in place of phrases.
pub const CHECKPOINT_FORMAT: u64 = 3;

pub fn is_checkpoint(metadata: &Value) -> bool {
    metadata.get("updates").is_some()
}

/// A file from another tool has none of this.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub format: u64,
    /// Each layer's type.
    pub units: Map<String, Value>,
    /// Each connection's layers, without which a square matrix could be read transposed.
    pub connections: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alphabet: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standardize: Option<Scaling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classifier: Option<ClassifierMetadata>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub plain_stack: bool,
    /// The rule, where the file holds both the patterns and their weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored_by: Option<StorageRule>,
    /// In a checkpoint, whose tensors are numbered and not named: the [`structure_digest`](super::structure_digest).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structure: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ClassifierMetadata {
    pub inputs: Vec<String>,
    pub activation: Activation,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    Sigmoid,
    Tanh,
}

pub fn classifier_names(layer: usize) -> [String; 2] {
    ["weights", "biases"].map(|part| format!("classifier.{layer}.{part}"))
}

pub fn layers_of_connections(graph: &Graph) -> BTreeMap<String, Vec<String>> {
    let names =
        |connection: &Connection| connection.layers().into_iter().map(|id| graph.layers[id].name.clone()).collect();
    graph.active_connections().map(|(_, connection)| (connection.name.clone(), names(connection))).collect()
}
