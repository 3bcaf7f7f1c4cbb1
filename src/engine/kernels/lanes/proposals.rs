//! Lists the moves of a pass, with a partner for each exchange.

use std::sync::Arc;

use ebmc_core::graph::Dynamics;
use ebmc_core::graph::formula::Moves;
use ebmc_core::random::Stream;
use fearless_simd::dispatch;

use super::move_rule::Move;
use crate::partners::Partners;
use crate::xoshiro::{Xoshiro, XoshiroState};
use crate::{Pass, SimdLevel};

/// A unit's turn to exchange within a group or, without one, to flip.
#[derive(Clone, Copy)]
struct Turn {
    unit: u32,
    group: Option<u32>,
}

pub struct Proposals<'m> {
    moves: &'m Moves,
    partners: Partners,
    is_free: Vec<bool>,
    pub rng_state: XoshiroState,
    /// The units of the last pass, and their turns.
    units: Arc<[u32]>,
    turns: Vec<Turn>,
}

impl<'m> Proposals<'m> {
    /// `free` gives each unit the lanes in which it may change.
    pub fn new(moves: &'m Moves, free: Option<&[u64]>, stream: &mut Stream) -> Self {
        let is_free: Vec<bool> =
            (0..moves.changes_alone.len()).map(|unit| free.is_none_or(|free| free[unit] != 0)).collect();
        let partners = Partners::new(moves, |unit| is_free[unit]);
        let rng_state = XoshiroState::all_from(stream);
        Self { moves, partners, is_free, rng_state, units: Arc::default(), turns: Vec::new() }
    }

    /// Returns the number of turns. A clamped unit has its flip too, so that no chain's draws depend on what is clamped in
    /// another.
    pub fn begin(&mut self, pass: &Pass) -> usize {
        if !Arc::ptr_eq(&self.units, &pass.units) {
            self.units = pass.units.clone();
            self.turns.clear();
            for &unit in pass.units.iter() {
                if self.moves.changes_alone[unit as usize] {
                    self.turns.push(Turn { unit, group: None });
                }
                for &group in self.moves.groups_of.row(unit as usize) {
                    if self.is_free[unit as usize] && self.partners.count(group as usize) > 0 {
                        self.turns.push(Turn { unit, group: Some(group) });
                    }
                }
            }
        }
        self.turns.len()
    }

    /// Replaces `batch` with the moves of some turns from `first` on, and returns the first turn that is left.
    pub fn list(&mut self, first: usize, dynamics: Dynamics, simd: SimdLevel, batch: &mut Vec<Move>) -> usize {
        const TURNS: usize = 1024;
        let partners = &self.partners;
        let numbered = |Turn { unit, group }, number: usize| {
            let partner = group.map_or(unit, |group| partners.of(unit as usize, group as usize, number) as u32);
            Move { unit, partner }
        };
        batch.clear();
        if dynamics == Dynamics::Hopfield {
            let turn = self.turns[first];
            let count = turn.group.map_or(1, |group| partners.count(group as usize));
            batch.extend((0..count).map(|number| numbered(turn, number)));
            return first + 1;
        }
        let turns = &self.turns[first..self.turns.len().min(first + TURNS)];
        dispatch!(simd.level, simd => {
            let mut rng = Xoshiro::load(simd, &self.rng_state);
            for turns in turns.chunks(16) {
                let draws = *rng.next();
                batch.extend(turns.iter().zip(&draws).map(|(&turn, &bits)| {
                    numbered(turn, turn.group.map_or(0, |group| partners.drawn(group as usize, bits)))
                }));
            }
            self.rng_state = rng.save();
        });
        first + turns.len()
    }
}
