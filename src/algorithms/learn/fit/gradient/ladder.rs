//! Parallel tempering for the persistent chains, so that they keep each mode's true weight.
//!
//! At a plain high temperature the broadest mode takes all the states, and none reaches the others. So each level of the
//! path learns fields that give it the rows' means, and with them the rows' share of every cluster.

use ebmc_core::graph::LayerId;
use ebmc_core::random::Key;
use ebmc_engine::batch::{BatchContext, Matrix, RowRngs};
use rand::RngExt;
use rayon::prelude::*;

use crate::learn::ascent::Ascent;
use crate::learn::job::{Visitor, visit_numbers};
use crate::learn::network::{Network, Particles, Path, Tempered, add_scaled};
use crate::sample::equal_swap_positions;

const MAX_GAPS: usize = 64;
/// The chains are run in groups of this size, so that no sum depends on the number of threads.
const GROUP: usize = 32;
const FIELD_RATE: f32 = 0.3;

/// The states of some chains in each persistent layer.
type States = Vec<Matrix>;

pub struct Ladder {
    pub path: Path,
    /// For each group, its states at each level. The last are the persistent chains', and are only borrowed.
    groups: Vec<Vec<States>>,
    /// For each gap, the sum of its mean swap probability over the recent passes.
    swap_sums: Matrix,
    /// The next gap to be tried. A pass tries each in turn, from the lowest.
    gap: usize,
    recent_passes: f32,
    passes: f32,
}

/// Chains, with what is needed to weigh them at any level. The layers that are not persistent are summed out.
struct Replica {
    /// The scratch holds the fields of those layers.
    particles: Particles,
    /// -E of the persistent layers alone, without the squares of any gaussians.
    own: Vec<f64>,
    /// At its own level.
    log_weights: Vec<f64>,
}

/// What one group finds at one gap.
struct Tried {
    swap_sum: f64,
    /// For each layer, the sum of the lower level's means.
    totals: Vec<Matrix>,
}

/// A network, with its layers split as its chains are.
#[derive(Clone, Copy)]
struct Split<'s> {
    network: &'s Network<'s>,
    persistent: &'s [LayerId],
    others: &'s [LayerId],
    context: BatchContext,
}

