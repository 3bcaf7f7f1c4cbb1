//! For each unit, the terms that a change of it touches.

use std::ops::Range;

use ebmc_core::graph::formula::{Literal, Monomial, Reading, Terms};
use ebmc_core::graph::{Graph, Layer, UnitKind};
use ebmc_core::rows::Rows;

use super::angle_pairs::AnglePairs;
use super::graph::GraphLinks;
use super::integer_pairs::IntegerPairs;
use super::transfers::{Rate, Transfers};

/// The monomials of one polynomial that share a literal. Its change times the sum of their cofactors is the polynomial's.
#[derive(Clone)]
pub struct CofactorRun {
    /// A kept sum, or `None` for the energy's own polynomial.
    pub sum: Option<u32>,
    pub literal: Literal,
    /// The cofactors that are one unit's value, those that are one test, and the others. The first two have loops of their own.
    pub values: Range<u32>,
    pub tests: Range<u32>,
    pub cofactors: Range<u32>,
}

/// A cofactor of one literal.
pub struct Neighbour {
    pub weight: f64,
    pub unit: u32,
    /// For a test, the value that passes it.
    pub equals: f32,
}

/// A monomial without one of its literals.
pub struct Cofactor {
    pub weight: f64,
    pub literals: Range<u32>,
}

pub struct Incidence<'t> {
    pub terms: &'t Terms,
    pub kinds: Vec<UnitKind>,
    pub(super) runs: Rows<CofactorRun>,
    pub(super) neighbours: Vec<Neighbour>,
    pub(super) cofactors: Vec<Cofactor>,
    pub(super) literals: Vec<Literal>,
    pub(super) lookups: Rows<u32>,
    pub(super) links: GraphLinks,
    /// For each unit, whether the energy's own polynomial is all that reads it.
    pub(super) is_polynomial: Vec<bool>,
    /// For each unit, a bound on the rounding of its monomials' and look-ups' part of ΔE.
    pub(super) rounding: Vec<f64>,
    /// No ΔE above this is a tie, however large the other terms are.
    pub(super) max_tie: f64,
    pub(super) transfers: Transfers,
    /// The same terms in a faster form, if they have one.
    pub(super) integer_pairs: Option<IntegerPairs>,
    pub(super) angle_pairs: Option<AnglePairs>,
    /// Whether some unit is real or an angle.
    pub(super) is_continuous: bool,
    /// The real units that lack an end.
    pub(super) unbounded: Vec<usize>,
}

