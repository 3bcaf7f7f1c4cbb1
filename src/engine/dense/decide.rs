//! Which units of one block flip in one chain.

use fearless_simd::{f32x16, prelude::*};

use super::panels::{Square, sign_of};
use crate::engine::{Rule, Vector};

/// A rule, with one threshold for each unit of a block.
pub struct Decider<'t> {
    pub rule: Rule,
    pub thresholds: &'t [Vector; 4],
}

impl Decider<'_> {
    /// The flips of units that do not see one another.
    #[inline(always)]
    pub fn at_once<S: Simd>(&self, simd: S, gaps: [f32x16<S>; 4], on: u64) -> u64 {
        let mut flips = 0;
        for (vector, (gaps, thresholds)) in gaps.into_iter().zip(self.thresholds).enumerate() {
            flips |= u64::from(self.rule.flips(simd, gaps, (on >> (16 * vector)) as u16, thresholds)) << (16 * vector);
        }
        flips
    }

    /// The flips of coupled units, in order: all are tested, the first that flips does, and the rest are tested again.
    #[inline(always)]
    pub fn in_turn<S: Simd>(
        &self,
        simd: S,
        mut gaps: [f32x16<S>; 4],
        on: u64,
        mut waiting: u64,
        within: &Square,
    ) -> u64 {
        let mut flips = 0;
        loop {
            let willing = self.at_once(simd, gaps, on) & waiting;
            if willing == 0 {
                return flips;
            }
            let first = willing.trailing_zeros() as usize;
            flips |= 1 << first;
            waiting &= !1 << first;
            within[first].add_to(simd, &mut gaps, sign_of(!on, first));
        }
    }
}
