//! The gaps and updates of some blocks of one chain.

use std::marker::PhantomData;
use std::ops::Range;

use ebmc_core::bits::ones;
use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*};

use super::layout::{CHUNK, ColourLayout, NeighbourPlaces, UnitBlock};
use crate::Vector;
use crate::gaps::GapContext;
use crate::threshold::FlipRule;
use crate::xoshiro::XoshiroState;

/// Thresholds are drawn for this many blocks at a time.
pub const THRESHOLD_BLOCKS: usize = 32;

/// Reads a chain's cells, except those of the segment that is being written.
#[derive(Clone, Copy)]
pub struct CellReader<'c> {
    first: *const f32,
    blocks: usize,
    borrow: PhantomData<&'c [Vector]>,
}

// SAFETY: it only reads, and only cells that nothing writes while it lives.
#[allow(unsafe_code)]
unsafe impl Sync for CellReader<'_> {}

#[allow(unsafe_code)]
impl<'c> CellReader<'c> {
    pub fn all(cells: &'c [Vector]) -> Self {
        Self { first: cells.as_ptr().cast(), blocks: cells.len(), borrow: PhantomData }
    }

    /// Also gives the segment's own cells, to write. A pass that updates units together reads from `before`.
    pub fn split_at_segment(
        cells: &'c mut [Vector],
        segment: Range<usize>,
        before: Option<&'c [Vector]>,
    ) -> (Self, &'c mut [Vector]) {
        assert!(segment.start <= segment.end && segment.end <= cells.len());
        let first = cells.as_mut_ptr();
        let blocks = cells.len();
        // SAFETY: the segment lies within the cells, which stay borrowed, and no term of its blocks reads from it.
        let own = unsafe { std::slice::from_raw_parts_mut(first.add(segment.start), segment.len()) };
        (before.map_or(Self { first: first.cast_const().cast(), blocks, borrow: PhantomData }, Self::all), own)
    }
}

pub struct Chunk<'s> {
    pub context: &'s GapContext<'s>,
    pub layout: &'s ColourLayout,
    pub cells: CellReader<'s>,
    /// Its first block, and the lanes that may change from there on.
    pub first: usize,
    pub free: &'s [u16],
}

