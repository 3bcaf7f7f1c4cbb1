//! A model's terms and constraints, laid out for the chains that search it.

use ebmc_core::graph::formula::{KeptSum, Monomial, Resolution, Terms};
use ebmc_core::graph::{Finite, Graph};
use ebmc_core::rows::Rows;

use super::general::GeneralGraph;
use super::literals::{Literals, ONE};
use super::lookups::Lookups;
use super::nogoods::{NogoodList, Nogoods};
use super::polynomial::Polynomial;
use super::sums::KeptSums;
use crate::SimdLevel;

/// The units of a larger condition are not listed.
const MAX_LISTED_NODES: usize = 1000;

pub struct SearchLayout<'t> {
    pub(super) literals: Literals,
    /// Each literal's weight in the energy on its own. That of the literal 1 is the constant.
    pub(super) linear: Vec<f64>,
    pub(super) polynomial: Polynomial,
    pub(super) lookups: Lookups,
    pub(super) nogoods: Nogoods,
    pub(super) sums: KeptSums<'t>,
    pub(super) general: GeneralGraph,
    /// Each constraint's weight, before any search has changed it.
    pub weights: Vec<f64>,
    /// For each constraint, the units that it reads, or none if they are too many to list.
    pub units_of: Rows<u32>,
    /// Whether the constraints are only the energy's own clauses, so that every state is feasible.
    pub is_soft: bool,
    pub resolution: Resolution,
}

impl<'t> SearchLayout<'t> {
    pub fn new(graph: &Graph, terms: &'t Terms, simd: SimdLevel) -> Self {
        let literals = Literals::new(graph, terms);
        let mut list = NogoodList::new(&literals);
        let sums: Vec<&KeptSum> = terms.sums.iter().filter(|sum| list.add_range(sum).is_none()).collect();
        let conditions =
            terms.conditions.iter().filter(|&&condition| list.add_condition(&terms.general, condition).is_none());
        let conditions: Vec<_> = conditions.copied().collect();
        let nogoods = Nogoods::new(list);

        let mut units_of = units_of_nogoods(&nogoods, &literals);
        let first_range = units_of.count() as u32;
        for sum in sums.iter().filter(|sum| sum.allowed.is_some()) {
            units_of.push(sum.units());
        }
        let general = GeneralGraph::new(terms, &conditions, graph.units(), units_of.count() as u32);
        for &condition in &conditions {
            let part = terms.general.extract_part(&mut [condition], &[], MAX_LISTED_NODES).unwrap_or_default();
            units_of.push(part.units().map(|(_, unit, _)| unit));
        }
        let mut linear = vec![0.0; literals.count()];
        for term in terms.polynomial.iter().filter(|term| term.degree() < 2) {
            linear[term.literals.first().map_or(ONE, |&literal| literals.number(literal)) as usize] += term.weight;
        }
        Self {
            polynomial: Polynomial::new(&terms.polynomial, &literals),
            lookups: Lookups::new(&terms.lookups, &literals, &mut linear, simd),
            sums: KeptSums::new(&sums, &literals, first_range),
            weights: vec![1.0; units_of.count()],
            is_soft: false,
            resolution: terms.resolution,
            literals,
            linear,
            nogoods,
            general,
            units_of,
        }
    }

    /// If the energy is the weight of the clauses that are broken, and nothing is constrained: a layout in which each of
    /// those clauses is also a constraint, so that a search can raise its weight.
    pub fn with_soft_clauses(graph: &Graph, terms: &'t Terms, simd: SimdLevel) -> Option<Self> {
        let clauses: Vec<&Monomial> = terms.polynomial.iter().filter(|term| term.degree() > 0).collect();
        let are_costs = terms.is_polynomial() && clauses.iter().all(|term| term.weight > 0.0);
        if !are_costs || clauses.is_empty() {
            return None;
        }
        let literals = Literals::new(graph, terms);
        let mut list = NogoodList::new(&literals);
        for clause in &clauses {
            list.add_monomial(clause)?;
        }
        let nogoods = Nogoods::new(list);
        let lightest = clauses.iter().map(|term| term.weight).fold(f64::INFINITY, f64::min);
        Some(Self {
            weights: clauses.iter().map(|term| term.weight / lightest).collect(),
            units_of: units_of_nogoods(&nogoods, &literals),
            nogoods,
            is_soft: true,
            ..Self::new(graph, terms, simd)
        })
    }

    #[inline]
    pub fn domains(&self) -> &[Finite] {
        &self.literals.domains
    }
}

fn units_of_nogoods(Nogoods { tests, .. }: &Nogoods, literals: &Literals) -> Rows<u32> {
    (0..tests.count()).map(|nogood| tests.row(nogood).iter().map(|&test| literals.unit_of(test) as u32)).collect()
}
