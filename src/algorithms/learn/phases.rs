//! Samples the positive and negative phases of contrastive divergence (CD; Hinton 2002) and of persistent contrastive
//! divergence (PCD; Tieleman 2008).

use std::ops::Range;
use std::sync::Mutex;

use ebmc_core::graph::{GradientRule, Graph, Layer, LayerData, LayerId, Role, Training};
use ebmc_core::model::PairWeights;
use ebmc_core::random::Key;
use ebmc_engine::batch::{BatchContext, Matrix, RowRngs};
use rand::RngExt;
use rayon::prelude::*;

use super::gradient::{Draws, Gradient, Phase, Sampler, Update};
use crate::learn::network::{Gibbs, GibbsMethod, MeanFieldLimits, Network, Particles, RowBatch};
use crate::plan::KernelPlan;

/// The fewest Gibbs sweeps that infer coupled hidden units, or unknown cells, from a row.
pub const MIN_INFERENCE_SWEEPS: usize = 10;

/// The tolerance is far below the sampling noise of a batch.
pub const MEAN_FIELD: MeanFieldLimits = MeanFieldLimits { tolerance: 0.005, max_sweeps: 20 };

pub struct PhaseSampler<'c> {
    training: &'c Training,
    /// The persistent chains of PCD (its fantasy particles), by layer. A model with inputs has one chain for each row,
    /// since each row has its own distribution.
    chains: Vec<Matrix>,
    /// Those of the last update.
    phases: [Vec<Phase>; 2],
    /// Their particles, while the next update reuses the memory.
    pool: Mutex<Vec<Particles>>,
    /// If the sweeps are on a kernel: its plan, and the model's edges.
    kernel: Option<(KernelPlan, PairWeights)>,
    context: BatchContext,
}

impl<'c> PhaseSampler<'c> {
    /// The persistent chains start at rows of the data.
    pub fn new(
        network: &Network,
        model: &PairWeights,
        training: &'c Training,
        method: GibbsMethod,
        context: BatchContext,
        key: Key,
    ) -> Self {
        const BATCH: usize = 128;
        let graph = network.graph;
        let count = training.persistent_chains();
        let zeros = |layer: &Layer| Matrix::zeros(if layer.role == Role::Input { 0 } else { count }, layer.width());
        let mut chains: Vec<Matrix> = graph.layers.iter().map(zeros).collect();
        let plan = method.kernel_plan(graph, training.negative_chains(graph), &training.data, context.simd);
        let kernel = plan.map(|plan| (plan, model.clone()));
        let sampler =
            Self { training, chains: Vec::new(), phases: Default::default(), pool: Mutex::default(), kernel, context };
        sampler.with_gibbs(network, |gibbs| {
            for (index, rows) in first_rows(graph, training, key).chunks(BATCH).enumerate() {
                let numbers = index * BATCH..index * BATCH + rows.len();
                let mut rngs = RowRngs::new(key.stream(0), numbers.clone());
                let batch = RowBatch::new(graph, &training.data, rows);
                let mut particles = clamped(gibbs, &batch, sampler.allocate(graph, rows.len()), &mut rngs);
                gibbs.sample_hidden(&mut particles, training.k.max(MIN_INFERENCE_SWEEPS), &mut rngs);
                sample_visible(network, &mut particles, &mut rngs);
                store_chains(network, &particles, numbers, &mut chains);
            }
        });
        Self { chains, ..sampler }
    }

    fn with_gibbs<R>(&self, network: &Network, run: impl FnOnce(Gibbs) -> R) -> R {
        Gibbs::with(network, self.kernel.as_ref().map(|(plan, edges)| (plan, edges)), run)
    }

    /// Returns the positive and the negative phase of one update, each in one part for each thread.
    fn sample(&mut self, network: &Network, Update { rows, sweeps, offsets, key }: Update) -> [Vec<Phase>; 2] {
        let training = self.training;
        let is_persistent = training.rule == GradientRule::Pcd;
        let chains: Vec<usize> =
            if network.graph.is_conditional() { rows.to_vec() } else { (0..training.chains).collect() };
        let count = if is_persistent { chains.len() } else { rows.len() };
        let parts = self.context.split_rows([rows.len(), count], (sweeps + 1) as f64 * network.sweep_cycles());
        let batch = RowBatch::new(network.graph, &training.data, rows);
        let sample_part = |gibbs: Gibbs, [row_range, chain_range]: &[Range<usize>; 2]| {
            let mut rngs = RowRngs::new(key.stream(0), row_range.clone());
            let particles = self.allocate(network.graph, row_range.len());
            let particles = clamped(gibbs, &batch.part(row_range.clone()), particles, &mut rngs);
            let positive = with_hidden_inferred(gibbs, training, particles, offsets, &mut rngs);
            let mut rngs = RowRngs::new(key.stream(1), chain_range.clone());
            let mut negative = if is_persistent {
                self.load_chains(network, &chains[chain_range.clone()])
            } else {
                self.start_chains_at(network, &positive, &mut rngs)
            };
            gibbs.sweep(&mut negative, sweeps, &mut rngs);
            let uses_means = !training.is_sampled;
            (
                Phase::new(network, positive, 1.0 / rows.len() as f32, uses_means && !training.is_mean_field),
                Phase::new(network, negative, -1.0 / count as f32, uses_means),
            )
        };
        let (positive, negative): (Vec<Phase>, Vec<Phase>) =
            self.with_gibbs(network, |gibbs| parts.par_iter().map(|part| sample_part(gibbs, part)).unzip());
        if is_persistent {
            for (phase, [_, chain_range]) in negative.iter().zip(parts) {
                store_chains(network, &phase.particles, chains[chain_range].iter().copied(), &mut self.chains);
            }
        }
        [positive, negative]
    }

