//! The change statistics: what giving one unit another value does to each statistic.

use std::collections::BTreeSet;

use ebmc_core::graph::formula::{Monomial, NodeId, Operand, WeightId, WeightedTerm};
use ebmc_core::rows::Rows;

use super::covariance::SparseSum;
use super::energy::LinearEnergy;

/// For each unit, the terms that read it.
pub struct Readers<'e> {
    pub energy: &'e LinearEnergy,
    monomials: Rows<u32>,
    /// A sum, and one of its monomials. Those of one sum are together.
    in_sums: Rows<[u32; 2]>,
    nodes: Rows<NodeId>,
    /// For each node of the general formula: those that take it as an input, and the outputs that it is a part of.
    users: Rows<Operand>,
    outputs: Rows<u32>,
}

impl<'e> Readers<'e> {
    pub fn new(energy: &'e LinearEnergy) -> Self {
        let terms = &energy.terms;
        let general = &terms.fixed.general;
        let units = energy.graph.units();
        let monomials = Rows::new(units, |rows| {
            for ((_, monomial), index) in terms.polynomial.iter().zip(0..) {
                monomial.literals.iter().for_each(|literal| rows.add(literal.unit as usize, index));
            }
        });
        let in_sums = Rows::new(units, |rows| {
            for (sum, number) in terms.sums.iter().zip(0..) {
                for (monomial, index) in sum.polynomial.iter().zip(0..) {
                    monomial.literals.iter().for_each(|literal| rows.add(literal.unit as usize, [number, index]));
                }
            }
        });
        let nodes = Rows::new(units, |rows| general.units().for_each(|(node, unit, _)| rows.add(unit as usize, node)));
        let outputs = Rows::new(general.ids().len(), |rows| {
            for (term, index) in terms.outputs.iter().zip(0..) {
                rows.add(term.position.node as usize, index);
                rows.add(term.statistic.node as usize, index);
            }
        });
        Self { energy, monomials, in_sums, nodes, users: general.users(), outputs }
    }

    /// Roughly the operations of changing every unit once.
    pub fn size(&self) -> f64 {
        let reads = self.monomials.entries().len() + self.in_sums.entries().len() + 8 * self.users.entries().len();
        (reads + 10 * self.energy.graph.units()) as f64
    }
}

/// One state, with its sums and nodes.
pub struct Tracker<'r> {
    readers: &'r Readers<'r>,
    pub values: Vec<f64>,
    sums: Vec<f64>,
    nodes: Vec<f64>,
    /// The weight and the statistic of each output.
    outputs: Vec<(WeightId, f64)>,
    scratch: Vec<f64>,
    /// What has been added to the statistics since this was last cleared.
    pub changes: SparseSum,
}

impl<'r> Tracker<'r> {
    pub fn new(readers: &'r Readers) -> Self {
        Self {
            readers,
            values: Vec::new(),
            sums: Vec::new(),
            nodes: Vec::new(),
            outputs: Vec::new(),
            scratch: Vec::new(),
            changes: SparseSum::new(readers.energy.count + LinearEnergy::EXTRA),
        }
    }

    /// Moves to a state, whose whole statistics are then the `changes`.
    pub fn reset(&mut self, values: impl Iterator<Item = f32>) {
        let terms = &self.readers.energy.terms;
        self.values.clear();
        self.values.extend(values.map(f64::from));
        self.changes.clear();
        for (weight, monomial) in &terms.polynomial {
            self.changes.add(*weight, self.value_of(monomial));
        }
        self.sums.clear();
        for sum in &terms.sums {
            let total = sum.polynomial.iter().map(|monomial| self.value_of(monomial)).sum();
            self.sums.push(total);
            let term = sum.at(total, &mut self.scratch);
            self.add(1.0, term);
        }
        self.nodes = terms.fixed.general.evaluate(|unit| self.values[unit]);
        self.outputs.clear();
        for output in &terms.outputs {
            let term = self.output(output);
            self.outputs.push(term);
            self.add(1.0, term);
        }
    }

    #[inline]
    fn value_of(&self, monomial: &Monomial) -> f64 {
        let literals = monomial.literals.iter();
        literals.fold(monomial.weight, |product, literal| product * literal.at(self.values[literal.unit as usize]))
    }

    /// What a monomial gains if one of its units takes a new value.
    #[inline]
    fn gain(&self, monomial: &Monomial, unit: usize, new: f64) -> f64 {
        monomial.literals.iter().fold(monomial.weight, |product, literal| {
            let present = literal.at(self.values[literal.unit as usize]);
            product * if literal.unit as usize == unit { literal.at(new) - present } else { present }
        })
    }

    fn output(&self, term: &WeightedTerm) -> (WeightId, f64) {
        (term.position.value(&self.nodes) as WeightId, term.statistic.value(&self.nodes))
    }

    /// A term that is not finite is only counted, so that it can be taken out again.
    #[inline]
    fn add(&mut self, sign: f64, (weight, value): (WeightId, f64)) {
        if value.is_finite() {
            self.changes.add(weight, sign * value);
        } else {
            self.changes.add(self.readers.energy.not_finite(), sign);
        }
    }

    #[inline]
    fn replace(&mut self, old: (WeightId, f64), new: (WeightId, f64)) {
        if old != new {
            self.add(-1.0, old);
            self.add(1.0, new);
        }
    }

    pub fn set(&mut self, unit: usize, value: f64) {
        if value == self.values[unit] {
            return;
        }
        let Readers { energy, monomials, in_sums, nodes, .. } = self.readers;
        for &index in monomials.row(unit) {
            let (weight, monomial) = &energy.terms.polynomial[index as usize];
            self.changes.add(*weight, self.gain(monomial, unit, value));
        }
        for same in in_sums.row(unit).chunk_by(|a, b| a[0] == b[0]) {
            let number = same[0][0] as usize;
            let sum = &energy.terms.sums[number];
            let gain: f64 =
                same.iter().map(|&[_, index]| self.gain(&sum.polynomial[index as usize], unit, value)).sum();
            if gain != 0.0 {
                let old = sum.at(self.sums[number], &mut self.scratch);
                // A sum that comes back to 0 must not miss it by rounding.
                let total = self.sums[number] + gain;
                self.sums[number] = if total.abs() < 1e-13 * gain.abs() { 0.0 } else { total };
                let new = sum.at(self.sums[number], &mut self.scratch);
                self.replace(old, new);
            }
        }
        self.values[unit] = value;
        if !nodes.row(unit).is_empty() {
            self.propagate(nodes.row(unit), value);
        }
    }

    fn propagate(&mut self, leaves: &[NodeId], value: f64) {
        let Readers { energy, users, outputs, .. } = self.readers;
        let mut pending: BTreeSet<NodeId> = leaves.iter().copied().collect();
        let mut changed_outputs = Vec::new();
        while let Some(node) = pending.pop_first() {
            let new =
                if leaves.contains(&node) { value } else { energy.terms.fixed.general.operation(node, &self.nodes) };
            if std::mem::replace(&mut self.nodes[node as usize], new) != new {
                pending.extend(users.row(node as usize).iter().map(|user| user.node));
                changed_outputs.extend_from_slice(outputs.row(node as usize));
            }
        }
        for index in changed_outputs.into_iter().map(|index| index as usize) {
            let new = self.output(&energy.terms.outputs[index]);
            let old = std::mem::replace(&mut self.outputs[index], new);
            self.replace(old, new);
        }
    }
}
