//! A model's weights as the named tensors of `weights.safetensors`.

mod load;
mod save;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

pub use load::Stored;
pub use save::to_bytes;

use crate::data::Scaling;
use crate::graph::{Connection, Graph, StorageRule, Topology};
use crate::model::PairModel;

/// Format 2 adds `stored_by`. A file without that is written as format 1, which earlier releases read.
const FORMAT: u64 = 2;

/// What is kept beside the tensors. A file from elsewhere has none of it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    format: u64,
    /// Each layer's type.
    units: Map<String, Value>,
    /// Each connection's layers, without which a square matrix could be read transposed.
    connections: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    columns: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    standardize: Option<Scaling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    classifier: Option<ClassifierNotes>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    plain_stack: bool,
    /// The rule, where the file holds both the patterns and their weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    stored_by: Option<StorageRule>,
}

#[derive(Serialize, Deserialize)]
struct ClassifierNotes {
    inputs: Vec<String>,
    activation: Activation,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Activation {
    Sigmoid,
    Tanh,
}

fn classifier_names(layer: usize) -> [String; 2] {
    ["weights", "biases"].map(|part| format!("classifier.{layer}.{part}"))
}

fn layers_of_connections(graph: &Graph) -> BTreeMap<String, Vec<String>> {
    let names =
        |connection: &Connection| connection.layers().into_iter().map(|id| graph.layers[id].name.clone()).collect();
    graph.active_connections().map(|(_, connection)| (connection.name.clone(), names(connection))).collect()
}

/// For each of the model's couplings: its connection, and the name and shape of the matrix that holds it.
fn homes(graph: &Graph) -> Vec<(&Connection, String, Vec<usize>)> {
    let size = |layer: usize| graph.layers[layer].width();
    let homes = graph.active_connections().flat_map(|(_, connection)| {
        connection.layer_pairs().into_iter().enumerate().map(move |(index, (a, b))| match &connection.topology {
            Topology::Layered(_) => (connection, format!("{}.{index}", connection.name), vec![size(a), size(b)]),
            Topology::Bipartite(..) => (connection, connection.name.clone(), vec![size(a), size(b)]),
            Topology::Full(layers) => {
                (connection, connection.name.clone(), vec![layers.iter().map(|&layer| size(layer)).sum(); 2])
            }
            _ => (connection, connection.name.clone(), vec![connection.weight_count(&graph.layers) as usize]),
        })
    });
    homes.collect()
}

/// Tells two sets of weights apart, without depending on how a file lays them out.
pub fn digest(model: &PairModel) -> String {
    let mut hash = Sha256::new();
    model.for_each_edge(|_, _, weight| hash.update((weight as f32).to_le_bytes()));
    model.bias.iter().for_each(|&bias| hash.update((bias as f32).to_le_bytes()));
    crate::formats::hex(hash.finalize())
}
