//! Scores a network on the rows, after a round and for the choice of the penalty.

use ebmc_core::graph::{Evaluation, Examples, Graph, Marginalisation, Method, Score};
use ebmc_core::random::Key;
use ebmc_engine::batch::{BatchContext, Matrix, RowRngs};
use rayon::prelude::*;

use crate::learn::curve::AFFORDABLE_WORK;
use crate::learn::evaluate::variational::free_energies;
use crate::learn::network::{Gibbs, Network, Particles, RowBatch};
use crate::learn::phases::{MEAN_FIELD, clamped};

const AIS_CHAINS: usize = 64;
const MAX_GAP_ROWS: usize = 5000;

/// How the likelihood of some rows is found, with this many steps if it is by AIS. `None` if it cannot be afforded.
pub fn evaluation(graph: &Graph, data: Examples, steps: usize) -> Option<Evaluation> {
    let marginalisation = Marginalisation::of_rows(graph, &data);
    let is_variational = marginalisation.exceeds_work(data.count, AFFORDABLE_WORK);
    let has_costly_cells = data.has_unknown && marginalisation.work(data.count) > AFFORDABLE_WORK;
    let is_exact = Marginalisation::normalising_work(graph, data.count) <= AFFORDABLE_WORK;
    if data.has_means || has_costly_cells || graph.is_conditional() && !is_exact {
        return None;
    }
    let method = if is_exact { Method::Exact } else { Method::Ais { chains: AIS_CHAINS, steps: Some(steps) } };
    Some(Evaluation { is_variational, ..Evaluation::new(Score::Likelihood(method), data) })
}

/// The mean of log p + log Z over a fixed sample of the rows. Their unknown cells are drawn, and mean field starts from
/// `initial_means`.
pub fn unnormalised_likelihood(
    network: &Network,
    data: &Examples,
    initial_means: &[Matrix],
    context: BatchContext,
) -> f64 {
    const BATCH: usize = 100;
    let count = if data.weights.is_some() { (4 * data.count).min(MAX_GAP_ROWS) } else { data.count.min(MAX_GAP_ROWS) };
    let rows = data.stratified_sample(count);
    let sums = rows.par_chunks(BATCH).enumerate().map(|(batch, rows)| {
        let mut rngs = RowRngs::new(Key::from_seed(0).stream(batch), 0..rows.len());
        let particles = Particles::zeros(network.graph, rows.len(), context.single_threaded());
        let batch = RowBatch::new(network.graph, data, rows);
        let mut particles = clamped(Gibbs::by_products(network), &batch, particles, &mut rngs);
        particles.mean_field(network, &network.unobserved_layers(data), initial_means, MEAN_FIELD);
        free_energies(network, data, &mut particles).into_iter().sum::<f64>()
    });
    -sums.collect::<Vec<f64>>().into_iter().sum::<f64>() / rows.len() as f64
}
