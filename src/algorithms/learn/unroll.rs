//! Unrolls a stack of layers into the feedforward classifier that backpropagation starts from.

use ebmc_core::graph::{Backprop, Examples, LayerId, UnitKind};
use ebmc_core::model::{Affine, Classifier, Model, PairModel};
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_engine::batch::BatchContext;
use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use super::pairs::learning_pairs;
use crate::learn::evaluate::variational::map_mean_field;
use crate::learn::network::Network;

/// The rows that are used to fit a slope and an intercept for each unit.
const REGRESSION_ROWS: usize = 1000;

/// The weights of a layer, inputs x outputs, and a bias for each output.
type DenseLayer = (DMatrix<f64>, DVector<f64>);

pub fn initial_classifier(model: &Model, backprop: &Backprop, context: BatchContext, key: Key) -> Classifier {
    let graph = model.graph();
    let stack = &backprop.stack;
    let width = |layers: Vec<LayerId>| layers.into_iter().map(|layer| graph.layers[layer].width()).sum::<usize>();
    let mut dense_layers =
        if backprop.is_pretrained { pretrained_layers(model, backprop, context) } else { Vec::new() };
    for level in dense_layers.len()..=stack.hidden.len() {
        let inputs = width(stack.below(level));
        let outputs = stack.hidden.get(level).map_or(graph.classes(), |&id| width(vec![id]));
        // Glorot and Bengio (2010) initialisation. A sigmoid has a quarter of the slope of tanh.
        let gain = if backprop.is_pretrained {
            // Noise in a new softmax would only spoil the pretrained features below it.
            0.0
        } else if level < stack.hidden.len() && backprop.activation == UnitKind::Binary {
            4.0
        } else {
            1.0
        };
        let limit = gain * (6.0 / (inputs + outputs) as f64).sqrt();
        let mut stream = key.stream(level);
        let weights = DMatrix::from_fn(inputs, outputs, |_, _| limit * stream.random_range(-1.0..1.0));
        // The outputs of sigmoids are centred on ½. The biases cancel that, so that the fields are centred on 0.
        let middle = if level > 0 { backprop.activation.low() + backprop.activation.span() / 2.0 } else { 0.0 };
        let biases = weights.row_sum_tr() * -middle;
        dense_layers.push((weights, biases));
    }
    let floats = |values: &[f64]| values.iter().map(|&value| value as f32).collect();
    let layers = dense_layers.iter().map(|(weights, biases)| Affine {
        weights: floats(weights.transpose().as_slice()),
        biases: floats(biases.as_slice()),
    });
    Classifier { inputs: stack.bottom.clone(), activation: backprop.activation, layers: layers.collect() }
}

/// The model's weights for each hidden layer, and for the label if the top layer is coupled to it.
fn pretrained_layers(model: &Model, backprop: &Backprop, context: BatchContext) -> Vec<DenseLayer> {
    let is_plain_stack = model.learned.is_plain_stack;
    let model = learning_pairs(model);
    let graph = &model.graph;
    let stack = &backprop.stack;
    let activation = backprop.activation;
    let top = stack.below(stack.hidden.len());
    let label = graph.label_layer().filter(|&label| top.iter().any(|&layer| graph.are_coupled(layer, label)));
    let targets: Vec<LayerId> = stack.hidden.iter().copied().chain(label).collect();
    let has_other_neighbours = stack.hidden.len() > 1 || graph.label_layer().is_some();
    let mut means = None;
    if has_other_neighbours && !is_plain_stack {
        means = Some(mean_field_means(model, &backprop.training.data, context));
    }
    let dense_layer = |(level, &target): (usize, &LayerId)| {
        let below = stack.below(level);
        let width = graph.layers[target].width();
        let mut weights = DMatrix::zeros(0, width);
        for &source in &below {
            let first = weights.nrows();
            let height = graph.layers[source].width();
            weights = weights.insert_rows(first, height, 0.0);
            if let Some(block) = model.block(source, target) {
                weights.rows_mut(first, height).copy_from(&block);
            }
        }
        let mut biases = DVector::from_column_slice(model.biases(target));
        if Some(target) != label
            && let Some(means) = &means
        {
            compensate_for_top_down(model, means, &below, target, &mut weights, &mut biases);
        }
        if level > 0 {
            // The layer below now outputs the activation's a, where its own x = kind.low + ratio (a - activation.low).
            let kind = graph.layers[below[0]].kind;
            let ratio = kind.span() / activation.span();
            biases += weights.row_sum_tr() * (kind.low() - ratio * activation.low());
            weights *= ratio;
        }
        let gain = if Some(target) == label { 1.0 } else { graph.layers[target].kind.span() / activation.span() };
        (weights * gain, biases * gain)
    };
    targets.iter().enumerate().map(dense_layer).collect()
}

/// The mean-field means of a sample of the rows with their labels hidden, rows x slots.
fn mean_field_means(model: &PairModel, data: &Examples, context: BatchContext) -> DMatrix<f64> {
    let graph = &model.graph;
    let mut data = data.clone();
    if let Some(label) = graph.label_layer() {
        data.layer_data[label] = None;
    }
    let rows: Vec<usize> = (0..data.count).step_by(data.count.div_ceil(REGRESSION_ROWS)).collect();
    let layers: Vec<LayerId> = (0..graph.layers.len()).collect();
    let means = map_mean_field(&Network::new(graph, model, context), &data, &rows, context, &Unobserved, |particles| {
        particles.rows(&layers)
    });
    DMatrix::from_row_slice(rows.len(), graph.slots(), &means.unwrap_or_default())
}

/// A feedforward layer loses the top-down input that it had in the model. To make up for that, each unit's whole field
/// is regressed on its bottom-up field, by least squares. After DBM pretraining, this about doubles its weights.
fn compensate_for_top_down(
    model: &PairModel,
    means: &DMatrix<f64>,
    below: &[LayerId],
    target: LayerId,
    weights: &mut DMatrix<f64>,
    biases: &mut DVector<f64>,
) {
    /// Below this, the bottom-up field is constant and has no slope to fit.
    const MIN_SUM_OF_SQUARES: f64 = 1e-12;
    let layers = &model.graph.layers;
    let mut fields = [(); 2].map(|()| DMatrix::<f64>::zeros(means.nrows(), weights.ncols()));
    for (source, block) in (0..layers.len()).filter_map(|source| Some((source, model.block(source, target)?))) {
        fields[usize::from(!below.contains(&source))] +=
            means.columns(layers[source].first_slot, layers[source].width()) * block;
    }
    for (unit, (from_below, from_rest)) in fields[0].column_iter().zip(fields[1].column_iter()).enumerate() {
        let centred = from_below.add_scalar(-from_below.mean());
        let squares = centred.norm_squared();
        let slope = if squares > MIN_SUM_OF_SQUARES { centred.dot(&from_rest) / squares } else { 0.0 };
        biases[unit] += from_rest.mean() - slope * from_below.mean();
        weights.column_mut(unit).scale_mut(1.0 + slope);
    }
}
