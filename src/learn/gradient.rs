//! The gradient of the mean log-likelihood: statistics under the data, less the same under the model.

use rand::RngExt;
use rayon::prelude::*;

use crate::engine::batch::{Kernels, Matrix};
use crate::exact::{Marginaliser, Split};
use crate::graph::{Examples, GradientRule, LayerId, Training};
use crate::model::Model;
use crate::random::Stream;
use crate::sample::{Form, Network, Particles};

/// The fewest Gibbs sweeps that infer coupled hidden units from a row.
const INFERENCE_SWEEPS: usize = 10;

pub struct Gradient {
    /// Of x_i x_j, laid out as each link's weights are.
    pub links: Vec<Matrix>,
    /// Of x_i, as one row for each layer.
    pub layers: Vec<Matrix>,
    /// The mean of x_i under the data.
    pub data_means: Vec<Matrix>,
}

impl Gradient {
    pub fn zeros(network: &Network) -> Self {
        let zeros = |like: &Matrix| Matrix::zeros(like.rows(), like.columns());
        let layers: Vec<Matrix> = network.biases.iter().map(zeros).collect();
        Self {
            links: network.links.iter().map(|link| zeros(&link.weights)).collect(),
            data_means: layers.clone(),
            layers,
        }
    }

    /// `model` holds the network's weights.
    pub fn exact(network: &Network, model: &Model, data: &Examples, rows: &[usize]) -> Self {
        const ROWS_IN_A_PART: usize = 32;
        let (graph, marginaliser) = (network.graph, Marginaliser::new(model));
        let hidden = Split::of_hidden(graph);
        let plus = |mut sums: Vec<f64>, terms: Vec<f64>| {
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            sums
        };
        let statistics = |split: &Split, fixed: &[f64]| {
            let expectations = marginaliser.expectations(split, fixed, true);
            [expectations.units, expectations.edges].concat()
        };
        let part = |rows: &[usize]| rows.iter().map(|&row| statistics(&hidden, &data.state(graph, row))).reduce(plus);
        let parts: Vec<Vec<f64>> = rows.par_chunks(ROWS_IN_A_PART).filter_map(part).collect();
        let seen: Vec<f64> =
            parts.into_iter().reduce(plus).unwrap_or_default().iter().map(|sum| sum / rows.len() as f64).collect();
        let expected = statistics(&Split::of_all(graph), &vec![0.0; graph.units()]);
        let slopes: Vec<f64> = seen.iter().zip(expected).map(|(seen, expected)| seen - expected).collect();
        let by_layer = |values: &[f64]| {
            let row = |layer: &crate::graph::Layer| {
                Matrix::from_values(1, layer.size(), values[layer.units()].iter().map(|&x| x as f32))
            };
            graph.layers.iter().map(row).collect()
        };
        let edges = &mut slopes[graph.units()..].iter().copied();
        let links =
            network.links.iter().zip(&model.couplings).map(|(link, coupling)| link.arranged(graph, coupling, edges));
        Self { links: links.collect(), layers: by_layer(&slopes), data_means: by_layer(&seen) }
    }

    /// Contrastive divergence, from `chains` if they persist and otherwise from the data.
    pub fn sample(
        &mut self,
        network: &Network,
        training: &Training,
        rows: &[usize],
        chains: &mut Particles,
        stream: &mut Stream,
    ) {
        let mut seen = infer(network, training, rows, chains.kernels, stream);
        self.links.iter_mut().for_each(Matrix::clear);
        self.data_means = self.add(network, training, &mut seen, 1.0);
        let chains = if training.rule == GradientRule::Pcd { chains } else { harden(network, &mut seen, stream) };
        for _ in 0..training.k {
            network.order.iter().for_each(|&layer| chains.update(network, layer, stream));
        }
        let model_means = self.add(network, training, chains, -1.0);
        self.layers.clone_from(&self.data_means);
        self.layers.iter_mut().zip(&model_means).for_each(|(slopes, means)| slopes.add_row(0, -1.0, means, 0));
    }

    /// Adds the particles' mean products, with a sign, and returns their mean values.
    fn add(&mut self, network: &Network, training: &Training, particles: &mut Particles, sign: f32) -> Vec<Matrix> {
        let factor = sign / particles.count() as f32;
        let is_mean = |layer: LayerId| !training.is_sampled && network.summed.contains(&layer);
        for (link, sums) in network.links.iter().zip(&mut self.links) {
            // A summed layer is always the second of a link.
            let [first, second] = link.layers;
            if let Form::Edges { pairs, .. } = &link.form {
                let values = particles.values(first);
                for (pair, &[i, j]) in pairs.iter().enumerate() {
                    *sums.at(0, pair) +=
                        factor * (0..values.rows()).map(|row| values.get(row, i) * values.get(row, j)).sum::<f32>();
                }
            } else {
                let left = particles.nonzero(first).transposed(sums.rows(), factor);
                let right = if is_mean(second) { &particles.scratch[second] } else { particles.values(second) };
                particles.kernels.add_product(&left, right, sums);
            }
        }
        let statistic = |layer| if is_mean(layer) { &particles.scratch[layer] } else { particles.values(layer) };
        (0..network.biases.len()).map(|layer| particles.kernels.mean_row(statistic(layer))).collect()
    }
}

/// Particles that show the rows, with hidden units drawn to suit them.
pub fn infer(
    network: &Network,
    training: &Training,
    rows: &[usize],
    kernels: Kernels,
    stream: &mut Stream,
) -> Particles {
    let graph = network.graph;
    let (mut particles, mut first_column) = (Particles::zeros(graph, rows.len(), kernels), 0);
    let (shown, hidden) = network.order.split_at(graph.shown_layers().len());
    for &id in shown {
        let (layer, values) = (&graph.layers[id], particles.values_mut(id));
        let (low, span) = (layer.kind.low() as f32, layer.kind.span() as f32);
        for (position, &row) in rows.iter().enumerate() {
            values.fill_row(position, |units, cells| {
                let cells = &mut cells[..units.len()];
                training.data.0.read_row(row, first_column + units.start, cells);
                cells.iter_mut().for_each(|cell| *cell = low + span * cell.max(0.0));
            });
        }
        first_column += layer.size();
    }
    let sweeps = if hidden.len() == network.summed.len() { 1 } else { training.k.max(INFERENCE_SWEEPS) };
    for _ in 0..sweeps {
        hidden.iter().for_each(|&layer| particles.update(network, layer, stream));
    }
    particles
}

/// Draws states for the visible units that hold means, where those would be heard before they are drawn again.
fn harden<'p>(network: &Network, particles: &'p mut Particles, stream: &mut Stream) -> &'p mut Particles {
    let shown = network.graph.shown_layers();
    if network.links.iter().any(|link| shown.contains(&link.layers[1])) {
        for layer in shown {
            let (kind, values) = (network.graph.layers[layer].kind, particles.values_mut(layer));
            for row in 0..values.rows() {
                for unit in 0..values.columns() {
                    let chance = (f64::from(values.get(row, unit)) - kind.low()) / kind.span();
                    *values.at(row, unit) = kind.value(stream.random::<f64>() < chance).into();
                }
            }
        }
    }
    particles
}
