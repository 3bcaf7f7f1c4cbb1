//! A group of chains, swept one block of 64 units at a time.

use ebmc_core::bits::{LANES, low_bits, transpose};
use ebmc_core::graph::Dynamics;
use fearless_simd::{dispatch, f32x16, prelude::*};

use super::decide::{BlockSweep, independent_flips, sign_of};
use super::gaps::GapCache;
use super::panels::{BLOCK, Panels};
use super::row::Row;
use crate::gaps::GapContext;
use crate::scale::REFRESH_INTERVAL;
use crate::threshold::FlipRule;
use crate::xoshiro::XoshiroState;
use crate::{Archive, Chains, Pass, Start, Strip, Unsupported, UpdateMode, Vector};

/// One block of units in every chain: a word for each chain, a bit for each unit.
type BlockBits = [u64; LANES];

pub struct DenseChains<'e, R> {
    context: &'e GapContext<'e>,
    panels: &'e Panels<R>,
    on: Vec<BlockBits>,
    free: Vec<BlockBits>,
    gaps: GapCache<R>,
    sweeps: Vec<BlockSweep>,
    rng_state: Vec<XoshiroState>,
    /// Each chain's thresholds for one block.
    thresholds: Vec<[Vector; 4]>,
    /// Each chain's multiple of the temperature, under tempering.
    temperature_ratios: Vec<f32>,
    /// For each unit, if there are any.
    logit_offsets: Vec<f32>,
    /// The passes since the states were written.
    passes: usize,
}

impl<'e, R: Row> DenseChains<'e, R> {
    pub fn new(context: &'e GapContext, panels: &'e Panels<R>, Start { states, free, mut streams }: Start) -> Self {
        Self {
            context,
            panels,
            on: by_block(panels, &states),
            free: by_block(panels, &free.unwrap_or_else(|| vec![low_bits(streams.len()); states.len()])),
            gaps: GapCache::NONE,
            sweeps: vec![BlockSweep::DONE; streams.len().min(BlockSweep::INTERLEAVED)],
            rng_state: streams.iter_mut().map(XoshiroState::all_from).collect(),
            thresholds: vec![[Vector::ZERO; 4]; streams.len()],
            temperature_ratios: Vec::new(),
            logit_offsets: Vec::new(),
            passes: 0,
        }
    }

    /// Kept out of line, since the kernel is long and every kind of pass calls it.
    #[inline(never)]
    fn propagate(&mut self, block: usize, flips: &BlockBits) {
        let flips = &flips[..self.rng_state.len()];
        dispatch!(self.context.simd.level, simd => self.gaps.propagate(simd, self.panels, block, flips, &self.on[block]));
    }

    #[inline(never)]
    fn draw(&mut self, rule: FlipRule, units: impl Iterator<Item = usize>) {
        rule.draw(self.context.simd, &mut self.rng_state, self.thresholds.as_flattened_mut());
        if !self.logit_offsets.is_empty() {
            let mut offsets = Strip::ZERO;
            for (offset, unit) in offsets.floats_mut().iter_mut().zip(units) {
                *offset = self.logit_offsets[unit];
            }
            dispatch!(self.context.simd.level, simd => for thresholds in &mut self.thresholds {
                for (thresholds, offsets) in thresholds.iter_mut().zip(offsets.load(simd)) {
                    thresholds.store(thresholds.load(simd) - offsets * rule.temperature());
                }
            });
        }
        if self.temperature_ratios.is_empty() {
            return;
        }
        dispatch!(self.context.simd.level, simd => {
            for (thresholds, &ratio) in self.thresholds.iter_mut().zip(&self.temperature_ratios) {
                for thresholds in thresholds {
                    thresholds.scale(f32x16::splat(simd, ratio));
                }
            }
        });
    }

    fn recompute_gaps(&mut self, by_block: bool) {
        self.gaps.reset(&self.panels.linear, self.rng_state.len(), by_block);
        for block in 0..self.on.len() {
            self.propagate(block, &self.on[block].clone());
        }
    }

    /// Flips units of a block, and returns the lanes of the chains that changed.
    fn flip(&mut self, block: usize, flips: &BlockBits) -> u64 {
        let mut changed = 0;
        for (chain, (on, flips)) in self.on[block].iter_mut().zip(flips).enumerate() {
            *on ^= flips;
            changed |= u64::from(*flips != 0) << chain;
        }
        self.propagate(block, flips);
        changed
    }

    /// Decides a block's units in order, for every chain.
    #[inline(always)]
    fn decide_block<S: Simd>(&mut self, simd: S, block: usize, rule: FlipRule) -> BlockBits {
        let gaps = &mut self.gaps;
        let on = &self.on[block];
        let free = &self.free[block];
        let mut flips = [0; LANES];
        let Some(within) = self.panels.within(block) else {
            for (chain, thresholds) in self.thresholds.iter().enumerate() {
                flips[chain] = independent_flips(simd, rule, gaps.of(block, chain).floats(simd), on[chain], thresholds)
                    & free[chain];
            }
            return flips;
        };
        for (batch, flips) in flips[..self.rng_state.len()].chunks_mut(BlockSweep::INTERLEAVED).enumerate() {
            let sweeps = &mut self.sweeps[..flips.len()];
            for (sweep, chain) in sweeps.iter_mut().zip(batch * BlockSweep::INTERLEAVED..) {
                sweep.begin(rule, gaps.of(block, chain).floats(simd), on[chain], free[chain], &self.thresholds[chain]);
            }
            BlockSweep::finish(simd, rule, sweeps, within);
            flips.iter_mut().zip(sweeps).for_each(|(flips, sweep)| *flips = sweep.flips);
        }
        flips
    }