impl Split<'_> {
    fn replica(self, states: &States, level: &Tempered) -> Replica {
        let Self { network, persistent, context, .. } = self;
        let mut particles = Particles::zeros(network.graph, states[0].rows(), context);
        for (&layer, states) in persistent.iter().zip(states) {
            particles.values_mut(layer).clone_from(states);
        }
        let mut own = vec![0.0; particles.count()];
        for &layer in persistent {
            // Each weight among them is counted from both its ends.
            if persistent.iter().any(|&other| network.graph.are_coupled(layer, other)) {
                particles.add_fields(network, layer, |other| persistent.contains(&other));
                add_scaled(&mut own, 0.5, context.row_dots(particles.values(layer), &particles.scratch[layer]));
            }
            add_scaled(&mut own, 1.0, context.row_dots(particles.values(layer), &network.biases[layer]));
        }
        for &layer in self.others {
            particles.set_fields(network, layer, &network.biases[layer], |_| true);
        }
        let replica = Replica { particles, own, log_weights: Vec::new() };
        Replica { log_weights: self.log_weights(&replica, level), ..replica }
    }

    fn log_weights(self, Replica { particles, own, .. }: &Replica, level: &Tempered) -> Vec<f64> {
        let mut sums: Vec<f64> = own.iter().map(|own| f64::from(level.beta) * own).collect();
        for &layer in self.persistent {
            add_scaled(&mut sums, 1.0, self.context.row_dots(particles.values(layer), &level.fields[layer]));
            if let Some(precisions) = &level.precisions[layer] {
                add_scaled(&mut sums, -0.5, self.context.weighted_squares(particles.values(layer), precisions));
            }
        }
        for &layer in self.others {
            let activation = level.activation(self.network.graph, layer);
            add_scaled(&mut sums, 1.0, self.context.sum_out(activation, &particles.scratch[layer]));
        }
        sums
    }

    /// Returns the sum of the probabilities of the swaps.
    fn swap(self, [lower, upper]: [&mut Replica; 2], levels: &[Tempered], rng: &mut impl RngExt) -> f64 {
        let raised = self.log_weights(lower, &levels[1]);
        let lowered = self.log_weights(upper, &levels[0]);
        let mut sum = 0.0;
        for (row, (raised, lowered)) in raised.into_iter().zip(lowered).enumerate() {
            let probability = (raised - lower.log_weights[row] + lowered - upper.log_weights[row]).min(0.0).exp();
            sum += probability;
            if rng.random::<f64>() < probability {
                lower.log_weights[row] = lowered;
                upper.log_weights[row] = raised;
                std::mem::swap(&mut lower.own[row], &mut upper.own[row]);
                for &layer in self.persistent {
                    lower.particles.values_mut(layer).swap_row(row, upper.particles.values_mut(layer));
                }
                for &layer in self.others {
                    lower.particles.scratch[layer].swap_row(row, &mut upper.particles.scratch[layer]);
                }
            }
        }
        sum
    }

    /// One Gibbs sweep. Returns the sum of each layer's means, or of its states if it has lateral weights.
    fn sweep(self, particles: &mut Particles, level: &Tempered, rngs: &mut RowRngs) -> Vec<Matrix> {
        let network = self.network;
        let mut totals: Vec<Matrix> = network.biases.iter().map(|like| Matrix::zeros(1, like.columns())).collect();
        for &layer in self.others.iter().chain(self.persistent) {
            if self.persistent.contains(&layer) {
                particles.set_fields(network, layer, &network.biases[layer], |_| true);
            }
            particles.draw(network, layer, level.activation(network.graph, layer), rngs);
            let has_means = network.lateral_blocks(layer).is_empty();
            let means = if has_means { &particles.scratch[layer] } else { particles.values(layer) };
            self.context.add_rows(1.0, means, &mut totals[layer]);
        }
        totals
    }

    fn store(self, replica: &Replica, states: &mut States) {
        self.persistent
            .iter()
            .zip(states)
            .for_each(|(&layer, states)| states.clone_from(replica.particles.values(layer)));
    }

    /// At each gap between these levels: tries the swaps, and then sweeps the lower level.
    fn climb(self, states: &mut [States], levels: &[Tempered], key: Key, group: usize) -> Vec<Tried> {
        let mut lower = self.replica(&states[0], &levels[0]);
        let mut rngs = RowRngs::new(key.stream(2 * group), 0..lower.own.len());
        let mut rng = key.stream(2 * group + 1);
        let mut tried = Vec::new();
        for (gap, levels) in levels.windows(2).enumerate() {
            let mut upper = self.replica(&states[gap + 1], &levels[1]);
            let swap_sum = self.swap([&mut lower, &mut upper], levels, &mut rng);
            let totals = self.sweep(&mut lower.particles, &levels[0], &mut rngs);
            self.store(&lower, &mut states[gap]);
            tried.push(Tried { swap_sum, totals });
            lower = upper;
        }
        self.store(&lower, &mut states[levels.len() - 1]);
        tried
    }
}

/// The persistent chains, in groups.
fn chains_of(ascent: &mut Ascent) -> Vec<States> {
    let mut groups: Vec<States> = Vec::new();
    ascent.sampler.for_each_layer(&ascent.network, &mut |_, chains| {
        groups.resize(chains.rows().div_ceil(GROUP), Vec::new());
        for (states, first) in groups.iter_mut().zip((0..).step_by(GROUP)) {
            let mut part = Matrix::zeros(GROUP.min(chains.rows() - first), chains.columns());
            (0..part.rows()).for_each(|row| part.copy_row(row, chains, first + row));
            states.push(part);
        }
    });
    groups
}

impl Ladder {
    pub fn new(path: Path, ascent: &mut Ascent) -> Self {
        let groups = chains_of(ascent).into_iter().map(|states| vec![states; path.levels.len()]).collect();
        Self { swap_sums: Matrix::zeros(1, MAX_GAPS), path, groups, gap: 0, recent_passes: 0.0, passes: 0.0 }
    }

    /// Tries this many gaps. The fields learn at this share of their rate.
    pub fn advance(&mut self, ascent: &mut Ascent, mut gaps: usize, rate_share: f32, key: Key) {
        while gaps > 0 {
            let end = self.path.gaps().min(self.gap + gaps);
            gaps -= end - self.gap;
            self.climb_to(end, ascent, rate_share, key.child(&gaps.to_string()));
            self.gap = end % self.path.gaps();
            if self.gap == 0 {
                self.end_pass(ascent.context);
            }
        }
    }

