//! Estimates the pseudo-likelihood, the mean over the rows of Σ_i log p(x_i | the other visible units), for a curve.
//!
//! It needs no log Z. Every point scores the same sample of cells with the same draws, so the curve is smooth. The
//! summed hidden layers are summed out, and any others are inferred from the whole row.

use ebmc_core::graph::formula::log_sum_exp;
use ebmc_core::graph::{Conditional, Examples, Finite, Layer, LayerId, Training, UnitKind};
use ebmc_core::random::{Key, golden_fraction};
use ebmc_engine::batch::{Activation, BatchContext, Matrix, RowRngs};
use rayon::prelude::*;

use super::phases::{clamped, with_hidden_inferred};
use crate::learn::network::{Gibbs, Network, Particles, RowBatch};

/// The curve may take this fraction of the training time, or this many cycles for each point if that is more.
const TIME_FRACTION: f64 = 0.02;
const MIN_POINT_CYCLES: f64 = 2e7;
const MIN_ROWS: usize = 200;
const MAX_ROWS: usize = 5000;
const BATCH: usize = 64;

/// A gaussian is integrated by the trapezoid rule, with this many steps of its standard deviation each way. For a
/// mixture of such normals, that step has an error of 1e-8.
const GAUSSIAN_STEPS: usize = 10;

pub struct ConditionalSample<'t> {
    training: &'t Training,
    data: &'t Examples,
    rows: Vec<usize>,
    /// The most units of a layer that are scored in one row.
    units: usize,
}

/// The states over which a unit's conditional distribution is summed.
fn states_of(kind: UnitKind) -> usize {
    kind.finite().map_or(2 * GAUSSIAN_STEPS + 1, Finite::states)
}

impl<'t> ConditionalSample<'t> {
    pub fn new(network: &Network, training: &'t Training, data: &'t Examples, points: usize) -> Self {
        let graph = network.graph;
        let cycles = (TIME_FRACTION * training.sweeps() * network.sweep_cycles() / points as f64).max(MIN_POINT_CYCLES);
        let count = ((cycles / network.sweep_cycles() / 20.0) as usize).clamp(MIN_ROWS, MAX_ROWS);
        let rows = data.stratified_sample(if data.weights.is_some() { count } else { count.min(data.count) });
        let summed: usize = network.summed.iter().map(|&layer| graph.layers[layer].width()).sum();
        let states: usize = graph.visible_layers().into_iter().map(|layer| states_of(graph.layers[layer].kind)).sum();
        let units = (cycles as usize / (rows.len() * states * (summed + 40))).max(1);
        Self { training, data, rows, units }
    }

    pub fn pseudolikelihood(&self, network: &Network, initial_means: &[Matrix], context: BatchContext) -> f64 {
        let gibbs = Gibbs::by_products(network);
        let batches = self.rows.par_chunks(BATCH).enumerate().map(|(batch, rows)| {
            let first = batch * BATCH;
            let mut rngs = RowRngs::new(Key::from_seed(0).stream(0), first..first + rows.len());
            let particles = Particles::zeros(network.graph, rows.len(), context.single_threaded());
            let particles = clamped(gibbs, &RowBatch::new(network.graph, self.data, rows), particles, &mut rngs);
            let mut particles = with_hidden_inferred(gibbs, self.training, particles, initial_means, &mut rngs);
            for layer in network.graph.visible_layers() {
                particles.sample_states(network.graph, layer, &mut rngs);
            }
            for &layer in &network.sweep_order {
                particles.set_fields(network, layer, &network.biases[layer], |other| !network.summed.contains(&other));
            }
            let layers = network.graph.visible_layers().into_iter();
            layers.map(|layer| self.sum_over_layer(network, &particles, layer, rows, first)).sum::<f64>()
        });
        batches.collect::<Vec<_>>().into_iter().sum::<f64>() / self.rows.len() as f64
    }

