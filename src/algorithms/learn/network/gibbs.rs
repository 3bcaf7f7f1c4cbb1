//! Gibbs sweeps of particles. Matrix products serve the weights between layers best, but must draw the units of a layer
//! with lateral weights one at a time. A kernel of `simulate` is far quicker at that, if it repays its compilation.

use std::ops::Range;

use ebmc_core::graph::{Examples, Graph, LayerId};
use ebmc_core::model::{Model, PairWeights};
use ebmc_engine::batch::RowRngs;
use ebmc_engine::{AnyEngine, SimdLevel};

use super::flips;
use super::parameters::Network;
use super::particles::Particles;
use crate::plan::KernelPlan;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GibbsMethod {
    Products,
    Kernel,
}

impl GibbsMethod {
    /// For chains that make this many sweeps between changes of the weights.
    pub fn cheapest(graph: &Graph, chains: usize, sweeps: usize) -> Self {
        // Measured costs, in draws of one slot of a layer with lateral weights.
        const COMPILING: f64 = 150.0;
        const COMPILING_WEIGHT: f64 = 0.25;
        const STARTING_CHAIN: f64 = 10.0;
        /// A kernel is also slower than a product at summing these.
        const WEIGHT_BETWEEN_LAYERS: f64 = 0.25;
        /// A product also multiplies by the weights that a formula leaves out.
        const MISSING_WEIGHT: f64 = 0.004;
        /// What a draw takes beyond a kernel's, in a fully connected layer of spins or bits, and each of its weights.
        const IN_TURN: f64 = 0.005;
        const IN_TURN_WEIGHT: f64 = 0.0001;
        let width = |layer: LayerId| graph.layers[layer].width() as f64;
        let mut by_products = 0.0;
        let mut by_kernel = COMPILING + COMPILING_WEIGHT * graph.weights() + STARTING_CHAIN * chains as f64;
        for (a, b) in graph.coupled_layers() {
            if a == b {
                let mut within =
                    graph.active_connections().filter(|(_, it)| it.layer_pairs().contains(&(a, a))).peekable();
                let is_full = within.peek().is_some() && within.all(|(_, connection)| connection.is_complete());
                let is_vectorised = is_full && graph.layers[a].kind.is_two_valued();
                let share = if is_vectorised { IN_TURN + IN_TURN_WEIGHT * width(a) } else { 1.0 };
                by_products += share * chains as f64 * sweeps as f64 * width(a);
            } else {
                let weights = graph.weights_between(a, b);
                by_kernel += WEIGHT_BETWEEN_LAYERS * sweeps as f64 * weights;
                by_products += MISSING_WEIGHT * (chains * sweeps) as f64 * (width(a) * width(b) - weights);
            }
        }
        if by_kernel < by_products { Self::Kernel } else { Self::Products }
    }

    /// `None` for products. The chains are clamped to rows of `data`, or start at them.
    pub fn kernel_plan(self, graph: &Graph, chains: usize, data: &Examples, simd: SimdLevel) -> Option<KernelPlan> {
        match self {
            Self::Products => None,
            Self::Kernel => Some(KernelPlan::new(graph, chains, data.has_means || graph.is_conditional(), simd)),
        }
    }
}

/// The rows that some particles are clamped to: a batch, or one thread's part of it.
pub struct RowBatch<'b> {
    pub data: &'b Examples,
    pub rows: &'b [usize],
    /// The layers with an unknown cell anywhere in the whole batch. Every row draws for them all, so that its draws do
    /// not depend on which part it is in.
    incomplete_layers: Vec<LayerId>,
}

impl<'b> RowBatch<'b> {
    pub fn new(graph: &Graph, data: &'b Examples, rows: &'b [usize]) -> Self {
        let mut incomplete_layers = Vec::new();
        if data.has_unknown {
            incomplete_layers = data.filled_layers();
            incomplete_layers
                .retain(|&layer| rows.iter().any(|&row| data.unknown_in(graph, layer, row).next().is_some()));
        }
        Self { data, rows, incomplete_layers }
    }

    pub fn part(&self, positions: Range<usize>) -> Self {
        Self { data: self.data, rows: &self.rows[positions], incomplete_layers: self.incomplete_layers.clone() }
    }
}

/// Samples under a network's present weights.
#[derive(Clone, Copy)]
pub struct Gibbs<'g> {
    pub network: &'g Network<'g>,
    /// The same weights, compiled.
    engine: Option<&'g AnyEngine<'g>>,
}

