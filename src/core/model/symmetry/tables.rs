//! An energy as a sum of tables, each over a few units and summing to zero along every one of them.
//!
//! That form is unique, so it has every symmetry of the energy, whether that was written with spins, bits or classes.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::hypergraph::{Hypergraph, Meaning, literal_domain};
use crate::graph::formula::Literal;
use crate::model::gauge::centre;

/// What a table costs from here to the comparison of the chains, in cycles.
pub const TABLE_CYCLES: f64 = 2000.0;
pub const ENTRY_CYCLES: f64 = 60.0;

/// Free units, in order.
pub type Scope = SmallVec<[u32; 4]>;

/// Rounds numbers, so that those which differ only by rounding get one label.
#[derive(Clone, Copy)]
pub struct RoundingGrid {
    /// A power of two.
    step: f64,
}

impl RoundingGrid {
    /// For numbers that are at most 1.
    pub const FRACTIONS: Self = Self { step: 1.0 / (1u64 << 30) as f64 };

    pub fn of_energies(temperature: f64, largest_weight: f64) -> Self {
        let scale = if temperature > 0.0 { temperature } else { 1e-3 * largest_weight.max(1.0) };
        let step = (1e-6 * scale).max(1e-13 * largest_weight).clamp(1e-300, 1e300);
        Self { step: power_of_two_below(step) }
    }

    pub fn round(self, value: f64) -> f64 {
        let step = self.step.max(power_of_two_below(value) * Self::FRACTIONS.step);
        if value.is_finite() { (value / step).round() * step } else { value }
    }

    pub fn labels(self, meaning: Meaning, values: &[f64]) -> Vec<u64> {
        values.iter().map(|&value| meaning.label(self.round(value))).collect()
    }
}

fn power_of_two_below(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & f64::INFINITY.to_bits())
}

#[derive(Default)]
pub struct ScopeTables {
    /// By the number of units, and then the units.
    tables: BTreeMap<(usize, Scope), Vec<f64>>,
    /// What they will cost.
    pub cycles: f64,
}

impl ScopeTables {
    /// The entries over a scope, which start at 0.
    pub fn table(&mut self, hypergraph: &Hypergraph, scope: &Scope) -> &mut [f64] {
        self.tables.entry((scope.len(), scope.clone())).or_insert_with(|| {
            let entries = scope.iter().map(|&unit| hypergraph.literals(unit).len()).product();
            self.cycles += TABLE_CYCLES + ENTRY_CYCLES * entries as f64;
            vec![0.0; entries]
        })
    }

    /// The literals are of different units, in order.
    pub fn add_monomial(&mut self, hypergraph: &Hypergraph, weight: f64, literals: &[Literal]) {
        let mut scope = Scope::new();
        let mut entries: SmallVec<[(usize, f64); 4]> = SmallVec::from_slice(&[(0, weight)]);
        for literal in literals {
            if let Some(value) = hypergraph.clamp[literal.unit as usize] {
                for (_, product) in &mut entries {
                    *product *= literal.at(value);
                }
                continue;
            }
            let domain = literal_domain(hypergraph.graph.kind_of(literal.unit as usize));
            scope.push(literal.unit);
            for (entry, product) in std::mem::take(&mut entries) {
                let extended = |state| (entry * domain.states() + state, product * literal.at(domain.value_of(state)));
                entries.extend((0..domain.states()).map(extended).filter(|&(_, product)| product != 0.0));
            }
        }
        let table = self.table(hypergraph, &scope);
        for (entry, product) in entries {
            table[entry] += product;
        }
    }

    /// Adds the tables of two or more units to the hypergraph. What is left are those of single units.
    pub fn add_interactions(&mut self, hypergraph: &mut Hypergraph, grid: RoundingGrid) {
        while let Some(last) = self.tables.last_entry().filter(|last| last.key().0 > 1) {
            let ((_, scope), mut table) = last.remove_entry();
            let mut stride = table.len();
            for axis in 0..scope.len() {
                let states = hypergraph.literals(scope[axis]).len();
                stride /= states;
                let means = centre_axis(&mut table, states, stride);
                if means.iter().any(|&mean| mean != 0.0) {
                    let mut rest = scope.clone();
                    rest.remove(axis);
                    for (entry, mean) in self.table(hypergraph, &rest).iter_mut().zip(means) {
                        *entry += mean;
                    }
                }
            }
            hypergraph.add_table(&scope, &grid.labels(Meaning::Energy, &table));
        }
    }

    /// Call after [`add_interactions`](Self::add_interactions).
    pub fn add_fields(mut self, hypergraph: &mut Hypergraph, grid: RoundingGrid) {
        for unit in 0..hypergraph.graph.units() as u32 {
            let mut table = self.tables.remove(&(1, Scope::from_slice(&[unit]))).unwrap_or_default();
            table.resize(hypergraph.literals(unit).len(), 0.0);
            centre(&mut table);
            hypergraph.add_table(&[unit], &grid.labels(Meaning::Energy, &table));
        }
    }

    /// Adds tables whose entries are 1 where a constraint is broken.
    pub fn add_as_constraints(self, hypergraph: &mut Hypergraph) {
        for ((_, scope), table) in self.tables.into_iter().filter(|(_, table)| table.contains(&1.0)) {
            hypergraph.add_table(&scope, &RoundingGrid::FRACTIONS.labels(Meaning::Constraint, &table));
        }
    }
}

/// Takes out the means along the axis whose entries are `stride` apart, and returns them.
fn centre_axis(table: &mut [f64], states: usize, stride: usize) -> Vec<f64> {
    let mut means = Vec::with_capacity(table.len() / states);
    for block in table.chunks_mut(states * stride) {
        for first in 0..stride {
            let mean = block[first..].iter().step_by(stride).sum::<f64>() / states as f64;
            block[first..].iter_mut().step_by(stride).for_each(|entry| *entry -= mean);
            means.push(mean);
        }
    }
    means
}
