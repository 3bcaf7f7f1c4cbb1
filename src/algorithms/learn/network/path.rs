//! A path of distributions from independent units to a network, for annealing and for tempering.
//!
//! Each has the energy β E - Σ field_i x_i. A gaussian's precision is β times its own, plus 1 - β times that of the base.

use ebmc_core::graph::{Graph, LayerId};
use ebmc_core::model::{PairWeights, TemperingPath};
use ebmc_engine::batch::{Activation, BatchContext, Matrix};

use super::parameters::{Network, by_layer, learned_precisions};

/// A point of the path, at which its fields are given. Between two of them, β and the fields change linearly.
#[derive(Clone)]
pub struct Level {
    pub beta: f32,
    /// One row for each layer.
    pub fields: Vec<Matrix>,
}

#[derive(Clone)]
pub struct Path {
    /// The first has β = 0. The last is the network itself, with β = 1 and no fields.
    pub levels: Vec<Level>,
    pub base_precisions: Vec<Option<Matrix>>,
}

/// One distribution of the path.
pub struct Tempered {
    pub beta: f32,
    pub fields: Vec<Matrix>,
    pub precisions: Vec<Option<Matrix>>,
}

impl Tempered {
    pub fn activation(&self, graph: &Graph, layer: LayerId) -> Activation<'_> {
        Activation {
            beta: self.beta,
            offsets: Some(&self.fields[layer]),
            precisions: self.precisions[layer].as_ref(),
            ..Activation::of(&graph.layers[layer])
        }
    }
}

impl Path {
    /// Without a learned path, it is the straight line from `base`, a model of independent units.
    pub fn new(base: &PairWeights, learned: Option<&TemperingPath>) -> Self {
        let graph = &*base.graph;
        let level = |beta: f32, fields: &[f64]| Level { beta, fields: by_layer(graph, fields) };
        let mut levels = Vec::new();
        match learned {
            Some(path) => {
                for (&beta, fields) in path.betas.iter().zip(path.fields.chunks(graph.slots())) {
                    levels.push(level(beta, &Vec::from_iter(fields.iter().map(|&field| field.into()))));
                }
            }
            None => levels.push(level(0.0, &base.bias)),
        }
        levels.push(level(1.0, &vec![0.0; graph.slots()]));
        Self { levels, base_precisions: learned_precisions(base) }
    }

    pub fn to_learned(&self) -> TemperingPath {
        let levels = &self.levels[..self.gaps()];
        TemperingPath {
            betas: levels.iter().map(|level| level.beta).collect(),
            fields: levels.iter().flat_map(|level| &level.fields).flat_map(Matrix::values).collect(),
        }
    }

    pub fn gaps(&self) -> usize {
        self.levels.len() - 1
    }

    /// `position` counts the levels from 0, and may lie between two.
    pub fn level_at(&self, position: f64, context: BatchContext) -> Level {
        let index = position as usize;
        let mut level = self.levels[index].clone();
        if let Some(next) = self.levels.get(index + 1) {
            let share = (position - index as f64) as f32;
            level.beta += share * (next.beta - level.beta);
            level.fields.iter_mut().zip(&next.fields).for_each(|(fields, next)| context.blend(fields, share, next));
        }
        level
    }

    pub fn at(&self, network: &Network, position: f64, context: BatchContext) -> Tempered {
        let Level { beta, fields } = self.level_at(position, context);
        let mut precisions = self.base_precisions.clone();
        for (precisions, own) in precisions.iter_mut().flatten().zip(network.precisions.iter().flatten()) {
            context.blend(precisions, beta, own);
        }
        Tempered { beta, fields, precisions }
    }
}
