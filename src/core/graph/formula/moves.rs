//! The moves that keep a permutation or a count as it is, and whether they provably reach every feasible state.

use super::nodes::Op;
use super::operators::Relation;
use super::polynomial::Monomial;
use super::terms::{KeptSum, Terms};
use crate::graph::layer::{Layer, UnitKind};
use crate::rows::Rows;

#[derive(Clone, Debug)]
pub struct Moves {
    /// Sets of units of one type, any two of which may exchange their values.
    pub groups: Vec<Vec<u32>>,
    /// For each unit, the groups that it is in.
    pub groups_of: Rows<u32>,
    /// For each unit, whether it is ever changed on its own.
    pub changes_alone: Vec<bool>,
}

impl Moves {
    /// For chains that stay feasible. The units of a linear sum that is bounded on both sides exchange values.
    pub fn new(terms: &Terms, layers: &[Layer]) -> Self {
        let kinds = kinds_of(layers);
        let width = |sum: &KeptSum| sum.allowed.map_or(f64::INFINITY, |[low, high]| high - low);
        let counts = terms.sums.iter().filter(|sum| sum.is_linear() && width(sum).is_finite());
        let mut moves = Self::exchanging_within(counts.clone(), layers, |_| true);
        for sum in counts {
            for of_unit in sum.variables().chunk_by(|a, b| a.literals[0].unit == b.literals[0].unit) {
                let unit = of_unit[0].literals[0].unit as usize;
                // A range that is no wider than the unit's effect holds one of its two states at most.
                moves.changes_alone[unit] &=
                    !kinds[unit].is_two_valued() || rise(of_unit, kinds[unit]).abs() < width(sum);
            }
        }
        moves
    }

    /// For a search, which may break constraints. The free units of any linear sum exchange values.
    pub fn of_search(terms: &Terms, layers: &[Layer], is_free: impl Fn(usize) -> bool) -> Self {
        Self::exchanging_within(terms.sums.iter().filter(|sum| sum.is_linear()), layers, is_free)
    }

    /// The same groups, for chains that may break constraints: any unit outside a permutation also changes alone.
    pub fn with_any_change(&self, layers: &[Layer]) -> Self {
        Self {
            changes_alone: kinds_of(layers).into_iter().map(|kind| !kind.is_permutation()).collect(),
            ..self.clone()
        }
    }

    /// The groups are the free units of each permutation, and the other free units of one type in each sum.
    fn exchanging_within<'s>(
        sums: impl Iterator<Item = &'s KeptSum>,
        layers: &[Layer],
        is_free: impl Fn(usize) -> bool,
    ) -> Self {
        let kinds = kinds_of(layers);
        let changes_alone: Vec<bool> =
            kinds.iter().enumerate().map(|(unit, kind)| is_free(unit) && !kind.is_permutation()).collect();
        let mut groups: Vec<Vec<u32>> = Vec::new();
        for layer in layers.iter().filter(|layer| layer.kind.is_permutation()) {
            groups.push(layer.units().filter(|&unit| is_free(unit)).map(|unit| unit as u32).collect());
        }
        for sum in sums {
            let mut by_kind: Vec<Vec<u32>> = Vec::new();
            for unit in sum.units().into_iter().filter(|&unit| changes_alone[unit as usize]) {
                match by_kind.iter_mut().find(|group| kinds[group[0] as usize] == kinds[unit as usize]) {
                    Some(group) => group.push(unit),
                    None => by_kind.push(vec![unit]),
                }
            }
            groups.extend(by_kind);
        }
        groups.retain(|group| group.len() > 1);
        groups.sort_unstable();
        groups.dedup();
        let groups_of = Rows::new(kinds.len(), |rows| {
            for (index, group) in (0..).zip(&groups) {
                for &unit in group {
                    rows.add(unit as usize, index);
                }
            }
        });
        Self { groups, groups_of, changes_alone }
    }

    /// True if the constraints have one of the forms below, under which the moves connect all the feasible states.
    /// The units are discrete.
    pub fn surely_connect(terms: &Terms, layers: &[Layer]) -> bool {
        let kinds = kinds_of(layers);
        let mut restrictions = vec![Restriction::Free; kinds.len()];
        let mut counts = Vec::new();
        for sum in &terms.sums {
            let Some([low, high]) = sum.allowed else { continue };
            if low.is_finite() && high.is_finite() {
                counts.push(sum);
            } else if !is_monotone(sum, low.is_finite(), &kinds, &mut restrictions) {
                return false;
            }
        }
        are_counts(&counts, &kinds, &mut restrictions) && is_loose_colouring(terms, &mut restrictions)
    }
}

