//! A batch of states of a [`Network`], and Gibbs and mean-field updates of their layers.

use super::parameters::{Form, Network};
use crate::engine::batch::{Activation, Kernels, Matrix, Nonzero, RowRngs, draw_unit};
use crate::graph::{Examples, Graph, LayerId};

#[derive(Clone)]
pub struct Particles {
    pub kernels: Kernels,
    /// For each layer, particles x slots.
    values: Vec<Matrix>,
    /// The same, listed when a product first needs it.
    nonzero: Vec<Option<Nonzero>>,
    /// For each layer, its fields while it is updated. After a draw, its means, unless its units are coupled.
    pub scratch: Vec<Matrix>,
}

/// When mean-field iteration stops.
#[derive(Clone, Copy)]
pub struct Precision {
    /// A mean that has moved by less than this is not passed on.
    pub tolerance: f32,
    pub most_sweeps: usize,
}

impl Particles {
    pub fn zeros(graph: &Graph, count: usize, kernels: Kernels) -> Self {
        let values: Vec<Matrix> = graph.layers.iter().map(|layer| Matrix::zeros(count, layer.width())).collect();
        Self { kernels, nonzero: vec![None; values.len()], scratch: values.clone(), values }
    }

    /// One for each of some rows. The layers that those do not fill are zero.
    pub fn showing(graph: &Graph, data: &Examples, rows: &[usize], kernels: Kernels) -> Self {
        let mut particles = Self::zeros(graph, rows.len(), kernels);
        particles.show(graph, data, rows);
        particles
    }

    /// Sets the layers that the rows fill.
    pub fn show(&mut self, graph: &Graph, data: &Examples, rows: &[usize]) {
        for layer in data.filled_layers() {
            data.fetch(layer, rows);
            let (values, mut cells) = (self.values_mut(layer), vec![0.0; graph.layers[layer].width()]);
            for (position, &row) in rows.iter().enumerate() {
                data.read(graph, layer, row, &mut cells);
                values.fill_row(position, &cells);
            }
        }
    }

    pub fn count(&self) -> usize {
        self.values[0].rows()
    }

    pub fn values(&self, layer: LayerId) -> &Matrix {
        &self.values[layer]
    }

    /// The values of some layers, one particle after another.
    pub fn rows(&self, layers: &[LayerId]) -> Vec<f64> {
        let matrices = || layers.iter().map(|&layer| &self.values[layer]);
        let row = |row| {
            matrices().flat_map(move |values| (0..values.columns()).map(move |slot| values.get(row, slot).into()))
        };
        (0..self.count()).flat_map(row).collect()
    }

    pub fn values_mut(&mut self, layer: LayerId) -> &mut Matrix {
        self.nonzero[layer] = None;
        &mut self.values[layer]
    }

    pub fn nonzero(&mut self, layer: LayerId) -> &Nonzero {
        self.nonzero[layer].get_or_insert_with(|| self.kernels.nonzero(&self.values[layer]))
    }

    /// One Gibbs update of a layer.
    pub fn update(&mut self, network: &Network, layer: LayerId, rngs: &mut RowRngs) {
        self.set_fields(network, layer, &network.biases[layer], |_| true);
        self.draw(network, layer, Activation::of(&network.graph.layers[layer]), rngs);
    }

    /// Replaces a layer's means with states drawn from them.
    pub fn harden(&mut self, graph: &Graph, layer: LayerId, rngs: &mut RowRngs) {
        let (kind, copies) = (graph.layers[layer].kind, graph.layers[layer].copies);
        std::mem::swap(&mut self.scratch[layer], &mut self.values[layer]);
        self.kernels.draw(kind, copies, &self.scratch[layer], &mut self.values[layer], rngs);
        self.nonzero[layer] = None;
    }

    /// Sets a layer's scratch to the one row of `base`, plus the fields from the layers for which `is_heard` holds.
    pub fn set_fields(&mut self, network: &Network, layer: LayerId, base: &Matrix, is_heard: impl Fn(LayerId) -> bool) {
        self.sum_fields(network, layer, Some(base), is_heard);
    }

    /// The same, on top of what its scratch holds.
    pub fn add_fields(&mut self, network: &Network, layer: LayerId, is_heard: impl Fn(LayerId) -> bool) {
        self.sum_fields(network, layer, None, is_heard);
    }

