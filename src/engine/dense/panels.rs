//! Dense weights, cut into squares of 64 x 64 that stay in the fastest cache while every chain takes its turn.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use crate::bits::ones;
use crate::engine::vector::prefetch;
use crate::engine::{Scale, Strip};
use crate::model::BitForm;

/// Units in a block. Each layer starts a new block.
pub const BLOCK: usize = 64;

/// What each unit of one block adds to the gaps of another when it is on.
pub type Square = [Strip; BLOCK];

/// +1 if the unit at `position` is on, and otherwise -1.
#[inline(always)]
pub fn sign_of(on: u64, position: usize) -> f32 {
    static SIGNS: [f32; 2] = [-1.0, 1.0];
    SIGNS[(on >> position & 1) as usize]
}

pub struct Block {
    pub units: Range<usize>,
    pub layer: usize,
    /// Where its squares begin: one for each target of its layer.
    first_square: usize,
}

pub struct Panels {
    pub blocks: Vec<Block>,
    /// The blocks of each layer.
    pub layers: Vec<Range<usize>>,
    /// For each layer, the blocks of the layers that it is coupled to, in order.
    targets: Vec<Vec<usize>>,
    squares: Vec<Square>,
    pub linear: Vec<Strip>,
    /// Each unit's block x 64 + its position there.
    slots: Vec<u32>,
}

impl Panels {
    pub fn new(form: &BitForm, scale: &Scale) -> Self {
        let mut panels = Self::zeros(form);
        for (unit, &linear) in form.linear.iter().enumerate() {
            let (block, position) = panels.place(unit);
            *panels.linear[block].get_mut(position) = scale.apply(linear);
        }
        // For each pair of layers, how the blocks of the second are shifted among the targets of the first.
        let shift = |targets: &Vec<usize>, blocks: &Range<usize>| {
            targets.partition_point(|&target| target < blocks.start).wrapping_sub(blocks.start)
        };
        let shifts: Vec<Vec<usize>> = panels
            .targets
            .iter()
            .map(|targets| panels.layers.iter().map(|blocks| shift(targets, blocks)).collect())
            .collect();
        form.for_each_edge(|i, j, coupling| {
            let (coupling, i, j) = (scale.apply(coupling), panels.place(i), panels.place(j));
            for ((source, row), (target, column)) in [(i, j), (j, i)] {
                let shift = shifts[panels.blocks[source].layer][panels.blocks[target].layer];
                let square = panels.blocks[source].first_square + target.wrapping_add(shift);
                *panels.squares[square][row].get_mut(column) += coupling;
            }
        });
        panels
    }

    fn zeros(form: &BitForm) -> Self {
        let graph = &form.model.graph;
        let mut layers: Vec<Range<usize>> = Vec::new();
        for layer in &graph.layers {
            let first = layers.last().map_or(0, |blocks| blocks.end);
            layers.push(first..first + layer.size().div_ceil(BLOCK));
        }
        // The pairs are sorted, so each layer's targets come out in order.
        let mut targets = vec![Vec::new(); layers.len()];
        for (a, b) in graph.coupled_layers() {
            targets[a].extend(layers[b].clone());
            if a != b {
                targets[b].extend(layers[a].clone());
            }
        }
        let (mut blocks, mut slots, mut squares) = (Vec::new(), Vec::new(), 0);
        for (id, layer) in graph.layers.iter().enumerate() {
            slots.extend((0..layer.size()).map(|position| (blocks.len() * BLOCK + position) as u32));
            for first in layer.units().step_by(BLOCK) {
                blocks.push(Block {
                    units: first..layer.units().end.min(first + BLOCK),
                    layer: id,
                    first_square: squares,
                });
                squares += targets[id].len();
            }
        }
        let (squares, linear) = (vec![[Strip::ZERO; BLOCK]; squares], vec![Strip::ZERO; blocks.len()]);
        Self { blocks, layers, targets, squares, linear, slots }
    }

    /// A unit's block, and its position there.
    #[inline(always)]
    pub fn place(&self, unit: usize) -> (usize, usize) {
        let slot = self.slots[unit] as usize;
        (slot / BLOCK, slot % BLOCK)
    }

    /// The couplings among a block's own units, if its layer has any.
    pub fn within(&self, block: usize) -> Option<&Square> {
        let Block { layer, first_square, .. } = self.blocks[block];
        Some(&self.squares[first_square + self.targets[layer].binary_search(&block).ok()?])
    }

    /// Brings the gaps of some chains up to date after units of `block` have flipped.
    ///
    /// `flips` and `on` hold a word for each chain. `gaps` holds every block of one chain, then of the next.
    #[inline(always)]
    pub fn spread<S: Simd>(&self, simd: S, block: usize, flips: &[u64], on: &[u64], gaps: &mut [Strip]) {
        let Block { layer, first_square, .. } = self.blocks[block];
        let targets = &self.targets[layer];
        let squares = &self.squares[first_square..][..targets.len()];
        let mut done = 0;
        // Two strips of sums take half the registers of AVX-512; one takes half of AVX2's.
        if S::f32s::LEN == 16 {
            done = self.spread_tiles::<S, 2>(simd, targets, squares, flips, on, gaps);
        }
        self.spread_tiles::<S, 1>(simd, &targets[done..], &squares[done..], flips, on, gaps);
    }

    /// Handles the targets `N` at a time, and returns how many that covered.
    #[inline(always)]
    fn spread_tiles<S: Simd, const N: usize>(
        &self,
        simd: S,
        targets: &[usize],
        squares: &[Square],
        flips: &[u64],
        on: &[u64],
        gaps: &mut [Strip],
    ) -> usize {
        let flips = &flips[..gaps.len() / self.blocks.len()];
        let wanted = flips.iter().fold(0, |wanted, flips| wanted | flips);
        let share = (wanted.count_ones() as usize).div_ceil(flips.len());
        for (targets, squares) in targets.as_chunks::<N>().0.iter().zip(squares.as_chunks::<N>().0) {
            // Rows are read out of order, which the processor cannot foresee, so each chain fetches some of the next tile.
            let (next_tile, mut unfetched) = (squares.as_ptr_range().end.cast::<Strip>(), ones(wanted));
            for ((gaps, &flips), &on) in gaps.chunks_exact_mut(self.blocks.len()).zip(flips).zip(on) {
                for row in unfetched.by_ref().take(share) {
                    (0..N).for_each(|tile| prefetch(next_tile.wrapping_add(tile * BLOCK + row)));
                }
                if flips == 0 {
                    continue;
                }
                let mut sums = [[f32x16::splat(simd, 0.0); 4]; N];
                for tile in 0..N {
                    sums[tile] = gaps[targets[tile]].load(simd);
                }
                for row in ones(flips) {
                    for tile in 0..N {
                        squares[tile][row].add_to(simd, &mut sums[tile], sign_of(on, row));
                    }
                }
                for tile in 0..N {
                    gaps[targets[tile]].store(sums[tile]);
                }
            }
        }
        targets.len() / N * N
    }
}
