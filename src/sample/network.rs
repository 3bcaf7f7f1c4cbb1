//! A model's parameters in f32, in the form that learning changes between sweeps.

use crate::engine::batch::{Kernels, Matrix};
use crate::graph::{Graph, LayerId, Role};
use crate::model::{Adjacency, Coupling, Model};

pub struct Network<'g> {
    pub graph: &'g Graph,
    /// One for each of the model's couplings.
    pub links: Vec<Link>,
    /// One row for each layer.
    pub biases: Vec<Matrix>,
    /// The layers in the order of a sweep: the visible ones, the hidden ones, and last those that are `summed`.
    pub order: Vec<LayerId>,
    /// Hidden layers whose units are independent given all the rest, so that their means can stand for them.
    pub summed: Vec<LayerId>,
}

pub struct Link {
    /// The first comes no later in a sweep than the second.
    pub layers: [LayerId; 2],
    pub weights: Matrix,
    pub form: Form,
}

pub enum Form {
    /// The weights are first layer x second layer.
    Across { transposed: Matrix },
    /// The weights are symmetric, with a zero diagonal.
    Within,
    /// The weights are one row, with a value for each pair. `rows` gives each unit's neighbours and their pairs.
    Edges { pairs: Vec<[usize; 2]>, rows: Adjacency<(u32, u32)> },
}

impl<'g> Network<'g> {
    pub fn new(graph: &'g Graph, model: &Model, kernels: Kernels) -> Self {
        let (pairs, layers) = (graph.coupled_layers(), 0..graph.layers.len());
        let mut summed: Vec<LayerId> = Vec::new();
        for layer in layers.clone().filter(|&layer| graph.layers[layer].role == Role::Hidden) {
            if !summed.iter().chain([&layer]).any(|&other| pairs.contains(&(other, layer))) {
                summed.push(layer);
            }
        }
        let mut order: Vec<LayerId> = layers.collect();
        order.sort_by_key(|layer| (graph.layers[*layer].role == Role::Hidden, summed.contains(layer)));
        let biases = graph
            .layers
            .iter()
            .map(|layer| Matrix::from_values(1, layer.size(), model.bias[layer.units()].iter().map(|&b| b as f32)));
        let link = |coupling| {
            let mut link = Link::zeros(graph, coupling, &order);
            let mut values = Vec::new();
            coupling.for_each_edge(graph, &mut |_, _, weight| values.push(weight));
            link.weights = link.arranged(graph, coupling, &mut values.into_iter());
            link.refresh(kernels);
            link
        };
        Self { graph, links: model.couplings.iter().map(link).collect(), biases: biases.collect(), order, summed }
    }

    pub fn write_to(&self, model: &mut Model) {
        for (link, coupling) in self.links.iter().zip(&mut model.couplings) {
            let mut edges = 0..;
            coupling.update(self.graph, |i, j, _| {
                let (row, column) = link.place(self.graph, i, j, edges.next().unwrap_or_default());
                link.weights.get(row, column).into()
            });
        }
        model.bias = self.biases.iter().flat_map(Matrix::values).map(f64::from).collect();
        model.patterns = None;
    }
}

impl Link {
    fn zeros(graph: &Graph, coupling: &Coupling, order: &[LayerId]) -> Self {
        match coupling {
            Coupling::Matrix { rows, columns, .. } => {
                let mut layers = [*rows, *columns];
                layers.sort_by_key(|layer| order.iter().position(|other| other == layer));
                let [first, second] = layers.map(|layer| graph.layers[layer].size());
                let form = if rows == columns {
                    Form::Within
                } else {
                    Form::Across { transposed: Matrix::zeros(second, first) }
                };
                Self { layers, weights: Matrix::zeros(first, second), form }
            }
            Coupling::Edges { pairs, .. } => {
                let id = pairs.first().map_or(0, |&[unit, _]| graph.layer_of(unit as usize));
                let layer = &graph.layers[id];
                let pairs: Vec<[usize; 2]> =
                    pairs.iter().map(|pair| pair.map(|unit| unit as usize - layer.start)).collect();
                let numbered = |visit: &mut dyn FnMut(usize, usize, f64)| {
                    pairs.iter().enumerate().for_each(|(pair, &[i, j])| visit(i, j, pair as f64));
                };
                let rows = Adjacency::new(layer.size(), numbered, |neighbour, pair| (neighbour, pair as u32));
                Self { layers: [id; 2], weights: Matrix::zeros(1, pairs.len()), form: Form::Edges { pairs, rows } }
            }
        }
    }

    /// Where the weight of the coupling's edge number `edge`, between units `i` and `j`, lies.
    fn place(&self, graph: &Graph, i: usize, j: usize, edge: usize) -> (usize, usize) {
        let [first, second] = self.layers.map(|layer| &graph.layers[layer]);
        match self.form {
            Form::Edges { .. } => (0, edge),
            _ if first.units().contains(&i) => (i - first.start, j - second.start),
            _ => (j - first.start, i - second.start),
        }
    }

    /// One value for each of the coupling's edges, laid out as the weights are.
    pub fn arranged(&self, graph: &Graph, coupling: &Coupling, values: &mut impl Iterator<Item = f64>) -> Matrix {
        let (mut matrix, mut edge) = (Matrix::zeros(self.weights.rows(), self.weights.columns()), 0);
        coupling.for_each_edge(graph, &mut |i, j, _| {
            let ((row, column), value) = (self.place(graph, i, j, edge), values.next().unwrap_or_default() as f32);
            *matrix.at(row, column) = value;
            if let Form::Within = self.form {
                *matrix.at(column, row) = value;
            }
            edge += 1;
        });
        matrix
    }

    /// To be called whenever the weights have changed.
    pub fn refresh(&mut self, kernels: Kernels) {
        if let Form::Across { transposed } = &mut self.form {
            kernels.transpose(&self.weights, transposed);
        }
    }
}
