//! The two sets of particles whose contrast estimates the gradient: those that show the rows, and the model's own.

use std::sync::Mutex;

use rand::RngExt;
use rayon::prelude::*;

use super::gradient::Phase;
use crate::engine::batch::{Kernels, Matrix, RowRngs};
use crate::graph::{GradientRule, Graph, LayerData, Role, Training};
use crate::learn::network::{Network, Particles, Precision};
use crate::random::Key;

/// The fewest Gibbs sweeps that infer coupled hidden units from a row.
const INFERENCE_SWEEPS: usize = 10;

/// Far finer than the noise of a batch.
const MEAN_FIELD: Precision = Precision { tolerance: 0.005, most_sweeps: 20 };

pub struct Contrast<'c> {
    training: &'c Training,
    /// For each layer, the persistent chains. With inputs there is one for each row, since each row has its own
    /// distribution. Other rules keep none.
    pub chains: Vec<Matrix>,
    /// The particles of the last update, whose memory the next one takes over.
    spent: Mutex<Vec<Particles>>,
    kernels: Kernels,
}

impl<'c> Contrast<'c> {
    /// The chains start at the rows.
    pub fn new(network: &Network, training: &'c Training, kernels: Kernels, key: Key) -> Self {
        const BATCH: usize = 128;
        let (graph, mut stream) = (network.graph, key.child("rows").stream(0));
        let count = if training.rule == GradientRule::Pcd { training.chains } else { 0 };
        let row = |chain| if graph.is_conditional() { chain } else { stream.random_range(0..training.data.count) };
        let chains = graph
            .layers
            .iter()
            .map(|layer| Matrix::zeros(if layer.role == Role::Input { 0 } else { count }, layer.width()));
        let mut contrast = Self { training, chains: chains.collect(), spent: Mutex::default(), kernels };
        for (batch, rows) in (0..count).map(row).collect::<Vec<_>>().chunks(BATCH).enumerate() {
            let chains = batch * BATCH..batch * BATCH + rows.len();
            let mut rngs = RowRngs::new(key.stream(0), chains.clone());
            let mut particles = contrast.show(network, rows, &mut rngs);
            contrast.sample_hidden(network, &mut particles, &mut rngs);
            harden_rows(network, &mut particles, &mut rngs);
            contrast.keep(network, &particles, chains);
        }
        contrast
    }

    /// The phases under the data and under the model, for one update. Mean field starts from `typical`.
    pub fn phases(
        &mut self,
        network: &Network,
        rows: &[usize],
        typical: &[Matrix],
        key: Key,
    ) -> (Vec<Phase>, Vec<Phase>) {
        let (training, is_persistent) = (self.training, self.training.rule == GradientRule::Pcd);
        let chains: Vec<usize> =
            if network.graph.is_conditional() { rows.to_vec() } else { (0..training.chains).collect() };
        let count = if is_persistent { chains.len() } else { rows.len() };
        let shares = self.kernels.shares([rows.len(), count], (training.k + 1) as f64 * network.sweep_cycles());
        let pairs = shares.par_iter().map(|[shown, own]| {
            let seen =
                self.infer(network, &rows[shown.clone()], typical, &mut RowRngs::new(key.stream(0), shown.clone()));
            let mut rngs = RowRngs::new(key.stream(1), own.clone());
            let mut dreamt = if is_persistent {
                self.recall(network, &chains[own.clone()])
            } else {
                self.start_at(network, &seen, &mut rngs)
            };
            for _ in 0..training.k {
                network.order.iter().for_each(|&layer| dreamt.update(network, layer, &mut rngs));
            }
            let is_summing = !training.is_sampled;
            (
                Phase::new(network, seen, 1.0 / rows.len() as f32, is_summing && !training.is_mean_field),
                Phase::new(network, dreamt, -1.0 / count as f32, is_summing),
            )
        });
        let (seen, dreamt): (Vec<Phase>, Vec<Phase>) = pairs.unzip();
        for (phase, [_, own]) in dreamt.iter().zip(shares).filter(|_| is_persistent) {
            self.keep(network, &phase.particles, chains[own].iter().copied());
        }
        (seen, dreamt)
    }

