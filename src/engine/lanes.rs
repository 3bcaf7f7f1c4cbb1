//! Chains across the vector lanes: a unit's state is one bit for each chain, and each neighbour is one masked add.

use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*};

use super::threshold::rise;
use super::xoshiro::{Seeds, Xoshiro};
use super::{Chains, Engine, Manner, Pass, Rule, Scale, Start};
use crate::bits::{low_bits, ones};
use crate::graph::Dynamics;
use crate::model::{Adjacency, BitForm};

pub struct Rows {
    linear: Vec<f32>,
    couplings: Couplings,
}

enum Couplings {
    Sparse(Adjacency<(u32, f32)>),
    /// units x units
    Matrix(Vec<f32>),
}

impl Rows {
    pub fn sparse(form: &BitForm, scale: &Scale) -> Self {
        let entry = |neighbour, coupling| (neighbour, scale.apply(coupling));
        Self::new(
            form,
            scale,
            Couplings::Sparse(Adjacency::new(form.units(), |visit| form.for_each_edge(visit), entry)),
        )
    }

    pub fn matrix(form: &BitForm, scale: &Scale) -> Self {
        let units = form.units();
        let mut matrix = vec![0.0; units * units];
        form.for_each_edge(|i, j, coupling| {
            matrix[i * units + j] += scale.apply(coupling);
            matrix[j * units + i] += scale.apply(coupling);
        });
        Self::new(form, scale, Couplings::Matrix(matrix))
    }

    fn new(form: &BitForm, scale: &Scale, couplings: Couplings) -> Self {
        Self { linear: form.linear.iter().map(|&linear| scale.apply(linear)).collect(), couplings }
    }

    #[inline(always)]
    fn gaps<S: Simd, const V: usize>(&self, simd: S, unit: usize, states: &[Word<V>]) -> [f32x16<S>; V] {
        let mut gaps = [f32x16::splat(simd, self.linear[unit]); V];
        match &self.couplings {
            Couplings::Sparse(rows) => {
                for &(neighbour, coupling) in rows.row(unit) {
                    add_where_on(simd, &mut gaps, coupling, &states[neighbour as usize]);
                }
            }
            Couplings::Matrix(matrix) => {
                for (&coupling, on) in matrix[unit * states.len()..][..states.len()].iter().zip(states) {
                    add_where_on(simd, &mut gaps, coupling, on);
                }
            }
        }
        gaps
    }
}

#[inline(always)]
fn add_where_on<S: Simd, const V: usize>(simd: S, gaps: &mut [f32x16<S>; V], coupling: f32, on: &Word<V>) {
    for (gap, &on) in gaps.iter_mut().zip(on) {
        *gap = mask32x16::from_bitmask(simd, on.into()).select(*gap + coupling, *gap);
    }
}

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
    match start.streams.len() {
        ..=16 => Box::new(LaneChains::<1>::new(engine, rows, start)),
        17..=32 => Box::new(LaneChains::<2>::new(engine, rows, start)),
        _ => Box::new(LaneChains::<4>::new(engine, rows, start)),
    }
}

struct LaneChains<'e, const V: usize> {
    engine: &'e Engine<'e>,
    rows: &'e Rows,
    /// The lanes that hold a chain.
    in_use: u64,
    states: Vec<Word<V>>,
    free: Option<Vec<u64>>,
    seeds: [Seeds; V],
}

impl<'e, const V: usize> LaneChains<'e, V> {
    fn new(engine: &'e Engine, rows: &'e Rows, Start { states, free, mut streams }: Start) -> Self {
        let in_use = low_bits(streams.len());
        let mut sixteens = streams.chunks_mut(16);
        let seeds = std::array::from_fn(|_| Seeds::one_for_each(sixteens.next().unwrap_or_default()));
        Self { engine, rows, in_use, states: states.into_iter().map(split).collect(), free, seeds }
    }

    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, pass: &Pass, rule: Rule) -> u64 {
        let mut generators = [Xoshiro::load(simd, &self.seeds[0]); V];
        for (generator, seeds) in generators.iter_mut().zip(&self.seeds) {
            *generator = Xoshiro::load(simd, seeds);
        }
        let together = pass.manner == Manner::Together;
        let mut postponed = vec![0; if together { pass.units.len() } else { 0 }];
        let (states, free) = (self.states.as_mut_slice(), self.free.as_deref());
        let mut changed = 0;
        for (position, &unit) in pass.units.iter().enumerate() {
            let unit = unit as usize;
            let free = free.map_or(self.in_use, |free| free[unit]);
            let mut gaps = self.rows.gaps(simd, unit, states);
            let (on, mut flips) = (states[unit], [0; V]);
            for vector in 0..V {
                if let Some(doubt) = rule.doubt {
                    let doubtful = gaps[vector].abs().simd_le(doubt).to_bitmask() & free >> (16 * vector);
                    if doubtful != 0 {
                        gaps[vector] =
                            settle(self.engine, *gaps[vector], doubtful, unit, vector, states).simd_into(simd);
                    }
                }
                let threshold = rule.draw(simd, &mut generators[vector]);
                flips[vector] = rule.flips(rise(simd, gaps[vector], on[vector]), threshold).to_bitmask() as u16;
            }
            let flips = join(flips) & free;
            changed |= flips;
            if together {
                postponed[position] = flips;
            } else {
                states[unit] = split(join(on) ^ flips);
            }
        }
        for (&unit, flips) in pass.units.iter().zip(postponed) {
            states[unit as usize] = split(join(states[unit as usize]) ^ flips);
        }
        for (seeds, generator) in self.seeds.iter_mut().zip(generators) {
            *seeds = generator.save();
        }
        changed
    }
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

impl<const V: usize> Chains for LaneChains<'_, V> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let rule = Rule::new(dynamics, temperature, &self.engine.scale);
        // Restating what the rule holds lets the compiler make a loop without branches for each common case.
        dispatch!(self.engine.simd.level, simd => match (rule.dynamics, rule.doubt) {
            (Dynamics::Gibbs, None) => self.run(simd, pass, rule.known(Dynamics::Gibbs)),
            (Dynamics::Metropolis, None) => self.run(simd, pass, rule.known(Dynamics::Metropolis)),
            _ => self.run(simd, pass, rule),
        })
    }

    fn read(&self, states: &mut [u64]) {
        for (lanes, &word) in states.iter_mut().zip(&self.states) {
            *lanes = join(word);
        }
    }
}
