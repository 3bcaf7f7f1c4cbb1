//! The steps that learn from rows, and those that score them.

use std::sync::Arc;

use super::{Examples, Graph, LayerId, Schedule, Stack, UnitKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GradientRule {
    Exact,
    /// Chains start at the data.
    Cd,
    /// Chains persist.
    Pcd,
    /// The rows' labels teach a classifier.
    Backprop,
}

impl GradientRule {
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Cd => "cd",
            Self::Pcd => "pcd",
            Self::Backprop => "backprop",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Training {
    pub rule: GradientRule,
    pub data: Examples,
    pub validation: Option<Examples>,
    /// Gibbs sweeps for each update.
    pub k: usize,
    pub chains: usize,
    /// Whether hidden statistics are states and not probabilities.
    pub is_sampled: bool,
    /// Whether coupled hidden units are inferred from a row by mean field, and not by sampling.
    pub is_mean_field: bool,
    pub epochs: usize,
    pub batch: usize,
    pub rate: Schedule,
    pub momentum: f64,
    pub weight_decay: f64,
    pub is_adam: bool,
    pub is_centered: bool,
}

impl Training {
    pub fn batches(&self) -> usize {
        self.data.count.div_ceil(self.batch)
    }

    pub fn updates(&self) -> usize {
        self.epochs.saturating_mul(self.batches())
    }
}

#[derive(Clone, Debug)]
pub struct Layerwise {
    pub stages: Vec<Stage>,
    /// Whether the middle layers are prepared to hear from both sides.
    pub is_dbm: bool,
}

/// One RBM of a stack.
#[derive(Clone, Debug)]
pub struct Stage {
    pub rbm: Arc<Graph>,
    /// The layer of the whole model that each of its layers stands for. The last is its hidden one.
    pub layers: Vec<LayerId>,
    /// Its rows are still those of the whole model.
    pub training: Training,
}

impl Stage {
    /// That of its hidden layer.
    pub fn name(&self) -> &str {
        &self.rbm.layers[self.layers.len() - 1].name
    }
}

#[derive(Clone, Debug)]
pub struct Backprop {
    pub training: Training,
    pub stack: Stack,
    /// The hidden units give this type's mean: a sigmoid for binary, and tanh for spins.
    pub activation: UnitKind,
    pub is_pretrained: bool,
    /// The shares of the hidden units, and of the rows' cells, that each update leaves out.
    pub dropout: f64,
    pub input_dropout: f64,
}

/// How log Z is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Exact,
    /// Without a number of steps, they are raised until the error is small.
    Ais {
        chains: usize,
        steps: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Score {
    Likelihood(Method),
    Energy,
    Features,
    Accuracy,
}

#[derive(Clone, Debug)]
pub struct Evaluation {
    pub score: Score,
    pub data: Examples,
    /// Whether mean field stands in for the sum over the units that a row leaves open.
    pub is_variational: bool,
}
