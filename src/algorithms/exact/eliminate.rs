//! Variable elimination, organised in buckets. A forward pass sums out one unit in each bucket and sends a message to a
//! later bucket. A backward pass finds the marginals and a ground state.
//!
//! A message has an entry for each joint state of its bucket's scope, in which the first unit changes fastest.

use ebmc_core::graph::Finite;
use ebmc_core::graph::formula::PairTerms;
use ebmc_core::model::{Adjacency, PairModel};
use ebmc_core::observer::{Interrupted, Observer};
use rayon::prelude::*;

use super::boltzmann::BoltzmannWeights;
use super::count::Count;
use super::ground::TieTolerance;
use super::ordering::EliminationOrder;
use super::solution::Exact;

/// The entries that a thread takes at once.
const CHUNK: usize = 4096;

/// The states that a bucket compares share most of their terms, and so most of their rounding.
const ROUNDINGS: f64 = 256.0;

/// One entry of a message: a summary of the eliminated units, given one state of the scope.
#[derive(Clone, Copy)]
struct MessageEntry {
    min_energy: f64,
    /// The number of states with that energy.
    degeneracy: Count,
    /// ln Z + min_energy / T
    shifted_log_z: f64,
    mean_energy: f64,
}

impl MessageEntry {
    fn of_one_state(energy: f64) -> Self {
        Self { min_energy: energy, degeneracy: Count::ONE, shifted_log_z: 0.0, mean_energy: energy }
    }

    /// Joins the summary of other units, which are independent of these.
    #[inline]
    fn join(&mut self, other: Self) {
        self.min_energy += other.min_energy;
        self.degeneracy = self.degeneracy * other.degeneracy;
        self.shifted_log_z += other.shifted_log_z;
        self.mean_energy += other.mean_energy;
    }
}

/// A unit's distribution, and its state of lowest energy, for each state of its scope.
struct ConditionalTable {
    probabilities: Vec<f64>,
    best: Vec<u16>,
}

struct SlotWeights<'w> {
    bias: &'w [f64],
    neighbours: Adjacency<(u32, f64)>,
}

impl<'w> SlotWeights<'w> {
    fn of(model: &'w PairModel) -> Self {
        let neighbours =
            Adjacency::new(model.slots(), |visit| model.for_each_edge(visit), |slot, weight| (slot, weight));
        Self { bias: &model.bias, neighbours }
    }
}

struct Elimination<'e> {
    model: &'e PairModel,
    ordering: &'e EliminationOrder,
    energy: SlotWeights<'e>,
    /// What is averaged in place of the energy.
    measure: Option<SlotWeights<'e>>,
    /// For each bucket, the earlier ones that send it their messages.
    children: Vec<Vec<usize>>,
    temperature: f64,
    tolerance: TieTolerance,
}

pub fn solve(
    model: &PairModel,
    measure: Option<&PairTerms>,
    ordering: &EliminationOrder,
    temperature: f64,
    observer: &dyn Observer,
) -> Result<Exact, Interrupted> {
    let count = ordering.units.len();
    let mut children = vec![Vec::new(); count];
    for (bucket, scope) in ordering.scopes.iter().enumerate() {
        if let Some(&parent) = scope.first() {
            children[parent as usize].push(bucket);
        }
    }
    let measure = measure.map(|measure| model.of_pair_terms(measure));
    let elimination = Elimination {
        model,
        ordering,
        energy: SlotWeights::of(model),
        measure: measure.as_ref().map(SlotWeights::of),
        children,
        temperature,
        tolerance: TieTolerance::new(model, ROUNDINGS),
    };
    observer.begin("exact", 4 * ordering.entries as u64);
    let mut messages = vec![Vec::new(); count];
    let mut conditionals = Vec::new();
    let mut whole = MessageEntry::of_one_state(0.0);
    for bucket in 0..count {
        let (message, conditional) = elimination.sum_out(bucket, &mut messages);
        observer.advance(3 * conditional.probabilities.len() as u64)?;
        if ordering.scopes[bucket].is_empty() {
            whole.join(message[0]);
        }
        messages[bucket] = message;
        conditionals.push(conditional);
    }
    let (ground, marginals) = elimination.backward_pass(conditionals, observer)?;
    let mean_energy = whole.mean_energy + measure.as_ref().unwrap_or(model).constant;
    Ok(Exact::new(model, temperature, &ground, whole.degeneracy, whole.shifted_log_z, mean_energy, marginals))
}

