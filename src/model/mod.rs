//! A graph with numbers in it, in the one form E(x) = -Σ_{i<j} w_ij x_i x_j - Σ b_i x_i + constant.
//!
//! The sums are over slots, and each gaussian unit adds x²/2.

mod adjacency;
mod bit_form;
mod bounded;
mod classifier;
mod coupling;
mod edges;
mod lower;
mod objective;
mod overlaps;
mod unit;
mod votes;

use std::sync::Arc;

use nalgebra::DMatrix;

pub use adjacency::{Adjacency, AdjacencyRows};
pub use bit_form::BitForm;
pub use bounded::UNBOUNDED;
pub use classifier::{Affine, Classifier};
pub use coupling::Coupling;
pub use edges::{overlapping_connections, sparse_edges};
pub use lower::matrix_offsets;
pub use unit::{mean_field_entropy, sum_out, sum_out_two_valued};
pub use votes::Votes;

use crate::data::Scaling;
use crate::graph::{Graph, LayerId, Patterns, UnitKind};

#[derive(Clone, Debug)]
pub struct Model {
    pub graph: Arc<Graph>,
    /// The weights of the live connections. Where two hold the same edge, they add.
    pub couplings: Vec<Coupling>,
    /// One for each slot.
    pub bias: Vec<f64>,
    pub constant: f64,
    /// The patterns that the weights store, if they were learned so.
    pub patterns: Option<Patterns>,
    /// For each layer that data has filled, the base rates of the rows that it learned from.
    pub base_rates: Vec<Option<Vec<f32>>>,
    /// How those rows were standardised.
    pub scaling: Option<Arc<Scaling>>,
    pub classifier: Option<Classifier>,
    /// Whether its numbers come from learning or from a file, and not from the spec.
    pub has_learned: bool,
    /// Whether each hidden layer has learned to hear only the one below it.
    pub is_plain_stack: bool,
}

impl Model {
    pub fn units(&self) -> usize {
        self.graph.units()
    }

    pub fn slots(&self) -> usize {
        self.bias.len()
    }

    #[inline(always)]
    pub fn for_each_edge(&self, mut visit: impl FnMut(usize, usize, f64)) {
        assert!(
            !self.graph.is_held_as_patterns,
            "the checker holds a model as patterns only if no step needs its weights"
        );
        for coupling in &self.couplings {
            coupling.for_each_edge(&self.graph, &mut visit);
        }
    }

    /// The slots of each weight, in the order of [`for_each_edge`](Self::for_each_edge).
    pub fn edges(&self) -> Vec<[u32; 2]> {
        let mut edges = Vec::new();
        self.for_each_edge(|i, j, _| edges.push([i as u32, j as u32]));
        edges
    }

    /// Whether every state has the same energy.
    pub fn is_flat(&self) -> bool {
        !self.graph.is_held_as_patterns
            && self.couplings.iter().flat_map(Coupling::values).chain(&self.bias).all(|&value| value == 0.0)
    }

    /// All the weights as one symmetric matrix, for small models.
    pub fn matrix(&self) -> DMatrix<f64> {
        let mut matrix = DMatrix::zeros(self.slots(), self.slots());
        self.for_each_edge(|i, j, weight| {
            matrix[(i, j)] += weight;
            matrix[(j, i)] += weight;
        });
        matrix
    }

    /// The matrix that joins two layers, with `a` along its rows. Only a learnable model is sure to have just one.
    pub fn block(&self, a: LayerId, b: LayerId) -> Option<DMatrix<f64>> {
        self.couplings.iter().find_map(|coupling| match coupling {
            Coupling::Matrix { weights, .. } if coupling.layers() == [a, b] => Some(weights.clone()),
            Coupling::Matrix { weights, .. } if coupling.layers() == [b, a] => Some(weights.transpose()),
            _ => None,
        })
    }

    pub fn set_block(&mut self, a: LayerId, b: LayerId, block: &DMatrix<f64>) {
        for coupling in &mut self.couplings {
            match (coupling.layers(), coupling) {
                (layers, Coupling::Matrix { weights, .. }) if layers == [a, b] => weights.copy_from(block),
                (layers, Coupling::Matrix { weights, .. }) if layers == [b, a] => weights.tr_copy_from(block),
                _ => {}
            }
        }
    }

    pub fn biases(&self, layer: LayerId) -> &[f64] {
        &self.bias[self.graph.layers[layer].slots()]
    }

    /// b_i + Σ_j w_ij x_j for every slot, given a value for each.
    pub fn fields(&self, values: &[f64]) -> Vec<f64> {
        if let Some(patterns) = self.bare_patterns() {
            return patterns.fields(overlaps::packed(values).row(0));
        }
        let mut fields = self.bias.clone();
        self.for_each_edge(|i, j, weight| {
            fields[i] += weight * values[j];
            fields[j] += weight * values[i];
        });
        fields
    }

    /// The energy of a state whose slots are each on or off.
    pub fn energy(&self, is_on: impl Fn(usize) -> bool) -> f64 {
        let values = self.graph.slot_kinds().enumerate().map(|(slot, kind)| kind.value(is_on(slot)).into());
        self.energy_of(&values.collect::<Vec<_>>())
    }

    /// Straight from the definition, given a value for each slot.
    pub fn energy_of(&self, values: &[f64]) -> f64 {
        if let Some(patterns) = self.bare_patterns() {
            return self.constant + patterns.energy(overlaps::packed(values).row(0));
        }
        let mut energy = self.constant - values.iter().zip(&self.bias).map(|(x, b)| x * b).sum::<f64>();
        self.for_each_edge(|i, j, weight| energy -= weight * values[i] * values[j]);
        let gaussians = self.graph.layers.iter().filter(|layer| layer.kind == UnitKind::Gaussian);
        gaussians.flat_map(|layer| &values[layer.slots()]).fold(energy, |energy, x| energy + x * x / 2.0)
    }
}
