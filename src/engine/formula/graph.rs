//! The general evaluator: a graph of operations, of which a move recomputes only the nodes that it changes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ebmc_core::graph::formula::{Formula, Growth, NodeId, Op, Operand, Resolution, Terms};
use ebmc_core::rows::Rows;

use super::evaluate::{all_nodes, node};
use super::lanes::Lanes;
use crate::{SimdLevel, Vector};

pub struct GraphLinks {
    pub users: Rows<Operand>,
    /// For each unit, its node, or 0 if the graph does not read it.
    pub leaves: Vec<NodeId>,
    pub roles: Vec<NodeRole>,
}

#[derive(Clone, Copy, Default)]
pub struct NodeRole {
    /// Its factor in the energy.
    pub weight: f64,
    is_condition: bool,
    /// A long sum takes the changes of its inputs. One that may be infinite cannot, since ∞ - ∞ is NaN. Nor can one
    /// whose rounding a `floor` or a `ln` would magnify, or whose huge terms would take the others with them.
    pub is_incremental: bool,
}

impl GraphLinks {
    pub fn new(Terms { general, outputs, conditions, .. }: &Terms, units: usize) -> Self {
        const MIN_INCREMENTAL_INPUTS: usize = 5;
        let is_under_step = are_under(general, Op::is_stepped);
        let is_under_ratio = are_under(general, Op::magnifies_small_values);
        let is_incremental = |id: NodeId| {
            let bounds = general.bounds(Operand::of(id));
            let is_long_sum = matches!(general.op(id), Op::Sum) && general.inputs(id).len() >= MIN_INCREMENTAL_INPUTS;
            let is_magnified = is_under_step[id as usize] && !bounds.is_whole
                || is_under_ratio[id as usize] && general.growth(id) > Growth::Linear;
            let inputs = general.inputs(id).iter();
            // A real unit may have no bound, but its value is finite.
            let is_of_units = || inputs.clone().all(|input| matches!(general.op(input.node), Op::Unit(..) | Op::One));
            let can_run = || match bounds.is_finite() {
                true => general.resolution_of_sum(id).can_run(),
                false => is_of_units() && Resolution::of(inputs.clone().map(|input| input.factor)).can_run(),
            };
            is_long_sum && !is_magnified && can_run()
        };
        let mut roles: Vec<NodeRole> =
            general.ids().map(|id| NodeRole { is_incremental: is_incremental(id), ..NodeRole::default() }).collect();
        for output in outputs {
            roles[output.node as usize].weight += output.factor;
        }
        for condition in conditions {
            roles[condition.node as usize].is_condition = true;
        }
        let mut leaves = vec![0; units];
        for (id, unit, _) in general.units() {
            leaves[unit as usize] = id;
        }
        Self { users: general.users(), leaves, roles }
    }
}

/// For each node, whether its value goes into an operation of some kind, directly or through others.
fn are_under(formula: &Formula, is_of_kind: impl Fn(&Op) -> bool) -> Vec<bool> {
    let mut is_under = vec![false; formula.ids().len()];
    for id in formula.ids().rev() {
        let holds = is_under[id as usize] || is_of_kind(formula.op(id));
        for input in formula.inputs(id) {
            is_under[input.node as usize] |= holds;
        }
    }
    is_under
}

/// What a proposed move would do.
pub struct ProposalEffect {
    pub delta_energy: Lanes,
    /// The summed sizes of the values that were subtracted to find it.
    pub magnitude: Lanes,
    pub is_feasible: Lanes,
}

/// The value of every node in sixteen chains. A change is propagated, and then kept or undone lane by lane.
#[derive(Default)]
pub struct GraphState {
    pub nodes: Vec<Lanes>,
    /// The nodes to recompute, lowest first, each with its place in `saved`.
    queue: BinaryHeap<Reverse<(NodeId, u32)>>,
    is_saved: Vec<bool>,
    /// With their new and old values.
    saved: Vec<(NodeId, [Lanes; 2])>,
}

impl GraphState {
    #[inline(always)]
    pub fn refresh(&mut self, simd: SimdLevel, formula: &Formula, values: &[Vector]) {
        all_nodes(
            simd,
            formula,
            #[inline(always)]
            |unit, kind| Lanes::decoded(kind, &values[unit]),
            &mut self.nodes,
        );
        self.is_saved.resize(self.nodes.len(), false);
    }

    #[inline(always)]
    fn enqueue(&mut self, id: NodeId) {
        if !std::mem::replace(&mut self.is_saved[id as usize], true) {
            self.queue.push(Reverse((id, self.saved.len() as u32)));
            self.saved.push((id, [self.nodes[id as usize]; 2]));
        }
    }

    #[inline(always)]
    pub fn set(&mut self, formula: &Formula, links: &GraphLinks, unit: usize, value: &Vector) {
        let leaf = links.leaves[unit];
        if leaf != 0
            && let Op::Unit(_, kind) = *formula.op(leaf)
        {
            self.enqueue(leaf);
            self.nodes[leaf as usize] = Lanes::decoded(kind, value);
        }
    }

    #[inline(always)]
    pub fn propagate(&mut self, simd: SimdLevel, formula: &Formula, links: &GraphLinks, effect: &mut ProposalEffect) {
        while let Some(Reverse((id, place))) = self.queue.pop() {
            let role = links.roles[id as usize];
            let new = match role.is_incremental {
                true => self.nodes[id as usize].snapped(formula.bounds(Operand::of(id)).rounding_near_zero()),
                false => node(simd, formula, id, &self.nodes),
            };
            let [saved_new, old] = &mut self.saved[place as usize].1;
            let old = *old;
            *saved_new = new;
            let change = new - old;
            self.nodes[id as usize] = new;
            if !change.any() {
                continue;
            }
            if role.weight != 0.0 {
                effect.delta_energy += change * role.weight;
                effect.magnitude += (new.abs() + old.abs()) * role.weight.abs();
            }
            if role.is_condition {
                effect.is_feasible = effect.is_feasible * new.abs();
            }
            for user in links.users.row(id as usize) {
                self.enqueue(user.node);
                if links.roles[user.node as usize].is_incremental {
                    self.nodes[user.node as usize] += change * user.factor;
                }
            }
        }
    }

    #[inline(always)]
    pub fn settle(&mut self, is_kept: Lanes) {
        for &(id, [new, old]) in &self.saved {
            self.nodes[id as usize] = is_kept.select(new, old);
            self.is_saved[id as usize] = false;
        }
        self.saved.clear();
    }
}
