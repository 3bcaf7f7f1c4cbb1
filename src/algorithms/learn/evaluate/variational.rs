//! Mean-field inference of the layers that the data does not fill. Its variational free energy is an upper bound on the
//! free energy of a row, and so gives a lower bound on log p.

use ebmc_core::graph::{Examples, UnitKind};
use ebmc_core::model::mean_field_entropy;
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_engine::batch::{Activation, BatchContext, Matrix};
use rayon::prelude::*;

use crate::learn::network::{MeanFieldLimits, Network, Particles, add_scaled};

const BATCH: usize = 100;
pub const LIMITS: MeanFieldLimits = MeanFieldLimits { tolerance: 1e-4, max_sweeps: 200 };

/// The mean of each layer over a sample of the rows, from which the iteration starts. Started from zero, a middle layer
/// would at first lack its top-down input, and could settle at a poor fixed point.
pub fn initial_means(network: &Network, data: &Examples, context: BatchContext) -> Vec<Matrix> {
    const ROUNDS: usize = 3;
    let rows = data.stratified_sample(data.count.min(BATCH));
    let mut means: Vec<Matrix> = network.biases.iter().map(|like| Matrix::zeros(1, like.columns())).collect();
    for (means, layer) in means.iter_mut().zip(&network.graph.layers) {
        context.activate(Activation::of(layer), means);
    }
    for _ in 0..ROUNDS {
        let mut particles = Particles::clamped(network.graph, data, &rows, context);
        particles.mean_field(network, &network.unobserved_layers(data), &means, LIMITS);
        for (layer, means) in means.iter_mut().enumerate() {
            means.clear();
            context.add_rows(1.0 / rows.len() as f32, particles.values(layer), means);
        }
    }
    means
}

/// Calls `read` with the mean-field solution of each batch of `rows`, and concatenates the results.
pub fn map_mean_field<T: Send>(
    network: &Network,
    data: &Examples,
    rows: &[usize],
    context: BatchContext,
    observer: &dyn Observer,
    read: impl Fn(&mut Particles) -> Vec<T> + Sync,
) -> Result<Vec<T>, Interrupted> {
    let unobserved = network.unobserved_layers(data);
    let start = initial_means(network, data, context);
    let batches = rows.par_chunks(BATCH).map(|rows| {
        let mut particles = Particles::clamped(network.graph, data, rows, context.single_threaded());
        particles.mean_field(network, &unobserved, &start, LIMITS);
        observer.advance(rows.len() as u64).map(|()| read(&mut particles))
    });
    Ok(batches.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

/// The variational free energy of each particle: its mean energy minus its entropy, without the model's constant.
pub fn free_energies(network: &Network, data: &Examples, particles: &mut Particles) -> Vec<f64> {
    let context = particles.context;
    let mut energies = vec![0.0; particles.count()];
    let mut add = |factor, terms| add_scaled(&mut energies, factor, terms);
    for (id, layer) in network.graph.layers.iter().enumerate() {
        particles.scratch[id].broadcast(&network.biases[id]);
        particles.add_fields(network, id, |other| other < id);
        add(-1.0, context.row_dots(particles.values(id), &particles.scratch[id]));
        particles.scratch[id].clear();
        particles.add_fields(network, id, |other| other == id);
        let values = particles.values(id);
        add(-0.5, context.row_dots(values, &particles.scratch[id]));
        if layer.kind == UnitKind::Gaussian {
            let squares = match &network.precisions[id] {
                Some(precisions) => context.weighted_squares(values, precisions),
                None => context.row_dots(values, values),
            };
            add(0.5, squares);
        }
        if !data.fills(id) {
            let means: Vec<f64> = values.values().map(f64::from).collect();
            let entropy = |row: &[f64]| {
                row.chunks(layer.kind.slots()).map(|unit| mean_field_entropy(layer.kind, unit, 1.0)).sum()
            };
            add(-1.0, means.chunks(layer.width()).map(entropy).collect());
        }
    }
    energies
}
