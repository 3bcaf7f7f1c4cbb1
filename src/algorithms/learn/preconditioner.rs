//! Shortens a gradient along the directions in which the likelihood is most curved.
//!
//! The curvature in a block of weights is roughly the product of its two layers' covariances (Martens and Grosse 2015).
//! Clustered rows give those a few very large eigenvalues, which would set the rate for all the others. So the part of a
//! gradient along a principal component whose variance is above a *ceiling* is multiplied by ceiling / variance.

use ebmc_core::graph::LayerId;
use ebmc_engine::batch::{BatchContext, Matrix, SparseMatrix};

use super::components::PrincipalComponents;
use super::job::{Checkpoint, Visitor};
use crate::learn::network::{Network, WeightBlock, WeightLayout};

/// The newest batch has at least this share in the covariances.
const MIN_SHARE: f32 = 0.1;
const CEILINGS: &str = "ceilings";

pub struct Preconditioner {
    layers: Vec<LayerCurvature>,
    /// One row, with a value for each layer.
    ceilings: Matrix,
    /// For each block between layers, its gradient's transpose.
    transposes: Vec<Matrix>,
    context: BatchContext,
}

struct LayerCurvature {
    components: PrincipalComponents,
    /// A gradient g becomes g + second x first x g. `None` if no variance is above the ceiling.
    correction: Option<[SparseMatrix; 2]>,
}

impl Preconditioner {
    /// It follows this many components of each layer.
    pub fn new(network: &Network, components: usize, context: BatchContext) -> Self {
        let layer = |biases: &Matrix| LayerCurvature {
            components: PrincipalComponents::new(components, biases.columns()),
            correction: None,
        };
        let layers: Vec<LayerCurvature> = network.biases.iter().map(layer).collect();
        let ceilings = Matrix::zeros(1, layers.len()).map(|_| 1.0);
        Self { layers, ceilings, transposes: vec![Matrix::zeros(0, 0); network.blocks.len()], context }
    }

    /// Whether update number `update` is one of those whose statistics are looked at. They change fastest at first.
    pub fn observes(update: usize) -> bool {
        update.is_multiple_of(match update {
            0..32 => 1,
            32..256 => 4,
            _ => 16,
        })
    }

    /// Takes in the deviations of a layer's values from their offsets, in the positive phase of update number `update`.
    pub fn observe(&mut self, layer: LayerId, deviations: &Matrix, update: usize) {
        let share = MIN_SHARE.max(8.0 / (update + 8) as f32);
        self.layers[layer].components.add(deviations, share, self.context);
    }

    pub fn components(&self, layer: LayerId) -> &PrincipalComponents {
        &self.layers[layer].components
    }

    pub fn set_ceiling(&mut self, layer: LayerId, ceiling: f32) {
        *self.ceilings.get_mut(0, layer) = ceiling;
        let LayerCurvature { components: PrincipalComponents { axes, variances, .. }, correction } =
            &mut self.layers[layer];
        *correction = variances.iter().rposition(|&variance| variance > ceiling).map(|last| {
            let mut damped = Matrix::zeros(last + 1, axes.columns());
            (0..=last).for_each(|axis| damped.copy_row(axis, axes, axis));
            let projection = self.context.to_sparse(&damped);
            let removed = variances[..=last].iter().map(|variance| (1.0 - ceiling / variance).max(0.0));
            self.context.scale_rows(&mut damped, &Vec::from_iter(removed));
            [projection, self.context.to_sparse(&damped).transposed(-1.0)]
        });
    }

    /// The gradient has a row for each slot of the layer.
    fn correct(&self, layer: LayerId, gradient: &mut Matrix) {
        let Some([projection, removal]) = &self.layers[layer].correction else { return };
        let mut projected = Matrix::zeros(projection.rows(), gradient.columns());
        self.context.add_product(projection, gradient, &mut projected);
        self.context.add_product(removal, &projected, gradient);
    }

    /// `index` is the block's. The weights of a sparse block are too few to add up to a large curvature.
    pub fn apply_to_weights(&mut self, index: usize, block: &WeightBlock, gradient: &mut Matrix) {
        let [first, second] = block.layers;
        if matches!(block.layout, WeightLayout::Edges { .. }) {
            return;
        }
        self.correct(first, gradient);
        if self.layers[second].correction.is_some() {
            let mut transposed = std::mem::replace(&mut self.transposes[index], Matrix::zeros(0, 0));
            if transposed.rows() == 0 {
                transposed = Matrix::zeros(gradient.columns(), gradient.rows());
            }
            self.context.transpose(gradient, &mut transposed);
            self.correct(second, &mut transposed);
            self.context.transpose(&transposed, gradient);
            self.transposes[index] = transposed;
        }
    }

    /// For one row, with a value for each slot of the layer.
    pub fn apply_to_biases(&self, layer: LayerId, gradient: &mut Matrix) {
        let LayerCurvature { components: PrincipalComponents { axes, variances, .. }, correction } =
            &self.layers[layer];
        if correction.is_none() {
            return;
        }
        let ceiling = self.ceilings.get(0, layer);
        for (axis, part) in self.context.row_dots(axes, gradient).into_iter().enumerate() {
            gradient.add_row(0, (ceiling / variances[axis] - 1.0).min(0.0) * part as f32, axes, axis);
        }
    }

    pub fn is_in(checkpoint: &Checkpoint) -> bool {
        checkpoint.snapshot.arrays.iter().any(|(name, _)| name == CEILINGS)
    }

    pub fn for_each_array(&mut self, visit: Visitor) {
        visit(CEILINGS.into(), &mut self.ceilings);
        for layer in 0..self.layers.len() {
            let components = &mut self.layers[layer].components;
            visit(format!("components.{layer}"), &mut components.products);
            components.find_axes();
            self.set_ceiling(layer, self.ceilings.get(0, layer));
        }
    }
}
