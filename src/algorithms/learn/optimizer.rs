//! Applies a gradient to the parameters of a network, with the centring trick.
//!
//! Centring (Montavon and Müller 2012) takes each step as if the energy were written in x - μ, for offsets μ near the
//! units' means. The stored parameters stay uncentred. So μ_i g_j + g_i μ_j is subtracted from the gradient of w_ij,
//! where g is the gradient of the biases, and a change δw of the weights adds -Σ_j δw_ij μ_j to bias i.

use ebmc_core::graph::{Role, Training};
use ebmc_engine::batch::{BatchContext, Matrix, OptimizerState, StepSettings};

use super::gradient::Gradient;
use crate::learn::network::{Network, WeightBlock, WeightLayout};

/// The offsets are a moving average of the batches' means, with this weight on the newest.
const OFFSET_RATE: f32 = 0.01;

pub struct Optimizer {
    /// One for each block of weights, and then one for the biases of each layer.
    pub moments: Vec<OptimizerState>,
    /// The centring offsets μ, as one row for each layer.
    pub offsets: Vec<Matrix>,
    context: BatchContext,
}

impl Optimizer {
    pub fn new(network: &Network, training: &Training, context: BatchContext) -> Self {
        let parameters = network.blocks.iter().map(|block| &block.weights).chain(&network.biases);
        let moments = parameters.map(|like| OptimizerState::zeros(like, training.is_adam)).collect();
        Self { moments, offsets: network.biases.iter().map(|like| Matrix::zeros(1, like.columns())).collect(), context }
    }

    /// Takes update number `update`, from 0. Returns whether every parameter is still finite.
    pub fn step(&mut self, network: &mut Network, gradient: &mut Gradient, training: &Training, update: usize) -> bool {
        let graph = network.graph;
        let context = self.context;
        let settings = StepSettings::of(training, update);
        // Nothing is learned about the inputs, so centring must leave their biases as they were.
        let inputs = graph.layers_where(|layer| layer.role == Role::Input);
        let input_biases: Vec<Matrix> = inputs.iter().map(|&layer| network.biases[layer].clone()).collect();
        let offset_rate = OFFSET_RATE.max(1.0 / (update + 1) as f32);
        for (offsets, means) in self.offsets.iter_mut().zip(&gradient.data_means) {
            offsets.add_row(0, -offset_rate, &offsets.clone(), 0);
            offsets.add_row(0, offset_rate, means, 0);
        }
        let (weight_moments, bias_moments) = self.moments.split_at_mut(network.blocks.len());
        let mut is_finite = true;
        // Each `step` starts as a block's gradient, and `optimizer_step` replaces it with the change of the weights.
        for ((block, step), moments) in network.blocks.iter_mut().zip(&mut gradient.weights).zip(weight_moments) {
            if training.is_centered {
                centre_gradient(context, block, step, &self.offsets, &gradient.biases);
            }
            if let WeightLayout::Lateral = block.layout {
                // The triangles differ only by rounding, and a unit is not coupled to itself.
                context.mirror(step, graph.layers[block.layers[0]].kind.slots());
            }
            let transposed = block.layout.transposed_mut();
            is_finite &= context.optimizer_step(settings, &mut block.weights, transposed, step, moments);
            if training.is_centered {
                shift_biases(context, block, step, &self.offsets, &mut network.biases);
            }
        }
        let without_decay = StepSettings { weight_decay: 0.0, ..settings };
        for (layer, (biases, moments)) in network.biases.iter_mut().zip(bias_moments).enumerate() {
            if graph.has_bias(layer) {
                is_finite &= context.optimizer_step(without_decay, biases, None, &mut gradient.biases[layer], moments);
            }
        }
        for (layer, biases) in inputs.into_iter().zip(input_biases) {
            network.biases[layer] = biases;
        }
        is_finite
    }
}

/// gradient_ij -= μ_i g_j + g_i μ_j
fn centre_gradient(
    context: BatchContext,
    block: &WeightBlock,
    gradient: &mut Matrix,
    offsets: &[Matrix],
    bias_gradients: &[Matrix],
) {
    let [first, second] = block.layers;
    if let WeightLayout::Edges { pairs, .. } = &block.layout {
        let cross = |i, j| offsets[first].get(0, i) * bias_gradients[first].get(0, j);
        pairs.iter().enumerate().for_each(|(pair, &[i, j])| *gradient.get_mut(0, pair) -= cross(i, j) + cross(j, i));
        return;
    }
    let left = context.to_sparse(&Matrix::stacked(&[&offsets[first], &bias_gradients[first]])).transposed(-1.0);
    context.add_product(&left, &Matrix::stacked(&[&bias_gradients[second], &offsets[second]]), gradient);
}

/// b_i -= Σ_j δw_ij μ_j
fn shift_biases(
    context: BatchContext,
    block: &WeightBlock,
    deltas: &Matrix,
    offsets: &[Matrix],
    biases: &mut [Matrix],
) {
    let [first, second] = block.layers;
    if let WeightLayout::Edges { pairs, .. } = &block.layout {
        for (pair, &[i, j]) in pairs.iter().enumerate() {
            *biases[first].get_mut(0, i) -= deltas.get(0, pair) * offsets[first].get(0, j);
            *biases[first].get_mut(0, j) -= deltas.get(0, pair) * offsets[first].get(0, i);
        }
        return;
    }
    let mut shift = Matrix::zeros(1, deltas.columns());
    context.add_product(&context.to_sparse(&offsets[first]), deltas, &mut shift);
    biases[second].add_row(0, -1.0, &shift, 0);
    if first != second {
        let shifts = context.row_dots(deltas, &offsets[second]).into_iter().enumerate();
        shifts.for_each(|(unit, shift)| *biases[first].get_mut(0, unit) -= shift as f32);
    }
}
