//! Finds the units that the constraints leave only one state, and the constraints that then always hold.

use ebmc_core::graph::formula::{Bounds, KeptSum, Literal, Monomial, Op, Operand, Terms};
use ebmc_core::graph::{Finite, Graph};

/// Beyond a few passes over the constraints, it reads at most this many terms.
const MAX_TERMS_READ: usize = 20_000_000;
const MIN_PASSES: usize = 8;
const MAX_CONDITION_NODES: usize = 200;

pub struct Fixed {
    /// Each unit's state, if it is clamped or fixed.
    pub states: Vec<Option<u16>>,
    /// For each sum and each condition, whether it is a constraint that those states ensure.
    pub sum_holds: Vec<bool>,
    pub condition_holds: Vec<bool>,
    domains: Vec<Finite>,
    has_changed: bool,
}

/// The units that a node depends on.
#[derive(Clone, Copy, PartialEq)]
enum Support {
    Empty,
    One(u32),
    Several,
}

impl Fixed {
    /// `None` if the constraints contradict each other, or take too long to settle.
    pub fn find(graph: &Graph, terms: &Terms, clamped: &[Option<u16>]) -> Option<Self> {
        let mut fixed = Self {
            states: clamped.into(),
            sum_holds: vec![false; terms.sums.len()],
            condition_holds: Vec::new(),
            domains: graph.finite_domains().collect(),
            has_changed: false,
        };
        let supports = supports(terms);
        for &condition in &terms.conditions {
            let holds = match supports[condition.node as usize] {
                Support::One(unit) => fixed.apply_condition(terms, condition, unit as usize)?,
                Support::Empty | Support::Several => false,
            };
            fixed.condition_holds.push(holds);
        }
        let size: usize = terms.sums.iter().map(|sum| sum.polynomial.len()).sum();
        let mut order: Vec<usize> = (0..terms.sums.len()).collect();
        for _ in 0..MIN_PASSES + MAX_TERMS_READ / size.max(1) {
            for &index in &order {
                fixed.sum_holds[index] = fixed.sum_holds[index] || fixed.apply_sum(&terms.sums[index])?;
            }
            if !std::mem::take(&mut fixed.has_changed) {
                return (!repeats_a_number(graph, |unit| fixed.states[unit])).then_some(fixed);
            }
            // A chain of implications may run either way.
            order.reverse();
        }
        None
    }

    /// The literal's value, if its unit is fixed.
    pub fn value(&self, literal: Literal) -> Option<f64> {
        let unit = literal.unit as usize;
        Some(literal.at(self.domains[unit].value_of(self.states[unit]?.into())))
    }

    /// Returns whether the condition now always holds.
    fn apply_condition(&mut self, terms: &Terms, condition: Operand, unit: usize) -> Option<bool> {
        let mut root = [condition];
        let Some(part) = terms.general.extract_part(&mut root, &[], MAX_CONDITION_NODES) else { return Some(false) };
        self.restrict(unit, |value| root[0].precise_value(&part.evaluate_precisely(|_| value, &[])).value() == 1.0)?;
        Some(self.states[unit].is_some())
    }

    /// Each term must lie within the sum's range, less the bounds of the others. Returns whether the sum always does.
    fn apply_sum(&mut self, sum: &KeptSum) -> Option<bool> {
        let Some([low, high]) = sum.allowed else { return Some(false) };
        let total = sum.polynomial.iter().fold(Bounds::exactly(0.0), |total, term| total.plus(self.bounds(term)));
        if total.high < low || total.low > high {
            return None;
        }
        if low <= total.low && total.high <= high {
            return Some(true);
        }
        for term in sum.variables() {
            let mut free = term.literals.iter().filter(|&&literal| self.value(literal).is_none());
            let (Some(&literal), None) = (free.next(), free.next()) else { continue };
            let own = self.bounds(term);
            let allowed = low - (total.high - own.high)..=high - (total.low - own.low);
            if !(allowed.contains(&own.low) && allowed.contains(&own.high)) {
                let factor: f64 = term.literals.iter().filter_map(|&other| self.value(other)).product();
                self.restrict(literal.unit as usize, |value| {
                    allowed.contains(&(term.weight * factor * literal.at(value)))
                })?;
            }
        }
        Some(false)
    }

    fn bounds(&self, term: &Monomial) -> Bounds {
        let of_literal = |&literal: &Literal| match (self.value(literal), literal.equals()) {
            (Some(value), _) => Bounds::exactly(value),
            (None, Some(_)) => Bounds::BIT,
            (None, None) => Bounds::of_finite(self.domains[literal.unit as usize]),
        };
        term.literals.iter().map(of_literal).fold(Bounds::exactly(term.weight), Bounds::times)
    }

    /// Fixes a unit if just one of its values is allowed. `None` if none is.
    fn restrict(&mut self, unit: usize, is_allowed: impl Fn(f64) -> bool) -> Option<()> {
        let domain = self.domains[unit];
        let states = self.states[unit].map_or(0..domain.states() as u16, |state| state..state + 1);
        let mut allowed = states.filter(|&state| is_allowed(domain.value_of(state.into())));
        let first = allowed.next()?;
        if allowed.next().is_none() {
            self.has_changed |= self.states[unit].replace(first).is_none();
        }
        Some(())
    }
}

/// Whether two units of a permutation hold the same number, among those whose states are known.
pub fn repeats_a_number(graph: &Graph, state_of: impl Fn(usize) -> Option<u16>) -> bool {
    graph.layers.iter().filter(|layer| layer.kind.is_permutation()).any(|layer| {
        let mut is_taken = vec![false; layer.size()];
        let mut numbers = layer.units().filter_map(&state_of);
        numbers.any(|number| std::mem::replace(&mut is_taken[usize::from(number)], true))
    })
}

fn supports(Terms { general, .. }: &Terms) -> Vec<Support> {
    let mut supports = Vec::new();
    for node in general.ids() {
        let mut support = if let Op::Unit(unit, _) = general.op(node) { Support::One(*unit) } else { Support::Empty };
        for input in general.inputs(node) {
            support = match (support, supports[input.node as usize]) {
                (Support::Empty, only) | (only, Support::Empty) => only,
                (own, other) if own == other => own,
                _ => Support::Several,
            };
        }
        supports.push(support);
    }
    supports
}
