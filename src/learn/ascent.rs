//! Turns gradients into changes of the parameters.
//!
//! Centring (Montavon and Müller 2012) takes each step as if the energy were written in x - μ, for offsets μ near the
//! units' means. The network stays uncentred: the weights' gradient loses μ_i g_j + g_i μ_j, where g is the biases'
//! gradient, and a change δw of the weights moves each bias by -Σ_j δw_ij μ_j.

use super::gradient::Gradient;
use crate::engine::batch::{Kernels, Matrix, Moments, Stride};
use crate::graph::{Role, Training};
use crate::learn::network::{Form, Link, Network};

/// The share of each batch's means that the offsets take on.
const OFFSET_RATE: f32 = 0.01;

pub struct Ascent {
    /// For each link, and then for each layer.
    pub moments: Vec<Moments>,
    pub offsets: Vec<Matrix>,
    kernels: Kernels,
}

impl Ascent {
    pub fn new(network: &Network, training: &Training, kernels: Kernels) -> Self {
        let parameters = network.links.iter().map(|link| &link.weights).chain(&network.biases);
        let moments = parameters.map(|like| Moments::zeros(like, training.is_adam)).collect();
        Self { moments, offsets: network.biases.iter().map(|like| Matrix::zeros(1, like.columns())).collect(), kernels }
    }

    /// Takes update number `update`, from 0. Returns whether every parameter is still finite.
    pub fn step(&mut self, network: &mut Network, gradient: &mut Gradient, training: &Training, update: usize) -> bool {
        let (graph, kernels, stride) = (network.graph, self.kernels, Stride::of(training, update));
        // Nothing is learned about the inputs, so centring must leave their biases as they were.
        let inputs = graph.layers_where(|layer| layer.role == Role::Input);
        let input_biases: Vec<Matrix> = inputs.iter().map(|&layer| network.biases[layer].clone()).collect();
        let share = OFFSET_RATE.max(1.0 / (update + 1) as f32);
        for (offsets, means) in self.offsets.iter_mut().zip(&gradient.data_means) {
            offsets.add_row(0, -share, &offsets.clone(), 0);
            offsets.add_row(0, share, means, 0);
        }
        let (link_moments, layer_moments) = self.moments.split_at_mut(network.links.len());
        let mut is_finite = true;
        for ((link, slopes), moments) in network.links.iter_mut().zip(&mut gradient.links).zip(link_moments) {
            if training.is_centered {
                centre(kernels, link, slopes, &self.offsets, &gradient.layers);
            }
            if let Form::Within = link.form {
                make_symmetric(slopes, graph.layers[link.layers[0]].kind.slots());
            }
            let transposed = if let Form::Across { transposed } = &mut link.form { Some(transposed) } else { None };
            is_finite &= kernels.ascend(stride, &mut link.weights, transposed, slopes, moments);
            if training.is_centered {
                compensate(kernels, link, slopes, &self.offsets, &mut network.biases);
            }
        }
        for (layer, ((biases, slopes), moments)) in
            network.biases.iter_mut().zip(&mut gradient.layers).zip(layer_moments).enumerate()
        {
            if graph.has_bias(layer) {
                is_finite &= kernels.ascend(Stride { decay: 0.0, ..stride }, biases, None, slopes, moments);
            }
        }
        inputs.into_iter().zip(input_biases).for_each(|(layer, biases)| network.biases[layer] = biases);
        is_finite
    }
}

fn centre(kernels: Kernels, link: &Link, slopes: &mut Matrix, offsets: &[Matrix], bias_slopes: &[Matrix]) {
    let [first, second] = link.layers;
    if let Form::Edges { pairs, .. } = &link.form {
        let cross = |i, j| offsets[first].get(0, i) * bias_slopes[first].get(0, j);
        pairs.iter().enumerate().for_each(|(pair, &[i, j])| *slopes.at(0, pair) -= cross(i, j) + cross(j, i));
        return;
    }
    let stacked =
        |above: &Matrix, below: &Matrix| Matrix::from_values(2, above.columns(), above.values().chain(below.values()));
    let left = kernels.nonzero(&stacked(&offsets[first], &bias_slopes[first])).transposed(-1.0);
    kernels.add_product(&left, &stacked(&bias_slopes[second], &offsets[second]), slopes);
}

/// The two halves differ by rounding alone. A unit, which has `slots` rows, is not coupled to itself.
fn make_symmetric(slopes: &mut Matrix, slots: usize) {
    for row in 0..slopes.rows() {
        (row..(row + 1).next_multiple_of(slots)).for_each(|column| *slopes.at(row, column) = 0.0);
        (0..row).for_each(|column| *slopes.at(row, column) = slopes.get(column, row));
    }
}

fn compensate(kernels: Kernels, link: &Link, moves: &Matrix, offsets: &[Matrix], biases: &mut [Matrix]) {
    let [first, second] = link.layers;
    if let Form::Edges { pairs, .. } = &link.form {
        for (pair, &[i, j]) in pairs.iter().enumerate() {
            *biases[first].at(0, i) -= moves.get(0, pair) * offsets[first].get(0, j);
            *biases[first].at(0, j) -= moves.get(0, pair) * offsets[first].get(0, i);
        }
        return;
    }
    let mut pull = Matrix::zeros(1, moves.columns());
    kernels.add_product(&kernels.nonzero(&offsets[first]), moves, &mut pull);
    biases[second].add_row(0, -1.0, &pull, 0);
    if first != second {
        let pulls = kernels.row_dots(moves, &offsets[second]).into_iter().enumerate();
        pulls.for_each(|(unit, pull)| *biases[first].at(0, unit) -= pull as f32);
    }
}
