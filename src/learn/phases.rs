//! Samples the positive and negative phases of contrastive divergence (CD; Hinton 2002) and of persistent contrastive
//! divergence (PCD; Tieleman 2008).

use std::sync::Mutex;

use rand::RngExt;
use rayon::prelude::*;

use super::gradient::Phase;
use crate::engine::batch::{BatchContext, Matrix, RowRngs};
use crate::graph::{GradientRule, Graph, Layer, LayerData, Role, Training};
use crate::learn::network::{MeanFieldLimits, Network, Particles};
use crate::random::Key;

/// The fewest Gibbs sweeps that infer coupled hidden units from a row.
const MIN_INFERENCE_SWEEPS: usize = 10;

/// The tolerance is far below the sampling noise of a batch.
const MEAN_FIELD: MeanFieldLimits = MeanFieldLimits { tolerance: 0.005, max_sweeps: 20 };

pub struct PhaseSampler<'c> {
    training: &'c Training,
    /// The persistent chains of PCD (its fantasy particles), by layer. A model with inputs has one chain for each row,
    /// since each row has its own distribution.
    pub chains: Vec<Matrix>,
    /// The particles of the last update, kept so that the next one reuses their memory.
    pool: Mutex<Vec<Particles>>,
    kernels: BatchContext,
}

impl<'c> PhaseSampler<'c> {
    /// The persistent chains start at rows of the data.
    pub fn new(network: &Network, training: &'c Training, kernels: BatchContext, key: Key) -> Self {
        const BATCH: usize = 128;
        let (graph, mut stream) = (network.graph, key.child("rows").stream(0));
        let count = if training.rule == GradientRule::Pcd { training.chains } else { 0 };
        let row = |chain| if graph.is_conditional() { chain } else { stream.random_range(0..training.data.count) };
        let zeros = |layer: &Layer| Matrix::zeros(if layer.role == Role::Input { 0 } else { count }, layer.width());
        let chains = graph.layers.iter().map(zeros);
        let mut sampler = Self { training, chains: chains.collect(), pool: Mutex::default(), kernels };
        for (batch, rows) in (0..count).map(row).collect::<Vec<_>>().chunks(BATCH).enumerate() {
            let chains = batch * BATCH..batch * BATCH + rows.len();
            let mut rngs = RowRngs::new(key.stream(0), chains.clone());
            let mut particles = sampler.clamped(network, rows, &mut rngs);
            sampler.sample_hidden(network, &mut particles, &mut rngs);
            sample_visible(network, &mut particles, &mut rngs);
            sampler.store_chains(network, &particles, chains);
        }
        sampler
    }

    /// Returns the positive and the negative phase of one update, each in one part for each thread. Mean field starts
    /// from `initial_means`.
    pub fn sample(
        &mut self,
        network: &Network,
        rows: &[usize],
        initial_means: &[Matrix],
        key: Key,
    ) -> (Vec<Phase>, Vec<Phase>) {
        let (training, is_persistent) = (self.training, self.training.rule == GradientRule::Pcd);
        let chains: Vec<usize> =
            if network.graph.is_conditional() { rows.to_vec() } else { (0..training.chains).collect() };
        let count = if is_persistent { chains.len() } else { rows.len() };
        let parts = self.kernels.split_rows([rows.len(), count], (training.k + 1) as f64 * network.sweep_cycles());
        let pairs = parts.par_iter().map(|[row_range, chain_range]| {
            let mut rngs = RowRngs::new(key.stream(0), row_range.clone());
            let positive = self.positive_particles(network, &rows[row_range.clone()], initial_means, &mut rngs);
            let mut rngs = RowRngs::new(key.stream(1), chain_range.clone());
            let mut negative = if is_persistent {
                self.load_chains(network, &chains[chain_range.clone()])
            } else {
                self.start_chains_at(network, &positive, &mut rngs)
            };
            for _ in 0..training.k {
                network.sweep_order.iter().for_each(|&layer| negative.gibbs_update(network, layer, &mut rngs));
            }
            let uses_means = !training.is_sampled;
            (
                Phase::new(network, positive, 1.0 / rows.len() as f32, uses_means && !training.is_mean_field),
                Phase::new(network, negative, -1.0 / count as f32, uses_means),
            )
        });
        let (positive, negative): (Vec<Phase>, Vec<Phase>) = pairs.unzip();
        for (phase, [_, chain_range]) in negative.iter().zip(parts).filter(|_| is_persistent) {
            self.store_chains(network, &phase.particles, chains[chain_range].iter().copied());
        }
        (positive, negative)
    }

