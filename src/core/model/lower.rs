//! Lowers the terms of a graph's energy to weights, biases and a constant, drawing any random values.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Coupling, PairWeights, Recoding, sparse_edges};
use crate::graph::formula::{PairBlock, PairTerms};
use crate::graph::{Connection, Graph, Initializer, Term, TermKind, Topology, UnitKind};
use crate::precise::two_sum;
use crate::random::{Key, Stream};

impl PairWeights {
    /// The memory that [`lower`](Self::lower) will take for the weights.
    pub(super) fn weight_bytes(graph: &Graph) -> f64 {
        let size = |layer: usize| graph.layers[layer].width() as f64;
        let connections = graph.active_connections().map(|(_, connection)| match connection.topology {
            Topology::Full(_) | Topology::Bipartite(..) | Topology::Layered(_) => {
                connection.layer_pairs().iter().map(|&(a, b)| 8.0 * size(a) * size(b)).sum()
            }
            // Drawing the edges needs a hash set of them too.
            Topology::Random { .. } => 32.0 * connection.weight_count(&graph.layers),
            Topology::Lattice { .. } | Topology::Edges { .. } => 16.0 * connection.weight_count(&graph.layers),
        });
        connections.sum()
    }

    pub fn zero(graph: Arc<Graph>) -> Self {
        let bias = vec![0.0; graph.slots()];
        let precisions = if graph.has_learned_variances() { vec![1.0; graph.slots()] } else { Vec::new() };
        Self { couplings: Vec::new(), bias, precisions, constant: 0.0, constant_remainder: 0.0, graph }
    }

    /// The built-in terms alone.
    pub fn lower(graph: Arc<Graph>, seed: Key) -> Self {
        // A negated energy has the constant -0, which adding 0 turns into 0.
        let mut model = Self { constant: graph.energy.constant + 0.0, ..Self::zero(graph.clone()) };
        for (id, connection) in graph.active_connections() {
            let key = seed.child("weights").child(&connection.name);
            let mut couplings = zero_couplings(connection, &graph, seed);
            for (index, term) in graph.energy.terms.iter().filter(|term| term.connection() == Some(id)).enumerate() {
                model.add_edge_term(term, connection, &mut couplings, key.stream(index));
            }
            model.couplings.extend(couplings);
        }
        for (id, layer) in graph.layers.iter().enumerate() {
            let key = seed.child("bias").child(&layer.name);
            for (index, term) in graph.energy.terms.iter().filter(|term| term.kind == TermKind::Bias(id)).enumerate() {
                let mut rng = key.stream(index);
                for (position, bias) in model.bias[layer.slots()].iter_mut().enumerate() {
                    *bias -= term.factor * term.values.value(position, &mut rng);
                }
            }
        }
        model
    }

    pub fn add_pair_terms(&mut self, terms: &PairTerms) {
        let coupling = |PairBlock { layers, pairs, weights, .. }| Coupling::Edges { layers, pairs, weights };
        self.couplings.extend(terms.blocks.iter().cloned().map(coupling));
        for (bias, more) in self.bias.iter_mut().zip(&terms.bias) {
            *bias += more;
        }
        self.add_constant(terms.constant);
    }

    pub fn set_constant(&mut self, constant: f64) {
        self.constant = constant;
        self.constant_remainder = 0.0;
    }

    fn add_constant(&mut self, term: f64) {
        let (constant, remainder) = two_sum(self.constant, term);
        self.constant = constant;
        self.constant_remainder += remainder;
    }

    fn add_edge_term(&mut self, term: &Term, connection: &Connection, couplings: &mut [Coupling], mut rng: Stream) {
        let graph = self.graph.clone();
        let is_symmetric = !connection.is_layer_to_layer();
        let mut position = 0;
        for coupling in couplings {
            let offsets = matrix_offsets(connection, coupling, &graph);
            let [first, second] = coupling.layers().map(|layer| &graph.layers[layer]);
            coupling.update(&graph, |i, j, weight| {
                let value = match (&term.values, connection.edge_list()) {
                    (Initializer::Matrix(matrix), _) => {
                        let row = i.wrapping_add_signed(offsets[0]);
                        let column = j.wrapping_add_signed(offsets[1]);
                        // Edges come column by column. Reading a symmetric matrix transposed follows its memory order.
                        if is_symmetric { matrix.weight(column, row) } else { matrix.weight(row, column) }
                    }
                    (Initializer::ByClass(table), _) => table.weight(first.class_of(i), second.class_of(j)),
                    (Initializer::FromGraph, Some(list)) => list.values[position],
                    (initializer, _) => initializer.value(position, &mut rng),
                };
                position += 1;
                let value = term.factor * value;
                match term.kind {
                    TermKind::Cut(_) => weight + self.add_cut_edge(value, [(i, first.kind), (j, second.kind)]),
                    TermKind::Coupling(_) | TermKind::Quadratic(_) | TermKind::Bias(_) => weight - value,
                }
            });
        }
        if let (TermKind::Quadratic(_), Topology::Edges { layer, list }) = (term.kind, &connection.topology) {
            let layer = &graph.layers[*layer];
            self.add_constant(term.factor * list.constant);
            for &(node, value) in &list.diagonal {
                // x² is 1 for a spin, and x for a bit.
                if list.is_diagonal_squared && layer.kind == UnitKind::Spin {
                    self.add_constant(term.factor * value);
                } else {
                    self.bias[layer.first_slot + node as usize] -= term.factor * value;
                }
            }
        }
    }

    /// Adds the linear and constant parts of `value` [x_i ≠ x_j] to the energy, and returns the edge's weight.
    ///
    /// [x_i ≠ x_j] = (1 - σ_i σ_j) / 2, where σ = slope x + shift is the unit read as -1 or +1.
    fn add_cut_edge(&mut self, value: f64, [(i, first), (j, second)]: [(usize, UnitKind); 2]) -> f64 {
        let Recoding { slope: slope_i, shift: shift_i } = Recoding::new(UnitKind::Spin, first);
        let Recoding { slope: slope_j, shift: shift_j } = Recoding::new(UnitKind::Spin, second);
        let half = value / 2.0;
        if shift_i != 0.0 || shift_j != 0.0 {
            self.bias[i] += half * slope_i * shift_j;
            self.bias[j] += half * slope_j * shift_i;
        }
        self.add_constant(half * (1.0 - shift_i * shift_j));
        half * slope_i * slope_j
    }
}

fn zero_couplings(connection: &Connection, graph: &Graph, seed: Key) -> Vec<Coupling> {
    if !connection.is_complete() {
        let pairs = sparse_edges(connection, &graph.layers, seed);
        return vec![Coupling::Edges { layers: [connection.layers()[0]; 2], weights: vec![0.0; pairs.len()], pairs }];
    }
    let matrix = |(rows, columns): (usize, usize)| Coupling::Matrix {
        rows,
        columns,
        weights: DMatrix::zeros(graph.layers[rows].width(), graph.layers[columns].width()),
    };
    connection.layer_pairs().into_iter().map(matrix).collect()
}

/// What to add to the slots of an edge to get its row and column in a matrix of its whole connection.
pub fn matrix_offsets(connection: &Connection, coupling: &Coupling, graph: &Graph) -> [isize; 2] {
    let layers = connection.layers();
    coupling.layers().map(|layer| {
        // Only the matrix of a `full` connection runs over several layers.
        let earlier =
            layers.iter().take_while(|&&other| other != layer && matches!(connection.topology, Topology::Full(_)));
        earlier.map(|&other| graph.layers[other].width()).sum::<usize>() as isize
            - graph.layers[layer].first_slot as isize
    })
}
