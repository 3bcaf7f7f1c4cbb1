//! Writes a file of weights.

use ebmc_core::graph::{Graph, Patterns, StorageRule, UnitKind};
use ebmc_core::model::{Coupling, Learned, Model, NamedTensor, PairWeights, Parameters, TemperingPath, matrix_offsets};
use ebmc_language::formats::hex;
use ebmc_language::formats::tensors::{Tensor, Tensors};
use sha2::{Digest, Sha256};

use super::format::{
    Activation, ClassifierMetadata, FORMAT, Metadata, PATH_BETAS, PATH_FIELDS, classifier_names, layers_of_connections,
};
use super::named::NamedWeights;

impl NamedWeights {
    pub fn of(model: &Model) -> Self {
        let metadata = metadata(model.graph(), &model.learned, model.patterns());
        Self { tensors: tensors(model), metadata: serde_json::json!(metadata) }
    }
}

fn tensors(model: &Model) -> Tensors {
    let graph = &**model.graph();
    let mut tensors = Tensors::new();
    let weights = model.parameters().weights();
    for (coupling, NamedTensor { connection, name, shape }) in weights.couplings.iter().zip(Parameters::tensors(graph))
    {
        let [row_offset, column_offset] = matrix_offsets(connection, coupling, graph);
        if let Coupling::Edges { pairs, .. } = coupling {
            let ends = pairs.as_flattened().iter().map(|&unit| f64::from(unit) + row_offset as f64);
            tensors.insert(
                format!("{name}.edges"),
                Tensor { is_index: true, ..Tensor::floats(vec![pairs.len(), 2], ends) },
            );
        }
        if model.patterns().is_some_and(|patterns| patterns.rule == StorageRule::Hebbian) {
            continue;
        }
        match coupling {
            Coupling::Edges { weights, .. } => {
                tensors.insert(name, Tensor::floats(shape, weights.iter().copied()));
            }
            Coupling::Matrix { .. } => {
                let width = shape[1];
                let count = shape[0] * width;
                let values = &mut tensors.entry(name).or_insert_with(|| Tensor::floats(shape, vec![0.0; count])).values;
                coupling.for_each_edge(graph, &mut |i, j, weight| {
                    let (row, column) = (i.wrapping_add_signed(row_offset), j.wrapping_add_signed(column_offset));
                    values[row * width + column] = weight;
                    if !connection.is_layer_to_layer() {
                        values[column * width + row] = weight;
                    }
                });
            }
        }
    }
    if let Some(Patterns { rows, .. }) = model.patterns() {
        for (_, connection) in graph.active_connections() {
            let spins = (0..rows.rows()).flat_map(|row| rows.spins(row));
            let tensor = Tensor::floats(vec![rows.rows(), rows.width()], spins);
            tensors.insert(format!("{}.patterns", connection.name), tensor);
        }
    }
    for (id, layer) in graph.layers.iter().enumerate() {
        let biases = weights.biases(id);
        if graph.has_bias(id) || biases.iter().any(|&bias| bias != 0.0) {
            tensors.insert(format!("{}.bias", layer.name), Tensor::floats(vec![layer.width()], biases.iter().copied()));
        }
    }
    let floats =
        |shape: &[usize], values: &[f32]| Tensor::floats(shape.into(), values.iter().map(|&value| value.into()));
    for weight in graph.declared.iter().filter(|weight| weight.schedule.is_none()) {
        let values = model.parameters().declared[weight.positions()].iter().copied();
        tensors.insert(weight.name.clone(), Tensor::floats(weight.shape.clone(), values));
    }
    for (layer, rates) in graph.layers.iter().zip(&model.learned.base_rates) {
        if let Some(rates) = rates {
            tensors.insert(format!("{}.base_rates", layer.name), floats(&[rates.len()], rates));
        }
    }
    for (layer, of_rows) in graph.layers.iter().zip(&model.learned.base_variances) {
        if layer.has_learned_variance {
            let variances = weights.precisions[layer.slots()].iter().map(|precision| precision.recip());
            tensors.insert(format!("{}.variance", layer.name), Tensor::floats(vec![layer.width()], variances));
        }
        if let Some(variances) = of_rows {
            tensors.insert(format!("{}.base_variance", layer.name), floats(&[variances.len()], variances));
        }
    }
    if let Some(TemperingPath { betas, fields }) = &model.learned.path {
        tensors.insert(PATH_BETAS.into(), floats(&[betas.len()], betas));
        tensors.insert(PATH_FIELDS.into(), floats(&[betas.len(), graph.slots()], fields));
    }
    for (index, layer) in model.learned.classifier.iter().flat_map(|classifier| &classifier.layers).enumerate() {
        let parts = [floats(&layer.shape(), &layer.weights), floats(&layer.shape()[1..], &layer.biases)];
        tensors.extend(classifier_names(index).into_iter().zip(parts));
    }
    tensors
}

pub fn metadata(graph: &Graph, learned: &Learned, patterns: Option<&Patterns>) -> Metadata {
    let layers = &graph.layers;
    let stored_by = patterns.map(|patterns| patterns.rule).filter(|&rule| rule != StorageRule::Hebbian);
    Metadata {
        format: FORMAT,
        stored_by,
        structure: None,
        units: layers.iter().map(|layer| (layer.name.clone(), layer.kind.name().into())).collect(),
        connections: layers_of_connections(graph),
        columns: graph.columns.clone(),
        labels: graph.labels.clone(),
        alphabet: graph.alphabet.as_deref().map(String::from),
        standardize: learned.scaling.as_deref().cloned(),
        classifier: learned.classifier.as_ref().map(|classifier| ClassifierMetadata {
            inputs: classifier.inputs.iter().map(|&layer| layers[layer].name.clone()).collect(),
            activation: if classifier.activation == UnitKind::Spin { Activation::Tanh } else { Activation::Sigmoid },
        }),
        plain_stack: learned.is_plain_stack,
    }
}

/// A hash of the weights that does not depend on how a file lays them out.
pub fn digest(parameters: &Parameters) -> String {
    let weights = parameters.weights();
    let mut hash = Sha256::new();
    parameters.declared.iter().for_each(|&weight| hash.update((weight as f32).to_le_bytes()));
    weights.for_each_edge(|_, _, weight| hash.update((weight as f32).to_le_bytes()));
    weights.bias.iter().chain(&weights.precisions).for_each(|&value| hash.update((value as f32).to_le_bytes()));
    hex(hash.finalize())
}

/// A hash of the layers and edges, without their names or weights, and of the shapes of the declared weights.
pub fn structure_digest(weights: &PairWeights) -> String {
    let mut hash = Sha256::new();
    for layer in &weights.graph.layers {
        hash.update(format!("{} {} {} {};", layer.role.name(), layer.kind.name(), layer.size(), layer.copies));
    }
    for weight in &weights.graph.declared {
        hash.update(format!("{} {:?};", weight.name, weight.shape));
    }
    for coupling in &weights.couplings {
        hash.update(format!("{:?}", coupling.layers()));
        if let Coupling::Edges { pairs, .. } = coupling {
            pairs.as_flattened().iter().for_each(|slot| hash.update(slot.to_le_bytes()));
        }
    }
    hex(hash.finalize())
}
