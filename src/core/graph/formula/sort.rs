//! Sorts the parts of a formula by kind: a polynomial, table look-ups, functions of one sum, and the rest.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::expand::Expander;
use super::nodes::{Formula, NodeId, Op, Operand};
use super::operators::{Binary, Tolerance};
use super::polynomial::{Monomial, merge, resolution_of};
use super::range::allowed_range;
use super::resolution::Resolution;
use super::terms::{Function, Index, KeptSum, Lookup, Terms};
use crate::graph::layer::{Layer, UnitKind};

/// A function of a sum has at most this many operations.
const MAX_FUNCTION_NODES: usize = 32;

/// The terms that it gives refer to the written formula until they are [finished](Terms::finish).
pub struct Sorter<'f> {
    pub(super) formula: &'f Formula,
    layers: &'f [Layer],
    pub(super) expander: Expander<'f>,
    /// The polynomial of each node that has been tried as a kept sum.
    kept: BTreeMap<NodeId, Option<Arc<[Monomial]>>>,
}

impl<'f> Sorter<'f> {
    /// It makes at most `max_terms` terms by multiplying out.
    pub fn new(formula: &'f Formula, layers: &'f [Layer], max_terms: f64) -> Self {
        Self { formula, layers, expander: Expander::new(formula, layers, max_terms), kept: BTreeMap::new() }
    }

    /// The `max_terms` that no formula of this size should need more than.
    pub fn usual_budget(formula: &Formula) -> f64 {
        3e7 + 64.0 * formula.size() as f64
    }

    /// Says whether every product of two sums is to be multiplied out, for work that needs pairs.
    pub fn want_pairs(&mut self, wants_pairs: bool) {
        self.expander.wants_pairs = wants_pairs;
    }

    /// Says whether products of sums are to stay whole, where pairs are not wanted.
    pub fn keep_products(&mut self, keeps_products: bool) {
        self.expander.keeps_products = keeps_products;
    }

    /// Whether some product or sum has stayed as it was written, so as not to lose digits.
    pub fn has_kept_digits(&self) -> bool {
        self.expander.has_kept_digits
    }

    /// The number of terms in the largest product that was too large to multiply out, or 0.
    pub fn largest_refused(&self) -> f64 {
        self.expander.largest_refused
    }

    pub fn sum(&mut self, root: Operand) -> Terms {
        let mut terms = Terms::default();
        self.formula.for_each_summand(root, |term| self.add_term(term, &mut terms));
        terms.merge_sums();
        terms
    }

    /// The finished terms of one item of a measure.
    pub fn measure(&mut self, item: Operand, resolution: Resolution) -> Terms {
        self.keep_products(resolution.is_wide());
        Terms { resolution, ..self.sum(item).finish(self.formula) }
    }

    fn add_term(&mut self, term: Operand, terms: &mut Terms) {
        if let Some(lookup) = self.lookup(term) {
            terms.lookups.push(lookup);
        } else if !self.expander.expand(term, &mut terms.polynomial) {
            match self.function_of_sum(term) {
                Some(sum) => terms.sums.push(sum),
                None => terms.outputs.push(term),
            }
        }
    }

    /// A cell that units index, unless it is better held as weights between their classes.
    fn lookup(&self, Operand { factor, node }: Operand) -> Option<Lookup> {
        let (Op::Cell(data), &[row, column]) = (self.formula.op(node), self.formula.inputs(node)) else { return None };
        let kinds = [row, column].into_iter().filter_map(|index| Some(self.formula.as_unit(index)?.1));
        let has_permutation = kinds.clone().any(|kind| kind.is_permutation());
        // The searches take a unit's state as its index.
        if kinds.clone().any(|kind| kind.low() != 0.0) {
            return None;
        }
        let is_tabulated = !has_permutation && !kinds.clone().any(UnitKind::moves_by_steps);
        let states = kinds.map(|kind| Some(kind.finite()?.states() as f64)).product::<Option<f64>>()?;
        let index = |index: Operand| match index.as_constant() {
            Some(fixed) => Some(Index::Fixed(fixed as u32)),
            None => Some(Index::Unit(self.formula.as_unit(index)?.0)),
        };
        let indices = [index(row)?, index(column)?];
        if is_tabulated && self.expander.tabulates_pair(states) {
            return None;
        }
        Some(Lookup {
            weight: factor,
            data: data.clone(),
            indices,
            bounds: self.formula.bounds(Operand { factor, node }),
        })
    }

