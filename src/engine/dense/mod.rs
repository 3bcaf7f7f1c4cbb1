//! Units across the vector lanes: each chain keeps every unit's gap, and adds a row of weights only on a flip.

mod decide;
mod gaps;
mod panels;
mod row;

use fearless_simd::{dispatch, f32x16, prelude::*};

use self::decide::{Walk, at_once, sign_of};
use self::gaps::Gaps;
use self::panels::BLOCK;
pub use self::panels::Panels;
use self::row::Row;
pub use self::row::Shorts;
use super::scale::REFRESH_INTERVAL;
use super::xoshiro::Seeds;
use super::{Chains, Engine, Manner, Pass, Rule, Start, Vector};
use crate::bits::{LANES, low_bits, transpose};
use crate::graph::Dynamics;

/// One block of units in every chain: a word for each chain, a bit for each unit.
type BlockBits = [u64; LANES];

pub struct DenseChains<'e, R> {
    engine: &'e Engine<'e>,
    panels: &'e Panels<R>,
    on: Vec<BlockBits>,
    free: Vec<BlockBits>,
    gaps: Gaps<R>,
    walks: Vec<Walk>,
    seeds: Vec<Seeds>,
    /// Those of one block, for each chain.
    thresholds: Vec<[Vector; 4]>,
    /// Each chain's share of the temperature, if they differ.
    shares: Vec<f32>,
    passes: usize,
}

impl<'e, R: Row> DenseChains<'e, R> {
    pub fn new(engine: &'e Engine, panels: &'e Panels<R>, Start { states, free, mut streams }: Start) -> Self {
        let by_block = |lanes: &[u64]| {
            let blocks = panels.blocks.iter().map(|block| {
                let mut bits = [0; LANES];
                bits[..block.units.len()].copy_from_slice(&lanes[block.units.clone()]);
                transpose(&mut bits);
                bits
            });
            blocks.collect()
        };
        Self {
            engine,
            panels,
            on: by_block(&states),
            free: by_block(&free.unwrap_or_else(|| vec![low_bits(streams.len()); states.len()])),
            gaps: Gaps::NONE,
            walks: vec![Walk::DONE; streams.len().min(Walk::ABREAST)],
            seeds: streams.iter_mut().map(Seeds::all_from).collect(),
            thresholds: vec![[Vector::ZERO; 4]; streams.len()],
            shares: Vec::new(),
            passes: 0,
        }
    }

    /// Kept out of line, since the kernel is long and every kind of pass calls it.
    #[inline(never)]
    fn spread(&mut self, block: usize, flips: &BlockBits) {
        let flips = &flips[..self.seeds.len()];
        dispatch!(self.engine.simd.level, simd => self.gaps.spread(simd, self.panels, block, flips, &self.on[block]));
    }

    fn draw(&mut self, rule: Rule) {
        rule.draw(self.engine.simd, &mut self.seeds, self.thresholds.as_flattened_mut());
        if self.shares.is_empty() {
            return;
        }
        dispatch!(self.engine.simd.level, simd => {
            for (thresholds, &share) in self.thresholds.iter_mut().zip(&self.shares) {
                for thresholds in thresholds {
                    thresholds.scale(f32x16::splat(simd, share));
                }
            }
        });
    }

    fn recompute_gaps(&mut self, by_block: bool) {
        self.gaps.reset(&self.panels.linear, self.seeds.len(), by_block);
        for block in 0..self.on.len() {
            self.spread(block, &self.on[block].clone());
        }
    }

    /// Flips units of a block, and returns the lanes of the chains that changed.
    fn flip(&mut self, block: usize, flips: &BlockBits) -> u64 {
        let mut changed = 0;
        for (chain, (on, flips)) in self.on[block].iter_mut().zip(flips).enumerate() {
            *on ^= flips;
            changed |= u64::from(*flips != 0) << chain;
        }
        self.spread(block, flips);
        changed
    }