impl<'g> Gibbs<'g> {
    pub fn by_products(network: &'g Network) -> Self {
        Self { network, engine: None }
    }

    /// Calls `run` with a sampler on the planned kernel, if there is one. `edges` are those that the network was made from.
    pub fn with<R>(network: &Network, plan: Option<(&KernelPlan, &PairWeights)>, run: impl FnOnce(Gibbs) -> R) -> R {
        let Some((plan, edges)) = plan else { return run(Gibbs::by_products(network)) };
        let mut weights = edges.clone();
        network.write_to(&mut weights);
        plan.with_engine(&Model::of_pairs(weights), |engine| run(Gibbs { network, engine: Some(engine) }))
    }

    /// Sweeps every layer but the inputs.
    pub fn sweep(self, particles: &mut Particles, sweeps: usize, rngs: &mut RowRngs) {
        let network = self.network;
        if self.engine.is_some() {
            // The other layers hold arbitrary values, which would change the rounding of a kernel's cached fields.
            let persistent = network.persistent_layers();
            for &layer in network.sweep_order.iter().filter(|layer| !persistent.contains(layer)) {
                particles.values_mut(layer).clear();
            }
        }
        self.sweep_layers(particles, &network.sweep_order, sweeps, rngs);
    }

    /// Draws the hidden layers given the rest. It needs the `sweeps` only if some are coupled.
    pub fn sample_hidden(self, particles: &mut Particles, sweeps: usize, rngs: &mut RowRngs) {
        let network = self.network;
        let hidden = network.hidden_order();
        if hidden.len() == network.summed.len() {
            Self::by_products(network).sweep_layers(particles, hidden, 1, rngs);
        } else {
            self.sweep_layers(particles, hidden, sweeps, rngs);
        }
    }

    /// The means of the summed layers are left in the particles' scratch.
    fn sweep_layers(self, particles: &mut Particles, layers: &[LayerId], sweeps: usize, rngs: &mut RowRngs) {
        let network = self.network;
        if let Some(engine) = self.engine {
            let mut chains = particles.to_chains(network.graph, engine, None, rngs);
            chains.sweep(engine, layers, sweeps);
            particles.set_layers(network.graph, layers, &chains.states());
            // A kernel gives no means, so these layers are drawn once more.
            Self::by_products(network).sweep_layers(particles, &network.summed, 1, rngs);
            return;
        }
        if flips::suits(network, layers, sweeps) {
            return flips::sweep(network, particles, layers, sweeps, rngs);
        }
        if let &[layer] = layers {
            return particles.gibbs_update(network, layer, sweeps, rngs);
        }
        for _ in 0..sweeps {
            for &layer in layers {
                particles.gibbs_update(network, layer, 1, rngs);
            }
        }
    }

    /// Draws the unknown cells of the rows that the particles are clamped to, by sweeps over them and the hidden layers.
    pub fn sample_unknown(self, particles: &mut Particles, batch: &RowBatch, sweeps: usize, rngs: &mut RowRngs) {
        let &RowBatch { data, rows, .. } = batch;
        if !data.has_unknown {
            return;
        }
        let network = self.network;
        let graph = network.graph;
        if let Some(engine) = self.engine {
            let hidden = network.hidden_order();
            let hidden_units: Vec<usize> = hidden.iter().flat_map(|&layer| graph.layers[layer].units()).collect();
            let free_in = |&row: &usize| [data.unknown_units(graph, row), hidden_units.clone()].concat();
            let free_units: Vec<Vec<usize>> = rows.iter().map(free_in).collect();
            let layers = [hidden, &graph.visible_layers()].concat();
            let mut chains = particles.to_chains(graph, engine, Some(&free_units), rngs);
            chains.sweep(engine, &layers, sweeps);
            particles.set_layers(graph, &layers, &chains.states());
            return;
        }
        let mut unknown = Vec::new();
        for &layer in &batch.incomplete_layers {
            let of_row = |position| data.unknown_in(graph, layer, rows[position]).map(move |unit| (position, unit));
            let cells: Vec<(usize, usize)> = (0..rows.len()).flat_map(of_row).collect();
            unknown.push((layer, cells));
        }
        for _ in 0..sweeps {
            self.sample_hidden(particles, 1, rngs);
            for (layer, cells) in &unknown {
                particles.gibbs_update_cells(network, *layer, cells, rngs);
            }
        }
    }
}