    fn all_chains(&self, network: &Network) -> Particles {
        self.load_chains(network, &(0..self.training.chains).collect::<Vec<_>>())
    }

    /// Returns particles whose values are arbitrary.
    fn allocate(&self, graph: &Graph, count: usize) -> Particles {
        let reused = self.pool.lock().ok().and_then(|mut pool| {
            let position = pool.iter().position(|particles| particles.count() == count)?;
            Some(pool.remove(position))
        });
        reused.unwrap_or_else(|| Particles::zeros(graph, count, self.context.single_threaded()))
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
            for (row, &chain) in chains.iter().enumerate() {
                values.copy_row(row, &self.chains[layer], chain);
            }
        }
        particles
    }
}

/// Copies the particles to the persistent chains that have these numbers.
fn store_chains(
    network: &Network,
    particles: &Particles,
    numbers: impl Iterator<Item = usize> + Clone,
    chains: &mut [Matrix],
) {
    for layer in network.persistent_layers() {
        for (row, chain) in numbers.clone().enumerate() {
            chains[layer].copy_row(chain, particles.values(layer), row);
        }
    }
}

impl Sampler for PhaseSampler<'_> {
    fn estimate(&mut self, network: &Network, update: Update, gradient: &mut Gradient) {
        let last = std::mem::take(&mut self.phases);
        self.pool = Mutex::new(last.into_iter().flatten().map(|phase| phase.particles).collect());
        self.phases = self.sample(network, update);
        gradient.estimate(network, &self.phases, update.offsets, self.context);
        if self.training.rule == GradientRule::Cd && self.training.persistent_chains() > 0 {
            let mut particles = self.all_chains(network);
            let mut rngs = RowRngs::new(update.key.stream(2), 0..self.training.chains);
            self.with_gibbs(network, |gibbs| gibbs.sweep(&mut particles, update.sweeps, &mut rngs));
            store_chains(network, &particles, 0..self.training.chains, &mut self.chains);
        }
    }

    fn statistics(&self, network: &Network) -> [Vec<Matrix>; 2] {
        self.phases.each_ref().map(|parts| {
            let of_layer =
                |layer| Matrix::stacked(&Vec::from_iter(parts.iter().map(|part| part.statistic(network, layer))));
            (0..network.graph.layers.len()).map(of_layer).collect()
        })
    }

    fn for_each_layer(&mut self, network: &Network, visit: &mut dyn FnMut(LayerId, &mut Matrix)) {
        for layer in network.persistent_layers() {
            visit(layer, &mut self.chains[layer]);
        }
    }

    fn draws<'s>(&'s self, network: &'s Network, sweeps: usize, key: Key) -> Draws<'s> {
        let mut particles = self.all_chains(network);
        let visible = network.graph.visible_layers();
        let mut rngs = RowRngs::new(key.stream(0), 0..self.training.chains);
        Box::new(std::iter::repeat_with(move || {
            self.with_gibbs(network, |gibbs| gibbs.sweep(&mut particles, sweeps, &mut rngs));
            visible.iter().map(|&layer| particles.values(layer).clone()).collect()
        }))
    }
}

/// The row at which each persistent chain starts.
pub fn first_rows(graph: &Graph, training: &Training, key: Key) -> Vec<usize> {
    let count = training.persistent_chains();
    let data = &training.data;
    let mut stream = key.child("rows").stream(0);
    if graph.is_conditional() {
        (0..count).collect()
    } else if data.weights.is_some() {
        data.systematic_sample(count, stream.random())
    } else {
        (0..count).map(|_| stream.random_range(0..data.count)).collect()
    }
}

/// Clamps the particles to some rows, and draws their unknown cells. Where the data is the means of a lower RBM, states
/// are drawn from them afresh.
pub fn clamped(gibbs: Gibbs, batch: &RowBatch, mut particles: Particles, rngs: &mut RowRngs) -> Particles {
    let network = gibbs.network;
    let data = batch.data;
    particles.clamp_to(network.graph, data, batch.rows);
    for layer in network.unobserved_layers(data) {
        particles.values_mut(layer).clear();
    }
    for (layer, source) in data.layer_data.iter().enumerate() {
        if let Some(LayerData::Means(_)) = source {
            particles.sample_from_means(network.graph, layer, rngs);
        }
    }
    gibbs.sample_unknown(&mut particles, batch, MIN_INFERENCE_SWEEPS, rngs);
    particles
}

/// The positive phase, from particles that are [`clamped`] to rows.
pub fn with_hidden_inferred(
    gibbs: Gibbs,
    training: &Training,
    mut particles: Particles,
    initial_means: &[Matrix],
    rngs: &mut RowRngs,
) -> Particles {
    let network = gibbs.network;
    if !training.is_mean_field {
        gibbs.sample_hidden(&mut particles, training.k.max(MIN_INFERENCE_SWEEPS), rngs);
        return particles;
    }
    let hidden = network.unobserved_layers(&training.data);
    particles.mean_field(network, &hidden, initial_means, MEAN_FIELD);
    if training.is_sampled {
        for layer in hidden {
            particles.sample_from_means(network.graph, layer, rngs);
        }
    }
    particles
}

/// Draws states from the data's means, in the visible layers that a sweep reads before it updates them.
fn sample_visible(network: &Network, particles: &mut Particles, rngs: &mut RowRngs) {
    let visible =
        network.persistent_layers().into_iter().filter(|&layer| network.graph.layers[layer].role == Role::Visible);
    for layer in visible {
        particles.sample_states(network.graph, layer, rngs);
    }
}