    /// Decides a block's units in order, for every chain.
    #[inline(always)]
    fn decide_block<S: Simd>(&mut self, simd: S, block: usize, rule: Rule) -> BlockBits {
        let (gaps, on, free, mut flips) = (&mut self.gaps, &self.on[block], &self.free[block], [0; LANES]);
        let Some(within) = self.panels.within(block) else {
            for (chain, thresholds) in self.thresholds.iter().enumerate() {
                flips[chain] =
                    at_once(simd, rule, gaps.of(block, chain).floats(simd), on[chain], thresholds) & free[chain];
            }
            return flips;
        };
        for (batch, flips) in flips[..self.seeds.len()].chunks_mut(Walk::ABREAST).enumerate() {
            let walks = &mut self.walks[..flips.len()];
            for (walk, chain) in walks.iter_mut().zip(batch * Walk::ABREAST..) {
                walk.begin(rule, gaps.of(block, chain).floats(simd), on[chain], free[chain], &self.thresholds[chain]);
            }
            Walk::finish(simd, rule, walks, within);
            flips.iter_mut().zip(walks).for_each(|(flips, walk)| *flips = walk.flips);
        }
        flips
    }

    fn update_layers(&mut self, layers: &[usize], rule: Rule) -> u64 {
        let (mut changed, panels) = (0, self.panels);
        for block in layers.iter().flat_map(|&layer| panels.layers[layer].clone()) {
            self.draw(rule);
            let flips = dispatch!(self.engine.simd.level, simd => { rule.specialised(#[inline(always)] |rule| self.decide_block(simd, block, rule)) });
            changed |= self.flip(block, &flips);
        }
        changed
    }

    /// Tests one unit at a time, which serves any order and can settle doubtful gaps.
    #[inline(always)]
    fn update_units<S: Simd>(&mut self, simd: S, pass: &Pass, rule: Rule) -> u64 {
        let (blocks, panels) = (self.on.len(), self.panels);
        let mut postponed = vec![[0; LANES]; if pass.manner == Manner::Together { blocks } else { 0 }];
        let mut changed = 0;
        // Chains take turns within a stretch of units, whose rows then stay in cache.
        for units in pass.units.chunks(BLOCK) {
            self.draw(rule);
            for (chain, thresholds) in self.thresholds.iter().enumerate() {
                for (draw, &unit) in units.iter().enumerate() {
                    let (block, position) = panels.place(unit as usize);
                    let (bit, mut gap) = (1 << position, self.gaps.of(block, chain).at(position));
                    if self.free[block][chain] & bit == 0 {
                        continue;
                    }
                    if rule.doubt.is_some_and(|doubt| gap.abs() <= doubt) {
                        gap = self.engine.exact_sign(unit as usize, &|other| {
                            let (block, position) = panels.place(other);
                            self.on[block][chain] >> position & 1 == 1
                        });
                    }
                    let rise = gap * sign_of(self.on[block][chain], position);
                    if !rule.flips_one(rise, thresholds[draw / 16].0[draw % 16]) {
                        continue;
                    }
                    changed |= 1 << chain;
                    if let Some(postponed) = postponed.get_mut(block) {
                        postponed[chain] |= bit;
                    } else {
                        self.on[block][chain] ^= bit;
                        self.gaps.spread_one(simd, panels, (block, position), chain, self.on[block][chain] & bit != 0);
                    }
                }
            }
        }
        for (block, flips) in postponed.iter().enumerate() {
            self.flip(block, flips);
        }
        changed
    }
}

impl<R: Row> Chains for DenseChains<'_, R> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let drifts = self.engine.scale.rounding.is_some();
        if self.passes == 0 || drifts && self.passes.is_multiple_of(REFRESH_INTERVAL) {
            self.recompute_gaps(pass.manner != Manner::Scattered);
        }
        self.passes += 1;
        let rule = Rule::new(dynamics, temperature, &self.engine.scale);
        match &pass.manner {
            Manner::ByLayer(layers) if rule.doubt.is_none() => self.update_layers(layers, rule),
            _ => dispatch!(self.engine.simd.level, simd => self.update_units(simd, pass, rule)),
        }
    }

    fn cool(&mut self, shares: &[f32]) {
        shares.clone_into(&mut self.shares);
    }

    fn read(&self, states: &mut [u64]) {
        for (block, &(mut bits)) in self.panels.blocks.iter().zip(&self.on) {
            transpose(&mut bits);
            states[block.units.clone()].copy_from_slice(&bits[..block.units.len()]);
        }
    }
}
