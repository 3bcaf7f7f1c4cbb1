//! Constraints on linear sums. Their weights add without rounding, so each chain just keeps each sum.

use ebmc_core::graph::formula::KeptSum;
use ebmc_core::graph::{Graph, UnitKind};
use ebmc_core::rows::Rows;
use fearless_simd::{dispatch, f64x8, mask64x8, prelude::*};

use crate::SimdLevel;
use crate::formula::Lanes;

pub struct BoundRows {
    /// Each sum when every unit is off, and the range that it may have.
    all_off: Vec<f64>,
    allowed: Vec<[f64; 2]>,
    /// For each unit, how much each of its sums rises when it turns on.
    rises: Rows<(u32, f64)>,
}

impl BoundRows {
    pub fn new(graph: &Graph, sums: &[KeptSum]) -> Self {
        let kinds: Vec<UnitKind> = graph.kinds().collect();
        let rises = Rows::new(kinds.len(), |rows| {
            for (sum, number) in sums.iter().zip(0..) {
                for terms in sum.variables().chunk_by(|a, b| a.literals[0].unit == b.literals[0].unit) {
                    let unit = terms[0].literals[0].unit as usize;
                    rows.add(unit, (number, terms.iter().map(|term| term.rise(kinds[unit])).sum()));
                }
            }
        });
        let all_off = |sum: &KeptSum| {
            let literals = sum.variables().iter().map(|term| (term.weight, term.literals[0]));
            sum.constant() + literals.map(|(weight, it)| weight * it.at(kinds[it.unit as usize].low())).sum::<f64>()
        };
        let allowed = sums.iter().filter_map(|sum| sum.allowed).collect();
        Self { all_off: sums.iter().map(all_off).collect(), allowed, rises }
    }
}

pub struct BoundSums<'r, const V: usize> {
    rows: &'r BoundRows,
    simd: SimdLevel,
    sums: Vec<[Lanes; V]>,
}

impl<'r, const V: usize> BoundSums<'r, V> {
    pub fn new(rows: &'r BoundRows, simd: SimdLevel) -> Self {
        Self { rows, simd, sums: Vec::new() }
    }

    pub fn write(&mut self, states: &[u64]) {
        self.sums = self.rows.all_off.iter().map(|&sum| [Lanes::splat(sum); V]).collect();
        for (unit, &on) in states.iter().enumerate() {
            dispatch!(self.simd.level, simd => self.flip(simd, unit, on, 0));
        }
    }

    /// Flips a unit in some lanes, given those in which it was on.
    #[inline(always)]
    fn flip<S: Simd>(&mut self, simd: S, unit: usize, flips: u64, was_on: u64) {
        for &(sum, rise) in self.rows.rises.row(unit) {
            for (index, sums) in self.sums[sum as usize].iter_mut().enumerate() {
                for (half, sums) in sums.0.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                    let first = 16 * index + 8 * half;
                    let was_on = mask64x8::from_bitmask(simd, was_on >> first & 0xFF);
                    let change = was_on.select(f64x8::splat(simd, -rise), f64x8::splat(simd, rise));
                    let change =
                        mask64x8::from_bitmask(simd, flips >> first & 0xFF).select(change, f64x8::splat(simd, 0.0));
                    *sums = *(f64x8::simd_from(simd, *sums) + change);
                }
            }
        }
    }

    /// The lanes in which a unit's sums are all allowed.
    #[inline(always)]
    fn allowed<S: Simd>(&self, simd: S, unit: usize) -> u64 {
        let mut lanes = u64::MAX;
        for &(sum, _) in self.rows.rises.row(unit) {
            let [low, high] = self.rows.allowed[sum as usize];
            let mut within = 0;
            for (index, sums) in self.sums[sum as usize].iter().enumerate() {
                for (half, &sums) in sums.0.as_chunks::<8>().0.iter().enumerate() {
                    let sums = f64x8::simd_from(simd, sums);
                    within |= (sums.simd_ge(low) & sums.simd_le(high)).to_bitmask() << (16 * index + 8 * half);
                }
            }
            lanes &= within;
        }
        lanes
    }

    /// Makes a flip or, if the partner is another unit, an exchange. Returns the lanes that are then feasible.
    #[inline(never)]
    pub fn make(&mut self, [unit, partner]: [usize; 2], lanes: u64, was_on: u64) -> u64 {
        dispatch!(self.simd.level, simd => {
            self.flip(simd, unit, lanes, was_on);
            if partner == unit {
                return self.allowed(simd, unit);
            }
            self.flip(simd, partner, lanes, !was_on);
            self.allowed(simd, unit) & self.allowed(simd, partner)
        })
    }

    #[inline(never)]
    pub fn undo(&mut self, [unit, partner]: [usize; 2], lanes: u64, was_on: u64) {
        dispatch!(self.simd.level, simd => {
            self.flip(simd, unit, lanes, !was_on);
            if partner != unit {
                self.flip(simd, partner, lanes, was_on);
            }
        })
    }

    #[inline(always)]
    pub fn reads(&self, [unit, partner]: [usize; 2]) -> bool {
        !self.rows.rises.row(unit).is_empty() || !self.rows.rises.row(partner).is_empty()
    }
}
