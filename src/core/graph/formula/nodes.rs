//! A formula as a graph of operations, in which every node comes after its inputs, and its plain evaluation in f64.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::bounds::Bounds;
use super::operators::{Binary, Relation, Tolerance, Unary, log_sum_exp};
use crate::data::Dataset;
use crate::graph::layer::UnitKind;
use crate::rows::Rows;

pub type NodeId = u32;

/// The node whose value is 1.
const ONE: NodeId = 0;

/// A multiple of a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand {
    pub factor: f64,
    pub node: NodeId,
}

impl Default for Operand {
    fn default() -> Self {
        Self::constant(0.0)
    }
}

impl Operand {
    #[inline]
    pub const fn constant(value: f64) -> Self {
        Self { factor: value, node: ONE }
    }

    #[inline]
    pub const fn of(node: NodeId) -> Self {
        Self { factor: 1.0, node }
    }

    /// `None` if it depends on a unit.
    #[inline]
    pub fn as_constant(self) -> Option<f64> {
        (self.node == ONE).then_some(self.factor)
    }

    /// The exponent, if a power to it is a short product.
    #[inline]
    pub fn as_small_power(self) -> Option<usize> {
        self.as_constant().filter(|k| k.fract() == 0.0 && (2.0..=64.0).contains(k)).map(|k| k as usize)
    }

    pub fn scaled(self, factor: f64) -> Self {
        match self.factor * factor {
            0.0 => Self::constant(0.0),
            factor => Self { factor, ..self },
        }
    }

    /// `values` holds the value of each node.
    #[inline]
    pub fn value(self, values: &[f64]) -> f64 {
        self.factor * values[self.node as usize]
    }
}

#[derive(Clone, Debug)]
pub enum Op {
    One,
    Unit(u32, UnitKind),
    Sum,
    Product,
    /// ln Σ exp(input)
    LogSumExp,
    Unary(Unary),
    Binary(Binary),
    Compare(Relation, Tolerance),
    /// Its inputs are a row and a column.
    Cell(Arc<Dataset>),
    /// A declared weight. Its input is its position among them all. Sorted terms hold none.
    Weight,
}

/// Two cells are the same operation if they read the very same table.
impl PartialEq for Op {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unit(a, a_kind), Self::Unit(b, b_kind)) => (a, a_kind) == (b, b_kind),
            (Self::Unary(a), Self::Unary(b)) => a == b,
            (Self::Binary(a), Self::Binary(b)) => a == b,
            (Self::Compare(a, a_tolerance), Self::Compare(b, b_tolerance)) => (a, a_tolerance) == (b, b_tolerance),
            (Self::Cell(a), Self::Cell(b)) => Arc::ptr_eq(a, b),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Op {
    /// Whether the least rounding of an input can change the result by a whole step. A comparison has its tolerance.
    #[inline]
    pub fn is_stepped(&self) -> bool {
        matches!(self, Self::Unary(Unary::Floor | Unary::Round) | Self::Binary(Binary::Modulo))
    }

    /// Whether an input that is far below its own largest value still counts with all its digits.
    #[inline]
    pub fn magnifies_small_values(&self) -> bool {
        matches!(self, Self::Unary(Unary::Ln) | Self::Binary(Binary::Divide | Binary::Power) | Self::Compare(..))
    }
}

/// How a real value grows with the units. Beyond `Linear`, it may be far smaller in one state than in another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Growth {
    Linear,
    Power,
    Exponential,
}

/// How a value depends on the declared weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependence {
    None,
    Linear,
    Nonlinear,
}

#[derive(Clone, Debug)]
struct Node {
    op: Op,
    growth: Growth,
    dependence: Dependence,
    /// Where its inputs end.
    end: usize,
    bounds: Bounds,
}

#[derive(Clone, Debug)]
pub struct Formula {
    nodes: Vec<Node>,
    inputs: Vec<Operand>,
    /// Whether some exponentials have been rewritten to stay within the range of f64.
    pub avoids_overflow: bool,
    has_weights: bool,
}

impl Default for Formula {
    fn default() -> Self {
        let bounds = Bounds::exactly(1.0);
        let one = Node { op: Op::One, growth: Growth::Linear, dependence: Dependence::None, end: 0, bounds };
        Self { nodes: vec![one], inputs: Vec::new(), avoids_overflow: false, has_weights: false }
    }
}

