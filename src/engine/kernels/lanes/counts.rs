//! Tables of whole sums of spins and bits, such as `V[sum(x)]` or a function of a pair's shared neighbours.
//!
//! Each chain keeps each sum. A table is looked up only in the lanes where a flip would change it, which in a sparse
//! network are very few.

use std::sync::Arc;

use ebmc_core::bits::ones;
use ebmc_core::graph::formula::Monomial;
use ebmc_core::graph::{Graph, UnitKind};
use ebmc_core::rows::Rows;
use fearless_simd::{dispatch, mask16x32, prelude::*, u16x32};

use super::factor::{Bit, Factor, add_gap, bit_of, lanes_of};
use crate::SimdLevel;
use crate::term_kinds::Count;

#[derive(Clone)]
struct Table<'t> {
    cells: &'t [f64],
    factor: f64,
    /// From this cell on, a change by 1 may change the value.
    first_sensitive: u16,
    largest: f64,
    /// Each cell less the one that is `stride` further on, which is how far most flips move the sum.
    falls: Arc<[f64]>,
    stride: i32,
}

/// How much a sum rises when a unit turns on: a constant, plus factors of the other units.
struct Rise {
    sum: u32,
    constant: i32,
    factors: Vec<Factor<f64>>,
}

pub struct CountRows<'t> {
    counts: &'t [Count],
    kinds: Vec<UnitKind>,
    tables: Vec<Table<'t>>,
    /// For each unit, the sums that rise by 1 where some other bit is set. Most of a network's are such.
    partners: Rows<(u32, Bit)>,
    others: Rows<Rise>,
}

impl<'t> CountRows<'t> {
    pub fn new(graph: &Graph, counts: &'t [Count]) -> Self {
        let kinds: Vec<UnitKind> = graph.kinds().collect();
        let is_pair_of_bits = |monomial: &Monomial| {
            let are_bits =
                monomial.literals.iter().all(|it| it.equals().is_none() && kinds[it.unit as usize] == UnitKind::Binary);
            monomial.weight == 1.0 && monomial.degree() == 2 && are_bits
        };
        // A unit that is in two monomials of a sum needs their rises added before the table is read.
        let mut last_sum = vec![(u32::MAX, false); kinds.len()];
        let mut others: Vec<Vec<Rise>> = kinds.iter().map(|_| Vec::new()).collect();
        let mut partners = vec![Vec::new(); kinds.len()];
        for (count, number) in counts.iter().zip(0..) {
            for monomial in count.polynomial.iter() {
                let is_simple = is_pair_of_bits(monomial);
                for literal in &monomial.literals {
                    let last = &mut last_sum[literal.unit as usize];
                    *last = (number, is_simple && last.0 != number);
                }
            }
            for monomial in count.polynomial.iter() {
                for (position, own) in monomial.literals.iter().enumerate() {
                    let unit = own.unit as usize;
                    if last_sum[unit].1 {
                        partners[unit].push((number, bit_of(&monomial.literals[1 - position])));
                        continue;
                    }
                    if others[unit].last().is_none_or(|rise| rise.sum != number) {
                        others[unit].push(Rise { sum: number, constant: 0, factors: Vec::new() });
                    }
                    let rise = others[unit].last_mut().expect("it has just been pushed");
                    // The gap of a negated monomial is the rise of the monomial.
                    let negated = Monomial { weight: -monomial.weight, literals: monomial.literals.clone() };
                    rise.constant += add_gap(graph, &negated, own, &mut rise.factors) as i32;
                }
            }
        }
        Self {
            counts,
            tables: tables(counts, &kinds),
            kinds,
            partners: partners.into_iter().collect(),
            others: others.into_iter().collect(),
        }
    }

    /// The largest cell of each table that a unit's gap reads, in all.
    pub fn magnitude(&self, unit: usize) -> f64 {
        let sums = self.partners.row(unit).iter().map(|&(sum, _)| sum);
        let tables =
            sums.chain(self.others.row(unit).iter().map(|rise| rise.sum)).map(|sum| &self.tables[sum as usize]);
        tables.map(|table| table.factor.abs() * table.largest).sum()
    }
}

fn tables<'t>(counts: &'t [Count], kinds: &[UnitKind]) -> Vec<Table<'t>> {
    let mut tables: Vec<Table> = Vec::new();
    for Count { polynomial, cells, factor, .. } in counts {
        let table = tables.last().filter(|last| std::ptr::eq(last.cells, &**cells)).cloned().unwrap_or_else(|| {
            let flat = cells.iter().take_while(|&&cell| cell == cells[0]).count();
            let largest = cells.iter().map(|cell| cell.abs()).fold(0.0, f64::max);
            let linear = polynomial.iter().find(|term| term.degree() == 1);
            let stride = linear.map_or(1, |term| term.rise(kinds[term.literals[0].unit as usize]).abs() as i32);
            let falls = cells.iter().zip(cells.iter().skip(stride as usize)).map(|(cell, next)| cell - next).collect();
            Table { cells, factor: *factor, first_sensitive: (flat - 1) as u16, largest, falls, stride }
        });
        tables.push(Table { factor: *factor, ..table });
    }
    tables
}

/// A number for each chain. Arithmetic on them wraps.
type Numbers = [[u16; 32]; 2];

pub struct CountSums<'r> {
    rows: &'r CountRows<'r>,
    simd: SimdLevel,
    /// Each sum's cell in each lane, and the lanes in which that is [sensitive](Table::first_sensitive).
    cells: Vec<Numbers>,
    sensitive: Vec<u64>,
    states: Vec<u64>,
    in_use: u64,
}

