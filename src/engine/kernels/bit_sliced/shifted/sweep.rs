//! The updates and the energy of some blocks of one chain.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::layout::{MaskId, Shift, ShiftLayout, UnitBlock, WORDS};
use crate::SimdLevel;
use crate::integer_couplings::MAX_CLASSES;
use crate::kernels::bit_sliced::decide::{Levels, MAX_PLANES, increment};
use crate::kernels::bit_sliced::probabilities::FlipProbabilities;
use crate::kernels::bit_sliced::sfc::{Sfc, SfcState};

#[derive(Clone, Copy)]
pub struct ChainBits<'c> {
    pub layout: &'c ShiftLayout,
    /// A bit for each place.
    pub on: &'c [u64],
    pub simd: SimdLevel,
}

// A vector holds the words of a block from `part` on.
impl ChainBits<'_> {
    #[inline(always)]
    fn mask<S: Simd>(self, simd: S, id: MaskId, part: usize) -> S::u64s {
        load(simd, &self.layout.masks[id as usize].0, part)
    }

    #[inline(always)]
    fn shifts(&self, block: &UnitBlock) -> &[Shift<MaskId>] {
        &self.layout.shifts[block.shifts.start as usize..block.shifts.end as usize]
    }

    #[inline(always)]
    fn classes(&self, block: &UnitBlock) -> &[(u8, MaskId)] {
        &self.layout.classes[block.classes.start as usize..block.classes.end as usize]
    }

    #[inline(always)]
    fn input<S: Simd>(self, simd: S, shift: &Shift<MaskId>, part: usize) -> S::u64s {
        let words = &self.on[shift.source as usize / 64 + part..][..S::u64s::LEN + 1];
        let skipped = shift.source % 64;
        let bits = load(simd, words, 0) >> skipped | load(simd, words, 1) << 1 << (63 - skipped);
        bits & self.mask(simd, shift.taken, part) ^ self.mask(simd, shift.inverted, part)
    }

    #[inline(always)]
    fn margin<S: Simd, const PLANES: usize>(self, simd: S, block: &UnitBlock, part: usize) -> [S::u64s; PLANES] {
        let mut margin = [S::u64s::splat(simd, 0); PLANES];
        for (plane, &id) in margin.iter_mut().zip(&block.start) {
            *plane = self.mask(simd, id, part);
        }
        for shift in self.shifts(block) {
            increment::<S>(&mut margin, self.input(simd, shift, part));
        }
        margin
    }

    /// Writes the new bits of the blocks from `first` on to `new`. `free` has a bit for each place.
    pub fn update(
        self,
        first: usize,
        free: &[u64],
        probabilities: &FlipProbabilities,
        rng_state: &mut SfcState,
        new: &mut [u64],
    ) {
        dispatch!(self.simd.level, simd => {
            let mut rng = Sfc::load(simd, rng_state);
            // The masks of four levels stay in registers.
            match self.layout.levels {
                ..=4 => self.update_blocks::<_, 4>(simd, first, free, probabilities, &mut rng, new),
                _ => self.update_blocks::<_, 64>(simd, first, free, probabilities, &mut rng, new),
            }
            rng.save(rng_state);
        });
    }

    #[inline(always)]
    fn update_blocks<S: Simd, const LEVELS: usize>(
        self,
        simd: S,
        first: usize,
        free: &[u64],
        probabilities: &FlipProbabilities,
        rng: &mut Sfc<S>,
        new: &mut [u64],
    ) {
        let mut levels = Levels::<S, LEVELS>::new(simd);
        for (new, number) in new.chunks_exact_mut(WORDS).zip(first..) {
            let block = &self.layout.blocks[number];
            let count = probabilities.levels.min(block.levels.into());
            for part in (0..WORDS).step_by(S::u64s::LEN) {
                let on = load(simd, self.on, WORDS * number + part);
                let free = load(simd, free, WORDS * number + part);
                let odd = self.mask(simd, block.odd, part);
                let mut flipped = on;
                if !free.simd_eq(0).all_true() {
                    match usize::from(block.levels).min(LEVELS) {
                        ..=4 => levels.classify(self.margin::<S, 3>(simd, block, part), odd, count),
                        5..=16 => levels.classify(self.margin::<S, 5>(simd, block, part), odd, count),
                        _ => levels.classify(self.margin::<S, MAX_PLANES>(simd, block, part), odd, count),
                    }
                    for &(class, members) in self.classes(block) {
                        flipped ^= levels.flips(probabilities, class, on, free & self.mask(simd, members, part), rng);
                    }
                }
                flipped.store_slice(&mut new[part..][..S::u64s::LEN]);
            }
        }
    }

    /// Over the units that are on: the sum of c_i + gap_i, in steps and without the residuals, and their number in each class.
    pub fn sums(self, blocks: Range<usize>) -> (i64, [u64; MAX_CLASSES]) {
        dispatch!(self.simd.level, simd => self.sum_blocks(simd, blocks))
    }

    /// c_i + gap_i is the unit's set input bits, plus its inverted ones, minus its offset. The sums may wrap.
    #[inline(always)]
    fn sum_blocks<S: Simd>(self, simd: S, blocks: Range<usize>) -> (i64, [u64; MAX_CLASSES]) {
        let mut steps = S::u64s::splat(simd, 0);
        let mut counts = [steps; MAX_CLASSES];
        for number in blocks {
            let block = &self.layout.blocks[number];
            for part in (0..WORDS).step_by(S::u64s::LEN) {
                let on = load(simd, self.on, WORDS * number + part);
                for &(class, members) in self.classes(block) {
                    counts[usize::from(class)] += (on & self.mask(simd, members, part)).count_ones();
                }
                for shift in self.shifts(block) {
                    steps += (on & self.input(simd, shift, part)).count_ones();
                    steps += (on & self.mask(simd, shift.inverted, part)).count_ones();
                }
                steps += (on & self.mask(simd, block.odd, part)).count_ones();
                for plane in 0..MAX_PLANES {
                    let value = (on & self.mask(simd, block.start[plane], part)).count_ones() << (plane as u32 + 1);
                    steps = if plane + 1 == MAX_PLANES { steps - value } else { steps + value };
                }
            }
        }
        let mut totals = [0; MAX_CLASSES];
        for (total, counts) in totals.iter_mut().zip(counts) {
            *total = counts.reduce_sum();
        }
        (steps.reduce_sum() as i64, totals)
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, words: &[u64], first: usize) -> S::u64s {
    S::u64s::from_slice(simd, &words[first..][..S::u64s::LEN])
}