/// What the constraints so far ask of a unit.
#[derive(Clone, Copy, PartialEq)]
enum Restriction {
    Free,
    /// Taking this value breaks nothing.
    SafeAt(f64),
    /// It is in the counts over one set of units, which is named by its position among the counts.
    Counted(usize),
    /// It must differ from this many others.
    Coloured(usize),
}

fn kinds_of(layers: &[Layer]) -> Vec<UnitKind> {
    layers.iter().flat_map(|layer| std::iter::repeat_n(layer.kind, layer.size())).collect()
}

/// How much some terms of one spin or bit rise when it turns on.
fn rise(of_unit: &[Monomial], kind: UnitKind) -> f64 {
    of_unit.iter().map(|term| term.rise(kind)).sum()
}

/// Whether each unit has a value that never takes a one-sided sum towards its limit, and which suits every other such
/// sum. Every feasible state then leads to the one where all the units have those values.
fn is_monotone(sum: &KeptSum, is_bounded_below: bool, kinds: &[UnitKind], restrictions: &mut [Restriction]) -> bool {
    sum.variables().iter().all(|term| {
        term.literals.iter().all(|literal| {
            let kind = kinds[literal.unit as usize];
            let restriction = &mut restrictions[literal.unit as usize];
            let [low, high] = kind.expect_finite().ends();
            let is_signed = low < 0.0 && literal.equals().is_none() && term.degree() > 1;
            let safe = match (literal.equals().map(f64::from), (term.weight > 0.0) == is_bounded_below) {
                (None, true) => high,
                (None, false) => low,
                (Some(value), true) => value,
                (Some(value), false) if value == low => high,
                (Some(_), false) => low,
            };
            let earlier = std::mem::replace(restriction, Restriction::SafeAt(safe));
            !is_signed && !kind.is_permutation() && [Restriction::Free, *restriction].contains(&earlier)
        })
    })
}

/// Whether the sums count units with some value, and any two are over the same units or over none in common.
fn are_counts(counts: &[&KeptSum], kinds: &[UnitKind], restrictions: &mut [Restriction]) -> bool {
    counts.iter().enumerate().all(|(position, &sum)| {
        let Some(first) = sum.variables().first() else { return true };
        if !sum.is_linear() {
            return false;
        }
        let literal = first.literals[0];
        let kind = kinds[literal.unit as usize];
        let earlier = restrictions[literal.unit as usize];
        let is_same_set = |other: usize| counts[other].variables().len() == sum.variables().len();
        let is_like_first = |term: &Monomial| {
            let unit = term.literals[0].unit as usize;
            (term.weight, term.literals[0].equals(), kinds[unit], restrictions[unit])
                == (first.weight, literal.equals(), kind, earlier)
        };
        let is_count = sum.variables().iter().all(is_like_first)
            && (kind.is_two_valued() || matches!(kind, UnitKind::Categorical(_)) && literal.equals().is_some())
            && (earlier == Restriction::Free || matches!(earlier, Restriction::Counted(other) if is_same_set(other)));
        for term in sum.variables() {
            restrictions[term.literals[0].unit as usize] = Restriction::Counted(position);
        }
        is_count
    })
}

/// Whether the general conditions only ask units to differ, and each has two more classes than neighbours.
fn is_loose_colouring(terms: &Terms, restrictions: &mut [Restriction]) -> bool {
    terms.conditions.iter().all(|condition| {
        matches!(terms.general.op(condition.node), Op::Compare(Relation::Unequal, _))
            && terms.general.inputs(condition.node).iter().all(|&input| {
                let Some((unit, UnitKind::Categorical(classes))) = terms.general.as_unit(input) else { return false };
                let neighbours = match restrictions[unit as usize] {
                    Restriction::Free => 1,
                    Restriction::Coloured(earlier) => earlier + 1,
                    Restriction::SafeAt(_) | Restriction::Counted(_) => return false,
                };
                restrictions[unit as usize] = Restriction::Coloured(neighbours);
                neighbours + 2 <= usize::from(classes)
            })
    })
}
