//! Mean field in place of a sum over the layers that a row leaves open. It bounds the row's free energy from above.

use rayon::prelude::*;

use crate::engine::batch::{Activation, Kernels, Matrix};
use crate::graph::{Examples, UnitKind};
use crate::learn::network::{Network, Particles, Precision};
use crate::model::mean_field_entropy;
use crate::observer::{Interrupted, Observer};

const BATCH: usize = 100;
const PRECISION: Precision = Precision { tolerance: 1e-4, most_sweeps: 200 };

/// The mean of each layer over some rows, which is where iteration starts. From zero, a middle layer would at first
/// miss what it hears from above, and could settle on a poor fixed point.
pub fn typical_means(network: &Network, data: &Examples, kernels: Kernels) -> Vec<Matrix> {
    const ROUNDS: usize = 3;
    let rows: Vec<usize> = (0..data.count).step_by(data.count.div_ceil(BATCH)).collect();
    let mut means: Vec<Matrix> = network.biases.iter().map(|like| Matrix::zeros(1, like.columns())).collect();
    means
        .iter_mut()
        .zip(&network.graph.layers)
        .for_each(|(means, layer)| kernels.activate(Activation::of(layer), means));
    for _ in 0..ROUNDS {
        let mut particles = Particles::showing(network.graph, data, &rows, kernels);
        particles.relax(network, &network.open_layers(data), &means, PRECISION);
        for (layer, means) in means.iter_mut().enumerate() {
            means.clear();
            kernels.add_rows(1.0 / rows.len() as f32, particles.values(layer), means);
        }
    }
    means
}

/// Joins what `read` makes of each batch of some rows, once its open layers have relaxed.
pub fn relaxed<T: Send>(
    network: &Network,
    data: &Examples,
    rows: &[usize],
    kernels: Kernels,
    observer: &dyn Observer,
    read: impl Fn(&mut Particles) -> Vec<T> + Sync,
) -> Result<Vec<T>, Interrupted> {
    let (open, start) = (network.open_layers(data), typical_means(network, data, kernels));
    let batches = rows.par_chunks(BATCH).map(|rows| {
        let mut particles = Particles::showing(network.graph, data, rows, kernels.alone());
        particles.relax(network, &open, &start, PRECISION);
        observer.advance(rows.len() as u64).map(|()| read(&mut particles))
    });
    Ok(batches.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

/// The mean energy less the entropy of each particle, without the model's constant.
pub fn free_energies(network: &Network, data: &Examples, particles: &mut Particles) -> Vec<f64> {
    let (kernels, mut energies) = (particles.kernels, vec![0.0; particles.count()]);
    let mut add =
        |factor: f64, terms: Vec<f64>| energies.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
    for (id, layer) in network.graph.layers.iter().enumerate() {
        particles.scratch[id].repeat(&network.biases[id]);
        particles.add_fields(network, id, |other| other < id);
        add(-1.0, kernels.row_dots(particles.values(id), &particles.scratch[id]));
        particles.scratch[id].clear();
        particles.add_fields(network, id, |other| other == id);
        let values = particles.values(id);
        add(-0.5, kernels.row_dots(values, &particles.scratch[id]));
        if layer.kind == UnitKind::Gaussian {
            add(0.5, kernels.row_dots(values, values));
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