    pub fn recycle(&mut self, phases: impl Iterator<Item = Phase>) {
        self.pool = Mutex::new(phases.map(|phase| phase.particles).collect());
    }

    /// Returns particles whose values are arbitrary.
    fn allocate(&self, graph: &Graph, count: usize) -> Particles {
        let reused = self.pool.lock().ok().and_then(|mut pool| {
            let position = pool.iter().position(|particles| particles.count() == count)?;
            Some(pool.remove(position))
        });
        reused.unwrap_or_else(|| Particles::zeros(graph, count, self.kernels.single_threaded()))
    }

    /// Particles clamped to the rows. Where the data is the means of a lower RBM, states are drawn from them afresh.
    fn clamped(&self, network: &Network, rows: &[usize], rngs: &mut RowRngs) -> Particles {
        let data = &self.training.data;
        let mut particles = self.allocate(network.graph, rows.len());
        particles.clamp_to(network.graph, data, rows);
        network.unobserved_layers(data).into_iter().for_each(|layer| particles.values_mut(layer).clear());
        for (layer, source) in data.layer_data.iter().enumerate() {
            if let Some(LayerData::Means(_)) = source {
                particles.sample_from_means(network.graph, layer, rngs);
            }
        }
        particles
    }

    /// The positive phase: particles clamped to the rows, with the hidden units inferred from them.
    fn positive_particles(
        &self,
        network: &Network,
        rows: &[usize],
        initial_means: &[Matrix],
        rngs: &mut RowRngs,
    ) -> Particles {
        let mut particles = self.clamped(network, rows, rngs);
        if !self.training.is_mean_field {
            self.sample_hidden(network, &mut particles, rngs);
            return particles;
        }
        let hidden = network.unobserved_layers(&self.training.data);
        particles.mean_field(network, &hidden, initial_means, MEAN_FIELD);
        if self.training.is_sampled {
            hidden.into_iter().for_each(|layer| particles.sample_from_means(network.graph, layer, rngs));
        }
        particles
    }

    fn sample_hidden(&self, network: &Network, particles: &mut Particles, rngs: &mut RowRngs) {
        let hidden = &network.sweep_order[network.sweep_order.len() - network.graph.hidden_layers().len()..];
        let sweeps = if hidden.len() == network.summed.len() { 1 } else { self.training.k.max(MIN_INFERENCE_SWEEPS) };
        for _ in 0..sweeps {
            hidden.iter().for_each(|&layer| particles.gibbs_update(network, layer, rngs));
        }
    }

    /// CD starts its chains at the particles of the positive phase.
    fn start_chains_at(&self, network: &Network, positive: &Particles, rngs: &mut RowRngs) -> Particles {
        let mut particles = positive.clone();
        sample_visible(network, &mut particles, rngs);
        if self.training.is_mean_field && !self.training.is_sampled {
            for layer in network.graph.hidden_layers() {
                particles.sample_from_means(network.graph, layer, rngs);
            }
        }
        particles
    }

    fn load_chains(&self, network: &Network, chains: &[usize]) -> Particles {
        let mut particles = self.allocate(network.graph, chains.len());
        if network.graph.is_conditional() {
            particles.clamp_to(network.graph, &self.training.data, chains);
        }
        for layer in network.persistent_layers() {
            let values = particles.values_mut(layer);
            chains.iter().enumerate().for_each(|(row, &chain)| values.copy_row(row, &self.chains[layer], chain));
        }
        particles
    }

    fn store_chains(&mut self, network: &Network, particles: &Particles, chains: impl Iterator<Item = usize> + Clone) {
        for layer in network.persistent_layers() {
            for (row, chain) in chains.clone().enumerate() {
                self.chains[layer].copy_row(chain, particles.values(layer), row);
            }
        }
    }
}

/// The data may give means for spins and bits. This draws states from them, in the layers that a sweep reads before it
/// updates them.
fn sample_visible(network: &Network, particles: &mut Particles, rngs: &mut RowRngs) {
    let graph = network.graph;
    for layer in network.persistent_layers() {
        if graph.layers[layer].role == Role::Visible && graph.layers[layer].kind.is_two_valued() {
            particles.sample_from_means(graph, layer, rngs);
        }
    }
}
