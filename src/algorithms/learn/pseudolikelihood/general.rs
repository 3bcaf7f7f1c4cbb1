//! The pseudo-likelihood and its gradient, for any model without hidden units.

use ebmc_core::graph::{Examples, Role, UnitKind};
use ebmc_core::model::PairModel;
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_engine::batch::{BatchContext, Matrix};

use super::slopes::Slopes;
use crate::learn::network::{Layout, Network, Particles};

const BATCH: usize = 512;

pub fn slopes(
    model: &PairModel,
    data: &Examples,
    kernels: BatchContext,
    observer: &dyn Observer,
) -> Result<Slopes, Interrupted> {
    let network = Network::new(&model.graph, model, kernels);
    let (mut sums, mut weights) = (Sums::zeros(&network), Vec::new());
    for rows in (0..data.count).collect::<Vec<_>>().chunks(BATCH) {
        observer.advance(0)?;
        sums.add_rows(&network, data, rows, kernels);
    }
    for ((coupling, block), [forward, backward]) in model.couplings.iter().zip(&network.blocks).zip(&sums.weights) {
        let first = weights.len();
        coupling.for_each_edge(network.graph, &mut |i, j, _| {
            let (row, column) = block.position_of(network.graph, i, j, weights.len() - first);
            let other = match block.layout {
                Layout::Bipartite { .. } => backward.get(column, row),
                Layout::Lateral => forward.get(column, row),
                Layout::Edges { .. } => 0.0,
            };
            weights.push(f64::from(forward.get(row, column) + other));
        });
    }
    let biases = sums.biases.iter().flat_map(Matrix::values).map(f64::from).collect();
    Ok(Slopes { value: sums.value, weights, biases })
}

struct Sums {
    value: f64,
    /// For each block, the means of x_first r_second and, between two layers, of x_second r_first.
    weights: Vec<[Matrix; 2]>,
    /// For each layer, the mean of r.
    biases: Vec<Matrix>,
}

impl Sums {
    fn zeros(network: &Network) -> Self {
        let zeros = |like: &Matrix| Matrix::zeros(like.rows(), like.columns());
        let weights = network.blocks.iter().map(|block| match &block.layout {
            Layout::Bipartite { transposed } => [zeros(&block.weights), zeros(transposed)],
            Layout::Lateral | Layout::Edges { .. } => [zeros(&block.weights), Matrix::zeros(0, 0)],
        });
        Self { value: 0.0, weights: weights.collect(), biases: network.biases.iter().map(zeros).collect() }
    }

    fn add_rows(&mut self, network: &Network, data: &Examples, rows: &[usize], kernels: BatchContext) {
        let (graph, total) = (network.graph, data.effective_rows());
        let shares: Vec<f64> = rows.iter().map(|&row| data.weight(row) / total).collect();
        let mut particles = Particles::clamped(graph, data, rows, kernels);
        for layer in graph.layers_where(|layer| layer.role == Role::Visible) {
            let kind = graph.layers[layer].kind;
            particles.set_fields(network, layer, &network.biases[layer], |_| true);
            let mut residuals = std::mem::replace(&mut particles.scratch[layer], Matrix::zeros(0, 0));
            let values = particles.values(layer);
            let mut log_ps = kernels.row_dots(values, &residuals);
            if kind == UnitKind::Gaussian {
                log_ps
                    .iter_mut()
                    .zip(kernels.row_dots(values, values))
                    .for_each(|(log_p, squares)| *log_p -= squares / 2.0);
            }
            let log_zs = kernels.normalise(kind, &mut residuals);
            self.value += log_ps
                .iter()
                .zip(log_zs)
                .zip(&shares)
                .map(|((log_p, log_z), share)| share * (log_p - log_z))
                .sum::<f64>();
            kernels.add_scaled(&mut residuals, -1.0, values);
            kernels.scale_rows(&mut residuals, &shares.iter().map(|&share| -share as f32).collect::<Vec<_>>());
            kernels.add_rows(1.0, &residuals, &mut self.biases[layer]);
            for (block, sums) in network.blocks.iter().zip(&mut self.weights) {
                let Some(side) = [1, 0].into_iter().position(|end| block.layers[end] == layer) else { continue };
                let Layout::Edges { pairs, .. } = &block.layout else {
                    let source = particles.sparse(block.layers[side]).transposed(1.0);
                    kernels.add_product(&source, &residuals, &mut sums[side]);
                    continue;
                };
                let values = particles.values(layer);
                for (pair, &[i, j]) in pairs.iter().enumerate() {
                    let term =
                        |row| values.get(row, i) * residuals.get(row, j) + values.get(row, j) * residuals.get(row, i);
                    *sums[0].get_mut(0, pair) += (0..rows.len()).map(term).sum::<f32>();
                }
            }
        }
    }
}
