//! The weights of one pair of layers, or of one sparse connection.

use std::ops::Range;

use nalgebra::DMatrix;

use crate::graph::{Graph, LayerId};

#[derive(Clone, Debug)]
pub enum Coupling {
    /// Every edge between two layers. Within one layer the matrix is symmetric, and zero between the slots of one unit.
    Matrix { rows: LayerId, columns: LayerId, weights: DMatrix<f64> },
    /// Pairs of slots. Only a formula's can lie in two layers.
    Edges { layers: [LayerId; 2], pairs: Vec<[u32; 2]>, weights: Vec<f64> },
}

/// For a column of a matrix, the rows that hold distinct weights: all of them, or the upper triangle within one layer.
fn distinct_rows(graph: &Graph, rows: LayerId, columns: LayerId) -> impl Fn(usize) -> Range<usize> {
    let height = graph.layers[rows].width();
    let slots = graph.layers[rows].kind.slots();
    move |column| 0..if rows == columns { column - column % slots } else { height }
}

impl Coupling {
    pub fn layers(&self) -> [LayerId; 2] {
        match *self {
            Self::Matrix { rows, columns, .. } => [rows, columns],
            Self::Edges { layers, .. } => layers,
        }
    }

    /// The weights as stored. A matrix within one layer holds each twice.
    pub fn values(&self) -> &[f64] {
        match self {
            Self::Matrix { weights, .. } => weights.as_slice(),
            Self::Edges { weights, .. } => weights,
        }
    }

    pub fn values_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Matrix { weights, .. } => weights.as_mut_slice(),
            Self::Edges { weights, .. } => weights,
        }
    }

    /// The same edges, with every weight zero.
    pub fn zeroed(&self) -> Self {
        match self {
            Self::Matrix { rows, columns, weights } => Self::Matrix {
                rows: *rows,
                columns: *columns,
                weights: DMatrix::zeros(weights.nrows(), weights.ncols()),
            },
            Self::Edges { layers, pairs, .. } => {
                Self::Edges { layers: *layers, pairs: pairs.clone(), weights: vec![0.0; pairs.len()] }
            }
        }
    }

    /// Visits each weight once, with its two slots.
    #[inline(always)]
    pub fn for_each_edge(&self, graph: &Graph, visit: &mut (impl FnMut(usize, usize, f64) + ?Sized)) {
        match self {
            Self::Matrix { rows, columns, weights } => {
                let first_row = graph.layers[*rows].first_slot;
                let first_column = graph.layers[*columns].first_slot;
                let distinct_rows = distinct_rows(graph, *rows, *columns);
                for (column, values) in weights.as_slice().chunks(weights.nrows()).enumerate() {
                    for (row, &weight) in values[distinct_rows(column)].iter().enumerate() {
                        visit(first_row + row, first_column + column, weight);
                    }
                }
            }
            Self::Edges { pairs, weights, .. } => {
                for (&[i, j], &weight) in pairs.iter().zip(weights) {
                    visit(i as usize, j as usize, weight);
                }
            }
        }
    }

    /// Replaces each weight with a function of its two slots and its old value.
    pub fn update(&mut self, graph: &Graph, mut updated: impl FnMut(usize, usize, f64) -> f64) {
        match self {
            Self::Matrix { rows, columns, weights } => {
                let first_row = graph.layers[*rows].first_slot;
                let first_column = graph.layers[*columns].first_slot;
                let distinct_rows = distinct_rows(graph, *rows, *columns);
                let height = weights.nrows();
                for (column, values) in weights.as_mut_slice().chunks_mut(height).enumerate() {
                    for (row, weight) in values[distinct_rows(column)].iter_mut().enumerate() {
                        *weight = updated(first_row + row, first_column + column, *weight);
                    }
                }
                if rows == columns {
                    weights.fill_lower_triangle_with_upper_triangle();
                }
            }
            Self::Edges { pairs, weights, .. } => {
                for (&[i, j], weight) in pairs.iter().zip(weights) {
                    *weight = updated(i as usize, j as usize, *weight);
                }
            }
        }
    }

    /// Adds factor x_i x_j to each weight that [`for_each_edge`](Self::for_each_edge) visits.
    pub fn add_products(&mut self, graph: &Graph, factor: f64, values: &[f64]) {
        let Self::Matrix { rows, columns, weights } = self else {
            return self.update(graph, |i, j, sum| sum + factor * values[i] * values[j]);
        };
        let distinct_rows = distinct_rows(graph, *rows, *columns);
        let height = weights.nrows();
        let [row_values, column_values] = [rows, columns].map(|layer| &values[graph.layers[*layer].slots()]);
        for (column, sums) in weights.as_mut_slice().chunks_mut(height).enumerate() {
            if column_values[column] == 0.0 {
                continue;
            }
            let scale = factor * column_values[column];
            for (sum, value) in sums[distinct_rows(column)].iter_mut().zip(row_values) {
                *sum += scale * value;
            }
        }
    }
}
