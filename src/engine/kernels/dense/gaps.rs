//! The gaps that a group of chains caches, and how a flip changes them.

use ebmc_core::bits::ones;
use fearless_simd::prelude::*;

use super::panels::{BLOCK, Panels, Square};
use super::row::Row;
use crate::Archive;
use crate::vector::prefetch;

/// A row for each block of each chain.
pub struct GapCache<R> {
    rows: Vec<R>,
    /// The strides from one block to the next, and from one chain to the next.
    strides: [usize; 2],
}

impl<R: Row> GapCache<R> {
    pub const NONE: Self = Self { rows: Vec::new(), strides: [0; 2] };

    /// Sets the gaps to those of the state with every unit off. With `by_block`, a block's rows are adjacent in memory.
    /// Otherwise a chain's are.
    pub fn reset(&mut self, linear: &[R], chains: usize, by_block: bool) {
        // An odd stride avoids conflict misses in the cache.
        let (stride, count) = if by_block { (chains | 1, linear.len()) } else { (linear.len() | 1, chains) };
        self.strides = if by_block { [stride, 1] } else { [1, stride] };
        self.rows.resize(stride * count, R::ZERO);
        for (block, linear) in linear.iter().enumerate() {
            for chain in 0..chains {
                *self.of(block, chain) = *linear;
            }
        }
    }

    pub fn archive(&mut self, archive: &mut Archive) {
        archive.list(&mut self.rows);
        archive.value(&mut self.strides);
    }

    #[inline(always)]
    pub fn of(&mut self, block: usize, chain: usize) -> &mut R {
        &mut self.rows[block * self.strides[0] + chain * self.strides[1]]
    }

    /// Updates one chain's gaps after one unit of `block` has flipped.
    #[inline(always)]
    pub fn propagate_one<S: Simd>(
        &mut self,
        simd: S,
        panels: &Panels<R>,
        (block, position): (usize, usize),
        chain: usize,
        is_on: bool,
    ) {
        for (&target, square) in panels.targets(block).iter().zip(panels.squares(block)) {
            let gaps = self.of(target, chain);
            let mut sums = gaps.load(simd);
            if is_on {
                square[position].add(simd, &mut sums)
            } else {
                square[position].subtract(simd, &mut sums)
            }
            gaps.store(sums);
        }
    }

    /// Updates the gaps after units of `block` have flipped. `flips` and `on` hold a word for each chain.
    #[inline(always)]
    pub fn propagate<S: Simd>(&mut self, simd: S, panels: &Panels<R>, block: usize, flips: &[u64], on: &[u64]) {
        let targets = panels.targets(block);
        let squares = panels.squares(block);
        let mut done = 0;
        if const { Self::max_rows::<S>() >= 4 } {
            done += self.propagate_tiles::<S, 4>(simd, targets, squares, flips, on);
        }
        if const { Self::max_rows::<S>() >= 2 } {
            done += self.propagate_tiles::<S, 2>(simd, &targets[done..], &squares[done..], flips, on);
        }
        self.propagate_tiles::<S, 1>(simd, &targets[done..], &squares[done..], flips, on);
    }

    /// As many rows of sums as fit in eight registers.
    const fn max_rows<S: Simd>() -> usize {
        8 * size_of::<S::f32s>() / size_of::<R>()
    }

    /// Handles the targets `N` at a time, and returns how many that covered.
    #[inline(always)]
    fn propagate_tiles<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        targets: &[usize],
        squares: &[Square<R>],
        flips: &[u64],
        on: &[u64],
    ) -> usize {
        let flipped = flips.iter().fold(0, |flipped, flips| flipped | flips);
        let [block_stride, chain_stride] = self.strides;
        let rows_to_prefetch = (flipped.count_ones() as usize).div_ceil(flips.len());
        let rows = self.rows.as_mut_slice();
        for (targets, squares) in targets.as_chunks::<N>().0.iter().zip(squares.as_chunks::<N>().0) {
            // The processor cannot predict which rows are read, so each chain prefetches some of the next tile.
            let next_tile = squares.as_ptr_range().end.cast::<R>();
            let mut unfetched = ones(flipped);
            let firsts = targets.map(|target| target * block_stride);
            for (chain, (&flips, &on)) in flips.iter().zip(on).enumerate() {
                for row in unfetched.by_ref().take(rows_to_prefetch) {
                    (0..N).for_each(|tile| prefetch(next_tile.wrapping_add(tile * BLOCK + row)));
                }
                if flips == 0 {
                    continue;
                }
                let mut sums = [R::ZERO.load(simd); N];
                for tile in 0..N {
                    sums[tile] = rows[firsts[tile] + chain * chain_stride].load(simd);
                }
                // Loads limit the speed, and separate loops for each sign save one.
                for row in ones(flips & on) {
                    for tile in 0..N {
                        squares[tile][row].add(simd, &mut sums[tile]);
                    }
                }
                for row in ones(flips & !on) {
                    for tile in 0..N {
                        squares[tile][row].subtract(simd, &mut sums[tile]);
                    }
                }
                for tile in 0..N {
                    rows[firsts[tile] + chain * chain_stride].store(sums[tile]);
                }
            }
        }
        targets.len() / N * N
    }
}