impl Elimination<'_> {
    fn unit(&self, bucket: usize) -> (Finite, std::ops::Range<usize>) {
        let graph = &self.model.graph;
        let unit = self.ordering.units[bucket] as usize;
        let layer = &graph.layers[graph.layer_of(unit)];
        (layer.kind.expect_finite(), layer.slots_of(unit))
    }

    /// For each state of a bucket's scope, `first` plus a term for each unit in the scope. `term` is given that unit's
    /// bucket and state.
    fn tabulate<T: Copy + std::ops::Add<Output = T>>(
        &self,
        bucket: usize,
        first: T,
        term: impl Fn(usize, usize) -> T,
    ) -> Vec<T> {
        let mut sums = vec![first];
        for other in self.ordering.scopes[bucket].iter().map(|&other| other as usize) {
            let earlier = std::mem::take(&mut sums);
            for term in (0..self.unit(other).0.states()).map(|state| term(other, state)) {
                sums.extend(earlier.iter().map(|&sum| sum + term));
            }
        }
        sums
    }

    /// For each state of a bucket's scope, the index in a child's message at which the bucket's own unit is in state 0.
    fn entries_in(&self, child: usize, bucket: usize) -> Vec<u32> {
        let scope = &self.ordering.scopes[child];
        self.tabulate(bucket, 0, |other, state| match scope.binary_search(&(other as u32)) {
            Ok(digit) => {
                let stride: usize =
                    scope[..digit].iter().map(|&faster| self.unit(faster as usize).0.states()).product();
                (state * stride) as u32
            }
            Err(_) => 0,
        })
    }

    /// A slot's field from its bias and the later units, for each state of the scope.
    fn fields(&self, SlotWeights { bias, neighbours }: &SlotWeights, bucket: usize, slot: usize) -> Vec<f64> {
        self.tabulate(bucket, bias[slot], |other, state| {
            let (domain, slots) = self.unit(other);
            let weights = neighbours.row(slot).iter().filter(|(neighbour, _)| slots.contains(&(*neighbour as usize)));
            weights.map(|&(neighbour, weight)| weight * domain.slot_value(state, neighbour as usize, &slots)).sum()
        })
    }

    fn sum_out(&self, bucket: usize, messages: &mut [Vec<MessageEntry>]) -> (Vec<MessageEntry>, ConditionalTable) {
        let (domain, slots) = self.unit(bucket);
        let fields_of = |weights| slots.clone().map(|slot| self.fields(weights, bucket, slot)).collect::<Vec<_>>();
        let fields = fields_of(&self.energy);
        let measured_fields = self.measure.as_ref().map(fields_of);
        let incoming: Vec<(Vec<MessageEntry>, Vec<u32>)> = self.children[bucket]
            .iter()
            .map(|&child| (std::mem::take(&mut messages[child]), self.entries_in(child, bucket)))
            .collect();
        let size = fields[0].len();
        let states = domain.states();
        let mut message = vec![MessageEntry::of_one_state(0.0); size];
        let mut probabilities = vec![0.0; size * states];
        let mut best = vec![0; size];
        let chunks = message
            .par_chunks_mut(CHUNK)
            .zip(probabilities.par_chunks_mut(CHUNK * states))
            .zip(best.par_chunks_mut(CHUNK));
        chunks.enumerate().for_each(|(chunk, ((message, probabilities), best))| {
            let mut boltzmann = BoltzmannWeights::default();
            let mut own_fields = Vec::new();
            let mut candidates = Vec::new();
            for (index, entry) in (0..message.len()).zip(chunk * CHUNK..) {
                own_fields.clear();
                own_fields.extend(fields.iter().map(|fields| fields[entry]));
                candidates.clear();
                candidates.extend(domain.energies(&own_fields).map(MessageEntry::of_one_state));
                if let Some(measured_fields) = &measured_fields {
                    own_fields.clear();
                    own_fields.extend(measured_fields.iter().map(|fields| fields[entry]));
                    let values = candidates.iter_mut().zip(domain.energies(&own_fields));
                    values.for_each(|(candidate, value)| candidate.mean_energy = value);
                }
                for (child, entries) in &incoming {
                    candidates
                        .iter_mut()
                        .zip(&child[entries[entry] as usize..])
                        .for_each(|(sum, &term)| sum.join(term));
                }
                let terms = candidates.iter().map(|candidate| (candidate.min_energy, candidate.shifted_log_z));
                let total = boltzmann.set_weights(terms, self.temperature);
                let energies = candidates.iter().map(|candidate| candidate.mean_energy);
                let mean_energy = energies.zip(&boltzmann.probabilities).map(|(energy, p)| p * energy).sum();
                let shifted_log_z = boltzmann.log_scale + total.ln();
                let min_energy = boltzmann.min_energy;
                let ceiling = self.tolerance.ceiling(min_energy);
                let ties = candidates.iter().filter(|candidate| candidate.min_energy <= ceiling);
                let degeneracy = ties.fold(Count::ZERO, |sum, tie| sum + tie.degeneracy);
                message[index] = MessageEntry { min_energy, degeneracy, shifted_log_z, mean_energy };
                probabilities[index * states..][..states].copy_from_slice(&boltzmann.probabilities);
                best[index] = boltzmann.best as u16;
            }
        });
        (message, ConditionalTable { probabilities, best })
    }

    /// Returns a ground state and the marginals, each with a value for every slot.
    fn backward_pass(
        &self,
        conditionals: Vec<ConditionalTable>,
        observer: &dyn Observer,
    ) -> Result<(Vec<f64>, Vec<f64>), Interrupted> {
        let mut ground = vec![0.0; self.model.slots()];
        let mut means = vec![0.0; self.model.slots()];
        // For each bucket: its unit's state in the ground state, and the marginal distribution of its scope.
        let mut chosen = vec![0; conditionals.len()];
        let mut scope_marginals = vec![vec![1.0]; conditionals.len()];
        for (bucket, ConditionalTable { probabilities: mut joint, best }) in conditionals.into_iter().enumerate().rev()
        {
            let (domain, slots) = self.unit(bucket);
            let later = self.ordering.scopes[bucket].iter().rev().map(|&other| other as usize);
            chosen[bucket] =
                best[later.fold(0, |entry, other| entry * self.unit(other).0.states() + chosen[other])].into();
            domain.write(chosen[bucket], &mut ground[slots.clone()]);

            let mut marginal = vec![0.0; domain.states()];
            let scope_marginal = std::mem::take(&mut scope_marginals[bucket]);
            for (joint, probability) in joint.chunks_mut(domain.states()).zip(scope_marginal) {
                joint.iter_mut().for_each(|joint| *joint *= probability);
                marginal.iter_mut().zip(joint).for_each(|(marginal, joint)| *marginal += *joint);
            }
            domain.write_means(&marginal, &mut means[slots]);
            for &child in &self.children[bucket] {
                let entries = self.entries_in(child, bucket);
                let mut sums = vec![0.0; entries[entries.len() - 1] as usize + domain.states()];
                for (joint, entry) in joint.chunks(domain.states()).zip(entries) {
                    sums[entry as usize..].iter_mut().zip(joint).for_each(|(sum, joint)| *sum += joint);
                }
                scope_marginals[child] = sums;
            }
            observer.advance(joint.len() as u64)?;
        }
        Ok((ground, means))
    }
}
