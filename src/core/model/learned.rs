//! What learning leaves in a model beside its weights. None of it takes part in the energy.

use std::sync::Arc;

use crate::data::Scaling;
use crate::graph::{Graph, LayerId, UnitKind};

#[derive(Clone, Debug)]
pub struct Learned {
    /// For each layer that data has filled, the base rates of the training rows.
    pub base_rates: Vec<Option<Vec<f32>>>,
    /// For each layer with learned variances, those of the training rows.
    pub base_variances: Vec<Option<Vec<f32>>>,
    pub path: Option<TemperingPath>,
    /// How the training rows were standardised.
    pub scaling: Option<Arc<Scaling>>,
    pub classifier: Option<Classifier>,
    /// Whether the layers were pretrained as plain RBMs, so that each expects input only from the one below.
    pub is_plain_stack: bool,
}

impl Learned {
    pub fn empty(graph: &Graph) -> Self {
        let base_rates = vec![None; graph.layers.len()];
        let base_variances = base_rates.clone();
        Self { base_rates, base_variances, path: None, scaling: None, classifier: None, is_plain_stack: false }
    }
}

/// Distributions that lead from independent units to the model, without losing a mode on the way. Each has the energy
/// β E - Σ field_i x_i.
#[derive(Clone, Debug)]
pub struct TemperingPath {
    /// They rise from 0, and end below 1.
    pub betas: Vec<f32>,
    /// betas x slots
    pub fields: Vec<f32>,
}

/// A feedforward network that predicts a row's label.
#[derive(Clone, Debug)]
pub struct Classifier {
    /// The layers whose slots, concatenated, are the network's input.
    pub inputs: Vec<LayerId>,
    /// The hidden layers' activation: a sigmoid for binary, or tanh for spin. The last layer is a softmax.
    pub activation: UnitKind,
    pub layers: Vec<Affine>,
}

/// x W + b
#[derive(Clone, Debug)]
pub struct Affine {
    /// inputs x outputs, row-major
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
}

impl Affine {
    pub fn shape(&self) -> [usize; 2] {
        [self.weights.len() / self.biases.len(), self.biases.len()]
    }
}
