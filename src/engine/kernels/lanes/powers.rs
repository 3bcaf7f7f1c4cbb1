//! Powers of many linear sums, such as a dense memory's overlaps with its patterns. The sums lie across the vector lanes,
//! so a chain that does not flip costs no write, and an idle lane costs nothing.
//!
//! The bottleneck is the multiplications in f64.

use bytemuck::{Pod, Zeroable};
use ebmc_core::bits::ones;
use ebmc_core::graph::{Graph, UnitKind};
use fearless_simd::{dispatch, f64x8, prelude::*};

use crate::SimdLevel;
use crate::term_kinds::PowerFamily;

/// A value for each of some sums. Each vector has its own total, to hide the latency of adding.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Part([[f64; 8]; 4]);

const PART: usize = 32;

pub struct PowerRows {
    exponent: u32,
    weight: f64,
    /// The sums when every unit is off.
    all_off: Vec<Part>,
    /// units x sums
    rises: Vec<Part>,
    /// No total is larger than this.
    pub magnitude: f64,
}

impl PowerRows {
    pub fn new(graph: &Graph, &PowerFamily { exponent, weight, ref sums }: &PowerFamily) -> Self {
        let kinds: Vec<UnitKind> = graph.kinds().collect();
        let parts = sums.len().div_ceil(PART);
        let mut all_off = vec![Part::zeroed(); parts];
        let mut rises = vec![Part::zeroed(); kinds.len() * parts];
        let mut magnitude = 0.0;
        for (index, polynomial) in sums.iter().enumerate() {
            let largest: f64 = polynomial.iter().map(|term| term.weight.abs()).sum();
            magnitude += weight.abs() * largest.powi(exponent as i32);
            // Sums of multiples of this are exact, and so do not drift.
            let grid = (largest.log2().ceil() - 51.0).exp2().max(f64::MIN_POSITIVE);
            let rounded = |value: f64| (value / grid).round() * grid;
            let constant = &mut bytemuck::cast_slice_mut::<_, f64>(&mut all_off)[index];
            for term in polynomial.iter() {
                let Some(literal) = term.literals.first() else {
                    *constant += rounded(term.weight);
                    continue;
                };
                let unit = literal.unit as usize;
                *constant += rounded(term.weight * literal.at(kinds[unit].low()));
                bytemuck::cast_slice_mut::<_, f64>(&mut rises)[unit * parts * PART + index] +=
                    rounded(term.rise(kinds[unit]));
            }
        }
        Self { exponent, weight, all_off, rises, magnitude }
    }

    fn rises_of(&self, unit: usize) -> &[Part] {
        &self.rises[unit * self.all_off.len()..][..self.all_off.len()]
    }
}

pub struct PowerSums<'r> {
    rows: &'r PowerRows,
    simd: SimdLevel,
    /// chains x sums
    sums: Vec<Part>,
    /// For each chain, the total of the powers.
    totals: Vec<f64>,
}

impl<'r> PowerSums<'r> {
    pub fn new(rows: &'r PowerRows, simd: SimdLevel) -> Self {
        Self { rows, simd, sums: Vec::new(), totals: Vec::new() }
    }

    pub fn reset(&mut self, states: &[u64], in_use: u64) {
        let rows = self.rows;
        self.sums = rows.all_off.repeat(in_use.count_ones() as usize);
        self.totals.clear();
        for sums in self.sums.chunks_exact_mut(rows.all_off.len()) {
            self.totals
                .push(dispatch!(self.simd.level, simd => moved::<_, false>(simd, rows, sums, &rows.all_off, 0.0)));
        }
        for (unit, &on) in states.iter().enumerate() {
            self.flip(unit, on & in_use, 0);
        }
    }

    /// Adds E(off) - E(on) in each chain, given those in which the unit is on.
    #[inline(never)]
    pub fn add_gaps(&mut self, unit: usize, on: u64, gaps: &mut [f64]) {
        let rows = self.rows;
        let rises = rows.rises_of(unit);
        let chains = self.sums.chunks_exact_mut(rises.len()).zip(&self.totals).zip(gaps);
        dispatch!(self.simd.level, simd => for (chain, ((sums, total), gap)) in chains.enumerate() {
            let sign = sign_of_flip(on, chain);
            *gap += sign * rows.weight * (total - moved::<_, false>(simd, rows, sums, rises, sign));
        });
    }

    #[inline(never)]
    pub fn flip(&mut self, unit: usize, flips: u64, was_on: u64) {
        let rows = self.rows;
        let rises = rows.rises_of(unit);
        dispatch!(self.simd.level, simd => for chain in ones(flips) {
            let sums = &mut self.sums[chain * rises.len()..][..rises.len()];
            self.totals[chain] = moved::<_, true>(simd, rows, sums, rises, sign_of_flip(was_on, chain));
        });
    }
}

#[inline(always)]
fn sign_of_flip(on: u64, chain: usize) -> f64 {
    1.0 - 2.0 * (on >> chain & 1) as f64
}

/// The total of the powers of sums + sign x rises. The common exponents get a loop of their own.
#[inline(always)]
fn moved<S: Simd, const IS_KEPT: bool>(simd: S, rows: &PowerRows, sums: &mut [Part], rises: &[Part], sign: f64) -> f64 {
    match rows.exponent {
        2 => total_of_powers::<S, IS_KEPT>(simd, 2, sums, rises, sign),
        3 => total_of_powers::<S, IS_KEPT>(simd, 3, sums, rises, sign),
        4 => total_of_powers::<S, IS_KEPT>(simd, 4, sums, rises, sign),
        exponent => total_of_powers::<S, IS_KEPT>(simd, exponent, sums, rises, sign),
    }
}

#[inline(always)]
fn total_of_powers<S: Simd, const IS_KEPT: bool>(
    simd: S,
    exponent: u32,
    sums: &mut [Part],
    rises: &[Part],
    sign: f64,
) -> f64 {
    let mut totals = [f64x8::splat(simd, 0.0); 4];
    for (sums, rises) in sums.iter_mut().zip(rises) {
        for vector in 0..4 {
            let sum = f64x8::simd_from(simd, rises.0[vector]).mul_add(sign, f64x8::simd_from(simd, sums.0[vector]));
            if IS_KEPT {
                sums.0[vector] = *sum;
            }
            let mut power = sum;
            for _ in 2..exponent {
                power *= sum;
            }
            totals[vector] = power.mul_add(sum, totals[vector]);
        }
    }
    ((totals[0] + totals[1]) + (totals[2] + totals[3])).reduce_sum()
}