impl Formula {
    /// The number of nodes and inputs, to which memory and work are proportional.
    #[inline]
    pub fn size(&self) -> usize {
        self.nodes.len() + self.inputs.len() - 1
    }

    #[inline]
    pub fn ids(&self) -> std::ops::Range<NodeId> {
        0..self.nodes.len() as NodeId
    }

    #[inline(always)]
    pub fn op(&self, node: NodeId) -> &Op {
        &self.nodes[node as usize].op
    }

    #[inline(always)]
    pub fn inputs(&self, node: NodeId) -> &[Operand] {
        &self.inputs[self.nodes[node.saturating_sub(1) as usize].end..self.nodes[node as usize].end]
    }

    #[inline]
    pub fn bounds(&self, Operand { factor, node }: Operand) -> Bounds {
        let bounds = self.nodes[node as usize].bounds;
        if factor == 1.0 { bounds } else { bounds.times(Bounds::exactly(factor)) }
    }

    pub(super) fn push(&mut self, op: Op, inputs: impl IntoIterator<Item = Operand>, bounds: Bounds) -> Operand {
        let first = self.inputs.len();
        self.inputs.extend(inputs);
        let growth = if bounds.is_whole { Growth::Linear } else { self.growth_of(&op, &self.inputs[first..]) };
        self.has_weights |= matches!(op, Op::Weight);
        let dependence =
            if self.has_weights { self.dependence_of(&op, &self.inputs[first..]) } else { Dependence::None };
        self.nodes.push(Node { op, growth, dependence, end: self.inputs.len(), bounds });
        Operand::of(self.nodes.len() as NodeId - 1)
    }

    #[inline]
    pub fn growth(&self, node: NodeId) -> Growth {
        self.nodes[node as usize].growth
    }

    fn growth_of(&self, op: &Op, inputs: &[Operand]) -> Growth {
        let inherited = inputs.iter().map(|input| self.growth(input.node)).max().unwrap_or(Growth::Linear);
        let is_second_varying = inputs.get(1).is_some_and(|input| input.as_constant().is_none());
        match op {
            Op::Unary(Unary::Exp) => Growth::Exponential,
            Op::Binary(Binary::Power) if is_second_varying => Growth::Exponential,
            Op::Binary(Binary::Power) => inherited.max(Growth::Power),
            Op::Binary(Binary::Divide) if is_second_varying => inherited.max(Growth::Power),
            Op::LogSumExp | Op::Unary(Unary::Ln | Unary::Sin | Unary::Cos) => Growth::Linear,
            _ => inherited,
        }
    }

    #[inline]
    pub fn dependence(&self, operand: Operand) -> Dependence {
        self.nodes[operand.node as usize].dependence
    }

    #[inline]
    pub fn is_weighted(&self, operand: Operand) -> bool {
        self.dependence(operand) != Dependence::None
    }

    fn dependence_of(&self, op: &Op, inputs: &[Operand]) -> Dependence {
        let inherited = inputs.iter().map(|&input| self.dependence(input)).max().unwrap_or(Dependence::None);
        let weighted = inputs.iter().filter(|&&input| self.is_weighted(input));
        match op {
            Op::Weight if inherited == Dependence::None => Dependence::Linear,
            _ if inherited == Dependence::None => Dependence::None,
            Op::Sum => inherited,
            Op::Product if weighted.count() == 1 => inherited,
            Op::Binary(Binary::Divide) if !self.is_weighted(inputs[1]) => inherited,
            _ => Dependence::Nonlinear,
        }
    }

    /// The unit that an operand is, if it is nothing more.
    pub fn as_unit(&self, operand: Operand) -> Option<(u32, UnitKind)> {
        if let (Op::Unit(unit, kind), 1.0) = (self.op(operand.node), operand.factor) {
            Some((*unit, *kind))
        } else {
            None
        }
    }

    /// If the node is linear in some operands: those, and the factor on their sum.
    pub fn as_linear(&self, node: NodeId) -> Option<(&[Operand], f64)> {
        match (self.op(node), self.inputs(node)) {
            (Op::Sum, inputs) => Some((inputs, 1.0)),
            (Op::Binary(Binary::Divide), [dividend, divisor]) => {
                Some((std::slice::from_ref(dividend), divisor.as_constant()?.recip()))
            }
            _ => None,
        }
    }