impl Chunk<'_> {
    fn blocks(&self) -> &[UnitBlock] {
        assert_eq!(self.cells.blocks, self.layout.size);
        &self.layout.blocks[self.first..]
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    fn values(&self, block: usize, source: NeighbourPlaces) -> [f32; 16] {
        // SAFETY: a term's places lie within the layout's size, which `blocks` holds to the cells', and outside its
        // segment.
        unsafe {
            match source {
                NeighbourPlaces::Run(offset) => {
                    self.cells.first.add(16 * block).offset(offset as isize).cast::<[f32; 16]>().read()
                }
                NeighbourPlaces::Gather(list) => {
                    let mut values = [0.0; 16];
                    for (value, &place) in values.iter_mut().zip(&self.layout.lists[list as usize]) {
                        *value = self.cells.first.add(place as usize).read();
                    }
                    values
                }
            }
        }
    }

    /// `number` is the block's index in the layout.
    #[inline(always)]
    fn gaps<S: Simd>(&self, simd: S, number: usize, block: &UnitBlock) -> f32x16<S> {
        let mut gaps = self.layout.vectors[block.linear as usize].load(simd);
        for term in self.layout.terms_in(&block.terms) {
            let values: f32x16<S> = self.values(number, term.source).simd_into(simd);
            gaps = values.mul_add(self.layout.vectors[term.weights as usize].load(simd), gaps);
        }
        gaps
    }

    /// Those of the blocks from its first on.
    pub fn write_gaps(&self, gaps: &mut [Vector]) {
        dispatch!(self.context.simd.level, simd => {
            for ((gaps, block), number) in gaps.iter_mut().zip(self.blocks()).zip(self.first..) {
                gaps.store(self.gaps(simd, number, block));
            }
        });
    }

    /// Returns the number of flips.
    pub fn update(&self, rule: FlipRule, own: &mut [Vector], rng_state: &mut XoshiroState) -> usize {
        let mut thresholds = [Vector::ZERO; THRESHOLD_BLOCKS];
        let mut count = 0;
        for (own, skipped) in own.chunks_mut(THRESHOLD_BLOCKS).zip((0..).step_by(THRESHOLD_BLOCKS)) {
            rule.draw(self.context.simd, std::slice::from_mut(rng_state), &mut thresholds[..own.len()]);
            let part = Self { first: self.first + skipped, free: &self.free[skipped..], ..*self };
            count += dispatch!(self.context.simd.level, simd => {
                rule.specialised(#[inline(always)] |rule| part.decide(simd, rule, own, &thresholds))
            });
        }
        count
    }

    #[inline(always)]
    fn decide<S: Simd>(&self, simd: S, rule: FlipRule, own: &mut [Vector], thresholds: &[Vector]) -> usize {
        let one = f32x16::splat(simd, 1.0);
        let zero = f32x16::splat(simd, 0.0);
        let mut count = zero;
        let blocks = self.blocks().iter().zip(self.first..);
        for (((own, (block, number)), thresholds), &free) in own.iter_mut().zip(blocks).zip(thresholds).zip(self.free) {
            let mut gaps = self.gaps(simd, number, block);
            let was_on = own.load(simd).simd_eq(one);
            if let Some(rounding_bound) = rule.rounding_bound {
                gaps = self
                    .exact_signs(number, *gaps, gaps.abs().simd_le(rounding_bound).to_bitmask() & u64::from(free))
                    .simd_into(simd);
            }
            let mut flips = rule.flipping(gaps, was_on, thresholds);
            if free != u16::MAX {
                flips &= mask32x16::from_bitmask(simd, free.into());
            }
            own.store((was_on ^ flips).select(one, zero));
            count = flips.select(count + one, count);
        }
        count.reduce_sum() as usize
    }

    /// Replaces the uncertain gaps of one block with their true signs.
    #[inline(never)]
    fn exact_signs(&self, block: usize, mut gaps: [f32; 16], uncertain: u64) -> [f32; 16] {
        let layout = self.layout;
        let terms = layout.terms_in(&layout.blocks[block].terms);
        for lane in ones(uncertain) {
            let is_on = |other: usize| {
                let place_in = |source| match source {
                    NeighbourPlaces::Run(offset) => ((16 * block + lane) as u32).wrapping_add_signed(offset),
                    NeighbourPlaces::Gather(list) => layout.lists[list as usize][lane],
                };
                // A unit that is in no term has no weight here.
                let mut sources = terms.iter().map(|term| term.source);
                sources
                    .find(|&source| place_in(source) == layout.places[other])
                    .is_some_and(|source| self.values(block, source)[lane] == 1.0)
            };
            let unit = layout.units[16 * block + lane].expect("only a unit is free");
            gaps[lane] = self.context.exact_sign(unit as usize, &is_on);
        }
        gaps
    }

    /// Over the units that are on: the sum of c_i + gap_i, which must be a small integer, and their number.
    pub fn sums(&self, own: &[Vector]) -> [i64; 2] {
        dispatch!(self.context.simd.level, simd => {
            let mut negative_energy = f32x16::splat(simd, 0.0);
            let mut count = f32x16::splat(simd, 0.0);
            for ((own, block), number) in own.iter().zip(self.blocks()).zip(self.first..).take(CHUNK) {
                let linear = self.layout.vectors[block.linear as usize].load(simd);
                negative_energy = own.load(simd).mul_add(self.gaps(simd, number, block) + linear, negative_energy);
                count += own.load(simd);
            }
            [*negative_energy, *count]
        })
        .map(|lanes| lanes.iter().map(|&sum| sum as i64).sum())
    }
}
