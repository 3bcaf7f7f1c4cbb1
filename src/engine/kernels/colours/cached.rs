//! Keeps a chain's gaps, and adds a unit's weights to them when it flips. On an irregular graph with few flips, that is
//! faster than gathering every neighbour. It is used only where the sums are exact, so it changes no result.

use ebmc_core::bits::ones;
use ebmc_core::model::Adjacency;
use ebmc_core::rows::Rows;
use fearless_simd::{dispatch, prelude::*};

use super::chunk::THRESHOLD_BLOCKS;
use super::layout::ColourLayout;
use crate::threshold::FlipRule;
use crate::xoshiro::XoshiroState;
use crate::{SimdLevel, Vector};

/// For each place, those of its neighbours, with the weights.
pub type PlaceRows = Rows<(u32, f32)>;

pub fn place_rows(layout: &ColourLayout, rows: &Adjacency<(u32, f32)>) -> PlaceRows {
    let row = |unit: &Option<u32>| unit.map_or(&[][..], |unit| rows.row(unit as usize));
    let placed = |&(other, weight): &(u32, f32)| (layout.places[other as usize], weight);
    layout.units.iter().map(|unit| row(unit).iter().map(placed)).collect()
}

/// One chain, with an item for each block.
pub struct CachedChain<'c> {
    pub rows: &'c PlaceRows,
    pub simd: SimdLevel,
    pub cells: &'c mut [Vector],
    pub gaps: &'c mut [Vector],
    pub free: &'c [u16],
}

impl CachedChain<'_> {
    /// Updates the blocks of a chunk, and returns the number of flips.
    pub fn update(&mut self, blocks: std::ops::Range<usize>, rule: FlipRule, rng_state: &mut XoshiroState) -> usize {
        let mut thresholds = [Vector::ZERO; THRESHOLD_BLOCKS];
        let mut count = 0;
        for first in blocks.clone().step_by(THRESHOLD_BLOCKS) {
            let thresholds = &mut thresholds[..THRESHOLD_BLOCKS.min(blocks.end - first)];
            rule.draw(self.simd, std::slice::from_mut(rng_state), thresholds);
            let mut flips = [0u64; THRESHOLD_BLOCKS / 4];
            dispatch!(self.simd.level, simd => {
                for (index, thresholds) in thresholds.iter().enumerate() {
                    let block = first + index;
                    let on = self.cells[block].load(simd).simd_eq(1.0).to_bitmask() as u16;
                    let flipped = rule.flips(simd, self.gaps[block].load(simd), on, thresholds) & self.free[block];
                    flips[index / 4] |= u64::from(flipped) << (16 * (index % 4));
                }
                for (&flips, first_place) in flips.iter().zip((16 * first..).step_by(64)) {
                    count += flips.count_ones() as usize;
                    for place in ones(flips) {
                        self.flip(first_place + place);
                    }
                }
            });
        }
        count
    }

    #[inline(always)]
    fn flip(&mut self, place: usize) {
        let cell = &mut bytemuck::cast_slice_mut::<_, f32>(self.cells)[place];
        let change = 1.0 - 2.0 * *cell;
        *cell += change;
        let gaps: &mut [f32] = bytemuck::cast_slice_mut(self.gaps);
        for &(neighbour, weight) in self.rows.row(place) {
            gaps[neighbour as usize] += change * weight;
        }
    }
}
