//! Linear sums of many units. Each becomes a unit of the hypergraph, coupled to those that it adds up.

use std::collections::{BTreeMap, BTreeSet};

use super::hypergraph::{Hypergraph, Meaning, literal_domain};
use super::tables::RoundingGrid;
use crate::graph::formula::{Formula, Literal, Monomial, NodeId, Op};
use crate::model::gauge::centre;

/// A sum of one table for each of some free units.
pub struct LinearSum {
    /// Over all the states.
    pub mean: f64,
    /// Each has the mean 0.
    pub parts: BTreeMap<u32, Vec<f64>>,
}

impl LinearSum {
    /// `None` if a term has two free units.
    pub fn of(hypergraph: &Hypergraph, polynomial: &[Monomial]) -> Option<Self> {
        let mut sum = Self { mean: 0.0, parts: BTreeMap::new() };
        for Monomial { weight, literals } in polynomial {
            let clamped =
                literals.iter().filter_map(|literal| Some(literal.at(hypergraph.clamp[literal.unit as usize]?)));
            let weight = weight * clamped.product::<f64>();
            let mut free = literals.iter().filter(|literal| hypergraph.is_free(literal.unit));
            let Some(literal) = free.next() else {
                sum.mean += weight;
                continue;
            };
            if free.next().is_some() {
                return None;
            }
            let domain = literal_domain(hypergraph.graph.kind_of(literal.unit as usize));
            let part = sum.parts.entry(literal.unit).or_insert_with(|| vec![0.0; domain.states()]);
            for (state, value) in part.iter_mut().enumerate() {
                *value += weight * literal.at(domain.value_of(state));
            }
        }
        sum.mean += sum.parts.values_mut().map(|part| centre(part)).sum::<f64>();
        Some(sum)
    }

    /// The furthest that it can be from its mean.
    pub fn reach(&self) -> f64 {
        let largest = |part: &Vec<f64>| part.iter().fold(0.0, |largest, value| value.abs().max(largest));
        self.parts.values().map(largest).sum::<f64>().max(f64::MIN_POSITIVE)
    }

    /// Adds it as a unit, with these colours for falling and for rising.
    pub fn add_to(&self, hypergraph: &mut Hypergraph, colours: [u64; 2]) {
        let node = hypergraph.add_unit(colours);
        let reach = self.reach();
        for (&unit, part) in &self.parts {
            let shares: Vec<f64> = part.iter().flat_map(|value| [-value / reach, value / reach]).collect();
            hypergraph.add_table(&[unit, node], &RoundingGrid::FRACTIONS.labels(Meaning::Sum, &shares));
        }
    }
}

/// The linear sums that a formula takes functions of, as the overlaps in a logarithm of a sum of exponentials.
pub fn linear_arguments(formula: &Formula) -> impl Iterator<Item = Vec<Monomial>> {
    let mut is_linear = Vec::new();
    let mut arguments = BTreeSet::new();
    for node in formula.ids() {
        let Some((inputs, _)) = formula.as_linear(node) else {
            let inputs = formula.inputs(node).iter().map(|input| input.node);
            arguments.extend(inputs.filter(|&input| is_linear[input as usize] && formula.as_linear(input).is_some()));
            is_linear.push(matches!(formula.op(node), Op::One | Op::Unit(..)));
            continue;
        };
        is_linear.push(inputs.iter().all(|input| is_linear[input.node as usize]));
    }
    arguments.into_iter().map(|node| expanded(formula, node))
}

/// Without its constant. The last node goes first, so that a shared sum is opened once.
fn expanded(formula: &Formula, root: NodeId) -> Vec<Monomial> {
    let mut monomials = Vec::new();
    let mut pending = BTreeMap::from([(root, 1.0)]);
    while let Some((node, factor)) = pending.pop_last() {
        if let Some((inputs, scale)) = formula.as_linear(node) {
            for input in inputs {
                *pending.entry(input.node).or_default() += factor * scale * input.factor;
            }
        } else if let Op::Unit(unit, kind) = *formula.op(node) {
            monomials.push(Monomial::new(factor, [Literal::value_of(unit, kind)]));
        }
    }
    monomials
}
