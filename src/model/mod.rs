//! A graph with numbers in it, in the one form E(x) = -Σ_{i<j} w_ij x_i x_j - Σ b_i x_i + constant.

mod adjacency;
mod bit_form;
mod edges;
mod lower;

use std::sync::Arc;

use nalgebra::DMatrix;

pub use adjacency::{Adjacency, AdjacencyRows};
pub use bit_form::BitForm;
pub use edges::{overlapping_connections, sparse_edges};
pub use lower::matrix_offsets;

use crate::bits::BitRows;
use crate::graph::{Graph, LayerId};

#[derive(Clone, Debug)]
pub struct Model {
    pub graph: Arc<Graph>,
    /// The weights of the live connections. Where two hold the same edge, they add.
    pub couplings: Vec<Coupling>,
    pub bias: Vec<f64>,
    pub constant: f64,
    /// The patterns that the weights store, if they were learned so.
    pub patterns: Option<Arc<BitRows>>,
    /// How often each column of the data that it learned from was on.
    pub base_rates: Option<Vec<f32>>,
    /// Whether its numbers come from learning or from a file, and not from the spec.
    pub has_learned: bool,
}

#[derive(Clone, Debug)]
pub enum Coupling {
    /// Every edge between two layers. Within one layer the matrix is symmetric, with a zero diagonal.
    Matrix {
        rows: LayerId,
        columns: LayerId,
        weights: DMatrix<f64>,
    },
    Edges {
        pairs: Vec<[u32; 2]>,
        weights: Vec<f64>,
    },
}

impl Coupling {
    /// Visits each edge once, with its two units and its weight.
    #[inline(always)]
    pub fn for_each_edge(&self, graph: &Graph, visit: &mut (impl FnMut(usize, usize, f64) + ?Sized)) {
        match self {
            Self::Matrix { rows, columns, weights } => {
                for (j, column) in graph.layers[*columns].units().zip(weights.as_slice().chunks(weights.nrows())) {
                    let units = graph.layers[*rows].units();
                    let end = if rows == columns { j } else { units.end };
                    for (i, &weight) in (units.start..end).zip(column) {
                        visit(i, j, weight);
                    }
                }
            }
            Self::Edges { pairs, weights } => {
                for (&[i, j], &weight) in pairs.iter().zip(weights) {
                    visit(i as usize, j as usize, weight);
                }
            }
        }
    }

    /// Replaces each edge's weight with a function of its two units and its old weight.
    pub fn update(&mut self, graph: &Graph, mut updated: impl FnMut(usize, usize, f64) -> f64) {
        match self {
            Self::Matrix { rows, columns, weights } => {
                let (first_row, first_column) = (graph.layers[*rows].start, graph.layers[*columns].start);
                for column in 0..weights.ncols() {
                    for row in 0..if rows == columns { column } else { weights.nrows() } {
                        let weight = &mut weights[(row, column)];
                        *weight = updated(first_row + row, first_column + column, *weight);
                    }
                }
                if rows == columns {
                    weights.fill_lower_triangle_with_upper_triangle();
                }
            }
            Self::Edges { pairs, weights } => {
                for (&[i, j], weight) in pairs.iter().zip(weights) {
                    *weight = updated(i as usize, j as usize, *weight);
                }
            }
        }
    }
}

impl Model {
    pub fn units(&self) -> usize {
        self.bias.len()
    }

    #[inline(always)]
    pub fn for_each_edge(&self, mut visit: impl FnMut(usize, usize, f64)) {
        for coupling in &self.couplings {
            coupling.for_each_edge(&self.graph, &mut visit);
        }
    }

    /// Whether every state has the same energy.
    pub fn is_flat(&self) -> bool {
        let weights = self.couplings.iter().flat_map(|coupling| match coupling {
            Coupling::Matrix { weights, .. } => weights.as_slice(),
            Coupling::Edges { weights, .. } => weights,
        });
        weights.chain(&self.bias).all(|&value| value == 0.0)
    }

    /// All the weights as one symmetric matrix, for small models.
    pub fn matrix(&self) -> DMatrix<f64> {
        let mut matrix = DMatrix::zeros(self.units(), self.units());
        self.for_each_edge(|i, j, weight| {
            matrix[(i, j)] += weight;
            matrix[(j, i)] += weight;
        });
        matrix
    }

    /// The energy of one state, straight from the definition.
    pub fn energy(&self, is_on: impl Fn(usize) -> bool) -> f64 {
        let values: Vec<f64> =
            self.graph.kinds().enumerate().map(|(unit, kind)| kind.value(is_on(unit)).into()).collect();
        let mut energy = self.constant - values.iter().zip(&self.bias).map(|(x, b)| x * b).sum::<f64>();
        self.for_each_edge(|i, j, weight| energy -= weight * values[i] * values[j]);
        energy
    }
}
