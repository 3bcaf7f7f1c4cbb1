//! Chains across the vector lanes: a unit's state is one bit for each chain, and each neighbour is one masked add.

mod rows;

use fearless_simd::{dispatch, prelude::*};

pub use self::rows::Rows;
use self::rows::{Table, Weight};

use super::xoshiro::Seeds;
use super::{Chains, Engine, Manner, Pass, Rule, Start, Vector};
use crate::bits::{low_bits, ones};
use crate::graph::Dynamics;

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
        ..=16 => Box::new(LaneChains::<W, 1>::new(engine, table, start)),
        17..=32 => Box::new(LaneChains::<W, 2>::new(engine, table, start)),
        _ => Box::new(LaneChains::<W, 4>::new(engine, table, start)),
    }
}

struct LaneChains<'e, W, const V: usize> {
    engine: &'e Engine<'e>,
    table: &'e Table<W>,
    /// The lanes that hold a chain.
    in_use: u64,
    states: Vec<Word<V>>,
    free: Option<Vec<u64>>,
    seeds: [Seeds; V],
    thresholds: Vec<Vector>,
    /// Each lane's share of the temperature, if they differ.
    shares: Option<[Vector; V]>,
}

impl<'e, W: Weight, const V: usize> LaneChains<'e, W, V> {
    fn new(engine: &'e Engine, table: &'e Table<W>, Start { states, free, mut streams }: Start) -> Self {
        let in_use = low_bits(streams.len());
        let mut sixteens = streams.chunks_mut(16);
        let seeds = std::array::from_fn(|_| Seeds::one_for_each(sixteens.next().unwrap_or_default()));
        Self {
            engine,
            table,
            in_use,
            states: states.into_iter().map(split).collect(),
            free,
            seeds,
            thresholds: vec![Vector::ZERO; BATCH_VECTORS],
            shares: None,
        }
    }

    /// Updates a batch of units in order, or only notes their flips. Returns the lanes of the chains that change.
    #[inline(always)]
    fn decide<S: Simd>(&mut self, simd: S, units: &[u32], rule: Rule, mut postponed: Option<&mut Vec<u64>>) -> u64 {
        let mut changed = 0;
        let thresholds = &mut self.thresholds[..V * units.len()];
        rule.draw(self.engine.simd, &mut self.seeds, thresholds);
        for (run, shares) in thresholds.chunks_exact_mut(units.len()).zip(self.shares.iter().flatten()) {
            run.iter_mut().for_each(|thresholds| thresholds.scale(shares));
        }
        let (states, free, in_use) = (self.states.as_mut_slice(), self.free.as_deref(), self.in_use);
        let table = self.table.view();
        let mut runs = thresholds.chunks_exact(units.len());
        let runs: [&[Vector]; V] = std::array::from_fn(|_| runs.next().expect("a run for each vector"));
        for (position, &unit) in units.iter().enumerate() {
            let unit = unit as usize;
            let free = free.map_or(in_use, |free| free[unit]);
            let mut gaps = W::gaps(simd, table, unit, states);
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
                _ => flip(&mut states[unit], flips),
            }
        }
        changed
    }
}

#[inline(always)]
fn flip<const V: usize>(state: &mut Word<V>, flips: u64) {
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

impl<W: Weight, const V: usize> Chains for LaneChains<'_, W, V> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let rule = Rule::new(dynamics, temperature, &self.engine.scale);
        let (mut changed, mut postponed) = (0, (pass.manner == Manner::Together).then(Vec::new));
        for units in pass.units.chunks(BATCH_VECTORS / V) {
            changed |= dispatch!(self.engine.simd.level, simd => {
                rule.specialised(#[inline(always)] |rule| self.decide(simd, units, rule, postponed.as_mut()))
            });
        }
        for (&unit, flips) in pass.units.iter().zip(postponed.into_iter().flatten()) {
            flip(&mut self.states[unit as usize], flips);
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