    fn sum_fields(
        &mut self,
        network: &Network,
        layer: LayerId,
        base: Option<&Matrix>,
        is_heard: impl Fn(LayerId) -> bool,
    ) {
        let within = if is_heard(layer) { network.within(layer) } else { Vec::new() };
        let across = network.neighbours(layer).filter(|&(source, ..)| is_heard(source));
        let own = within.iter().filter(|link| matches!(link.form, Form::Within)).map(|link| (layer, &link.weights));
        let sources: Vec<_> = across.map(|(source, _, weights)| (source, weights)).chain(own).collect();
        for &(source, _) in &sources {
            self.nonzero(source);
        }
        let terms = sources.iter().filter_map(|&(source, weights)| Some((self.nonzero[source].as_ref()?, weights)));
        self.kernels.products(base, &terms.collect::<Vec<_>>(), &mut self.scratch[layer]);
        let (fields, values) = (&mut self.scratch[layer], &self.values[layer]);
        for link in within {
            let Form::Edges { pairs, .. } = &link.form else { continue };
            for row in 0..values.rows() {
                for (pair, &[i, j]) in pairs.iter().enumerate() {
                    *fields.at(row, i) += link.weights.get(0, pair) * values.get(row, j);
                    *fields.at(row, j) += link.weights.get(0, pair) * values.get(row, i);
                }
            }
        }
    }

    /// Draws a layer's units, given their whole fields in its scratch.
    pub fn draw(&mut self, network: &Network, layer: LayerId, activation: Activation, rngs: &mut RowRngs) {
        self.nonzero[layer] = None;
        if network.within(layer).is_empty() {
            self.kernels.activate(activation, &mut self.scratch[layer]);
            let Activation { kind, copies, .. } = activation;
            return self.kernels.draw(kind, copies, &self.scratch[layer], &mut self.values[layer], rngs);
        }
        let mut noise = self.values[layer].clone();
        self.kernels.fill_with_noise(activation.kind, &mut noise, rngs);
        self.in_turn(network, layer, 0.0, |row, first, slots| {
            activation.apply(first, slots);
            draw_unit(activation.kind, noise.get(row, first), slots);
        });
    }

    /// Gives each unit of a coupled layer the values that `decide` makes of its fields, and keeps the fields up to date.
    fn in_turn(
        &mut self,
        network: &Network,
        layer: LayerId,
        tolerance: f32,
        decide: impl Fn(usize, usize, &mut [f32]),
    ) {
        let (fields, values, links) = (&mut self.scratch[layer], &mut self.values[layer], network.within(layer));
        let mut slots = vec![0.0; network.graph.layers[layer].kind.slots()];
        for row in 0..fields.rows() {
            for first in (0..fields.columns()).step_by(slots.len()) {
                slots.iter_mut().zip(first..).for_each(|(field, slot)| *field = fields.get(row, slot));
                decide(row, first, &mut slots);
                for (&value, slot) in slots.iter().zip(first..) {
                    let change = value - values.get(row, slot);
                    if change.abs() <= tolerance {
                        continue;
                    }
                    *values.at(row, slot) = value;
                    for link in &links {
                        let Form::Edges { rows, .. } = &link.form else {
                            fields.add_row(row, change, &link.weights, slot);
                            continue;
                        };
                        for &(neighbour, pair) in rows.row(slot) {
                            *fields.at(row, neighbour as usize) += change * link.weights.get(0, pair as usize);
                        }
                    }
                }
            }
        }
    }

    /// Takes the `free` layers to a fixed point of their means, from one row of first values for each layer.
    ///
    /// Fields are kept, and only moves are passed on, so the later sweeps cost little.
    pub fn relax(&mut self, network: &Network, free: &[LayerId], start: &[Matrix], precision: Precision) {
        let (graph, kernels) = (network.graph, self.kernels);
        let mut typical = Self::zeros(graph, 1, kernels);
        free.iter().for_each(|&layer| typical.values[layer].clone_from(&start[layer]));
        for &layer in free {
            typical.set_fields(network, layer, &network.biases[layer], |other| free.contains(&other));
            self.values_mut(layer).repeat(&start[layer]);
            self.set_fields(network, layer, &typical.scratch[layer], |other| !free.contains(&other));
        }
        let mut means: Vec<Matrix> = free.iter().map(|&layer| self.values[layer].clone()).collect();
        let mut moves = means.clone();
        for _ in 0..precision.most_sweeps {
            let mut is_still = true;
            for ((&layer, means), moves) in free.iter().zip(&mut means).zip(&mut moves) {
                let activation = Activation::of(&graph.layers[layer]);
                if network.within(layer).is_empty() {
                    means.clone_from(&self.scratch[layer]);
                    kernels.activate(activation, means);
                    kernels.catch_up(&mut self.values[layer], means, moves, precision.tolerance);
                } else {
                    self.in_turn(network, layer, precision.tolerance, |_, first, slots| activation.apply(first, slots));
                    kernels.catch_up(means, &self.values[layer], moves, 0.0);
                }
                let moved = kernels.nonzero(moves);
                is_still &= moved.is_empty();
                for (other, weights, _) in network.neighbours(layer).filter(|(other, ..)| free.contains(other)) {
                    kernels.add_product(&moved, weights, &mut self.scratch[other]);
                }
            }
            if is_still {
                break;
            }
        }
        free.iter().zip(means).for_each(|(&layer, means)| self.values[layer] = means);
    }
}
