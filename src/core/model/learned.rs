//! What learning leaves in a model beside its weights. None of it takes part in the energy.

use std::sync::Arc;

use crate::data::Scaling;
use crate::graph::{Graph, LayerId, UnitKind};

#[derive(Clone, Debug)]
pub struct Learned {
    /// For each layer that data has filled, the base rates of the training rows.
    pub base_rates: Vec<Option<Vec<f32>>>,
    /// How the training rows were standardised.
    pub scaling: Option<Arc<Scaling>>,
    pub classifier: Option<Classifier>,
    /// Whether the layers were pretrained as plain RBMs, so that each expects input only from the one below.
    pub is_plain_stack: bool,
}

impl Learned {
    pub fn empty(graph: &Graph) -> Self {
        let base_rates = vec![None; graph.layers.len()];
        Self { base_rates, scaling: None, classifier: None, is_plain_stack: false }
    }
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
