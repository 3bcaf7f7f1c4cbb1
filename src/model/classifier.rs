//! A feedforward network that predicts a row's label. It is kept beside the model, and takes no part in the energy.

use crate::graph::{LayerId, UnitKind};

#[derive(Clone, Debug)]
pub struct Classifier {
    /// Their slots, one layer after another, are its input.
    pub inputs: Vec<LayerId>,
    /// The hidden units give this type's mean. The last layer is a softmax.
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
