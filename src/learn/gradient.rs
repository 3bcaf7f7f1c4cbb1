//! The gradient of the mean log-likelihood: statistics under the data, less the same under the model.

use rayon::prelude::*;

use crate::engine::batch::{Kernels, Matrix, Nonzero};
use crate::exact::{Marginalisation, Moments, Walk, Wiring};
use crate::graph::{Examples, LayerId};
use crate::learn::network::{Form, Network, Particles, by_layer};
use crate::model::PairModel;

pub struct Gradient {
    /// Of x_i x_j, laid out as each link's weights are.
    pub links: Vec<Matrix>,
    /// Of x_i, as one row for each layer.
    pub layers: Vec<Matrix>,
    /// The mean of x_i under the data.
    pub data_means: Vec<Matrix>,
}

/// One thread's share of the particles on one side of the gradient.
pub struct Phase {
    pub particles: Particles,
    /// What each particle counts for: positive under the data, and negative under the model.
    factor: f32,
    /// Whether the summed layers count by their means.
    is_summing: bool,
    /// For each link that is a matrix, factor x the transpose of its first layer's values.
    lefts: Vec<Option<Nonzero>>,
}

impl Phase {
    pub fn new(network: &Network, mut particles: Particles, factor: f32, is_summing: bool) -> Self {
        // A summed layer is always the second of a link.
        let lefts = network.links.iter().map(|link| match link.form {
            Form::Edges { .. } => None,
            _ => Some(particles.nonzero(link.layers[0]).transposed(factor)),
        });
        Self { lefts: lefts.collect(), particles, factor, is_summing }
    }

    fn statistic(&self, network: &Network, layer: LayerId) -> &Matrix {
        let is_mean = self.is_summing && network.summed.contains(&layer);
        if is_mean { &self.particles.scratch[layer] } else { self.particles.values(layer) }
    }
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
    pub fn exact(network: &Network, model: &PairModel, data: &Examples, rows: &[usize]) -> Self {
        const MOST_PARTS: usize = 16;
        const FEWEST_ROWS: usize = 10;
        let (graph, wiring, share) = (network.graph, Wiring::new(model), 1.0 / rows.len() as f64);
        let [given_row, given_inputs] = [Marginalisation::of_rows(graph, data), Marginalisation::of_model(graph)]
            .map(|split| Walk::new(&wiring, split));
        let part = |rows: &[usize]| {
            let mut slopes = Moments::zeros(model);
            let states: Vec<Vec<f64>> = rows.iter().map(|&row| data.state(graph, row)).collect();
            states.iter().for_each(|state| given_row.add_moments(&wiring.walker(state), share, &mut slopes));
            let seen = slopes.slots.clone();
            for state in states.into_iter().filter(|_| graph.is_conditional()) {
                given_inputs.add_moments(&wiring.walker(&graph.inputs_of(state)), -share, &mut slopes);
            }
            (slopes, seen)
        };
        let parts: Vec<_> = rows.par_chunks(rows.len().div_ceil(MOST_PARTS).max(FEWEST_ROWS)).map(part).collect();
        let joined = parts.into_iter().reduce(|(mut slopes, seen), (more_slopes, more_seen)| {
            slopes.add(1.0, &more_slopes);
            (slopes, seen.iter().zip(more_seen).map(|(sum, term)| sum + term).collect())
        });
        let (mut slopes, seen) = joined.expect("a batch has a row");
        if !graph.is_conditional() {
            given_inputs.add_moments(&wiring.walker(&vec![0.0; graph.slots()]), -1.0, &mut slopes);
        }
        let links = network.links.iter().zip(&slopes.products).map(|(link, slopes)| link.arranged(graph, slopes));
        Self { links: links.collect(), layers: by_layer(graph, &slopes.slots), data_means: by_layer(graph, &seen) }
    }

    /// Every sum takes the particles in order, however the threads shared them.
    pub fn estimate(&mut self, network: &Network, seen: &[Phase], dreamt: &[Phase], kernels: Kernels) {
        let phases = || seen.iter().chain(dreamt);
        for (index, (link, sums)) in network.links.iter().zip(&mut self.links).enumerate() {
            let Form::Edges { pairs, .. } = &link.form else {
                let terms = phases()
                    .filter_map(|phase| Some((phase.lefts[index].as_ref()?, phase.statistic(network, link.layers[1]))));
                kernels.sum_products(&terms.collect::<Vec<_>>(), sums);
                continue;
            };
            sums.clear();
            for phase in phases() {
                let values = phase.particles.values(link.layers[0]);
                for (pair, &[i, j]) in pairs.iter().enumerate() {
                    let sum = sums.at(0, pair);
                    (0..values.rows()).for_each(|row| *sum += phase.factor * values.get(row, i) * values.get(row, j));
                }
            }
        }
        for (layer, (slopes, means)) in self.layers.iter_mut().zip(&mut self.data_means).enumerate() {
            means.clear();
            seen.iter().for_each(|phase| kernels.add_rows(phase.factor, phase.statistic(network, layer), means));
            slopes.clone_from(means);
            dreamt.iter().for_each(|phase| kernels.add_rows(phase.factor, phase.statistic(network, layer), slopes));
        }
    }
}
