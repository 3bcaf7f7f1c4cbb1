//! Variable elimination: sums the units out one at a time, and then walks back for the marginals and a ground state.
//!
//! A table has an entry for each joint state of its scope, in which the first unit changes fastest.

use rayon::prelude::*;

use super::Exact;
use super::boltzmann::BoltzmannWeights;
use super::ordering::Ordering;
use crate::graph::{Layer, UnitKind};
use crate::model::{Adjacency, PairModel};
use crate::observer::{Interrupted, Observer};

/// The entries that a thread takes at once.
const STRETCH: usize = 4096;

/// What the units that are gone come to, given one state of those that remain.
#[derive(Clone, Copy, Default)]
struct Remnant {
    lowest: f64,
    /// ln Z + lowest / T
    log_relative: f64,
    mean_energy: f64,
}

impl std::ops::AddAssign for Remnant {
    fn add_assign(&mut self, other: Self) {
        self.lowest += other.lowest;
        self.log_relative += other.log_relative;
        self.mean_energy += other.mean_energy;
    }
}

/// A unit's distribution, and its state of lowest energy, for each state of its scope.
struct Conditional {
    chances: Vec<f64>,
    best: Vec<u16>,
}

struct Elimination<'e> {
    model: &'e PairModel,
    ordering: &'e Ordering,
    rows: Adjacency<(u32, f64)>,
    /// For each place, the earlier ones whose tables it inherits.
    children: Vec<Vec<usize>>,
    temperature: f64,
}

pub fn solve(
    model: &PairModel,
    ordering: &Ordering,
    temperature: f64,
    observer: &dyn Observer,
) -> Result<Exact, Interrupted> {
    let count = ordering.units.len();
    let mut children = vec![Vec::new(); count];
    for (place, scope) in ordering.scopes.iter().enumerate() {
        scope.first().into_iter().for_each(|&heir| children[heir as usize].push(place));
    }
    let rows = Adjacency::new(model.slots(), |visit| model.for_each_edge(visit), |slot, weight| (slot, weight));
    let elimination = Elimination { model, ordering, rows, children, temperature };
    observer.begin("exact", 4 * ordering.entries as u64);
    let (mut tables, mut conditionals, mut whole) = (vec![Vec::new(); count], Vec::new(), Remnant::default());
    for place in 0..count {
        let (table, conditional) = elimination.sum_out(place, &mut tables);
        observer.advance(3 * conditional.chances.len() as u64)?;
        if ordering.scopes[place].is_empty() {
            whole += table[0];
        }
        tables[place] = table;
        conditionals.push(conditional);
    }
    let (ground, marginals) = elimination.walk_back(conditionals, observer)?;
    Ok(Exact::new(model, temperature, &ground, whole.log_relative, whole.mean_energy + model.constant, marginals))
}

