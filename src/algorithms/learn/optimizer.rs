//! Applies a gradient to the parameters of a network, with the centring trick.
//!
//! Centring (Montavon and Müller 2012) takes each step as if the energy were written in x - μ, for offsets μ near the
//! units' means. The stored parameters stay uncentred. So μ_i g_j + g_i μ_j is subtracted from the gradient of w_ij,
//! where g is the gradient of the biases, and a change δw of the weights adds -Σ_j δw_ij μ_j to bias i.

use ebmc_core::graph::{LayerId, Role, Training};
use ebmc_engine::batch::{BatchContext, Matrix, OptimizerState, StepSettings};

use super::gradient::Gradient;
use super::job::Visitor;
use super::preconditioner::Preconditioner;
use super::scales::Scales;
use crate::learn::network::{Network, WeightBlock, WeightLayout};

/// The offsets are a moving average of the batches' means, with this weight on the newest.
const OFFSET_RATE: f32 = 0.01;
/// The L1 penalty is rounded off for weights smaller than this.
const L1_WIDTH: f32 = 0.01;
/// No variance falls below this share of the rows'. Otherwise a column of few values would have no maximum.
const MIN_VARIANCE: f32 = 1e-4;

pub struct Optimizer {
    /// One for each block of weights, then for the biases of each layer, and then for each layer of learned variances.
    moments: Vec<OptimizerState>,
    /// The centring offsets μ, as one row for each layer.
    pub offsets: Vec<Matrix>,
    pub preconditioner: Option<Preconditioner>,
    pub scales: Scales,
    /// The penalty is this times the sum of the scaled weights' sizes.
    pub l1: f32,
    /// Those of the rows, for each layer of learned variances.
    base_precisions: Vec<Option<Matrix>>,
    is_centered: bool,
    context: BatchContext,
}

impl Optimizer {
    pub fn new(
        network: &Network,
        training: &Training,
        base_precisions: Vec<Option<Matrix>>,
        context: BatchContext,
    ) -> Self {
        let weights = network.blocks.iter().map(|block| &block.weights);
        let parameters = weights.chain(&network.biases).chain(network.precisions.iter().flatten());
        Self {
            moments: parameters.map(|like| OptimizerState::zeros(like, training.is_adam)).collect(),
            offsets: network.biases.iter().map(|like| Matrix::zeros(1, like.columns())).collect(),
            preconditioner: None,
            scales: Scales::ones(network),
            l1: 0.0,
            base_precisions,
            is_centered: training.is_centered,
            context,
        }
    }

    /// Gives the preconditioner each layer's values in the positive phase of update number `update`.
    pub fn observe(&mut self, statistics: &[Matrix], update: usize) {
        let Some(preconditioner) = &mut self.preconditioner else { return };
        for (layer, values) in statistics.iter().enumerate() {
            let mut deviations =
                if self.is_centered { self.context.deviations(values, &self.offsets[layer]) } else { values.clone() };
            self.scales.slots[layer].divide(&mut deviations, self.context);
            preconditioner.observe(layer, &deviations, update);
        }
    }

    /// Turns the gradient of a layer's biases into the direction of their step.
    pub fn precondition_biases(&self, layer: LayerId, gradient: &mut Matrix) {
        self.scales.slots[layer].divide(gradient, self.context);
        if let Some(preconditioner) = &self.preconditioner {
            preconditioner.apply_to_biases(layer, gradient);
        }
        self.scales.slots[layer].divide(gradient, self.context);
    }

