//! Which units of one block flip in one chain.

use fearless_simd::{f32x16, prelude::*};

use super::panels::{Square, sign_of};
use crate::engine::threshold::{Rule, Threshold, rise};
use crate::engine::xoshiro::{Seeds, Xoshiro};

/// One threshold for each unit of a block.
pub struct Thresholds<S: Simd> {
    rule: Rule,
    vectors: [Threshold<S>; 4],
}

impl<S: Simd> Thresholds<S> {
    #[inline(always)]
    pub fn draw(simd: S, rule: Rule, seeds: &mut Seeds) -> Self {
        let generator = &mut Xoshiro::load(simd, seeds);
        let vectors = [
            rule.draw(simd, generator),
            rule.draw(simd, generator),
            rule.draw(simd, generator),
            rule.draw(simd, generator),
        ];
        *seeds = generator.save();
        Self { rule, vectors }
    }

    /// The flips of units that do not see one another.
    #[inline(always)]
    pub fn at_once(&self, simd: S, gaps: [f32x16<S>; 4], on: u64) -> u64 {
        let mut flips = 0;
        for (vector, (gaps, threshold)) in gaps.into_iter().zip(self.vectors).enumerate() {
            let rise = rise(simd, gaps, (on >> (16 * vector)) as u16);
            flips |= self.rule.flips(rise, threshold).to_bitmask() << (16 * vector);
        }
        flips
    }

    /// The flips of coupled units, in order: all are tested, the first that flips does, and the rest are tested again.
    #[inline(always)]
    pub fn in_turn(&self, simd: S, mut gaps: [f32x16<S>; 4], on: u64, mut waiting: u64, within: &Square) -> u64 {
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

    /// Whether a unit with this ΔE flips, by threshold number `draw`.
    #[inline(always)]
    pub fn flips_one(&self, draw: usize, rise: f32) -> bool {
        let Threshold { limit, barred } = &self.vectors[draw / 16];
        rise < limit[draw % 16] && rise != barred[draw % 16]
    }
}
