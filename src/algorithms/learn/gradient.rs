//! The gradient of the mean log-likelihood: the statistics under the data (the positive phase) minus those under the
//! model (the negative phase).

use ebmc_core::graph::{Examples, LayerId, Marginalisation};
use ebmc_core::model::PairModel;
use ebmc_core::random::Key;
use ebmc_engine::batch::{BatchContext, Matrix, SparseMatrix};
use rayon::prelude::*;

use crate::exact::{Marginaliser, Moments, WeightColumns};
use crate::learn::network::{Network, Particles, WeightLayout, add_scaled, by_layer};

pub struct Gradient {
    /// <x_i x_j>_data - <x_i x_j>_model, laid out as each block of weights is.
    pub weights: Vec<Matrix>,
    /// <x_i>_data - <x_i>_model, as one row for each layer.
    pub biases: Vec<Matrix>,
    /// The same for -(x_i - μ_i)² / 2, in each layer of learned variances.
    pub precisions: Vec<Option<Matrix>>,
    /// <x_i>_data, from which centring takes its offsets.
    pub data_means: Vec<Matrix>,
}

/// Endless draws from some chains. Each has their states in every visible layer.
pub type Draws<'s> = Box<dyn Iterator<Item = Vec<Matrix>> + 's>;

/// What one estimate of the gradient is given.
#[derive(Clone, Copy)]
pub struct Update<'u> {
    pub rows: &'u [usize],
    pub sweeps: usize,
    /// The centring offsets μ, from which mean field starts.
    pub offsets: &'u [Matrix],
    pub key: Key,
}

/// Estimates the gradient for `cd` and `pcd`, and holds their persistent chains.
pub trait Sampler {
    fn estimate(&mut self, network: &Network, update: Update, gradient: &mut Gradient);

    /// The values of each layer that the last estimate used, as particles x slots: in the positive phase, and in the
    /// negative.
    fn statistics(&self, network: &Network) -> [Vec<Matrix>; 2];

    /// Visits each layer that the chains keep, as chains x slots. `visit` may overwrite it.
    fn for_each_layer(&mut self, network: &Network, visit: &mut dyn FnMut(LayerId, &mut Matrix));

    /// Runs a copy of the chains, with `sweeps` before each draw.
    fn draws<'s>(&'s self, network: &'s Network, sweeps: usize, key: Key) -> Draws<'s>;
}

/// One thread's part of the particles of the positive or the negative phase.
pub struct Phase {
    pub particles: Particles,
    /// The weight of each particle in the gradient: 1 / n in the positive phase, and -1 / n in the negative.
    factor: f32,
    /// Whether the summed layers contribute their means in place of their sampled states, which lowers the variance.
    uses_means: bool,
    /// For each dense block of weights, factor x the transpose of its first layer's values.
    left_factors: Vec<Option<SparseMatrix>>,
}

impl Phase {
    pub fn new(network: &Network, mut particles: Particles, factor: f32, uses_means: bool) -> Self {
        // A summed layer is always the second layer of a block, so the first contributes its states.
        let left_factors = network.blocks.iter().map(|block| match block.layout {
            WeightLayout::Edges { .. } => None,
            WeightLayout::Bipartite { .. } | WeightLayout::Lateral => {
                Some(particles.sparse(block.layers[0]).transposed(factor))
            }
        });
        Self { left_factors: left_factors.collect(), particles, factor, uses_means }
    }

    pub fn statistic(&self, network: &Network, layer: LayerId) -> &Matrix {
        let is_mean = self.uses_means && network.summed.contains(&layer);
        if is_mean { &self.particles.scratch[layer] } else { self.particles.values(layer) }
    }
}

impl Gradient {
    pub fn zeros(network: &Network) -> Self {
        let zeros = |like: &Matrix| Matrix::zeros(like.rows(), like.columns());
        let biases: Vec<Matrix> = network.biases.iter().map(zeros).collect();
        let weights = network.blocks.iter().map(|block| zeros(&block.weights)).collect();
        let precisions = network.precisions.iter().map(|like| like.as_ref().map(zeros)).collect();
        Self { weights, data_means: biases.clone(), biases, precisions }
    }

    /// `model` must have the same weights as `network`.
    pub fn exact(network: &Network, model: &PairModel, data: &Examples, rows: &[usize]) -> Self {
        let graph = network.graph;
        let (gradient, data_means) = exact_moments(model, data, rows);
        let weights =
            network.blocks.iter().zip(&gradient.products).map(|(block, products)| block.lay_out(graph, products));
        let biases = by_layer(graph, &gradient.slots);
        let data_means = by_layer(graph, &data_means);
        Self { weights: weights.collect(), biases, data_means, precisions: vec![None; graph.layers.len()] }
    }

