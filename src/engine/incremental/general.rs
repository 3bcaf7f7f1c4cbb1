//! The general graph of operations, of which a move recomputes only the nodes that it changes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ebmc_core::graph::formula::{NodeId, Operand, Terms, violation_of};
use ebmc_core::rows::Rows;

use super::sums::finite;
use super::violations::Violations;
use crate::formula::GraphLinks;

pub struct GeneralGraph {
    /// Its `outputs` are the terms of the energy, and its `conditions` the amounts by which constraints are broken.
    pub terms: Terms,
    links: GraphLinks,
    /// For each node, the constraints that it is the amount of, with the factor.
    constraints: Rows<(u32, f64)>,
    /// For each running sum, a number whose addition rounds an input to the sum's last digit, so that it never drifts.
    rounders: Vec<f64>,
}

#[derive(Default)]
pub struct GeneralState {
    nodes: Vec<f64>,
    /// The nodes to recompute, lowest first, each with its place in `saved`.
    queue: BinaryHeap<Reverse<(NodeId, u32)>>,
    is_saved: Vec<bool>,
    /// The nodes that the move so far has reached, with their old values.
    saved: Vec<(NodeId, f64)>,
}

impl GeneralGraph {
    /// The `conditions` become the constraints from `first_constraint` on.
    pub fn new(terms: &Terms, conditions: &[Operand], units: usize, first_constraint: u32) -> Self {
        let mut formula = terms.general.clone();
        let mut roots = terms.outputs.clone();
        let read = formula.units().count() as f64;
        roots.extend(conditions.iter().map(|&condition| violation_of(&mut formula, condition, read)));
        let general = formula.extract(&mut roots);
        let conditions = roots.split_off(terms.outputs.len());
        let constraints = Rows::new(general.ids().len(), |rows| {
            for (amount, constraint) in conditions.iter().zip(first_constraint..) {
                rows.add(amount.node as usize, (constraint, amount.factor));
            }
        });
        let terms = Terms { general, outputs: roots, conditions, ..Terms::default() };
        let links = GraphLinks::new(&terms, units);
        let rounder = |node: NodeId| {
            let is_rounded =
                links.roles[node as usize].is_incremental && !terms.general.bounds(Operand::of(node)).is_whole;
            if is_rounded { 3.0 * terms.general.resolution_of_sum(node).total().log2().ceil().exp2() } else { 0.0 }
        };
        Self { rounders: terms.general.ids().map(rounder).collect(), links, terms, constraints }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.terms.outputs.is_empty() && self.terms.conditions.is_empty()
    }

    /// `replace` is given 0 and the value of each term of the energy.
    pub fn start(
        &self,
        value_of: impl Fn(usize) -> f64,
        violations: &mut Violations,
        mut replace: impl FnMut(f64, f64),
    ) -> GeneralState {
        let nodes = self.terms.general.evaluate(value_of);
        for node in self.terms.general.ids() {
            self.publish(node, [0.0, nodes[node as usize]], violations, &mut replace);
        }
        GeneralState { is_saved: vec![false; nodes.len()], nodes, ..GeneralState::default() }
    }

    /// Adds a unit's new value to the move so far.
    #[inline(always)]
    pub fn set(&self, unit: usize, value: f64, state: &mut GeneralState) {
        if let leaf @ 1.. = self.links.leaves[unit] {
            state.enqueue(leaf);
            state.nodes[leaf as usize] = value;
        }
    }

    /// Recomputes what the move so far has changed. Returns the cycles taken.
    pub fn propagate(&self, state: &mut GeneralState) -> usize {
        let formula = &self.terms.general;
        let links = &self.links;
        while let Some(Reverse((node, place))) = state.queue.pop() {
            let held = state.nodes[node as usize];
            let new = match links.roles[node as usize].is_incremental {
                true if held.abs() <= formula.bounds(Operand::of(node)).rounding_near_zero() => 0.0,
                true => held,
                false => formula.operation(node, &state.nodes),
            };
            state.nodes[node as usize] = new;
            let old = state.saved[place as usize].1;
            for user in links.users.row(node as usize).iter().filter(|_| new != old) {
                state.enqueue(user.node);
                if links.roles[user.node as usize].is_incremental {
                    let rounder = self.rounders[user.node as usize];
                    let on_grid = |value: f64| (value * user.factor + rounder) - rounder;
                    state.nodes[user.node as usize] += on_grid(new) - on_grid(old);
                }
            }
        }
        70 * state.saved.len()
    }

    /// Undoes the move so far, and returns its changes in the energy and the penalty.
    pub fn undo(&self, state: &mut GeneralState, violations: &Violations) -> [f64; 2] {
        let [mut energy, mut penalty] = [0.0; 2];
        for (node, old) in state.saved.drain(..) {
            let new = std::mem::replace(&mut state.nodes[node as usize], old);
            state.is_saved[node as usize] = false;
            energy += self.links.roles[node as usize].weight * (finite(new) - finite(old));
            for &(constraint, factor) in self.constraints.row(node as usize) {
                penalty += violations.rise_to(constraint, amount(factor * new));
            }
        }
        [energy, penalty]
    }

    /// Keeps the move so far. `replace` is given the old and new value of each term of the energy that it changes.
    pub fn keep(&self, state: &mut GeneralState, violations: &mut Violations, mut replace: impl FnMut(f64, f64)) {
        for (node, old) in state.saved.drain(..) {
            state.is_saved[node as usize] = false;
            self.publish(node, [old, state.nodes[node as usize]], violations, &mut replace);
        }
    }

    fn publish(
        &self,
        node: NodeId,
        [old, new]: [f64; 2],
        violations: &mut Violations,
        replace: &mut impl FnMut(f64, f64),
    ) {
        let weight = self.links.roles[node as usize].weight;
        if weight != 0.0 {
            replace(weight * old, weight * new);
        }
        for &(constraint, factor) in self.constraints.row(node as usize) {
            violations.set(constraint, amount(factor * new));
        }
    }
}

/// A comparison with NaN is broken, by no known amount.
fn amount(value: f64) -> f64 {
    if value.is_nan() { 1.0 } else { value.abs() }
}

impl GeneralState {
    #[inline(always)]
    fn enqueue(&mut self, node: NodeId) {
        if !std::mem::replace(&mut self.is_saved[node as usize], true) {
            self.queue.push(Reverse((node, self.saved.len() as u32)));
            self.saved.push((node, self.nodes[node as usize]));
        }
    }
}