#[inline(always)]
fn add_where<S: Simd>(simd: S, sums: &mut Numbers, lanes: u64, terms: &Numbers) {
    for half in 0..2 {
        let old = u16x32::simd_from(simd, sums[half]);
        let is_added = mask16x32::from_bitmask(simd, lanes >> (32 * half) & 0xFFFF_FFFF);
        sums[half] = *is_added.select(old + u16x32::simd_from(simd, terms[half]), old);
    }
}

#[inline(always)]
fn negated<S: Simd>(simd: S, numbers: &Numbers) -> Numbers {
    let zero = u16x32::splat(simd, 0);
    [*(zero - u16x32::simd_from(simd, numbers[0])), *(zero - u16x32::simd_from(simd, numbers[1]))]
}

#[inline(always)]
fn all(number: i32) -> Numbers {
    [[number as u16; 32]; 2]
}

#[inline(always)]
fn at_least<S: Simd>(simd: S, numbers: &Numbers, least: u16) -> u64 {
    let [low, high] = [u16x32::simd_from(simd, numbers[0]), u16x32::simd_from(simd, numbers[1])];
    low.simd_ge(least).to_bitmask() | high.simd_ge(least).to_bitmask() << 32
}

impl<'r> CountSums<'r> {
    pub fn new(rows: &'r CountRows, simd: SimdLevel) -> Self {
        Self { rows, simd, cells: Vec::new(), sensitive: Vec::new(), states: Vec::new(), in_use: 0 }
    }

    pub fn reset(&mut self, states: &[u64], in_use: u64) {
        self.states = states.into();
        self.in_use = in_use;
        self.cells.clear();
        self.sensitive.clear();
        let rows = self.rows;
        dispatch!(self.simd.level, simd => for (count, table) in rows.counts.iter().zip(&rows.tables) {
            let mut cells = all(-count.lowest);
            for Monomial { weight, literals } in count.polynomial.iter() {
                let mut nonzero = u64::MAX;
                let mut negative = 0;
                for literal in literals {
                    let is_on = states[literal.unit as usize];
                    match (rows.kinds[literal.unit as usize], literal.equals()) {
                        (UnitKind::Spin, None) => negative ^= !is_on,
                        _ => nonzero &= lanes_of(bit_of(literal), is_on),
                    }
                }
                if nonzero != 0 {
                    add_where(simd, &mut cells, nonzero & !negative, &all(*weight as i32));
                    add_where(simd, &mut cells, nonzero & negative, &all(-*weight as i32));
                }
            }
            self.sensitive.push(at_least(simd, &cells, table.first_sensitive));
            self.cells.push(cells);
        });
    }

    #[inline(always)]
    fn rises<S: Simd>(&self, simd: S, rise: &Rise) -> Numbers {
        let mut rises = all(rise.constant);
        for factor in &rise.factors {
            let lanes = factor.mask(|bit| lanes_of(bit, self.states[bit as usize / 2]));
            add_where(simd, &mut rises, lanes, &all(factor.weight as i32));
        }
        rises
    }

    /// Adds E(off) - E(on) in each chain.
    #[inline(never)]
    pub fn add_gaps(&self, unit: usize, gaps: &mut [f64]) {
        let rows = self.rows;
        let is_on = self.states[unit];
        dispatch!(self.simd.level, simd => {
            for &(sum, partner) in rows.partners.row(unit) {
                for lane in ones(self.states[partner as usize / 2] & self.sensitive[sum as usize] & self.in_use) {
                    let Table { cells, factor, .. } = rows.tables[sum as usize];
                    let off = usize::from(self.cells[sum as usize].as_flattened()[lane]) - (is_on >> lane & 1) as usize;
                    gaps[lane] += (cells[off] - cells[off + 1]) * factor;
                }
            }
            for rise in rows.others.row(unit) {
                let Table { cells, factor, ref falls, stride, .. } = rows.tables[rise.sum as usize];
                let rises = self.rises(simd, rise);
                let mut off = self.cells[rise.sum as usize];
                let mut on = off;
                add_where(simd, &mut off, is_on, &negated(simd, &rises));
                add_where(simd, &mut on, !is_on, &rises);
                if rise.factors.is_empty() && rise.constant.abs() == stride {
                    let (lower, factor) = if rise.constant > 0 { (&off, factor) } else { (&on, -factor) };
                    for (gap, &lower) in gaps.iter_mut().zip(lower.as_flattened()) {
                        *gap += falls[usize::from(lower)] * factor;
                    }
                    continue;
                }
                for ((gap, &off), &on) in gaps.iter_mut().zip(off.as_flattened()).zip(on.as_flattened()) {
                    *gap += (cells[usize::from(off)] - cells[usize::from(on)]) * factor;
                }
            }
        });
    }

    #[inline(never)]
    pub fn flip(&mut self, unit: usize, flips: u64) {
        let rows = self.rows;
        let was_on = self.states[unit];
        dispatch!(self.simd.level, simd => {
            for &(sum, partner) in rows.partners.row(unit) {
                let lanes = self.states[partner as usize / 2] & flips;
                if lanes != 0 {
                    self.add(simd, sum as usize, &all(1), lanes, was_on);
                }
            }
            for rise in rows.others.row(unit) {
                self.add(simd, rise.sum as usize, &self.rises(simd, rise), flips, was_on);
            }
        });
        self.states[unit] ^= flips;
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, sum: usize, rises: &Numbers, flips: u64, was_on: u64) {
        let cells = &mut self.cells[sum];
        add_where(simd, cells, flips & !was_on, rises);
        add_where(simd, cells, flips & was_on, &negated(simd, rises));
        self.sensitive[sum] = at_least(simd, cells, self.rows.tables[sum].first_sensitive);
    }
}