    /// Every sum takes the particles in order, so the result does not depend on the number of threads.
    pub fn estimate(
        &mut self,
        network: &Network,
        [positive, negative]: &[Vec<Phase>; 2],
        offsets: &[Matrix],
        context: BatchContext,
    ) {
        let phases = || positive.iter().chain(negative);
        for (index, (block, sums)) in network.blocks.iter().zip(&mut self.weights).enumerate() {
            let WeightLayout::Edges { pairs, .. } = &block.layout else {
                let terms = phases().filter_map(|phase| {
                    Some((phase.left_factors[index].as_ref()?, phase.statistic(network, block.layers[1])))
                });
                context.sum_products(&terms.collect::<Vec<_>>(), sums);
                continue;
            };
            sums.clear();
            // The parts are joined, so that the rounding does not depend on where they were split.
            for parts in [positive, negative] {
                let values: Vec<&Matrix> = parts.iter().map(|part| part.particles.values(block.layers[0])).collect();
                context.add_column_dots(parts[0].factor, &Matrix::stacked(&values), pairs, sums);
            }
        }
        for (layer, (gradient, means)) in self.biases.iter_mut().zip(&mut self.data_means).enumerate() {
            means.clear();
            for phase in positive {
                context.add_rows(phase.factor, phase.statistic(network, layer), means);
            }
            gradient.clone_from(means);
            for phase in negative {
                context.add_rows(phase.factor, phase.statistic(network, layer), gradient);
            }
            let Some(sums) = &mut self.precisions[layer] else { continue };
            sums.clear();
            for phase in phases() {
                let deviations = context.deviations(phase.particles.values(layer), &offsets[layer]);
                let mut squares = deviations.clone();
                context.multiply(&mut squares, &deviations);
                context.add_rows(-phase.factor / 2.0, &squares, sums);
            }
        }
    }

    /// Read as a change of the parameters: what it adds to -E in each particle. `statistics` has each layer's values.
    pub fn energy_gains(&self, network: &Network, statistics: &[Matrix], context: BatchContext) -> Vec<f64> {
        let mut gains = vec![0.0; statistics[0].rows()];
        let mut add = |factor, dots| add_scaled(&mut gains, factor, dots);
        for (block, changes) in network.blocks.iter().zip(&self.weights) {
            let [first, second] = block.layers.map(|layer| &statistics[layer]);
            if let WeightLayout::Edges { pairs, .. } = &block.layout {
                let term = |row, pair, [i, j]: [usize; 2]| {
                    f64::from(changes.get(0, pair) * first.get(row, i) * first.get(row, j))
                };
                let of_row = |row| pairs.iter().enumerate().map(|(pair, &ends)| term(row, pair, ends)).sum();
                add(1.0, (0..first.rows()).map(of_row).collect());
                continue;
            }
            let mut fields = Matrix::zeros(second.rows(), second.columns());
            context.add_product(&context.to_sparse(first), changes, &mut fields);
            add(if block.layers[0] == block.layers[1] { 0.5 } else { 1.0 }, context.row_dots(&fields, second));
        }
        for (layer, values) in statistics.iter().enumerate() {
            add(1.0, context.row_dots(values, &self.biases[layer]));
            if let Some(changes) = &self.precisions[layer] {
                add(-0.5, context.weighted_squares(values, changes));
            }
        }
        gains
    }
}

/// The gradient in f64, and the mean of each slot under the data.
pub fn exact_moments(model: &PairModel, data: &Examples, rows: &[usize]) -> (Moments, Vec<f64>) {
    const MAX_PARTS: usize = 16;
    const MIN_PART_ROWS: usize = 10;
    let graph = &*model.graph;
    let columns = WeightColumns::new(model);
    let scale = data.count as f64 / data.effective_rows() / rows.len() as f64;
    let [given_row, given_inputs] = [Marginalisation::of_rows(graph, data), Marginalisation::of_model(graph)]
        .map(|split| Marginaliser::new(&columns, split));
    let part = |rows: &[usize]| {
        let mut gradient = Moments::zeros(model);
        let states: Vec<(usize, Vec<f64>)> = rows.iter().map(|&row| (row, data.state(graph, row))).collect();
        for (row, state) in &states {
            let given_row = given_row.also_over(data.unknown_units(graph, *row));
            given_row.add_moments(&columns.state(state), scale * data.weight(*row), &mut gradient);
        }
        let data_means = gradient.slots.clone();
        if graph.is_conditional() {
            for (row, state) in states {
                let inputs = columns.state(&graph.inputs_of(state));
                given_inputs.add_moments(&inputs, -scale * data.weight(row), &mut gradient);
            }
        }
        (gradient, data_means)
    };
    let parts: Vec<_> = rows.par_chunks(rows.len().div_ceil(MAX_PARTS).max(MIN_PART_ROWS)).map(part).collect();
    let joined = parts.into_iter().reduce(|(mut gradient, data_means), (more, more_means)| {
        gradient.add(1.0, &more);
        (gradient, data_means.iter().zip(more_means).map(|(sum, term)| sum + term).collect())
    });
    let (mut gradient, data_means) = joined.expect("a batch has a row");
    if !graph.is_conditional() {
        let share =
            data.weights.as_ref().map_or(1.0, |weights| scale * rows.iter().map(|&row| weights[row]).sum::<f64>());
        given_inputs.add_moments(&columns.state(&vec![0.0; graph.slots()]), -share, &mut gradient);
    }
    (gradient, data_means)
}