impl Elimination<'_> {
    fn unit(&self, place: usize) -> (UnitKind, std::ops::Range<usize>) {
        let (graph, unit) = (&self.model.graph, self.ordering.units[place] as usize);
        let layer: &Layer = &graph.layers[graph.layer_of(unit)];
        (layer.kind, layer.slots_of(unit))
    }

    /// For each state of a place's scope, `first` plus a term for each of its units, given that unit's place and state.
    fn tabulate<T: Copy + std::ops::Add<Output = T>>(
        &self,
        place: usize,
        first: T,
        term: impl Fn(usize, usize) -> T,
    ) -> Vec<T> {
        let mut sums = vec![first];
        for other in self.ordering.scopes[place].iter().map(|&other| other as usize) {
            let earlier = std::mem::take(&mut sums);
            for term in (0..self.unit(other).0.states()).map(|state| term(other, state)) {
                sums.extend(earlier.iter().map(|&sum| sum + term));
            }
        }
        sums
    }

    /// For each state of a place's scope, the entry of a child's table in which the place's own unit is in state 0.
    fn entries_in(&self, child: usize, place: usize) -> Vec<u32> {
        let scope = &self.ordering.scopes[child];
        self.tabulate(place, 0, |other, state| match scope.binary_search(&(other as u32)) {
            Ok(digit) => {
                (state * scope[..digit].iter().map(|&faster| self.unit(faster as usize).0.states()).product::<usize>())
                    as u32
            }
            Err(_) => 0,
        })
    }

    /// A slot's field from its bias and the later units, for each state of the scope.
    fn fields(&self, place: usize, slot: usize) -> Vec<f64> {
        self.tabulate(place, self.model.bias[slot], |other, state| {
            let (kind, slots) = self.unit(other);
            let weights = self.rows.row(slot).iter().filter(|(neighbour, _)| slots.contains(&(*neighbour as usize)));
            weights.map(|&(neighbour, weight)| weight * kind.slot_value(state, neighbour as usize - slots.start)).sum()
        })
    }

    fn sum_out(&self, place: usize, tables: &mut [Vec<Remnant>]) -> (Vec<Remnant>, Conditional) {
        let (kind, slots) = self.unit(place);
        let fields: Vec<Vec<f64>> = slots.map(|slot| self.fields(place, slot)).collect();
        let inherited: Vec<(Vec<Remnant>, Vec<u32>)> = self.children[place]
            .iter()
            .map(|&child| (std::mem::take(&mut tables[child]), self.entries_in(child, place)))
            .collect();
        let (size, states) = (fields[0].len(), kind.states());
        let (mut table, mut chances, mut best) =
            (vec![Remnant::default(); size], vec![0.0; size * states], vec![0; size]);
        let stretches = table
            .par_chunks_mut(STRETCH)
            .zip(chances.par_chunks_mut(STRETCH * states))
            .zip(best.par_chunks_mut(STRETCH));
        stretches.enumerate().for_each(|(stretch, ((table, chances), best))| {
            let (mut boltzmann, mut own_fields, mut options) = (BoltzmannWeights::default(), Vec::new(), Vec::new());
            for (index, entry) in (0..table.len()).zip(stretch * STRETCH..) {
                own_fields.clear();
                own_fields.extend(fields.iter().map(|fields| fields[entry]));
                options.clear();
                options.extend(kind.energies(&own_fields).map(|own| Remnant {
                    lowest: own,
                    log_relative: 0.0,
                    mean_energy: own,
                }));
                for (remnants, entries) in &inherited {
                    options.iter_mut().zip(&remnants[entries[entry] as usize..]).for_each(|(sum, &term)| *sum += term);
                }
                let total = boltzmann
                    .weigh(options.iter().map(|option| (option.lowest, option.log_relative)), self.temperature);
                let mean_energy =
                    options.iter().zip(&boltzmann.chances).map(|(option, chance)| chance * option.mean_energy).sum();
                table[index] =
                    Remnant { lowest: boltzmann.lowest, log_relative: boltzmann.log_unit + total.ln(), mean_energy };
                chances[index * states..][..states].copy_from_slice(&boltzmann.chances);
                best[index] = boltzmann.best as u16;
            }
        });
        (table, Conditional { chances, best })
    }

    /// A ground state and the means, each with a value for every slot.
    fn walk_back(
        &self,
        conditionals: Vec<Conditional>,
        observer: &dyn Observer,
    ) -> Result<(Vec<f64>, Vec<f64>), Interrupted> {
        let (mut ground, mut means) = (vec![0.0; self.model.slots()], vec![0.0; self.model.slots()]);
        // For each place: its state in the ground state, and the distribution of its scope.
        let (mut chosen, mut scope_chances) = (vec![0; conditionals.len()], vec![vec![1.0]; conditionals.len()]);
        for (place, Conditional { chances: mut joint, best }) in conditionals.into_iter().enumerate().rev() {
            let (kind, slots) = self.unit(place);
            let later = self.ordering.scopes[place].iter().rev().map(|&other| other as usize);
            chosen[place] =
                best[later.fold(0, |entry, other| entry * self.unit(other).0.states() + chosen[other])].into();
            kind.write(chosen[place], &mut ground[slots.clone()]);

            let mut own = vec![0.0; kind.states()];
            for (joint, chance) in joint.chunks_mut(kind.states()).zip(std::mem::take(&mut scope_chances[place])) {
                joint.iter_mut().for_each(|joint| *joint *= chance);
                own.iter_mut().zip(joint).for_each(|(own, joint)| *own += *joint);
            }
            kind.write_means(&own, &mut means[slots]);
            for &child in &self.children[place] {
                let entries = self.entries_in(child, place);
                let mut sums = vec![0.0; entries[entries.len() - 1] as usize + kind.states()];
                for (joint, entry) in joint.chunks(kind.states()).zip(entries) {
                    sums[entry as usize..].iter_mut().zip(joint).for_each(|(sum, joint)| *sum += joint);
                }
                scope_chances[child] = sums;
            }
            observer.advance(joint.len() as u64)?;
        }
        Ok((ground, means))
    }
}
