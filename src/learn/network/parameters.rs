//! A model's parameters in f32, in the form that learning changes between sweeps.

use crate::engine::batch::{Kernels, Matrix};
use crate::graph::{Examples, Graph, Layer, LayerId, Role};
use crate::model::{Adjacency, Coupling, PairModel};

pub struct Network<'g> {
    pub graph: &'g Graph,
    /// One for each of the model's couplings.
    pub links: Vec<Link>,
    /// One row for each layer.
    pub biases: Vec<Matrix>,
    /// The layers in the order of a sweep: the visible ones, the hidden ones, and last those that are `summed`. Inputs
    /// are in no sweep.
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

/// One row for each layer, from a value for each slot.
pub fn by_layer(graph: &Graph, values: &[f64]) -> Vec<Matrix> {
    let row = |layer: &Layer| Matrix::from_values(1, layer.width(), values[layer.slots()].iter().map(|&x| x as f32));
    graph.layers.iter().map(row).collect()
}

impl<'g> Network<'g> {
    pub fn new(graph: &'g Graph, model: &PairModel, kernels: Kernels) -> Self {
        let (pairs, layers) = (graph.coupled_layers(), 0..graph.layers.len());
        let mut summed: Vec<LayerId> = Vec::new();
        for layer in layers.filter(|&layer| graph.layers[layer].role == Role::Hidden) {
            if !summed.iter().chain([&layer]).any(|&other| pairs.contains(&(other, layer))) {
                summed.push(layer);
            }
        }
        let mut order = graph.modelled_layers();
        order.sort_by_key(|layer| (graph.layers[*layer].role == Role::Hidden, summed.contains(layer)));
        let biases = by_layer(graph, &model.bias);
        let link = |coupling| {
            let mut link = Link::zeros(graph, coupling, &order);
            link.weights = link.arranged(graph, coupling);
            link.refresh(kernels);
            link
        };
        Self { graph, links: model.couplings.iter().map(link).collect(), biases, order, summed }
    }

    pub fn write_to(&self, model: &mut PairModel) {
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

    /// The layers that some rows leave open. The summed ones come first, since in a stack those begin at the bottom.
    pub fn open_layers(&self, data: &Examples) -> Vec<LayerId> {
        let rest = self.order.iter().filter(|layer| !self.summed.contains(layer));
        self.summed.iter().chain(rest).copied().filter(|&layer| !data.fills(layer)).collect()
    }

    /// The layers that a sweep hears before it draws them.
    pub fn remembered_layers(&self) -> Vec<LayerId> {
        let is_heard = |layer: LayerId| {
            self.links.iter().any(|link| link.layers[1] == layer && self.order.contains(&link.layers[0]))
        };
        self.order.iter().copied().filter(|&layer| is_heard(layer)).collect()
    }

    /// The links within a layer.
    pub fn within(&self, layer: LayerId) -> Vec<&Link> {
        self.links.iter().filter(|link| link.layers == [layer; 2]).collect()
    }

    /// Each other layer that this one is coupled to, with the weights from this one to it and from it to this one.
    pub fn neighbours(&self, layer: LayerId) -> impl Iterator<Item = (LayerId, &Matrix, &Matrix)> {
        self.links.iter().filter_map(move |link| match (&link.form, link.layers) {
            (Form::Across { transposed }, [a, b]) if a == layer => Some((b, &link.weights, transposed)),
            (Form::Across { transposed }, [a, b]) if b == layer => Some((a, transposed, &link.weights)),
            _ => None,
        })
    }

    /// Roughly the cycles of one sweep of one state.
    pub fn sweep_cycles(&self) -> f64 {
        self.graph.weights() / 32.0 + 2.0 * self.graph.slots() as f64
    }
}

impl Link {
    fn zeros(graph: &Graph, coupling: &Coupling, order: &[LayerId]) -> Self {
        match coupling {
            Coupling::Matrix { rows, columns, .. } => {
                let mut layers = [*rows, *columns];
                layers.sort_by_key(|layer| order.iter().position(|other| other == layer));
                let [first, second] = layers.map(|layer| graph.layers[layer].width());
                let form = if rows == columns {
                    Form::Within
                } else {
                    Form::Across { transposed: Matrix::zeros(second, first) }
                };
                Self { layers, weights: Matrix::zeros(first, second), form }
            }
            Coupling::Edges { layer: id, pairs, .. } => {
                let layer = &graph.layers[*id];
                let pairs: Vec<[usize; 2]> =
                    pairs.iter().map(|pair| pair.map(|slot| slot as usize - layer.first_slot)).collect();
                let numbered = |visit: &mut dyn FnMut(usize, usize, f64)| {
                    pairs.iter().enumerate().for_each(|(pair, &[i, j])| visit(i, j, pair as f64));
                };
                let rows = Adjacency::new(layer.width(), numbered, |neighbour, pair| (neighbour, pair as u32));
                Self { layers: [*id; 2], weights: Matrix::zeros(1, pairs.len()), form: Form::Edges { pairs, rows } }
            }
        }
    }

    /// Where the weight of the coupling's edge number `edge`, between slots `i` and `j`, lies.
    fn place(&self, graph: &Graph, i: usize, j: usize, edge: usize) -> (usize, usize) {
        let [first, second] = self.layers.map(|layer| &graph.layers[layer]);
        match self.form {
            Form::Edges { .. } => (0, edge),
            _ if first.slots().contains(&i) => (i - first.first_slot, j - second.first_slot),
            _ => (j - first.first_slot, i - second.first_slot),
        }
    }

    /// The values of a coupling with the same edges, laid out as the weights are.
    pub fn arranged(&self, graph: &Graph, coupling: &Coupling) -> Matrix {
        let (mut matrix, mut edge) = (Matrix::zeros(self.weights.rows(), self.weights.columns()), 0);
        coupling.for_each_edge(graph, &mut |i, j, value| {
            let ((row, column), value) = (self.place(graph, i, j, edge), value as f32);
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
