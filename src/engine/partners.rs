//! The units with which each may exchange its value.
//!
//! The chains of a vector or a word share the choice of each unit's partner. That choice does not depend on their states,
//! so each chain still has the Boltzmann distribution, and they are independent once they have reached it.

use std::ops::Range;

use ebmc_core::graph::Dynamics;
use ebmc_core::graph::formula::Moves;

/// For each of the moves' groups, its units that are free in some lane.
pub struct Partners(Vec<Vec<u32>>);

impl Partners {
    pub fn new(moves: &Moves, is_free: impl Fn(usize) -> bool) -> Self {
        let free = |group: &Vec<u32>| group.iter().copied().filter(|&unit| is_free(unit as usize)).collect();
        Self(moves.groups.iter().map(free).collect())
    }

    /// The numbers of those that a free unit is offered: one, by some random bits. Hopfield dynamics offers it each in
    /// turn, so that a fixed point is a true one.
    #[inline(always)]
    pub fn offered(&self, group: usize, dynamics: Dynamics, bits: u32) -> Range<usize> {
        let others = self.0[group].len() - 1;
        let drawn = ((u64::from(bits) * others as u64) >> 32) as usize;
        if others == 0 || dynamics == Dynamics::Hopfield { 0..others } else { drawn..drawn + 1 }
    }

    #[inline(always)]
    pub fn of(&self, unit: usize, group: usize, number: usize) -> usize {
        // They are in order, so this passes over the unit itself.
        let partners = &self.0[group];
        partners[number + usize::from(partners[number] as usize >= unit)] as usize
    }
}
