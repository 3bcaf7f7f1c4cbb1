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

    /// Visits each sum that a move changes, with how much it rises if the move turns its first unit on.
    #[inline(always)]
    fn for_each_rise(&self, [unit, partner]: [usize; 2], mut visit: impl FnMut(usize, f64)) {
        let own = self.rises.row(unit);
        let others = if partner == unit { &[] } else { self.rises.row(partner) };
        let find = |row: &[(u32, f64)], sum: u32| row.binary_search_by_key(&sum, |entry| entry.0).ok();
        for &(sum, rise) in own {
            visit(sum as usize, rise - find(others, sum).map_or(0.0, |index| others[index].1));
        }
        for &(sum, rise) in others {
            if find(own, sum).is_none() {
                visit(sum as usize, -rise);
            }
        }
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
            self.make([unit; 2], on, 0);
        }
    }

    /// The lanes in which a flip or, if the partner is another unit, an exchange would leave every sum allowed.
    #[inline(never)]
    pub fn allows(&self, units: [usize; 2], was_on: u64) -> u64 {
        let mut lanes = u64::MAX;
        dispatch!(self.simd.level, simd => self.rows.for_each_rise(units, #[inline(always)] |sum, rise| {
            let [low, high] = self.rows.allowed[sum];
            let mut within = 0;
            for (index, sums) in self.sums[sum].iter().enumerate() {
                for (half, &sums) in sums.0.as_chunks::<8>().0.iter().enumerate() {
                    let first = 16 * index + 8 * half;
                    let moved = f64x8::simd_from(simd, sums) + change(simd, rise, was_on >> first);
                    within |= (moved.simd_ge(low) & moved.simd_le(high)).to_bitmask() << first;
                }
            }
            lanes &= within;
        }));
        lanes
    }

    /// Makes that move in some lanes.
    #[inline(never)]
    pub fn make(&mut self, units: [usize; 2], lanes: u64, was_on: u64) {
        dispatch!(self.simd.level, simd => self.rows.for_each_rise(units, #[inline(always)] |sum, rise| {
            for (index, sums) in self.sums[sum].iter_mut().enumerate() {
                for (half, sums) in sums.0.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                    let first = 16 * index + 8 * half;
                    let is_made = mask64x8::from_bitmask(simd, lanes >> first & 0xFF);
                    let change = is_made.select(change(simd, rise, was_on >> first), f64x8::splat(simd, 0.0));
                    *sums = *(f64x8::simd_from(simd, *sums) + change);
                }
            }
        }));
    }

    #[inline(always)]
    pub fn reads(&self, [unit, partner]: [usize; 2]) -> bool {
        !self.rows.rises.row(unit).is_empty() || !self.rows.rises.row(partner).is_empty()
    }
}

/// A sum's change in the lowest eight lanes.
#[inline(always)]
fn change<S: Simd>(simd: S, rise: f64, was_on: u64) -> f64x8<S> {
    mask64x8::from_bitmask(simd, was_on & 0xFF).select(f64x8::splat(simd, -rise), f64x8::splat(simd, rise))
}
