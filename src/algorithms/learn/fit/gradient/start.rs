//! Where the hidden units of a new model start.

use ebmc_core::graph::{Examples, Role, UnitKind};
use ebmc_core::model::{Model, PairWeights};

use crate::learn::base_rates::{has_unset_biases, start_from_base_rates};

/// Hidden bits that are mostly off learn as well as any, and cost less.
const BIT_BIAS: f64 = -2.0;
/// Gaussians that already have the rows' variances leave nothing for a linear hidden unit to learn. So the field from
/// them starts with this standard deviation, at which the unit is far from linear.
const FIELD_SD: f64 = 2.0;

/// Like [`start_from_base_rates`], which it calls.
pub fn start(model: &mut Model, data: &Examples) {
    let graph = model.graph().clone();
    let is_new = !model.parameters().are_learned;
    if is_new && graph.has_learned_variances() {
        enlarge_weights(model.parameters_mut().weights_mut());
    } else if is_new {
        for layer in graph.layers_where(|layer| layer.role == Role::Hidden && layer.kind == UnitKind::Binary) {
            if has_unset_biases(&graph, layer) {
                model.parameters_mut().biases_mut()[graph.layers[layer].slots()].fill(BIT_BIAS);
            }
        }
    }
    start_from_base_rates(model, data);
    if is_new && graph.has_learned_variances() {
        keep_visible_means(model.parameters_mut().weights_mut());
    }
}

/// Each layer of learned variances, with each discrete hidden layer that it is coupled to.
fn blocks(weights: &PairWeights) -> Vec<[usize; 2]> {
    let graph = &weights.graph;
    let hidden = graph.layers_where(|layer| layer.role == Role::Hidden && layer.kind != UnitKind::Gaussian);
    let visible = graph.layers_where(|layer| layer.has_learned_variance);
    visible.into_iter().flat_map(|visible| hidden.iter().map(move |&hidden| [visible, hidden])).collect()
}

fn enlarge_weights(weights: &mut PairWeights) {
    for [visible, hidden] in blocks(weights) {
        let Some(block) = weights.block(visible, hidden).filter(|block| block.norm() > 0.0) else { continue };
        let sd = weights.graph.layers[hidden].kind.span() * block.norm() / (block.ncols() as f64).sqrt();
        weights.set_block(visible, hidden, &(block * (FIELD_SD / sd)));
    }
}

/// Takes the mean field of the hidden units out of the visible biases.
fn keep_visible_means(weights: &mut PairWeights) {
    let graph = weights.graph.clone();
    for [visible, hidden] in blocks(weights).into_iter().filter(|&[visible, _]| graph.has_bias(visible)) {
        let Some(block) = weights.block(visible, hidden) else { continue };
        let kind = graph.layers[hidden].kind;
        let mean = kind.low() + kind.span() / kind.expect_finite().states() as f64;
        for (bias, row) in weights.bias[graph.layers[visible].slots()].iter_mut().zip(block.row_iter()) {
            *bias -= mean * row.sum();
        }
    }
}
