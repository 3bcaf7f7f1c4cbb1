//! A batch of states of a [`Network`], and Gibbs updates of their layers.

use rand::RngExt;

use super::network::{Form, Link, Network};
use crate::engine::batch::{Activation, Kernels, Matrix, Nonzero};
use crate::graph::{Graph, LayerId};
use crate::random::Stream;

#[derive(Clone)]
pub struct Particles {
    pub kernels: Kernels,
    /// For each layer, particles x units.
    values: Vec<Matrix>,
    /// The same, listed when a product first needs it.
    nonzero: Vec<Option<Nonzero>>,
    /// For each layer, its fields while it is updated. Afterwards its means, unless its units are coupled.
    pub scratch: Vec<Matrix>,
}

impl Particles {
    pub fn zeros(graph: &Graph, count: usize, kernels: Kernels) -> Self {
        let values: Vec<Matrix> = graph.layers.iter().map(|layer| Matrix::zeros(count, layer.size())).collect();
        Self { kernels, nonzero: vec![None; values.len()], scratch: values.clone(), values }
    }

    pub fn count(&self) -> usize {
        self.values[0].rows()
    }

    pub fn values(&self, layer: LayerId) -> &Matrix {
        &self.values[layer]
    }

    pub fn values_mut(&mut self, layer: LayerId) -> &mut Matrix {
        self.nonzero[layer] = None;
        &mut self.values[layer]
    }

    pub fn nonzero(&mut self, layer: LayerId) -> &Nonzero {
        self.nonzero[layer].get_or_insert_with(|| self.kernels.nonzero(&self.values[layer]))
    }

    /// One Gibbs update of a layer.
    pub fn update(&mut self, network: &Network, layer: LayerId, stream: &mut Stream) {
        self.scratch[layer].repeat(&network.biases[layer]);
        self.add_fields(network, layer, |_| true);
        self.draw(network, layer, Activation { kind: network.graph.layers[layer].kind, beta: 1.0, base: None }, stream);
    }

    /// Adds to a layer's scratch the fields that come from the layers for which `is_heard` holds.
    pub fn add_fields(&mut self, network: &Network, layer: LayerId, is_heard: impl Fn(LayerId) -> bool) {
        for link in network.links.iter().filter(|link| link.layers.contains(&layer)) {
            let (source, weights) = match &link.form {
                Form::Across { transposed } if link.layers[0] == layer => (link.layers[1], transposed),
                _ => (link.layers[0], &link.weights),
            };
            let (fields, values) = (&mut self.scratch[layer], &self.values[source]);
            match &link.form {
                _ if !is_heard(source) => {}
                Form::Edges { pairs, .. } => {
                    for row in 0..values.rows() {
                        for (pair, &[i, j]) in pairs.iter().enumerate() {
                            *fields.at(row, i) += weights.get(0, pair) * values.get(row, j);
                            *fields.at(row, j) += weights.get(0, pair) * values.get(row, i);
                        }
                    }
                }
                _ => {
                    let nonzero = self.nonzero[source].get_or_insert_with(|| self.kernels.nonzero(values));
                    self.kernels.add_product(nonzero, weights, fields);
                }
            }
        }
    }

    /// Draws a layer's units, given their whole fields in its scratch.
    pub fn draw(&mut self, network: &Network, layer: LayerId, activation: Activation, stream: &mut Stream) {
        self.nonzero[layer] = None;
        let (fields, values) = (&mut self.scratch[layer], &mut self.values[layer]);
        let within: Vec<&Link> = network.links.iter().filter(|link| link.layers == [layer; 2]).collect();
        if within.is_empty() {
            return self.kernels.activate(activation, fields, values, stream);
        }
        for (row, unit) in
            (0..fields.rows()).flat_map(|row| (0..network.graph.layers[layer].size()).map(move |unit| (row, unit)))
        {
            let value = f32::from(
                activation.kind.value(stream.random::<f32>() < activation.chance(unit, fields.get(row, unit))),
            );
            let change = value - std::mem::replace(values.at(row, unit), value);
            for link in within.iter().filter(|_| change != 0.0) {
                match &link.form {
                    Form::Edges { rows, .. } => {
                        for &(neighbour, pair) in rows.row(unit) {
                            *fields.at(row, neighbour as usize) += change * link.weights.get(0, pair as usize);
                        }
                    }
                    _ => fields.add_row(row, change, &link.weights, unit),
                }
            }
        }
    }
}