impl<'t> Incidence<'t> {
    pub fn new(graph: &Graph, terms: &'t Terms) -> Self {
        let units = graph.units();
        let kinds = graph.kinds().collect::<Vec<_>>();
        let polynomial =
            |sum: Option<u32>| sum.map_or(&terms.polynomial[..], |sum| &terms.sums[sum as usize].polynomial);
        let occurrences = Rows::new(units, |rows| {
            for sum in [None].into_iter().chain((0..terms.sums.len() as u32).map(Some)) {
                for (monomial, index) in polynomial(sum).iter().zip(0u32..) {
                    for &literal in &monomial.literals {
                        rows.add(literal.unit as usize, (sum, literal, index));
                    }
                }
            }
        });
        let is_wide = terms.resolution.is_wide();
        let mut neighbours = Vec::new();
        let mut cofactors = Vec::new();
        let mut literals = Vec::new();
        let runs_of = |unit: usize| {
            let mut own = occurrences.row(unit).to_vec();
            own.sort_unstable();
            if is_wide {
                // Huge weights then cancel before a small one is added.
                let size = |&(sum, _, index): &(_, Literal, u32)| polynomial(sum)[index as usize].weight.abs();
                own.sort_by(|a, b| (a.0, a.1).cmp(&(b.0, b.1)).then(size(b).total_cmp(&size(a))));
            }
            let run = |same: &[(Option<u32>, Literal, u32)]| {
                let (sum, literal, _) = same[0];
                let first = cofactors.len() as u32;
                let first_value = neighbours.len() as u32;
                let mut tests = Vec::new();
                for Monomial { weight, literals: all } in
                    same.iter().map(|&(.., index)| &polynomial(sum)[index as usize])
                {
                    let weight = *weight;
                    let start = literals.len();
                    literals.extend(all.iter().filter(|other| **other != literal));
                    match literals[start..] {
                        [other @ Literal { unit, reading }] if !is_wide && reading != Reading::LargeValue => {
                            let equals = other.equals();
                            let list = if equals.is_some() { &mut tests } else { &mut neighbours };
                            list.push(Neighbour { weight, unit, equals: equals.unwrap_or(0).into() });
                            literals.pop();
                        }
                        _ => cofactors.push(Cofactor { weight, literals: start as u32..literals.len() as u32 }),
                    }
                }
                let values = first_value..neighbours.len() as u32;
                neighbours.extend(tests);
                let tests = values.end..neighbours.len() as u32;
                CofactorRun { sum, literal, values, tests, cofactors: first..cofactors.len() as u32 }
            };
            own.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(run).collect::<Vec<_>>()
        };
        let runs: Rows<CofactorRun> = (0..units).map(runs_of).collect();
        let lookups = Rows::new(units, |rows| {
            for (term, index) in terms.lookups.iter().zip(0..) {
                for unit in term.units() {
                    rows.add(unit as usize, index);
                }
            }
        });
        let links = GraphLinks::new(terms, units);
        let is_polynomial = |unit: usize| {
            runs.row(unit).iter().all(|run| run.sum.is_none())
                && lookups.row(unit).is_empty()
                && links.leaves[unit] == 0
        };
        let is_polynomial = (0..units).map(is_polynomial).collect();
        let rounding = rounding(terms, &kinds);
        let max_tie = terms.resolution.negligible_beside_huge_terms();
        let is_unbounded = |layer: &&Layer| layer.kind.interval().is_some_and(|it| it.width().is_infinite());
        Self {
            transfers: Transfers::new(terms, &kinds),
            integer_pairs: IntegerPairs::of(terms, &kinds),
            angle_pairs: AnglePairs::of(terms, &kinds),
            is_continuous: graph.layers.iter().any(|layer| layer.kind.is_continuous()),
            unbounded: graph.layers.iter().filter(is_unbounded).flat_map(Layer::units).collect(),
            terms,
            kinds,
            runs,
            neighbours,
            cofactors,
            literals,
            lookups,
            links,
            is_polynomial,
            rounding,
            max_tie,
        }
    }

    /// The shortest moves that raise or lower an integer: a step of its own, and its transfers. Each lists what it adds.
    pub fn shortest_moves(&self, unit: usize) -> impl Iterator<Item = Vec<Rate>> {
        let transfers = self.transfers.of(unit).flat_map(move |(weight, members)| {
            members.iter().filter_map(move |&other| Transfers::direction((unit, weight), other))
        });
        [vec![(unit, 1.0)], vec![(unit, -1.0)]].into_iter().chain(transfers.map(Vec::from))
    }
}

/// n additions err by at most n ε Σ |term|, and sums of whole numbers not at all.
fn rounding(terms: &Terms, kinds: &[UnitKind]) -> Vec<f64> {
    let mut sums = vec![(0.0, 0.0, true); kinds.len()];
    let mut add = |unit: u32, size: f64, is_whole: bool| {
        let (count, total, are_whole) = sums[unit as usize];
        sums[unit as usize] = (count + 1.0, total + 2.0 * size, are_whole && is_whole);
    };
    let largest = |literal: &Literal| match kinds[literal.unit as usize] {
        _ if literal.equals().is_some() => 1.0,
        // Its terms may be far smaller than their bounds, and a tie among them means nothing.
        UnitKind::Real(_) | UnitKind::Angle => 0.0,
        kind => kind.reach(),
    };
    for term in &terms.polynomial {
        let size = term.weight.abs() * term.literals.iter().map(largest).product::<f64>();
        for literal in &term.literals {
            add(literal.unit, size, term.weight.fract() == 0.0);
        }
    }
    for term in &terms.lookups {
        for unit in term.units() {
            add(unit, term.bounds.magnitude(), term.bounds.is_whole);
        }
    }
    sums.into_iter().map(|(count, total, is_whole)| if is_whole { 0.0 } else { count * f64::EPSILON * total }).collect()
}