    /// Visits the terms of a sum, and those of any sums among them.
    #[inline]
    pub fn for_each_summand(&self, root: Operand, mut visit: impl FnMut(Operand)) {
        // The last node goes first, so that a shared sum is opened once, with all of its weight.
        let mut pending = BTreeMap::from([(root.node, root.factor)]);
        while let Some((node, factor)) = pending.pop_last() {
            let Some((inputs, scale)) = self.as_linear(node) else {
                visit(Operand { factor, node });
                continue;
            };
            for input in inputs.iter().map(|input| input.scaled(factor * scale)) {
                match self.as_linear(input.node) {
                    Some(_) => *pending.entry(input.node).or_default() += input.factor,
                    None => visit(input),
                }
            }
        }
    }

    /// The value of every node, in plain f64.
    pub fn evaluate(&self, value_of_unit: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut values = Vec::with_capacity(self.nodes.len());
        for node in self.ids() {
            values.push(match self.op(node) {
                Op::Unit(unit, _) => value_of_unit(*unit as usize),
                _ => self.operation(node, &values),
            });
        }
        values
    }

    /// A node's value, given those of the nodes before it. A unit keeps the value that it has.
    #[inline]
    pub fn operation(&self, node: NodeId, values: &[f64]) -> f64 {
        let inputs = self.inputs(node);
        let input = |index: usize| inputs[index].value(values);
        match self.op(node) {
            Op::One => 1.0,
            Op::Unit(..) => values[node as usize],
            Op::Sum => (0..inputs.len()).map(input).sum(),
            Op::Product => (0..inputs.len()).map(input).product(),
            Op::LogSumExp => log_sum_exp((0..inputs.len()).map(input)),
            Op::Unary(function) => function.apply(input(0)),
            Op::Binary(function) => function.apply(input(0), input(1)),
            Op::Compare(relation, tolerance) => relation.holds(input(0), input(1), *tolerance).into(),
            Op::Cell(data) => data.cell(input(0) as usize, input(1) as usize),
            Op::Weight => unreachable!("sorted terms hold the values of their weights"),
        }
    }

    /// The nodes that `roots` depend on, in order, without going below `leaves`. `None` if they are over `limit`.
    fn reachable(&self, roots: &[Operand], leaves: &[NodeId], limit: usize) -> Option<Vec<NodeId>> {
        let mut found = BTreeSet::from([ONE]);
        let mut pending = roots.iter().map(|root| root.node).collect::<Vec<_>>();
        while let Some(node) = pending.pop() {
            if found.insert(node) && !leaves.contains(&node) {
                if found.len() + self.inputs(node).len() > limit {
                    return None;
                }
                pending.extend(self.inputs(node).iter().map(|input| input.node));
            }
        }
        Some(found.into_iter().collect())
    }

    /// A formula of only what `roots` depend on. The roots are renumbered to refer to it.
    pub fn extract(&self, roots: &mut [Operand]) -> Self {
        // A search from the roots is quickest for a small part, and a pass over all the nodes for a large one.
        self.extract_part(roots, &[], self.nodes.len() / 64).unwrap_or_else(|| self.extract_by_pass(roots))
    }

    fn extract_by_pass(&self, roots: &mut [Operand]) -> Self {
        // It is 0 for a node that is not needed, and otherwise 1 until the node is copied.
        let mut numbers = vec![0; roots.iter().map(|root| root.node as usize + 1).max().unwrap_or(0)];
        for root in roots.iter() {
            numbers[root.node as usize] = 1;
        }
        for id in (1..numbers.len()).rev() {
            if numbers[id] != 0 {
                self.inputs(id as NodeId).iter().for_each(|input| numbers[input.node as usize] = 1);
            }
        }
        let renumbered = |operand: &Operand, numbers: &[NodeId]| match operand.node {
            ONE => *operand,
            node => Operand { node: numbers[node as usize], ..*operand },
        };
        let mut part = Self::default();
        for id in 1..numbers.len() {
            if numbers[id] != 0 {
                let Node { op, bounds, .. } = &self.nodes[id];
                let inputs = self.inputs(id as NodeId).iter().map(|input| renumbered(input, &numbers));
                numbers[id] = part.push(op.clone(), inputs, *bounds).node;
            }
        }
        for root in roots {
            *root = renumbered(root, &numbers);
        }
        part
    }