    fn update_layers(&mut self, layers: &[usize], rule: FlipRule) -> u64 {
        let mut changed = 0;
        let panels = self.panels;
        for block in layers.iter().flat_map(|&layer| panels.layers[layer].clone()) {
            self.draw(rule, panels.blocks[block].units.clone());
            let flips = dispatch!(self.context.simd.level, simd => rule.specialised_by_test(
                #[inline(always)]
                |rule| self.decide_block(simd, block, rule)
            ));
            changed |= self.flip(block, &flips);
        }
        changed
    }

    /// Tests one unit at a time, which serves any order and can check the sign of a gap in f64.
    #[inline(always)]
    fn update_units<S: Simd>(&mut self, simd: S, pass: &Pass, rule: FlipRule) -> u64 {
        let blocks = self.on.len();
        let panels = self.panels;
        let mut deferred = vec![[0; LANES]; if pass.mode == UpdateMode::Synchronous { blocks } else { 0 }];
        let mut changed = 0;
        // Every chain updates these units before the next ones, so that their rows stay in cache.
        for units in pass.units.chunks(BLOCK) {
            self.draw(rule, units.iter().map(|&unit| unit as usize));
            for (chain, thresholds) in self.thresholds.iter().enumerate() {
                for (draw, &unit) in units.iter().enumerate() {
                    let (block, position) = panels.place(unit as usize);
                    let bit = 1 << position;
                    let mut gap = self.gaps.of(block, chain).at(position);
                    if self.free[block][chain] & bit == 0 {
                        continue;
                    }
                    if rule.rounding_bound.is_some_and(|rounding_bound| gap.abs() <= rounding_bound) {
                        gap = self.context.exact_sign(unit as usize, &|other| {
                            let (block, position) = panels.place(other);
                            self.on[block][chain] >> position & 1 == 1
                        });
                    }
                    let delta_energy = gap * sign_of(self.on[block][chain], position);
                    if !rule.flips_one(delta_energy, thresholds[draw / 16].0[draw % 16]) {
                        continue;
                    }
                    changed |= 1 << chain;
                    if let Some(deferred) = deferred.get_mut(block) {
                        deferred[chain] |= bit;
                    } else {
                        self.on[block][chain] ^= bit;
                        self.gaps.propagate_one(
                            simd,
                            panels,
                            (block, position),
                            chain,
                            self.on[block][chain] & bit != 0,
                        );
                    }
                }
            }
        }
        for (block, flips) in deferred.iter().enumerate() {
            self.flip(block, flips);
        }
        changed
    }
}

fn by_block<R>(panels: &Panels<R>, lanes: &[u64]) -> Vec<BlockBits> {
    let blocks = panels.blocks.iter().map(|block| {
        let mut bits = [0; LANES];
        bits[..block.units.len()].copy_from_slice(&lanes[block.units.clone()]);
        transpose(&mut bits);
        bits
    });
    blocks.collect()
}

impl<R: Row> Chains for DenseChains<'_, R> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let drifts = self.context.scale.rounding.is_some();
        if self.passes == 0 || drifts && self.passes.is_multiple_of(REFRESH_INTERVAL) {
            self.recompute_gaps(pass.mode != UpdateMode::OneByOne);
        }
        self.passes += 1;
        let rule = self.context.rule(dynamics, temperature);
        match &pass.mode {
            UpdateMode::ByLayer(layers) if rule.rounding_bound.is_none() => self.update_layers(layers, rule),
            UpdateMode::ByLayer(_) | UpdateMode::OneByOne | UpdateMode::Synchronous => {
                dispatch!(self.context.simd.level, simd => self.update_units(simd, pass, rule))
            }
        }
    }

    fn set_temperature_ratios(&mut self, ratios: &[f32]) -> Result<(), Unsupported> {
        ratios.clone_into(&mut self.temperature_ratios);
        Ok(())
    }

    fn set_logit_offsets(&mut self, offsets: &[f32]) -> Result<(), Unsupported> {
        offsets.clone_into(&mut self.logit_offsets);
        Ok(())
    }

    fn write(&mut self, states: &[u64]) {
        self.on = by_block(self.panels, states);
        self.passes = 0;
    }

    fn archive(&mut self, archive: &mut Archive) {
        archive.list(&mut self.rng_state);
        archive.value(&mut self.passes);
        self.gaps.archive(archive);
    }

    fn read(&self, states: &mut [u64]) {
        for (block, &(mut bits)) in self.panels.blocks.iter().zip(&self.on) {
            transpose(&mut bits);
            states[block.units.clone()].copy_from_slice(&bits[..block.units.len()]);
        }
    }
}