    fn climb_to(&mut self, end: usize, ascent: &mut Ascent, rate_share: f32, key: Key) {
        let top = self.path.gaps();
        if end == top {
            self.groups.iter_mut().zip(chains_of(ascent)).for_each(|(levels, chains)| levels[top] = chains);
        }
        let Ascent { network, optimizer, sampler, context, .. } = ascent;
        let persistent = network.persistent_layers();
        let others: Vec<LayerId> = network.sweep_order.iter().copied().filter(|it| !persistent.contains(it)).collect();
        let split = Split { network, persistent: &persistent, others: &others, context: context.single_threaded() };
        let first = self.gap;
        let levels: Vec<Tempered> =
            (first..=end).map(|level| self.path.at(network, level as f64, split.context)).collect();
        let groups = self.groups.par_iter_mut().enumerate();
        let tried: Vec<Vec<Tried>> =
            groups.map(|(group, states)| split.climb(&mut states[first..], &levels, key, group)).collect();
        let chains: usize = self.groups.iter().map(|levels| levels[0][0].rows()).sum();
        for gap in first..end {
            let of_groups = || tried.iter().map(|tried| &tried[gap - first]);
            *self.swap_sums.get_mut(0, gap) +=
                (of_groups().map(|tried| tried.swap_sum).sum::<f64>() / chains as f64) as f32;
            for (layer, fields) in self.path.levels[gap].fields.iter_mut().enumerate() {
                let mut step = optimizer.offsets[layer].clone();
                of_groups().for_each(|tried| context.add_scaled(&mut step, -1.0 / chains as f32, &tried.totals[layer]));
                optimizer.precondition_biases(layer, &mut step);
                context.add_scaled(fields, FIELD_RATE * rate_share, &step);
            }
        }
        if end == top {
            let mut index = 0..;
            sampler.for_each_layer(network, &mut |_, chains| {
                let index = index.next().unwrap_or_default();
                *chains = Matrix::stacked(&Vec::from_iter(self.groups.iter().map(|levels| &levels[top][index])));
            });
        }
    }

    /// From time to time, spaces the levels so that their swap rates are equal.
    fn end_pass(&mut self, context: BatchContext) {
        self.passes += 1.0;
        self.recent_passes += 1.0;
        if self.recent_passes < (self.passes / 8.0).clamp(3.0, 50.0) {
            return;
        }
        let rates = self.swap_sums.values().take(self.path.gaps()).map(|sum| f64::from(sum / self.recent_passes));
        let mut positions = equal_swap_positions(&Vec::from_iter(rates), MAX_GAPS);
        positions.push(self.path.gaps() as f64);
        self.path.levels = positions.iter().map(|&position| self.path.level_at(position, context)).collect();
        for levels in &mut self.groups {
            *levels = positions.iter().map(|position| levels[position.round() as usize].clone()).collect();
        }
        self.swap_sums.clear();
        self.recent_passes = 0.0;
    }

    /// Visits the arrays of the path, whose length `visit` may change.
    pub fn for_each_parameter(&mut self, visit: Visitor) {
        let mut gaps = self.path.gaps() as f32;
        visit_numbers("path.gaps", [&mut gaps], visit);
        let count = (gaps as usize).clamp(1, MAX_GAPS) + 1;
        let last = self.path.levels[self.path.gaps()].clone();
        self.path.levels.resize(count, last);
        for levels in &mut self.groups {
            levels.resize(count, levels[0].clone());
        }
        for (index, level) in self.path.levels.iter_mut().enumerate() {
            visit_numbers(&format!("path.{index}.beta"), [&mut level.beta], visit);
            for (layer, fields) in level.fields.iter_mut().enumerate() {
                visit(format!("path.{index}.fields.{layer}"), fields);
            }
        }
    }

    pub fn for_each_state(&mut self, visit: Visitor) {
        let mut gap = self.gap as f32;
        visit_numbers("ladder.counts", [&mut gap, &mut self.recent_passes, &mut self.passes], visit);
        self.gap = (gap as usize).min(self.path.gaps() - 1);
        visit("ladder.swaps".into(), &mut self.swap_sums);
        for (group, levels) in self.groups.iter_mut().enumerate() {
            for (level, states) in levels[..self.path.gaps()].iter_mut().enumerate() {
                for (layer, states) in states.iter_mut().enumerate() {
                    visit(format!("ladder.{group}.{level}.{layer}"), states);
                }
            }
        }
    }
}
