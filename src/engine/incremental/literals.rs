//! Numbers every literal: each unit has a test for each of its states, and then its own value.
//!
//! A unit of many states that no term tests has one test for them all, which nothing reads.

use std::ops::Range;

use ebmc_core::graph::formula::{Literal, Lookup, Op, Relation, Terms};
use ebmc_core::graph::{Finite, Graph, UnitKind};

/// A unit of up to this many states has a test for each, in case a constraint can use them.
pub const FEW_STATES: usize = 256;

/// The number of the literal that is always 1.
pub const ONE: u32 = 0;

pub struct Literals {
    pub domains: Vec<Finite>,
    is_bit: Vec<bool>,
    pub has_tests: Vec<bool>,
    /// Each unit's first literal, and then the number of literals.
    firsts: Vec<u32>,
}

/// The literals that a unit's move changes, each with its change.
pub type Steps = [(u32, f64); 3];

impl Literals {
    pub fn new(graph: &Graph, terms: &Terms) -> Self {
        let mut firsts = vec![ONE + 1];
        let has_tests = have_tests(graph, terms);
        for (domain, &has_tests) in graph.finite_domains().zip(&has_tests) {
            let tests = if has_tests { domain.states() as u32 } else { 1 };
            firsts.push(firsts[firsts.len() - 1] + tests + 1);
        }
        let is_bit = graph.kinds().map(|kind| kind == UnitKind::Binary).collect();
        Self { domains: graph.finite_domains().collect(), is_bit, has_tests, firsts }
    }

    pub fn count(&self) -> usize {
        self.firsts[self.domains.len()] as usize
    }

    #[inline(always)]
    pub fn of_unit(&self, unit: usize) -> Range<u32> {
        self.firsts[unit]..self.firsts[unit + 1]
    }

    pub fn unit_of(&self, literal: u32) -> usize {
        self.firsts.partition_point(|&first| first <= literal) - 1
    }

    #[inline(always)]
    pub fn test(&self, unit: usize, state: u16) -> u32 {
        self.firsts[unit] + if self.has_tests[unit] { u32::from(state) } else { 0 }
    }

    pub fn number(&self, literal: Literal) -> u32 {
        self.as_test(literal).unwrap_or(self.firsts[literal.unit as usize + 1] - 1)
    }

    /// `None` for the value of a unit that is not a bit.
    pub fn as_test(&self, literal @ Literal { unit, .. }: Literal) -> Option<u32> {
        let value = literal.equals().or(self.is_bit[unit as usize].then_some(1))?;
        Some(self.test(unit as usize, self.domains[unit as usize].state_of(value.into())))
    }

    #[inline(always)]
    pub fn steps(&self, unit: usize, old: u16, new: u16) -> Steps {
        let own = self.of_unit(unit);
        let rise = self.domains[unit].step() * (f64::from(new) - f64::from(old));
        // The last test is the only one, if the unit has just one.
        let test = |state: u16| (own.start + u32::from(state)).min(own.end - 2);
        [(test(old), -1.0), (test(new), 1.0), (own.end - 1, rise)]
    }

    /// The literals of a unit that are not 0 in one of its states, each with its value.
    pub fn in_state(&self, unit: usize, state: u16) -> [(u32, f64); 2] {
        [(self.test(unit, state), 1.0), (self.of_unit(unit).end - 1, self.domains[unit].value_of(state.into()))]
    }
}

/// For each unit, whether it needs a test for each of its states.
fn have_tests(graph: &Graph, terms: &Terms) -> Vec<bool> {
    let mut has_tests: Vec<bool> = graph.finite_domains().map(|domain| domain.states() <= FEW_STATES).collect();
    if !has_tests.contains(&false) {
        return has_tests;
    }
    let tested = terms.monomials().flat_map(|term| &term.literals).filter(|literal| literal.equals().is_some());
    let general = &terms.general;
    let unequal = terms.conditions.iter().filter(|it| matches!(general.op(it.node), Op::Compare(Relation::Unequal, _)));
    let compared = unequal.flat_map(|it| general.inputs(it.node)).filter_map(|&side| Some(general.as_unit(side)?.0));
    for unit in tested.map(|literal| literal.unit).chain(terms.lookups.iter().flat_map(Lookup::units)).chain(compared) {
        has_tests[unit as usize] = true;
    }
    has_tests
}

/// How many states of units a search keeps some numbers for.
pub fn listed_states(graph: &Graph) -> f64 {
    let has_weights = !graph.energy.terms.is_empty();
    let has_tests = graph.formulas.general().map(|general| have_tests(graph, &general.terms));
    let of_unit = |(unit, kind): (usize, UnitKind)| {
        let is_listed = has_weights && kind.slots() > 1 || has_tests.as_ref().is_none_or(|has_tests| has_tests[unit]);
        // Tabu search keeps a tenth as much, for a few of any unit's states.
        if is_listed { kind.expect_finite().states() as f64 } else { FEW_STATES as f64 / 10.0 }
    };
    graph.kinds().enumerate().map(of_unit).sum()
}