    /// The same for a small part, in which leaf k becomes unit k. `None` if it has more than about `limit` nodes.
    pub fn extract_part(&self, roots: &mut [Operand], leaves: &[NodeId], limit: usize) -> Option<Self> {
        let kept = self.reachable(roots, leaves, limit)?;
        let mut part = Self::default();
        let renumbered = |operand: &Operand| Operand {
            node: kept.binary_search(&operand.node).expect("an input is reachable") as NodeId,
            ..*operand
        };
        for &id in &kept[1..] {
            let Node { op, bounds, .. } = &self.nodes[id as usize];
            match leaves.iter().position(|&leaf| leaf == id) {
                Some(leaf) => part.push(Op::Unit(leaf as u32, UnitKind::Gaussian), [], *bounds),
                None => part.push(op.clone(), self.inputs(id).iter().map(renumbered), *bounds),
            };
        }
        for root in roots.iter_mut() {
            *root = renumbered(root);
        }
        Some(part)
    }

    /// Whether the two do the same operations on inputs with the same bounds.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&Node, &Node)| a.op == b.op && a.end == b.end && a.bounds == b.bounds;
        self.inputs == other.inputs && self.ids() == other.ids() && self.nodes.iter().zip(&other.nodes).all(is_same)
    }

    /// A copy in which each unit is the operand that `replace` adds for it. The roots are renumbered to refer to it.
    pub fn substituted(&self, roots: &mut [Operand], mut replace: impl FnMut(&mut Self, usize) -> Operand) -> Self {
        self.rewritten(roots, |copy, id, _| match self.op(id) {
            Op::Unit(unit, _) => Some(replace(copy, *unit as usize)),
            _ => None,
        })
    }

    /// A copy in which the units that `value_of` knows are constants, as is all that depends on those alone. The roots are
    /// renumbered to refer to it.
    pub(super) fn given(&self, roots: &mut [Operand], value_of: impl Fn(u32) -> Option<f64>) -> Self {
        // Only those of the constants are read.
        let mut values = vec![1.0];
        self.rewritten(roots, |_, id, inputs| {
            let value = match self.op(id) {
                Op::Unit(unit, _) => value_of(*unit),
                _ => inputs.iter().all(|input| input.as_constant().is_some()).then(|| self.operation(id, &values)),
            };
            values.push(value.unwrap_or(f64::NAN));
            value.map(Operand::constant)
        })
    }

    /// `replace` takes the copy so far, a node, and that node's inputs in the copy. `None` keeps the node.
    fn rewritten(
        &self,
        roots: &mut [Operand],
        mut replace: impl FnMut(&mut Self, NodeId, &[Operand]) -> Option<Operand>,
    ) -> Self {
        let mut copy = Self::default();
        let mut images = vec![Operand::of(ONE)];
        let mut inputs = Vec::new();
        let image = |operand: &Operand, images: &[Operand]| images[operand.node as usize].scaled(operand.factor);
        for id in self.ids().skip(1) {
            let Node { op, bounds, .. } = &self.nodes[id as usize];
            inputs.clear();
            inputs.extend(self.inputs(id).iter().map(|input| image(input, &images)));
            let replaced = replace(&mut copy, id, &inputs);
            images.push(replaced.unwrap_or_else(|| copy.push(op.clone(), inputs.iter().copied(), *bounds)));
        }
        for root in roots {
            *root = image(root, &images);
        }
        copy
    }

    /// Each unit that the formula reads, with its node.
    pub fn units(&self) -> impl Iterator<Item = (NodeId, u32, UnitKind)> {
        self.ids().filter_map(|node| self.as_unit(Operand::of(node)).map(|(unit, kind)| (node, unit, kind)))
    }

    /// For each node, those that take it as an input, each with the input's factor.
    pub fn users(&self) -> Rows<Operand> {
        Rows::new(self.nodes.len(), |rows| {
            for node in self.ids() {
                for input in self.inputs(node).iter().filter(|input| input.node != ONE) {
                    rows.add(input.node as usize, Operand { factor: input.factor, node });
                }
            }
        })
    }
}
