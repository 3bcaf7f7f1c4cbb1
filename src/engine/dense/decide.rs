//! Which units of one block flip.

use fearless_simd::{f32x16, mask32x16, prelude::*};

use super::panels::Square;
use super::row::Row;
use crate::engine::{Rule, Strip, Vector};
use crate::graph::Dynamics;

/// +1 if the unit at `position` is on, and otherwise -1.
#[inline(always)]
pub fn sign_of(on: u64, position: usize) -> f32 {
    static SIGNS: [f32; 2] = [-1.0, 1.0];
    SIGNS[(on >> position & 1) as usize]
}

/// The flips of units that do not see one another.
#[inline(always)]
pub fn at_once<S: Simd>(simd: S, rule: Rule, gaps: [f32x16<S>; 4], on: u64, thresholds: &[Vector; 4]) -> u64 {
    let mut flips = 0;
    for (vector, (gaps, thresholds)) in gaps.into_iter().zip(thresholds).enumerate() {
        flips |= u64::from(rule.flips(simd, gaps, (on >> (16 * vector)) as u16, thresholds)) << (16 * vector);
    }
    flips
}

/// One chain's way through a block of coupled units: all are tested, the first that flips does, and the rest are tested
/// again.
#[derive(Clone, Copy)]
pub struct Walk {
    gaps: Strip,
    /// A unit would be on if its gap is above its bar.
    bars: Strip,
    on: u64,
    waiting: u64,
    /// The waiting units that would flip, though the rule may yet refuse a tie.
    willing: u64,
    pub flips: u64,
}

impl Walk {
    /// One flip must wait for the last, so this many chains take turns.
    pub const ABREAST: usize = 16;

    pub const DONE: Self = Self { gaps: Strip::ZERO, bars: Strip::ZERO, on: 0, waiting: 0, willing: 0, flips: 0 };

    #[inline(always)]
    pub fn begin<S: Simd>(&mut self, rule: Rule, gaps: [f32x16<S>; 4], on: u64, free: u64, thresholds: &[Vector; 4]) {
        let simd = gaps[0].simd;
        let mut bars = Strip(*thresholds).load(simd);
        if rule.dynamics != Dynamics::Gibbs {
            for (vector, bars) in bars.iter_mut().enumerate() {
                *bars = mask32x16::from_bitmask(simd, on >> (16 * vector) & 0xFFFF).select(*bars, -*bars);
            }
        }
        self.bars.store(bars);
        (self.on, self.waiting, self.flips) = (on, free, 0);
        self.test(gaps);
    }

    #[inline(always)]
    fn test<S: Simd>(&mut self, gaps: [f32x16<S>; 4]) {
        let mut above = 0;
        for (vector, bars) in self.bars.load(gaps[0].simd).into_iter().enumerate() {
            above |= gaps[vector].simd_gt(bars).to_bitmask() << (16 * vector);
        }
        self.willing = (above ^ self.on) & self.waiting;
        self.gaps.store(gaps);
    }

    #[inline(always)]
    fn step<S: Simd, R: Row>(&mut self, simd: S, rule: Rule, within: &Square<R>) {
        let first = self.willing.trailing_zeros() as usize % 64;
        self.waiting &= !1 << first;
        if rule.dynamics != Dynamics::Gibbs
            && self.gaps.get(first) == 0.0
            && !rule.flips_one(0.0, sign_of(self.on, first) * self.bars.get(first))
        {
            self.willing &= self.waiting;
            return;
        }
        self.flips |= 1 << first;
        let (mut gaps, sign) = (self.gaps.load(simd), sign_of(!self.on, first));
        for (gaps, weights) in gaps.iter_mut().zip(within[first].floats(simd)) {
            *gaps = weights.mul_add(sign, *gaps);
        }
        self.test(gaps);
    }

    /// Takes each of up to [`ABREAST`](Self::ABREAST) walks to its end.
    #[inline(always)]
    pub fn finish<S: Simd, R: Row>(simd: S, rule: Rule, walks: &mut [Self], within: &Square<R>) {
        let (mut going, mut count) = ([0; Self::ABREAST], 0);
        for (index, walk) in walks.iter().enumerate() {
            going[count] = index;
            count += usize::from(walk.willing != 0);
        }
        while count > 0 {
            for turn in 0..std::mem::take(&mut count) {
                let index = going[turn];
                walks[index].step(simd, rule, within);
                going[count] = index;
                count += usize::from(walks[index].willing != 0);
            }
        }
    }
}
