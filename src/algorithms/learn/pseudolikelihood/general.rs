//! The pseudo-likelihood and its gradient, for any model without hidden units.

use ebmc_core::graph::{Examples, Role, UnitKind};
use ebmc_core::model::PairModel;
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_engine::batch::{BatchContext, Matrix};

use super::slopes::Slopes;
use crate::learn::network::{Network, Particles, WeightLayout};

const BATCH: usize = 512;

pub fn slopes(
    model: &PairModel,
    data: &Examples,
    context: BatchContext,
    observer: &dyn Observer,
) -> Result<Slopes, Interrupted> {
    let network = Network::new(&model.graph, model, context);
    let mut sums = SlopeSums::zeros(&network);
    let mut weights = Vec::new();
    for rows in (0..data.count).collect::<Vec<_>>().chunks(BATCH) {
        observer.advance(0)?;
        sums.add_rows(&network, data, rows, context);
    }
    for ((coupling, block), [forward, backward]) in model.couplings.iter().zip(&network.blocks).zip(&sums.weights) {
        let first = weights.len();
        coupling.for_each_edge(network.graph, &mut |i, j, _| {
            let (row, column) = block.position_of(network.graph, i, j, weights.len() - first);
            let other = match block.layout {
                WeightLayout::Bipartite { .. } => backward.get(column, row),
                WeightLayout::Lateral => forward.get(column, row),
                WeightLayout::Edges { .. } => 0.0,
            };
            weights.push(f64::from(forward.get(row, column) + other));
        });
    }
    let biases = sums.biases.iter().flat_map(Matrix::values).map(f64::from).collect();
    Ok(Slopes { value: sums.value, weights, biases })
}

struct SlopeSums {
    value: f64,
    /// For each block, the means of x_first r_second and, between two layers, of x_second r_first.
    weights: Vec<[Matrix; 2]>,
    /// For each layer, the mean of r.
    biases: Vec<Matrix>,
}

impl SlopeSums {
    fn zeros(network: &Network) -> Self {
        let zeros = |like: &Matrix| Matrix::zeros(like.rows(), like.columns());
        let weights = network.blocks.iter().map(|block| match &block.layout {
            WeightLayout::Bipartite { transposed } => [zeros(&block.weights), zeros(transposed)],
            WeightLayout::Lateral | WeightLayout::Edges { .. } => [zeros(&block.weights), Matrix::zeros(0, 0)],
        });
        Self { value: 0.0, weights: weights.collect(), biases: network.biases.iter().map(zeros).collect() }
    }

    fn add_rows(&mut self, network: &Network, data: &Examples, rows: &[usize], context: BatchContext) {
        let graph = network.graph;
        let total = data.effective_rows();
        let shares: Vec<f64> = rows.iter().map(|&row| data.weight(row) / total).collect();
        let mut particles = Particles::clamped(graph, data, rows, context);
        for layer in graph.layers_where(|layer| layer.role == Role::Visible) {
            let kind = graph.layers[layer].kind;
            particles.set_fields(network, layer, &network.biases[layer], |_| true);
            let mut residuals = std::mem::replace(&mut particles.scratch[layer], Matrix::zeros(0, 0));
            let values = particles.values(layer);
            let mut log_ps = context.row_dots(values, &residuals);
            if kind == UnitKind::Gaussian {
                for (log_p, squares) in log_ps.iter_mut().zip(context.row_dots(values, values)) {
                    *log_p -= squares / 2.0;
                }
            }
            let log_zs = context.normalise(kind, &mut residuals);
            self.value += log_ps
                .iter()
                .zip(log_zs)
                .zip(&shares)
                .map(|((log_p, log_z), share)| share * (log_p - log_z))
                .sum::<f64>();
            context.add_scaled(&mut residuals, -1.0, values);
            context.scale_rows(&mut residuals, &shares.iter().map(|&share| -share as f32).collect::<Vec<_>>());
            context.add_rows(1.0, &residuals, &mut self.biases[layer]);
            for (block, sums) in network.blocks.iter().zip(&mut self.weights) {
                let Some(side) = [1, 0].into_iter().position(|end| block.layers[end] == layer) else { continue };
                let WeightLayout::Edges { pairs, .. } = &block.layout else {
                    let source = particles.sparse(block.layers[side]).transposed(1.0);
                    context.add_product(&source, &residuals, &mut sums[side]);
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
