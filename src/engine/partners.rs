//! The units with which each may exchange its value. A unit is offered one at random. Hopfield dynamics offers it each in
//! turn, so that a fixed point is a true one.
//!
//! The chains of a vector or a word share the choice of each unit's partner. That choice does not depend on their states,
//! so each chain still has the Boltzmann distribution, and they are independent once they have reached it.

use ebmc_core::graph::formula::Moves;

/// For each of the moves' groups, its units that are free in some lane.
pub struct Partners(Vec<Vec<u32>>);

impl Partners {
    pub fn new(moves: &Moves, is_free: impl Fn(usize) -> bool) -> Self {
        let free = |group: &Vec<u32>| group.iter().copied().filter(|&unit| is_free(unit as usize)).collect();
        Self(moves.groups.iter().map(free).collect())
    }

    /// How many a free unit of the group has.
    #[inline(always)]
    pub fn count(&self, group: usize) -> usize {
        self.0[group].len() - 1
    }

    /// The number of one of them, by some random bits.
    #[inline(always)]
    pub fn drawn(&self, group: usize, bits: u32) -> usize {
        index_below(self.count(group), bits)
    }

    #[inline(always)]
    pub fn of(&self, unit: usize, group: usize, number: usize) -> usize {
        // They are in order, so this passes over the unit itself.
        let partners = &self.0[group];
        partners[number + usize::from(partners[number] as usize >= unit)] as usize
    }
}

/// A random index, by some random bits.
#[inline(always)]
pub fn index_below(count: usize, bits: u32) -> usize {
    ((u64::from(bits) * count as u64) >> 32) as usize
}
