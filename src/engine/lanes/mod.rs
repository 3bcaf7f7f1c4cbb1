//! Chains across the vector lanes: a unit's state is one bit for each chain, and each neighbour is one masked add.

pub mod overlaps;
mod rows;

use fearless_simd::{dispatch, f32x16, prelude::*};

use self::overlaps::Overlaps;
pub use self::rows::Rows;
use self::rows::{Table, Weight};

use super::xoshiro::Seeds;
use super::{Chains, Engine, Manner, Pass, Rule, Start, Vector};
use crate::bits::{low_bits, ones};
use crate::graph::{Dynamics, Patterns};

/// Thresholds are drawn this many vectors at a time.
const BATCH_VECTORS: usize = 192;

/// One unit in `V` vectors of 16 chains.
type Word<const V: usize> = [u16; V];

#[inline(always)]
fn split<const V: usize>(lanes: u64) -> Word<V> {
    std::array::from_fn(|vector| (lanes >> (16 * vector)) as u16)
}

#[inline(always)]
fn join<const V: usize>(word: Word<V>) -> u64 {
    word.iter().rev().fold(0, |lanes, &part| lanes << 16 | u64::from(part))
}

pub fn start<'e>(engine: &'e Engine, rows: &'e Rows, start: Start) -> Box<dyn Chains + 'e> {
    match rows {
        Rows::Floats(table) => narrowest(engine, table, start),
        Rows::Bytes(table) => narrowest(engine, table, start),
    }
}

fn narrowest<'e, W: Weight>(engine: &'e Engine, table: &'e Table<W>, start: Start) -> Box<dyn Chains + 'e> {
    match start.streams.len() {
        ..=16 => LaneChains::<_, 1>::boxed(engine, table.view(), start),
        17..=32 => LaneChains::<_, 2>::boxed(engine, table.view(), start),
        _ => LaneChains::<_, 4>::boxed(engine, table.view(), start),
    }
}

pub fn start_on_overlaps<'e>(engine: &'e Engine, patterns: &'e Patterns, start: Start) -> Box<dyn Chains + 'e> {
    match start.streams.len() {
        chains @ ..=16 => LaneChains::<_, 1>::boxed(engine, Overlaps::new(patterns, &start.states, chains), start),
        chains => LaneChains::<_, 4>::boxed(engine, Overlaps::new(patterns, &start.states, chains), start),
    }
}

/// Where the gaps come from.
trait Fields<const V: usize>: Send {
    fn gaps<S: Simd>(&self, simd: S, unit: usize, states: &[Word<V>]) -> [f32x16<S>; V];

    #[inline(always)]
    fn note_flips<S: Simd>(&mut self, _simd: S, _unit: usize, _flips: Word<V>, _was: Word<V>) {}
}

struct LaneChains<'e, F, const V: usize> {
    engine: &'e Engine<'e>,
    fields: F,
    /// The lanes that hold a chain.
    in_use: u64,
    states: Vec<Word<V>>,
    free: Option<Vec<u64>>,
    seeds: [Seeds; V],
    thresholds: Vec<Vector>,
    /// Each lane's share of the temperature, if they differ.
    shares: Option<[Vector; V]>,
}

