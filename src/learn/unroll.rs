//! The classifier that backpropagation starts from.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use crate::engine::batch::Kernels;
use crate::graph::{Backprop, Examples, LayerId, UnitKind};
use crate::learn::evaluate::variational::relaxed;
use crate::learn::network::Network;
use crate::model::{Affine, Classifier, PairModel};
use crate::observer::Unobserved;
use crate::random::Key;

/// Enough rows to fit two numbers for each unit.
const FITTED_ROWS: usize = 1000;

/// inputs x outputs, and a bias for each output.
type Map = (DMatrix<f64>, DVector<f64>);

pub fn first_classifier(model: &PairModel, backprop: &Backprop, kernels: Kernels, key: Key) -> Classifier {
    let (graph, stack) = (&model.graph, &backprop.stack);
    let width = |layers: Vec<LayerId>| layers.into_iter().map(|layer| graph.layers[layer].width()).sum::<usize>();
    let mut maps = if backprop.is_pretrained { pretrained(model, backprop, kernels) } else { Vec::new() };
    for level in maps.len()..=stack.hidden.len() {
        let (inputs, outputs) =
            (width(stack.below(level)), stack.hidden.get(level).map_or(graph.classes(), |&id| width(vec![id])));
        // Glorot and Bengio (2010). A sigmoid has a quarter of the slope of tanh.
        let gain = match (level < stack.hidden.len(), backprop.activation) {
            // Noise in a new softmax would only spoil the features below it.
            _ if backprop.is_pretrained => 0.0,
            (true, UnitKind::Binary) => 4.0,
            _ => 1.0,
        };
        let (reach, mut stream) = (gain * (6.0 / (inputs + outputs) as f64).sqrt(), key.stream(level));
        let weights = DMatrix::from_fn(inputs, outputs, |_, _| reach * stream.random_range(-1.0..1.0));
        // Sigmoids lie about ½, which would otherwise push every field aside.
        let middle = if level > 0 { backprop.activation.low() + backprop.activation.span() / 2.0 } else { 0.0 };
        let biases = weights.row_sum_tr() * -middle;
        maps.push((weights, biases));
    }
    let floats = |values: &[f64]| values.iter().map(|&value| value as f32).collect();
    let layers = maps.iter().map(|(weights, biases)| Affine {
        weights: floats(weights.transpose().as_slice()),
        biases: floats(biases.as_slice()),
    });
    Classifier { inputs: stack.bottom.clone(), activation: backprop.activation, layers: layers.collect() }
}

/// A map for each hidden layer, and one for the label if the top layer is coupled to it.
fn pretrained(model: &PairModel, backprop: &Backprop, kernels: Kernels) -> Vec<Map> {
    let (graph, stack, activation) = (&model.graph, &backprop.stack, backprop.activation);
    let top = stack.below(stack.hidden.len());
    let label = graph.label_layer().filter(|&label| top.iter().any(|&layer| graph.are_coupled(layer, label)));
    let targets: Vec<LayerId> = stack.hidden.iter().copied().chain(label).collect();
    let has_other_neighbours = stack.hidden.len() > 1 || graph.label_layer().is_some();
    let means = (has_other_neighbours && !model.learned.is_plain_stack)
        .then(|| mean_field(model, &backprop.training.data, kernels));
    let map = |(level, &target): (usize, &LayerId)| {
        let (below, width) = (stack.below(level), graph.layers[target].width());
        let mut weights = DMatrix::zeros(0, width);
        for &source in &below {
            let (first, height) = (weights.nrows(), graph.layers[source].width());
            weights = weights.insert_rows(first, height, 0.0);
            model.block(source, target).into_iter().for_each(|block| weights.rows_mut(first, height).copy_from(&block));
        }
        let mut biases = DVector::from_column_slice(model.biases(target));
        if let Some(means) = means.as_ref().filter(|_| Some(target) != label) {
            allow_for_the_rest(model, means, &below, target, &mut weights, &mut biases);
        }
        if level > 0 {
            // The layer below now gives the activation's values: x = low + ratio (given - its low).
            let kind = graph.layers[below[0]].kind;
            let ratio = kind.span() / activation.span();
            biases += weights.row_sum_tr() * (kind.low() - ratio * activation.low());
            weights *= ratio;
        }
        let gain = if Some(target) == label { 1.0 } else { graph.layers[target].kind.span() / activation.span() };
        (weights * gain, biases * gain)
    };
    targets.iter().enumerate().map(map).collect()
}

/// rows x slots: the mean-field means of some of the rows, whose labels are not shown.
fn mean_field(model: &PairModel, data: &Examples, kernels: Kernels) -> DMatrix<f64> {
    let (graph, mut data) = (&model.graph, data.clone());
    graph.label_layer().into_iter().for_each(|label| data.layer_data[label] = None);
    let rows: Vec<usize> = (0..data.count).step_by(data.count.div_ceil(FITTED_ROWS)).collect();
    let layers: Vec<LayerId> = (0..graph.layers.len()).collect();
    let means = relaxed(&Network::new(graph, model, kernels), &data, &rows, kernels, &Unobserved, |particles| {
        particles.rows(&layers)
    });
    DMatrix::from_row_slice(rows.len(), graph.slots(), &means.unwrap_or_default())
}

/// A layer that also hears from above must now do without. So each unit takes the line through its field from below that
/// best predicts its whole field, by least squares. After DBM pretraining, that about doubles its weights.
fn allow_for_the_rest(
    model: &PairModel,
    means: &DMatrix<f64>,
    below: &[LayerId],
    target: LayerId,
    weights: &mut DMatrix<f64>,
    biases: &mut DVector<f64>,
) {
    let layers = &model.graph.layers;
    let mut fields = [(); 2].map(|()| DMatrix::<f64>::zeros(means.nrows(), weights.ncols()));
    for (source, block) in (0..layers.len()).filter_map(|source| Some((source, model.block(source, target)?))) {
        fields[usize::from(!below.contains(&source))] +=
            means.columns(layers[source].first_slot, layers[source].width()) * block;
    }
    for (unit, (from_below, from_rest)) in fields[0].column_iter().zip(fields[1].column_iter()).enumerate() {
        let spread = from_below.add_scalar(-from_below.mean());
        let slope = if spread.norm_squared() > 1e-12 { spread.dot(&from_rest) / spread.norm_squared() } else { 0.0 };
        biases[unit] += from_rest.mean() - slope * from_below.mean();
        weights.column_mut(unit).scale_mut(1.0 + slope);
    }
}
