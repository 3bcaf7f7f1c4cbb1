//! The gaps and updates of some blocks of one chain.

use std::marker::PhantomData;
use std::ops::Range;

use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*};

use super::layout::{Block, Layout, STRETCH, Source};
use crate::bits::ones;
use crate::engine::xoshiro::Seeds;
use crate::engine::{Engine, Rule, Vector};

/// Reads a chain's cells, but for those of the segment that is being written.
#[derive(Clone, Copy)]
pub struct Cells<'c> {
    first: *const f32,
    blocks: usize,
    borrow: PhantomData<&'c [Vector]>,
}

// SAFETY: it only reads, and only cells that nothing writes while it lives.
#[allow(unsafe_code)]
unsafe impl Sync for Cells<'_> {}

#[allow(unsafe_code)]
impl<'c> Cells<'c> {
    pub fn all(cells: &'c [Vector]) -> Self {
        Self { first: cells.as_ptr().cast(), blocks: cells.len(), borrow: PhantomData }
    }

    /// Also gives the segment's own cells, to write. A pass that updates units together reads from `before`.
    pub fn around(
        cells: &'c mut [Vector],
        segment: Range<usize>,
        before: Option<&'c [Vector]>,
    ) -> (Self, &'c mut [Vector]) {
        assert!(segment.start <= segment.end && segment.end <= cells.len());
        let (first, blocks) = (cells.as_mut_ptr(), cells.len());
        // SAFETY: the segment lies within the cells, which stay borrowed, and no term of its blocks reads from it.
        let own = unsafe { std::slice::from_raw_parts_mut(first.add(segment.start), segment.len()) };
        (before.map_or(Self { first: first.cast_const().cast(), blocks, borrow: PhantomData }, Self::all), own)
    }
}

pub struct Stretch<'s> {
    pub engine: &'s Engine<'s>,
    pub layout: &'s Layout,
    pub cells: Cells<'s>,
    /// Its first block, and the lanes that may change from there on.
    pub first: usize,
    pub free: &'s [u16],
}

impl Stretch<'_> {
    fn blocks(&self) -> &[Block] {
        assert_eq!(self.cells.blocks, self.layout.size);
        &self.layout.blocks[self.first..]
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    fn values(&self, source: Source) -> [f32; 16] {
        // SAFETY: a term's places lie within the layout's size, which `blocks` holds to the cells', and outside its segment.
        unsafe {
            match source {
                Source::Run(place) => self.cells.first.add(place as usize).cast::<[f32; 16]>().read(),
                Source::Scattered(list) => {
                    let mut values = [0.0; 16];
                    for (value, &place) in values.iter_mut().zip(&self.layout.lists[list as usize]) {
                        *value = self.cells.first.add(place as usize).read();
                    }
                    values
                }
            }
        }
    }

    #[inline(always)]
    fn gaps<S: Simd>(&self, simd: S, block: &Block) -> f32x16<S> {
        let mut gaps = self.layout.vectors[block.linear as usize].load(simd);
        for term in &self.layout.terms[block.terms.start as usize..block.terms.end as usize] {
            let values: f32x16<S> = self.values(term.source).simd_into(simd);
            gaps = values.mul_add(self.layout.vectors[term.weights as usize].load(simd), gaps);
        }
        gaps
    }

    /// Whether any unit changed.
    pub fn update(&self, rule: Rule, own: &mut [Vector], seeds: &mut Seeds) -> bool {
        let mut thresholds = [Vector::ZERO; STRETCH];
        rule.draw(self.engine.simd, std::slice::from_mut(seeds), &mut thresholds[..own.len()]);
        dispatch!(self.engine.simd.level, simd => rule.specialised(#[inline(always)] |rule| {
            let (mut changed, one, zero) = (0, f32x16::splat(simd, 1.0), f32x16::splat(simd, 0.0));
            for (index, (((own, block), thresholds), &free)) in own.iter_mut().zip(self.blocks()).zip(&thresholds).zip(self.free).enumerate() {
                let (mut gaps, on) = (self.gaps(simd, block), own.load(simd).simd_eq(one).to_bitmask() as u16);
                if let Some(doubt) = rule.doubt {
                    gaps = self.settle(index, *gaps, gaps.abs().simd_le(doubt).to_bitmask() & u64::from(free)).simd_into(simd);
                }
                let flips = rule.flips(simd, gaps, on, thresholds) & free;
                own.store(mask32x16::from_bitmask(simd, (on ^ flips).into()).select(one, zero));
                changed |= flips;
            }
            changed != 0
        }))
    }

    /// Replaces the doubtful gaps of one block with their true signs.
    #[inline(never)]
    fn settle(&self, index: usize, mut gaps: [f32; 16], doubtful: u64) -> [f32; 16] {
        let (layout, terms) = (self.layout, &self.blocks()[index].terms);
        for lane in ones(doubtful) {
            let is_on = |other: usize| {
                let place_in = |source| match source {
                    Source::Run(place) => place + lane as u32,
                    Source::Scattered(list) => layout.lists[list as usize][lane],
                };
                // A unit that is in no term has no weight here.
                let mut sources = layout.terms[terms.start as usize..terms.end as usize].iter().map(|term| term.source);
                sources
                    .find(|&source| place_in(source) == layout.places[other])
                    .is_some_and(|source| self.values(source)[lane] == 1.0)
            };
            let unit = layout.units[16 * (self.first + index) + lane].expect("only a unit is free");
            gaps[lane] = self.engine.exact_sign(unit as usize, &is_on);
        }
        gaps
    }

    /// Over the units that are on: the sum of c_i + gap_i, which must be small and whole, and their number.
    pub fn sums(&self, own: &[Vector]) -> [i64; 2] {
        dispatch!(self.engine.simd.level, simd => {
            let (mut fall, mut count) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
            for (own, block) in own.iter().zip(self.blocks()).take(STRETCH) {
                let linear = self.layout.vectors[block.linear as usize].load(simd);
                (fall, count) = (own.load(simd).mul_add(self.gaps(simd, block) + linear, fall), count + own.load(simd));
            }
            [*fall, *count]
        })
        .map(|lanes| lanes.iter().map(|&sum| sum as i64).sum())
    }
}