impl<'e, F: Fields<V> + 'e, const V: usize> LaneChains<'e, F, V> {
    fn boxed(engine: &'e Engine, fields: F, Start { states, free, mut streams }: Start) -> Box<dyn Chains + 'e> {
        let in_use = low_bits(streams.len());
        let mut sixteens = streams.chunks_mut(16);
        let seeds = std::array::from_fn(|_| Seeds::one_for_each(sixteens.next().unwrap_or_default()));
        Box::new(Self {
            engine,
            fields,
            in_use,
            states: states.into_iter().map(split).collect(),
            free,
            seeds,
            thresholds: vec![Vector::ZERO; BATCH_VECTORS],
            shares: None,
        })
    }

    /// Updates a batch of units in order, or only notes their flips. Returns the lanes of the chains that change.
    #[inline(always)]
    fn decide<S: Simd>(&mut self, simd: S, units: &[u32], rule: Rule, mut postponed: Option<&mut Vec<u64>>) -> u64 {
        let mut changed = 0;
        let thresholds = &mut self.thresholds[..V * units.len()];
        rule.draw(self.engine.simd, &mut self.seeds, thresholds);
        for (run, shares) in thresholds.chunks_exact_mut(units.len()).zip(self.shares.iter().flatten()) {
            for thresholds in run {
                thresholds.scale(shares.load(simd));
            }
        }
        let (states, free, in_use) = (self.states.as_mut_slice(), self.free.as_deref(), self.in_use);
        let mut runs = thresholds.chunks_exact(units.len());
        let runs: [&[Vector]; V] = std::array::from_fn(|_| runs.next().expect("a run for each vector"));
        for (position, &unit) in units.iter().enumerate() {
            let unit = unit as usize;
            let free = free.map_or(in_use, |free| free[unit]);
            let mut gaps = self.fields.gaps(simd, unit, states);
            let mut flips = [0; V];
            for (vector, gaps) in gaps.iter_mut().enumerate() {
                if let Some(doubt) = rule.doubt {
                    let doubtful = gaps.abs().simd_le(doubt).to_bitmask() & free >> (16 * vector);
                    if doubtful != 0 {
                        *gaps = settle(self.engine, **gaps, doubtful, unit, vector, states).simd_into(simd);
                    }
                }

                flips[vector] = rule.flips(simd, *gaps, states[unit][vector], &runs[vector][position]);
            }
            let flips = join(flips) & free;
            changed |= flips;
            // Only Hopfield updates can be synchronous, and saying so keeps the call out of the other rules' loops.
            match &mut postponed {
                Some(postponed) if rule.is_hopfield() => postponed.push(flips),
                _ => flip(simd, &mut self.fields, unit, &mut states[unit], flips),
            }
        }
        changed
    }
}

#[inline(always)]
fn flip<S: Simd, const V: usize>(simd: S, fields: &mut impl Fields<V>, unit: usize, state: &mut Word<V>, flips: u64) {
    fields.note_flips(simd, unit, split(flips), *state);
    *state = split(join(*state) ^ flips);
}

/// Replaces the doubtful gaps of one vector with their true signs.
#[cold]
#[inline(never)]
fn settle<const V: usize>(
    engine: &Engine,
    mut gaps: [f32; 16],
    doubtful: u64,
    unit: usize,
    vector: usize,
    states: &[Word<V>],
) -> [f32; 16] {
    for lane in ones(doubtful) {
        gaps[lane] = engine.exact_sign(unit, &|other| states[other][vector] >> lane & 1 == 1);
    }
    gaps
}

impl<'e, F: Fields<V> + 'e, const V: usize> Chains for LaneChains<'e, F, V> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let rule = Rule::new(dynamics, temperature, &self.engine.scale);
        let (mut changed, mut postponed) = (0, (pass.manner == Manner::Together).then(Vec::new));
        for units in pass.units.chunks(BATCH_VECTORS / V) {
            changed |= dispatch!(self.engine.simd.level, simd => {
                rule.specialised(#[inline(always)] |rule| self.decide(simd, units, rule, postponed.as_mut()))
            });
        }
        for (&unit, flips) in pass.units.iter().zip(postponed.into_iter().flatten()) {
            let unit = unit as usize;
            dispatch!(self.engine.simd.level, simd => flip(simd, &mut self.fields, unit, &mut self.states[unit], flips));
        }
        changed
    }

    fn cool(&mut self, shares: &[f32]) {
        self.shares = Some(std::array::from_fn(|vector| Vector(shares.as_chunks().0[vector])));
    }

    fn read(&self, states: &mut [u64]) {
        for (lanes, &word) in states.iter_mut().zip(&self.states) {
            *lanes = join(word);
        }
    }
}
