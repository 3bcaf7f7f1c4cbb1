//! Hebbian gaps from each chain's overlaps with the p patterns, in place of a row of d weights.
//!
//! It keeps n_k, the sum of the spins on which pattern k is on, so that a unit meets only the patterns in which it is on.
//! With X = Σ x_i, the overlap is m_k = 2 n_k - X, and a unit that is on in K patterns has
//! d h = 4 Σ_on n_k - 2 Σ n_k - (2K - p) X - p x.

use fearless_simd::{f32x16, i32x16, mask32x16, prelude::*};

use super::{Fields, Word};
use crate::bits::{BitRows, ones};
use crate::engine::Measurement;
use crate::graph::Patterns;

/// One whole number for each chain.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Counts<const V: usize>([[i32; 16]; V]);

pub struct Overlaps<'p, const V: usize> {
    by_unit: &'p BitRows,
    sums: Vec<Counts<V>>,
    /// Σ n_k, and X
    total: Counts<V>,
    spins: Counts<V>,
}

fn spin_sum(state: &[u64], units: usize) -> i64 {
    2 * state.iter().map(|word| i64::from(word.count_ones())).sum::<i64>() - units as i64
}

pub fn measure(patterns: &Patterns, constant: f64, states: &[u64], chains: usize) -> Vec<Measurement> {
    let measurement = |state: &[u64]| Measurement {
        energy: constant + patterns.energy(state),
        magnetization: spin_sum(state, states.len()) as f64 / states.len() as f64,
    };
    BitRows::from_lanes(states, chains).iter().map(measurement).collect()
}

impl<'p, const V: usize> Overlaps<'p, V> {
    pub fn new(patterns: &'p Patterns, states: &[u64], chains: usize) -> Self {
        let none = Counts([[0; 16]; V]);
        let mut overlaps =
            Self { by_unit: &patterns.by_unit, sums: vec![none; patterns.rows.rows()], total: none, spins: none };
        for (chain, state) in BitRows::from_lanes(states, chains).iter().enumerate() {
            let (spins, vector, lane) = (spin_sum(state, states.len()), chain / 16, chain % 16);
            overlaps.spins.0[vector][lane] = spins as i32;
            for (sum, overlap) in overlaps.sums.iter_mut().zip(patterns.overlaps(state)) {
                sum.0[vector][lane] = ((overlap + spins) / 2) as i32;
                overlaps.total.0[vector][lane] += sum.0[vector][lane];
            }
        }
        overlaps
    }
}

impl<const V: usize> Counts<V> {
    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, vector: usize) -> i32x16<S> {
        self.0[vector].simd_into(simd)
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, terms: &[i32x16<S>; V], factor: i32) {
        for (vector, &terms) in terms.iter().enumerate() {
            self.0[vector] = *(self.vector(simd, vector) + if factor == 1 { terms } else { terms * factor });
        }
    }
}

#[inline(always)]
fn either<S: Simd>(simd: S, lanes: u16, set: i32, clear: i32) -> i32x16<S> {
    mask32x16::from_bitmask(simd, lanes.into()).select(i32x16::splat(simd, set), i32x16::splat(simd, clear))
}

impl<const V: usize> Fields<V> for Overlaps<'_, V> {
    /// In steps of 2 / d. A partial sum may wrap round, and the whole is right all the same, since it fits.
    #[inline(always)]
    fn gaps<S: Simd>(&self, simd: S, unit: usize, states: &[Word<V>]) -> [f32x16<S>; V] {
        let (mut sums, mut count, all) = ([i32x16::splat(simd, 0); V], 0, self.sums.len() as i32);
        for (&word, counts) in self.by_unit.row(unit).iter().zip(self.sums.chunks(64)) {
            count += word.count_ones() as i32;
            for pattern in ones(word) {
                for (vector, sum) in sums.iter_mut().enumerate() {
                    *sum += counts[pattern].vector(simd, vector);
                }
            }
        }
        let mut gaps = [f32x16::splat(simd, 0.0); V];
        for (vector, gap) in gaps.iter_mut().enumerate() {
            let others = (self.total.vector(simd, vector) << 1) + self.spins.vector(simd, vector) * (2 * count - all);
            *gap = ((sums[vector] << 2) - others - either(simd, states[unit][vector], all, -all)).to_float();
        }
        gaps
    }

    #[inline(always)]
    fn note_flips<S: Simd>(&mut self, simd: S, unit: usize, flips: Word<V>, was: Word<V>) {
        if flips == [0; V] {
            return;
        }
        let (mut changes, mut count) = ([i32x16::splat(simd, 0); V], 0);
        for (vector, change) in changes.iter_mut().enumerate() {
            *change = either(simd, flips[vector], -1, 0) & either(simd, was[vector], -2, 2);
        }
        for (&word, counts) in self.by_unit.row(unit).iter().zip(self.sums.chunks_mut(64)) {
            count += word.count_ones() as i32;
            for pattern in ones(word) {
                counts[pattern].add(simd, &changes, 1);
            }
        }
        self.total.add(simd, &changes, count);
        self.spins.add(simd, &changes, 1);
    }
}
