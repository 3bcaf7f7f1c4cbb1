//! A batch of states of a [`Network`], and Gibbs and mean-field updates of their layers.

use ebmc_core::graph::{Examples, Graph, LayerId};
use ebmc_engine::batch::{Activation, BatchContext, LateralFields, Matrix, RowRngs, SparseMatrix, draw_unit};
use ebmc_engine::{AnyEngine, VALUE_LANES};

use super::parameters::{Network, WeightLayout};
use crate::sample::{DetachedChains, SlotBlocks, detached_chains};

#[derive(Clone)]
pub struct Particles {
    pub context: BatchContext,
    /// For each layer, particles x slots.
    values: Vec<Matrix>,
    /// The same values as a sparse matrix, built when a product first needs it.
    sparse: Vec<Option<SparseMatrix>>,
    /// For each layer, its fields during an update. After a draw it holds the means, unless the layer has lateral
    /// weights.
    pub scratch: Vec<Matrix>,
}

/// When mean-field iteration stops.
#[derive(Clone, Copy)]
pub struct MeanFieldLimits {
    /// A smaller change of a mean is not propagated to its neighbours.
    pub tolerance: f32,
    pub max_sweeps: usize,
}

impl Particles {
    pub fn zeros(graph: &Graph, count: usize, context: BatchContext) -> Self {
        let values: Vec<Matrix> = graph.layers.iter().map(|layer| Matrix::zeros(count, layer.width())).collect();
        Self { context, sparse: vec![None; values.len()], scratch: values.clone(), values }
    }

    /// One particle for each of `rows`. The layers that the data does not fill are 0.
    pub fn clamped(graph: &Graph, data: &Examples, rows: &[usize], context: BatchContext) -> Self {
        let mut particles = Self::zeros(graph, rows.len(), context);
        particles.clamp_to(graph, data, rows);
        particles
    }

    /// Sets the layers that the rows fill.
    pub fn clamp_to(&mut self, graph: &Graph, data: &Examples, rows: &[usize]) {
        for layer in data.filled_layers() {
            data.prefetch(layer, rows);
            let values = self.values_mut(layer);
            let mut cells = vec![0.0; graph.layers[layer].width()];
            for (position, &row) in rows.iter().enumerate() {
                data.read(graph, layer, row, &mut cells);
                values.set_row(position, &cells);
            }
        }
    }

    pub fn count(&self) -> usize {
        self.values[0].rows()
    }

    pub fn values(&self, layer: LayerId) -> &Matrix {
        &self.values[layer]
    }

    /// The values of some layers, one particle after another.
    pub fn rows(&self, layers: &[LayerId]) -> Vec<f64> {
        let matrices = || layers.iter().map(|&layer| &self.values[layer]);
        let row = |row| {
            matrices().flat_map(move |values| (0..values.columns()).map(move |slot| values.get(row, slot).into()))
        };
        (0..self.count()).flat_map(row).collect()
    }

    pub fn values_mut(&mut self, layer: LayerId) -> &mut Matrix {
        self.sparse[layer] = None;
        &mut self.values[layer]
    }

    pub fn sparse(&mut self, layer: LayerId) -> &SparseMatrix {
        self.sparse[layer].get_or_insert_with(|| self.context.to_sparse(&self.values[layer]))
    }