    /// Goes down through operations that have one input which varies, to a sum that is a polynomial. Under `floor` and
    /// the like, that sum must be whole, so that keeping it up to date does not round it.
    pub(super) fn function_of_sum(&mut self, term: Operand) -> Option<KeptSum> {
        let formula = self.formula;
        let mut node = term.node;
        let mut is_stepped = false;
        let can_be_kept = |node, is_stepped: bool| {
            let is_rounded = is_stepped && !formula.bounds(Operand::of(node)).is_whole;
            formula.as_linear(node).is_some() && !is_rounded && !adds_tiny_constant(formula, node)
        };
        let polynomial = loop {
            if can_be_kept(node, is_stepped)
                && let Some(polynomial) = self.polynomial_of(node)
            {
                break polynomial;
            }
            is_stepped |= formula.op(node).is_stepped();
            let mut varying = formula.inputs(node).iter().filter(|input| input.as_constant().is_none());
            node = varying.next().map(|first| first.node).filter(|&first| varying.all(|other| other.node == first))?;
        };
        let function = match (formula.op(term.node), formula.inputs(term.node)) {
            (Op::Binary(Binary::Power), [base, exponent])
                if let Some(exponent @ 2.0..=16.0) = exponent.as_constant().filter(|k| k.fract() == 0.0)
                    && base.node == node =>
            {
                (term.factor * base.factor.powf(exponent), Function::Power(exponent as u32))
            }
            _ => {
                let function = formula.extract_part(&mut [term], &[node], MAX_FUNCTION_NODES)?;
                (term.factor, Function::Other(function))
            }
        };
        Some(KeptSum { node: Some(node), polynomial, functions: vec![function], allowed: None })
    }

    fn polynomial_of(&mut self, node: NodeId) -> Option<Arc<[Monomial]>> {
        if let Some(known) = self.kept.get(&node) {
            return known.clone();
        }
        let mut polynomial = Vec::new();
        let is_kept = self.expander.expand(Operand::of(node), &mut polynomial) && self.can_run(&polynomial);
        let polynomial = is_kept.then(|| merged(polynomial));
        self.kept.insert(node, polynomial.clone());
        polynomial
    }

    fn can_run(&mut self, polynomial: &[Monomial]) -> bool {
        let can_run = resolution_of(polynomial, self.layers).can_run();
        self.expander.has_kept_digits |= !can_run;
        can_run
    }

    /// `condition` is 0 or 1, and must be 1.
    pub fn constraint(&mut self, condition: Operand, terms: &mut Terms) {
        for condition in self.formula.conjuncts(condition) {
            match self.bounded_sum(condition) {
                Some(sum) => terms.sums.push(sum),
                None => terms.conditions.push(condition),
            }
        }
    }

    /// The condition as a range for a polynomial, if it is one.
    fn bounded_sum(&mut self, condition: Operand) -> Option<KeptSum> {
        let formula = self.formula;
        let mut polynomial = Vec::<Monomial>::new();
        let sum = |polynomial, range| KeptSum {
            node: None,
            polynomial: merged(polynomial),
            functions: Vec::new(),
            allowed: Some(range),
        };
        let (Op::Compare(relation, tolerance), &[a, b]) = (formula.op(condition.node), formula.inputs(condition.node))
        else {
            // A clause, or some other condition that is nearly one monomial.
            let is_short = self.expander.expand(condition, &mut polynomial) && polynomial.len() <= 2;
            return is_short.then(|| sum(polynomial, [0.5, f64::INFINITY]));
        };
        let mut outcomes = relation.outcomes();
        let (side, limit) = match (a.as_constant(), b.as_constant()) {
            _ if outcomes == [true, false, true] => return None,
            (_, Some(limit)) => (a, limit),
            (Some(limit), _) => {
                outcomes.reverse();
                (b, limit)
            }
            _ if *tolerance == Tolerance::Exact && self.expander.expand(b.scaled(-1.0), &mut polynomial) => (a, 0.0),
            _ => return None,
        };
        if !(limit.is_finite() && self.expander.expand(side, &mut polynomial) && self.can_run(&polynomial)) {
            return None;
        }
        merge(&mut polynomial);
        let range = allowed_range(&mut polynomial, self.layers, outcomes, limit, *tolerance)?;
        Some(sum(polynomial, range))
    }
}

/// Whether a node is like `p + 1e-300`, which keeps a logarithm finite. A running sum would lose that constant.
fn adds_tiny_constant(formula: &Formula, node: NodeId) -> bool {
    let (Op::Sum, &[varying, constant]) = (formula.op(node), formula.inputs(node)) else { return false };
    let is_tiny = |constant: f64| constant.abs() < 1e-9 * formula.bounds(varying).magnitude();
    formula.as_linear(varying.node).is_some() && constant.as_constant().is_some_and(is_tiny)
}

pub(super) fn merged(mut polynomial: Vec<Monomial>) -> Arc<[Monomial]> {
    merge(&mut polynomial);
    polynomial.into()
}
