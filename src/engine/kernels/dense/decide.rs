//! Which units of one block flip.

use ebmc_core::graph::Dynamics;
use fearless_simd::{f32x16, mask32x16, prelude::*};

use super::panels::Square;
use super::row::Row;
use crate::threshold::FlipRule;
use crate::{Strip, Vector};

/// +1 if the unit at `position` is on, and otherwise -1.
#[inline(always)]
pub fn sign_of(on: u64, position: usize) -> f32 {
    static SIGNS: [f32; 2] = [-1.0, 1.0];
    SIGNS[(on >> position & 1) as usize]
}

/// The flips of units that are not coupled to one another.
#[inline(always)]
pub fn independent_flips<S: Simd>(
    simd: S,
    rule: FlipRule,
    gaps: [f32x16<S>; 4],
    on: u64,
    thresholds: &[Vector; 4],
) -> u64 {
    let mut flips = 0;
    for (vector, (gaps, thresholds)) in gaps.into_iter().zip(thresholds).enumerate() {
        flips |= u64::from(rule.flips(simd, gaps, (on >> (16 * vector)) as u16, thresholds)) << (16 * vector);
    }
    flips
}

/// One chain's sweep of a block of coupled units. All are tested at once, the first that would flip is flipped, and
/// those after it are tested again.
#[derive(Clone, Copy)]
pub struct BlockSweep {
    gaps: Strip,
    /// A unit would be on if its gap is above its cutoff.
    cutoffs: Strip,
    on: u64,
    pending: u64,
    /// The pending units that would flip, though the rule may yet refuse a tie.
    candidates: u64,
    pub flips: u64,
}

impl BlockSweep {
    /// Each flip depends on the one before, so this many chains are interleaved to hide the latency.
    pub const INTERLEAVED: usize = 16;

    pub const DONE: Self = Self { gaps: Strip::ZERO, cutoffs: Strip::ZERO, on: 0, pending: 0, candidates: 0, flips: 0 };

    #[inline(always)]
    pub fn begin<S: Simd>(
        &mut self,
        rule: FlipRule,
        gaps: [f32x16<S>; 4],
        on: u64,
        free: u64,
        thresholds: &[Vector; 4],
    ) {
        let simd = gaps[0].simd;
        let mut cutoffs = Strip(*thresholds).load(simd);
        if rule.dynamics != Dynamics::Gibbs {
            for (vector, cutoffs) in cutoffs.iter_mut().enumerate() {
                *cutoffs = mask32x16::from_bitmask(simd, on >> (16 * vector) & 0xFFFF).select(*cutoffs, -*cutoffs);
            }
        }
        self.cutoffs.store(cutoffs);
        self.on = on;
        self.pending = free;
        self.flips = 0;
        self.test(gaps);
    }

    #[inline(always)]
    fn test<S: Simd>(&mut self, gaps: [f32x16<S>; 4]) {
        let mut above = 0;
        for (vector, cutoffs) in self.cutoffs.load(gaps[0].simd).into_iter().enumerate() {
            above |= gaps[vector].simd_gt(cutoffs).to_bitmask() << (16 * vector);
        }
        self.candidates = (above ^ self.on) & self.pending;
        self.gaps.store(gaps);
    }

    #[inline(always)]
    fn step<S: Simd, R: Row>(&mut self, simd: S, rule: FlipRule, within: &Square<R>) {
        let first = self.candidates.trailing_zeros() as usize % 64;
        self.pending &= !1 << first;
        if rule.dynamics != Dynamics::Gibbs
            && self.gaps.get(first) == 0.0
            && !rule.flips_one(0.0, sign_of(self.on, first) * self.cutoffs.get(first))
        {
            self.candidates &= self.pending;
            return;
        }
        self.flips |= 1 << first;
        let mut gaps = self.gaps.load(simd);
        let sign = sign_of(!self.on, first);
        for (gaps, weights) in gaps.iter_mut().zip(within[first].floats(simd)) {
            *gaps = weights.mul_add(sign, *gaps);
        }
        self.test(gaps);
    }

    /// Takes each of up to [`INTERLEAVED`](Self::INTERLEAVED) sweeps to its end.
    #[inline(always)]
    pub fn finish<S: Simd, R: Row>(simd: S, rule: FlipRule, sweeps: &mut [Self], within: &Square<R>) {
        let mut active = [0; Self::INTERLEAVED];
        let mut count = 0;
        for (index, sweep) in sweeps.iter().enumerate() {
            active[count] = index;
            count += usize::from(sweep.candidates != 0);
        }
        while count > 0 {
            for turn in 0..std::mem::take(&mut count) {
                let index = active[turn];
                sweeps[index].step(simd, rule, within);
                active[count] = index;
                count += usize::from(sweeps[index].candidates != 0);
            }
        }
    }
}