    /// The same states, for a kernel of `simulate`. `free_units` lists those that each particle may change, if not all.
    pub fn to_chains<'g>(
        &self,
        graph: &'g Graph,
        engine: &AnyEngine,
        free_units: Option<&[Vec<usize>]>,
        rngs: &mut RowRngs,
    ) -> Box<dyn DetachedChains + 'g> {
        let mut states = vec![Vec::new(); self.count().div_ceil(VALUE_LANES)];
        for values in &self.values {
            self.context.append_columns(values, &mut states);
        }
        detached_chains(graph, engine, &states, free_units, self.context.streams(rngs))
    }

    /// Takes some layers from the states of such chains.
    pub(super) fn set_layers(&mut self, graph: &Graph, layers: &[LayerId], states: &SlotBlocks) {
        let context = self.context;
        for &layer in layers {
            context.set_columns(self.values_mut(layer), states, graph.layers[layer].first_slot);
        }
    }

    /// Sweeps one layer, given the others. One sweep is as good as many, unless it has lateral weights.
    pub fn gibbs_update(&mut self, network: &Network, layer: LayerId, sweeps: usize, rngs: &mut RowRngs) {
        let activation = network.activation(layer);
        let Some(weights) = network.full_weights_of_bits(layer) else {
            for _ in 0..sweeps {
                self.set_fields(network, layer, &network.biases[layer], |_| true);
                self.draw(network, layer, activation, rngs);
            }
            return;
        };
        self.set_fields(network, layer, &network.biases[layer], |other| other != layer);
        self.sparse[layer] = None;
        let fields = LateralFields { weights, fields: &self.scratch[layer], is_whole: false };
        self.context.sweep_laterally(activation, fields, &mut self.values[layer], sweeps, rngs);
    }

    /// Each cell is a particle and a unit of the layer.
    pub(super) fn gibbs_update_cells(
        &mut self,
        network: &Network,
        layer: LayerId,
        cells: &[(usize, usize)],
        rngs: &mut RowRngs,
    ) {
        let activation = network.activation(layer);
        self.set_fields(network, layer, &network.biases[layer], |_| true);
        if !network.lateral_blocks(layer).is_empty() {
            return self.draw_sequentially(network, layer, activation, cells.iter().copied(), rngs);
        }
        let mut values = self.values[layer].clone();
        let slots = activation.kind.slots();
        self.draw(network, layer, activation, rngs);
        for &(row, unit) in cells {
            for slot in unit * slots..(unit + 1) * slots {
                *values.get_mut(row, slot) = self.values[layer].get(row, slot);
            }
        }
        self.values[layer] = values;
    }

    /// The data may give means for spins and bits. This draws states from them.
    pub fn sample_states(&mut self, graph: &Graph, layer: LayerId, rngs: &mut RowRngs) {
        if graph.layers[layer].kind.is_two_valued() {
            self.sample_from_means(graph, layer, rngs);
        }
    }

    /// Replaces a layer's means with states drawn from them.
    pub fn sample_from_means(&mut self, graph: &Graph, layer: LayerId, rngs: &mut RowRngs) {
        let kind = graph.layers[layer].kind;
        let copies = graph.layers[layer].copies;
        std::mem::swap(&mut self.scratch[layer], &mut self.values[layer]);
        self.context.draw(kind, copies, &self.scratch[layer], &mut self.values[layer], rngs);
        self.sparse[layer] = None;
    }

    /// Sets a layer's scratch to the one row of `base`, plus the fields from the layers for which `is_source` holds.
    pub fn set_fields(
        &mut self,
        network: &Network,
        layer: LayerId,
        base: &Matrix,
        is_source: impl Fn(LayerId) -> bool,
    ) {
        self.sum_fields(network, layer, Some(base), is_source);
    }

    /// Adds those fields to the layer's scratch.
    pub fn add_fields(&mut self, network: &Network, layer: LayerId, is_source: impl Fn(LayerId) -> bool) {
        self.sum_fields(network, layer, None, is_source);
    }

    fn sum_fields(
        &mut self,
        network: &Network,
        layer: LayerId,
        base: Option<&Matrix>,
        is_source: impl Fn(LayerId) -> bool,
    ) {
        let lateral_blocks = if is_source(layer) { network.lateral_blocks(layer) } else { Vec::new() };
        let neighbours = network.neighbours(layer).filter(|&(source, ..)| is_source(source));
        let lateral_sources = lateral_blocks
            .iter()
            .filter(|block| matches!(block.layout, WeightLayout::Lateral))
            .map(|block| (layer, &block.weights));
        let sources: Vec<_> = neighbours.map(|(source, _, weights)| (source, weights)).chain(lateral_sources).collect();
        for &(source, _) in &sources {
            self.sparse(source);
        }
        let terms = sources.iter().filter_map(|&(source, weights)| Some((self.sparse[source].as_ref()?, weights)));
        self.context.products(base, &terms.collect::<Vec<_>>(), &mut self.scratch[layer]);
        let fields = &mut self.scratch[layer];
        let values = &self.values[layer];
        for block in lateral_blocks {
            let WeightLayout::Edges { pairs, .. } = &block.layout else { continue };
            for row in 0..values.rows() {
                for (pair, &[i, j]) in pairs.iter().enumerate() {
                    *fields.get_mut(row, i) += block.weights.get(0, pair) * values.get(row, j);
                    *fields.get_mut(row, j) += block.weights.get(0, pair) * values.get(row, i);
                }
            }
        }
    }

    /// Draws a layer's units, given their whole fields in its scratch.
    pub fn draw(&mut self, network: &Network, layer: LayerId, activation: Activation, rngs: &mut RowRngs) {
        self.sparse[layer] = None;
        if network.lateral_blocks(layer).is_empty() {
            self.context.activate(activation, &mut self.scratch[layer]);
            let Activation { kind, copies, precisions, .. } = activation;
            let means = &self.scratch[layer];
            let values = &mut self.values[layer];
            let Some(precisions) = precisions else { return self.context.draw(kind, copies, means, values, rngs) };
            self.context.fill_with_noise(kind, values, rngs);
            self.context.multiply(values, &precisions.map(|precision| (f32::from(copies) / precision).sqrt()));
            return self.context.add_scaled(values, 1.0, means);
        }
        let Some(weights) = network.full_weights_of_bits(layer) else {
            return self.draw_sequentially(network, layer, activation, self.every_cell(network, layer), rngs);
        };
        let fields = LateralFields { weights, fields: &self.scratch[layer], is_whole: true };
        self.context.sweep_laterally(activation, fields, &mut self.values[layer], 1, rngs);
    }

    fn every_cell(&self, network: &Network, layer: LayerId) -> impl Iterator<Item = (usize, usize)> + use<> {
        let units = network.graph.layers[layer].size();
        (0..self.count()).flat_map(move |row| (0..units).map(move |unit| (row, unit)))
    }

    fn draw_sequentially(
        &mut self,
        network: &Network,
        layer: LayerId,
        activation: Activation,
        cells: impl Iterator<Item = (usize, usize)>,
        rngs: &mut RowRngs,
    ) {
        let mut noise = self.values_mut(layer).clone();
        self.context.fill_with_noise(activation.kind, &mut noise, rngs);
        self.update_sequentially(network, layer, cells, 0.0, |row, first, slots| {
            activation.apply(first, slots);
            draw_unit(activation.kind, noise.get(row, first) / activation.precision(first).sqrt(), slots);
        });
    }

    /// Updates some cells of a layer with lateral weights one at a time, and keeps the fields up to date. `decide` is
    /// given the row and the first slot of a unit, and replaces its fields with its new values.
    fn update_sequentially(
        &mut self,
        network: &Network,
        layer: LayerId,
        cells: impl Iterator<Item = (usize, usize)>,
        tolerance: f32,
        decide: impl Fn(usize, usize, &mut [f32]),
    ) {
        let fields = &mut self.scratch[layer];
        let values = &mut self.values[layer];
        let blocks = network.lateral_blocks(layer);
        let mut slots = vec![0.0; network.graph.layers[layer].kind.slots()];
        cells.for_each(|(row, unit)| {
            let first = unit * slots.len();
            slots.iter_mut().zip(first..).for_each(|(field, slot)| *field = fields.get(row, slot));
            decide(row, first, &mut slots);
            for (&value, slot) in slots.iter().zip(first..) {
                let change = value - values.get(row, slot);
                if change.abs() <= tolerance {
                    continue;
                }
                *values.get_mut(row, slot) = value;
                for block in &blocks {
                    let WeightLayout::Edges { rows, .. } = &block.layout else {
                        fields.add_row(row, change, &block.weights, slot);
                        continue;
                    };
                    for &(neighbour, pair) in rows.row(slot) {
                        *fields.get_mut(row, neighbour as usize) += change * block.weights.get(0, pair as usize);
                    }
                }
            }
        });
    }

    /// Iterates the mean-field equations of the `free` layers to a fixed point. `start` has one row of initial means
    /// for each layer.
    ///
    /// The fields are updated incrementally from the means that changed, so the later sweeps cost little.
    pub fn mean_field(&mut self, network: &Network, free: &[LayerId], start: &[Matrix], limits: MeanFieldLimits) {
        let graph = network.graph;
        let context = self.context;
        let mut initial = Self::zeros(graph, 1, context);
        for &layer in free {
            initial.values[layer].clone_from(&start[layer]);
        }
        for &layer in free {
            initial.set_fields(network, layer, &network.biases[layer], |other| free.contains(&other));
            self.values_mut(layer).broadcast(&start[layer]);
            self.set_fields(network, layer, &initial.scratch[layer], |other| !free.contains(&other));
        }
        let mut means: Vec<Matrix> = free.iter().map(|&layer| self.values[layer].clone()).collect();
        let mut deltas = means.clone();
        for _ in 0..limits.max_sweeps {
            let mut has_converged = true;
            for ((&layer, means), deltas) in free.iter().zip(&mut means).zip(&mut deltas) {
                let activation = network.activation(layer);
                if network.lateral_blocks(layer).is_empty() {
                    means.clone_from(&self.scratch[layer]);
                    context.activate(activation, means);
                    context.update_changed(&mut self.values[layer], means, deltas, limits.tolerance);
                } else {
                    self.update_sequentially(
                        network,
                        layer,
                        self.every_cell(network, layer),
                        limits.tolerance,
                        |_, first, slots| activation.apply(first, slots),
                    );
                    context.update_changed(means, &self.values[layer], deltas, 0.0);
                }
                let changed = context.to_sparse(deltas);
                has_converged &= changed.is_empty();
                for (other, weights, _) in network.neighbours(layer).filter(|(other, ..)| free.contains(other)) {
                    context.add_product(&changed, weights, &mut self.scratch[other]);
                }
            }
            if has_converged {
                break;
            }
        }
        for (&layer, means) in free.iter().zip(means) {
            self.values[layer] = means;
        }
    }
}

/// Adds `factor` times a term of each particle to its sum.
pub fn add_scaled(sums: &mut [f64], factor: f64, terms: Vec<f64>) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}