    /// Takes a step, and leaves the changes of the weights and the precisions in place of their gradient. Returns whether
    /// every parameter is still finite.
    pub fn step(&mut self, network: &mut Network, gradient: &mut Gradient, settings: StepSettings) -> bool {
        let graph = network.graph;
        let context = self.context;
        // Nothing is learned about the inputs, so centring must leave their biases as they were.
        let inputs = graph.layers_where(|layer| layer.role == Role::Input);
        let input_biases: Vec<Matrix> = inputs.iter().map(|&layer| network.biases[layer].clone()).collect();
        let without_decay = StepSettings { weight_decay: 0.0, ..settings };
        let mut is_finite = self.step_precisions(network, gradient, without_decay);
        let offset_rate = OFFSET_RATE.max(1.0 / settings.timestep as f32);
        for (offsets, means) in self.offsets.iter_mut().zip(&gradient.data_means) {
            offsets.add_row(0, -offset_rate, &offsets.clone(), 0);
            offsets.add_row(0, offset_rate, means, 0);
        }
        for (index, (block, step)) in network.blocks.iter_mut().zip(&mut gradient.weights).enumerate() {
            if self.is_centered {
                centre_gradient(context, block, step, &self.offsets, &gradient.biases);
            }
            let mirror = |step: &mut Matrix| {
                if let WeightLayout::Lateral = block.layout {
                    // The triangles differ only by rounding, and a unit is not coupled to itself.
                    context.mirror(step, graph.layers[block.layers[0]].kind.slots());
                }
            };
            mirror(step);
            self.precondition_weights(index, block, step);
            if self.preconditioner.is_some() {
                mirror(step);
            }
            let transposed = block.layout.transposed_mut();
            is_finite &=
                context.optimizer_step(settings, &mut block.weights, transposed, step, &mut self.moments[index]);
            if self.is_centered {
                shift_biases(context, block, step, &self.offsets, &mut network.biases);
            }
        }
        for layer in (0..graph.layers.len()).filter(|&layer| graph.has_bias(layer)) {
            let step = &mut gradient.biases[layer];
            self.precondition_biases(layer, step);
            let moments = &mut self.moments[network.blocks.len() + layer];
            is_finite &= context.optimizer_step(without_decay, &mut network.biases[layer], None, step, moments);
        }
        for (layer, biases) in inputs.into_iter().zip(input_biases) {
            network.biases[layer] = biases;
        }
        is_finite
    }

    /// The penalty is preconditioned too, which leaves the maximum where it is.
    fn precondition_weights(&mut self, index: usize, block: &WeightBlock, gradient: &mut Matrix) {
        let context = self.context;
        let scales = &self.scales.weights[index];
        scales.divide(gradient, context);
        if self.l1 > 0.0 && scales.are_ones() {
            context.add_signs(gradient, -self.l1, &block.weights, L1_WIDTH);
        } else if self.l1 > 0.0 {
            let mut scaled = block.weights.clone();
            scales.multiply(&mut scaled, context);
            context.add_signs(gradient, -self.l1, &scaled, L1_WIDTH);
        }
        if let Some(preconditioner) = &mut self.preconditioner {
            preconditioner.apply_to_weights(index, block, gradient);
        }
        scales.divide(gradient, context);
    }

    /// The statistic of a precision is -(x - μ)² / 2. Its step is taken in the scaled units.
    fn step_precisions(&mut self, network: &mut Network, gradient: &mut Gradient, settings: StepSettings) -> bool {
        let context = self.context;
        let mut all_moments = self.moments[network.blocks.len() + network.biases.len()..].iter_mut();
        let mut is_finite = true;
        for (layer, precisions) in network.precisions.iter_mut().enumerate() {
            let (Some(precisions), Some(step), Some(base)) =
                (precisions, &mut gradient.precisions[layer], &self.base_precisions[layer])
            else {
                continue;
            };
            let moments = all_moments.next().expect("each layer of learned variances has moments");
            // The two copies of a row are the same, so they say nothing of the variance.
            context.scale_rows(step, &[if network.graph.layers[layer].copies == 1 { 2.0 } else { 0.0 }]);
            let over_squares = |row: &mut Matrix| (0..2).for_each(|_| self.scales.slots[layer].divide(row, context));
            over_squares(step);
            let mut changes = Matrix::zeros(1, step.columns());
            is_finite &= context.optimizer_step(settings, &mut changes, None, step, moments);
            over_squares(&mut changes);
            for unit in 0..step.columns() {
                let [old, base] = [&*precisions, base].map(|row| row.get(0, unit));
                let new = (old + changes.get(0, unit)).max(old / 2.0).min(base / MIN_VARIANCE);
                *precisions.get_mut(0, unit) = new;
                *step.get_mut(0, unit) = new - old;
                if network.graph.has_bias(layer) {
                    *network.biases[layer].get_mut(0, unit) += (new - old) * self.offsets[layer].get(0, unit);
                }
            }
        }
        is_finite
    }

    /// How much every parameter may be multiplied by, before some variance is too small.
    pub fn max_factor(&self, network: &Network) -> f32 {
        let rows = network.precisions.iter().flatten().zip(self.base_precisions.iter().flatten());
        let ratios = rows.flat_map(|(own, base)| own.values().zip(base.values()).map(|(own, base)| base / own));
        ratios.fold(f32::INFINITY, f32::min) / MIN_VARIANCE
    }

    pub fn for_each_array(&mut self, visit: Visitor) {
        for (layer, offsets) in self.offsets.iter_mut().enumerate() {
            visit(format!("offsets.{layer}"), offsets);
        }
        for (index, moments) in self.moments.iter_mut().enumerate() {
            moments.for_each_array(index, visit);
        }
        if let Some(preconditioner) = &mut self.preconditioner {
            preconditioner.for_each_array(visit);
        }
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