    pub fn take_back(&mut self, phases: impl Iterator<Item = Phase>) {
        self.spent = Mutex::new(phases.map(|phase| phase.particles).collect());
    }

    /// Particles that may hold any values.
    fn unset(&self, graph: &Graph, count: usize) -> Particles {
        let reused = self.spent.lock().ok().and_then(|mut spent| {
            let position = spent.iter().position(|particles| particles.count() == count)?;
            Some(spent.remove(position))
        });
        reused.unwrap_or_else(|| Particles::zeros(graph, count, self.kernels.alone()))
    }

    /// A layer that holds the means of one below takes fresh states each time.
    fn show(&self, network: &Network, rows: &[usize], rngs: &mut RowRngs) -> Particles {
        let data = &self.training.data;
        let mut particles = self.unset(network.graph, rows.len());
        particles.show(network.graph, data, rows);
        network.open_layers(data).into_iter().for_each(|layer| particles.values_mut(layer).clear());
        for layer in
            (0..data.layer_data.len()).filter(|&layer| matches!(data.layer_data[layer], Some(LayerData::Means(_))))
        {
            particles.harden(network.graph, layer, rngs);
        }
        particles
    }

    /// Particles that show the rows, with hidden units to suit them.
    fn infer(&self, network: &Network, rows: &[usize], typical: &[Matrix], rngs: &mut RowRngs) -> Particles {
        let mut particles = self.show(network, rows, rngs);
        if !self.training.is_mean_field {
            self.sample_hidden(network, &mut particles, rngs);
            return particles;
        }
        let hidden = network.open_layers(&self.training.data);
        particles.relax(network, &hidden, typical, MEAN_FIELD);
        hidden
            .into_iter()
            .filter(|_| self.training.is_sampled)
            .for_each(|layer| particles.harden(network.graph, layer, rngs));
        particles
    }

    fn sample_hidden(&self, network: &Network, particles: &mut Particles, rngs: &mut RowRngs) {
        let hidden = &network.order[network.order.len() - network.graph.hidden_layers().len()..];
        let sweeps = if hidden.len() == network.summed.len() { 1 } else { self.training.k.max(INFERENCE_SWEEPS) };
        for _ in 0..sweeps {
            hidden.iter().for_each(|&layer| particles.update(network, layer, rngs));
        }
    }

    fn start_at(&self, network: &Network, seen: &Particles, rngs: &mut RowRngs) -> Particles {
        let mut particles = seen.clone();
        harden_rows(network, &mut particles, rngs);
        if self.training.is_mean_field && !self.training.is_sampled {
            network.graph.hidden_layers().into_iter().for_each(|layer| particles.harden(network.graph, layer, rngs));
        }
        particles
    }

    fn recall(&self, network: &Network, chains: &[usize]) -> Particles {
        let mut particles = self.unset(network.graph, chains.len());
        if network.graph.is_conditional() {
            particles.show(network.graph, &self.training.data, chains);
        }
        for layer in network.remembered_layers() {
            let values = particles.values_mut(layer);
            chains.iter().enumerate().for_each(|(row, &chain)| values.copy_row(row, &self.chains[layer], chain));
        }
        particles
    }

    fn keep(&mut self, network: &Network, particles: &Particles, chains: impl Iterator<Item = usize> + Clone) {
        for layer in network.remembered_layers() {
            chains
                .clone()
                .enumerate()
                .for_each(|(row, chain)| self.chains[layer].copy_row(chain, particles.values(layer), row));
        }
    }
}

/// Draws states for the visible units that may hold means, where those would be heard before they are drawn again.
fn harden_rows(network: &Network, particles: &mut Particles, rngs: &mut RowRngs) {
    let graph = network.graph;
    for layer in network.remembered_layers() {
        if graph.layers[layer].role == Role::Visible && graph.layers[layer].kind.is_two_valued() {
            particles.harden(graph, layer, rngs);
        }
    }
}