    /// The particles' scratch holds the fields from all but the summed layers. `first` numbers the first of `rows` in
    /// the sample.
    fn sum_over_layer(
        &self,
        network: &Network,
        particles: &Particles,
        id: LayerId,
        rows: &[usize],
        first: usize,
    ) -> f64 {
        let graph = network.graph;
        let layer = &graph.layers[id];
        let units = self.units.min(layer.size());
        let slots = layer.kind.slots();
        let activation = network.activation(id);
        let unchanged = summed_log_z(network, particles, id, |_, _| ());
        let of_round = |round: usize| {
            // The rows start at points of a golden-ratio sequence, and their units are evenly spaced from there.
            let start = |row: usize| (golden_fraction(first + row) * layer.size() as f64) as usize;
            let unit = |row: usize| (start(row) + round * layer.size() / units) % layer.size();
            let mut log_odds = vec![vec![0.0]; rows.len()];
            for shift in 1..states_of(layer.kind) {
                let change = |row| UnitChange::of(activation, particles.values(id), row, unit(row) * slots, shift);
                let changed = summed_log_z(network, particles, id, |fields, weights| {
                    for row in 0..rows.len() {
                        change(row).slots.into_iter().for_each(|(slot, by)| fields.add_row(row, by, weights, slot));
                    }
                });
                for (row, log_odds) in log_odds.iter_mut().enumerate() {
                    let UnitChange { slots, own_energy } = change(row);
                    let gain: f32 = slots.into_iter().map(|(slot, by)| by * particles.scratch[id].get(row, slot)).sum();
                    log_odds.push(f64::from(gain - own_energy) + changed[row] - unchanged[row]);
                }
            }
            let known =
                log_odds.iter().enumerate().filter(|&(row, _)| !self.data.is_unknown(graph, id, rows[row], unit(row)));
            // A gaussian's steps are its standard deviation.
            let log_step = |row| -f64::from(activation.precision(unit(row) * slots)).ln() / 2.0;
            known.map(|(row, log_odds)| -log_sum_exp(log_odds.iter().copied()) - log_step(row)).sum::<f64>()
        };
        (0..units).map(of_round).sum::<f64>() * layer.size() as f64 / units as f64
    }
}

/// For each particle, ln Z of the summed layers that are coupled to `layer`. `change` is given the fields of each, and
/// the weights to it.
fn summed_log_z(
    network: &Network,
    particles: &Particles,
    layer: LayerId,
    change: impl Fn(&mut Matrix, &Matrix),
) -> Vec<f64> {
    let mut totals = vec![0.0; particles.count()];
    for (other, weights, _) in network.neighbours(layer).filter(|(other, ..)| network.summed.contains(other)) {
        let Layer { kind, copies, .. } = &network.graph.layers[other];
        let mut fields = particles.scratch[other].clone();
        change(&mut fields, weights);
        let log_zs = particles.context.normalise(*kind, &mut fields);
        totals.iter_mut().zip(log_zs).for_each(|(total, log_z)| *total += f64::from(*copies) * log_z);
    }
    totals
}

/// What happens when one unit takes another state. In a doubled layer, one of its copies does.
struct UnitChange {
    /// Slots of the layer, and what is added to each.
    slots: [(usize, f32); 2],
    /// The change of a gaussian's x² / 2.
    own_energy: f32,
}

impl UnitChange {
    /// The new state is `shift` places after the present one. `first` is the unit's first slot.
    fn of(activation: Activation, values: &Matrix, row: usize, first: usize, shift: usize) -> Self {
        let kind = activation.kind;
        let value = values.get(row, first) / f32::from(activation.copies);
        let single = |by: f32, own_energy: f32| Self { slots: [(first, by), (first, 0.0)], own_energy };
        match kind.conditional() {
            Conditional::Normal => {
                let by = if shift > GAUSSIAN_STEPS { GAUSSIAN_STEPS as f32 - shift as f32 } else { shift as f32 };
                let precision = activation.precision(first);
                let by = by / precision.sqrt();
                single(by, precision * by * (value + by / 2.0))
            }
            Conditional::Bernoulli => {
                // Of two copies that differ, the rows take the one that is on and the one that is off by turns.
                let is_on = (f64::from(value) - kind.low()) / kind.span() > [0.25, 0.75][row % 2];
                single(if is_on { -kind.span() } else { kind.span() } as f32, 0.0)
            }
            Conditional::Categorical => {
                let class = (0..kind.slots()).position(|class| values.get(row, first + class) > 0.0).unwrap_or(0);
                Self { slots: [(first + class, -1.0), (first + (class + shift) % kind.slots(), 1.0)], own_energy: 0.0 }
            }
        }
    }
}
