//! The moves that a problem allows.

use ebmc_core::rows::Rows;
use ebmc_engine::incremental::{Chain, Change, Effect};
use rand::RngExt;

use crate::minimize::problem::{Generator, Problem};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    /// One unit takes another state.
    Change,
    /// Two units of a group take each other's states.
    Exchange,
    /// A run of a permutation's units is turned round.
    Reversal,
    /// Up to three numbers of a permutation move to another place, and those between them shift.
    Insertion,
}

pub struct Neighbourhood {
    /// The units that are not clamped.
    pub free: Vec<u32>,
    /// For each unit, its number of states if it may change alone, and otherwise 0.
    pub choices: Vec<u16>,
    /// The free units of each permutation, and then those of one type in each linear sum.
    pub groups: Rows<u32>,
    pub groups_of: Rows<u32>,
    pub permutations: usize,
    /// Those that can do anything.
    pub kinds: Vec<Move>,
}

impl Neighbourhood {
    pub fn new(problem @ Problem { graph, clamped, .. }: &Problem) -> Self {
        let kinds: Vec<_> = graph.kinds().collect();
        let is_free = |unit: &u32| clamped[*unit as usize].is_none();
        let choice = |unit: usize| {
            if clamped[unit].is_some() || kinds[unit].is_permutation() { 0 } else { kinds[unit].states() as u16 }
        };
        let choices: Vec<u16> = (0..kinds.len()).map(choice).collect();
        let layers = graph.layers.iter().filter(|layer| layer.kind.is_permutation());
        let mut groups: Vec<Vec<u32>> =
            layers.map(|layer| layer.units().map(|unit| unit as u32).filter(is_free).collect()).collect();
        groups.retain(|group| group.len() > 1);
        let permutations = groups.len();
        let mut of_sums = Vec::new();
        for sum in problem.terms().sums.iter().filter(|sum| sum.polynomial.iter().all(|term| term.degree() <= 1)) {
            let mut units = sum.units();
            units.retain(|&unit| choices[unit as usize] > 0);
            let alike = units.chunk_by(|&a, &b| kinds[a as usize] == kinds[b as usize]);
            of_sums.extend(alike.filter(|group| group.len() > 1).map(Vec::from));
        }
        of_sums.sort_unstable();
        of_sums.dedup();
        groups.extend(of_sums);
        let groups_of = Rows::new(kinds.len(), |rows| {
            (0..).zip(&groups).for_each(|(index, group)| group.iter().for_each(|&unit| rows.add(unit as usize, index)))
        });
        let possible = [
            (Move::Change, choices.iter().any(|&states| states > 1)),
            (Move::Exchange, !groups.is_empty()),
            (Move::Reversal, permutations > 0),
            (Move::Insertion, permutations > 0),
        ];
        Self {
            free: (0..kinds.len() as u32).filter(is_free).collect(),
            kinds: possible.into_iter().filter_map(|(kind, is_possible)| is_possible.then_some(kind)).collect(),
            groups: groups.into_iter().collect(),
            choices,
            groups_of,
            permutations,
        }
    }

    /// The free units of a unit's permutation, or none if it is in no permutation.
    #[inline(always)]
    pub fn permutation_of(&self, unit: usize) -> &[u32] {
        let group = self.groups_of.row(unit).first().filter(|&&group| (group as usize) < self.permutations);
        group.map_or(&[], |&group| self.groups.row(group as usize))
    }

    /// Draws a move that involves `unit` into `changes`, and gives its effect. `None` if the draw changes nothing.
    #[inline(always)]
    pub fn draw(
        &self,
        kind: Move,
        unit: usize,
        chain: &mut Chain,
        rng: &mut Generator,
        changes: &mut Vec<Change>,
    ) -> Option<Effect> {
        let own = chain.states()[unit];
        changes.clear();
        chain.cycles += 25;
        match kind {
            Move::Change => {
                let other = match self.choices[unit] {
                    ..2 => return None,
                    2 => 0,
                    states => below(rng, usize::from(states) - 1) as u16,
                };
                changes.push((unit, other + u16::from(other >= own)));
                Some(chain.try_change(changes[0]))
            }
            Move::Exchange => {
                let group = self.groups.row(pick(rng, self.groups_of.row(unit))? as usize);
                let other =
                    pick(rng, group).map(|other| other as usize).filter(|&other| chain.states()[other] != own)?;
                changes.extend([(unit, chain.states()[other]), (other, own)]);
                Some(chain.try_exchange(unit, other))
            }
            Move::Reversal | Move::Insertion => {
                let group = self.permutation_of(unit);
                if group.len() <= 2 {
                    return None;
                }
                // A run costs its length, so each doubling of the length gets about the same number of draws.
                let length = ((3.0 * ((group.len() + 1) as f64 / 3.0).powf(rng.random())) as usize).min(group.len());
                let run = &group[below(rng, group.len() - length + 1)..][..length];
                let moved = 1 + below(rng, 3.min(length - 1));
                let shift = if rng.random() { moved } else { length - moved };
                let source = |at: usize| if kind == Move::Reversal { length - 1 - at } else { (at + shift) % length };
                changes.extend((0..length).map(|at| (run[at] as usize, chain.states()[run[source(at)] as usize])));
                Some(chain.try_move(changes))
            }
        }
    }
}

/// Uniform to within count / 2^32.
#[inline(always)]
pub fn below(rng: &mut Generator, count: usize) -> usize {
    ((u64::from(rng.random::<u32>()) * count as u64) >> 32) as usize
}

#[inline(always)]
pub fn pick(rng: &mut Generator, items: &[u32]) -> Option<u32> {
    if let [only] = items { Some(*only) } else { items.get(below(rng, items.len())).copied() }
}
