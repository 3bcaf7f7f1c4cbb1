//! Tables of whole sums of spins and bits, such as `V[sum(x)]` or a function of a pair's shared neighbours.
//!
//! Each chain keeps each sum. A table is looked up only in the lanes where a flip would change it, which in a sparse
//! network are very few.

use ebmc_core::bits::ones;
use ebmc_core::graph::formula::{Function, KeptSum, Monomial};
use ebmc_core::graph::{Graph, UnitKind};
use ebmc_core::rows::Rows;
use fearless_simd::{f32x16, prelude::*};

use super::chains::{GapSource, Word, join};
use super::factor::{Bit, Factor, add_gap, bit_of, lanes_of};

/// A sum's table, with its factor.
struct Table<'t> {
    cells: &'t [f64],
    factor: f64,
    /// From this total on, a change by 1 may change the cell.
    first_sensitive: u16,
    /// The largest change between two cells that are next to each other, and between any two.
    rises: [f64; 2],
}

/// How much a sum rises when a unit turns on: a constant, plus factors of the other units.
struct Rise {
    sum: u32,
    constant: i32,
    factors: Vec<Factor<f64>>,
}

pub struct CountRows<'t> {
    sums: &'t [KeptSum],
    kinds: Vec<UnitKind>,
    tables: Vec<Table<'t>>,
    /// For each unit, the sums that rise by 1 where some other bit is set. Most of a network's are such.
    partners: Rows<(u32, Bit)>,
    others: Rows<Rise>,
}

/// `None` unless the sum is the index of one table, and nothing else.
fn table_of(sum: &KeptSum) -> Option<(f64, &[f64])> {
    match &sum.functions[..] {
        [(factor, Function::Table(cells))] if sum.allowed.is_none() => Some((*factor, cells)),
        _ => None,
    }
}

impl<'t> CountRows<'t> {
    pub fn takes(sums: &[KeptSum]) -> bool {
        sums.iter().all(|sum| table_of(sum).is_some())
    }

    pub fn new(graph: &Graph, sums: &'t [KeptSum]) -> Self {
        let kinds: Vec<UnitKind> = graph.kinds().collect();
        let is_pair_of_bits = |monomial: &Monomial| {
            let are_bits =
                monomial.literals.iter().all(|it| it.equals.is_none() && kinds[it.unit as usize] == UnitKind::Binary);
            monomial.weight == 1.0 && monomial.degree() == 2 && are_bits
        };
        // A unit that is in two monomials of a sum needs their rises added before the table is read.
        let mut last_sum = vec![(u32::MAX, false); kinds.len()];
        let mut others: Vec<Vec<Rise>> = kinds.iter().map(|_| Vec::new()).collect();
        let mut partners = vec![Vec::new(); kinds.len()];
        for (sum, number) in sums.iter().zip(0..) {
            for monomial in sum.variables() {
                let is_simple = is_pair_of_bits(monomial);
                for literal in &monomial.literals {
                    let last = &mut last_sum[literal.unit as usize];
                    *last = (number, is_simple && last.0 != number);
                }
            }
            for monomial in sum.variables() {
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
            sums,
            kinds,
            tables: tables(sums),
            partners: partners.into_iter().collect(),
            others: others.into_iter().collect(),
        }
    }

    /// The largest size of each term that a table adds to a unit's gap.
    pub fn sizes(&self, unit: usize) -> impl Iterator<Item = f64> {
        let size = |sum: u32, is_by_one: bool| self.tables[sum as usize].rises[usize::from(!is_by_one)];
        let others =
            self.others.row(unit).iter().map(move |it| size(it.sum, it.factors.is_empty() && it.constant.abs() == 1));
        self.partners.row(unit).iter().map(move |&(sum, _)| size(sum, true)).chain(others)
    }
}

fn tables(sums: &[KeptSum]) -> Vec<Table<'_>> {
    let mut tables: Vec<Table> = Vec::new();
    for (factor, cells) in sums.iter().filter_map(table_of) {
        if let Some(last) = tables.last().filter(|last| std::ptr::eq(last.cells, cells) && last.factor == factor) {
            tables.push(Table { ..*last });
            continue;
        }
        let flat = cells.iter().take_while(|&&cell| cell == cells[0]).count();
        let nearest = cells.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f64::max);
        let any = 2.0 * cells.iter().map(|cell| cell.abs()).fold(0.0, f64::max);
        let rises = [nearest, any].map(|rise| rise * factor.abs());
        tables.push(Table { cells, factor, first_sensitive: (flat - 1) as u16, rises });
    }
    tables
}

/// A source of gaps, with the tables added to them.
pub struct WithCounts<'e, F> {
    polynomial: F,
    rows: &'e CountRows<'e>,
    /// What turns an energy into the kernel's units.
    scale: f64,
    /// Each sum in each lane, and the lanes in which it is [sensitive](Table::first_sensitive).
    totals: Vec<[u16; 64]>,
    sensitive: Vec<u64>,
    /// The states, for the flips to read.
    states: Vec<u64>,
}

impl<'e, F> WithCounts<'e, F> {
    pub fn new(polynomial: F, rows: &'e CountRows, scale: f64) -> Self {
        Self { polynomial, rows, scale, totals: Vec::new(), sensitive: Vec::new(), states: Vec::new() }
    }

    /// E(off) - E(on) in one lane.
    #[inline(always)]
    fn gap(&self, sum: u32, lane: usize, rise: i32, is_on: u64) -> f32 {
        let Table { cells, factor, .. } = self.rows.tables[sum as usize];
        let off = i32::from(self.totals[sum as usize][lane]) - rise * (is_on >> lane & 1) as i32;
        ((cells[off as usize] - cells[(off + rise) as usize]) * (factor * self.scale)) as f32
    }

    #[inline(always)]
    fn add(&mut self, sum: u32, lane: usize, change: i32) {
        let total = &mut self.totals[sum as usize][lane];
        *total = total.wrapping_add(change as u16);
        let is_sensitive = *total >= self.rows.tables[sum as usize].first_sensitive;
        let sensitive = &mut self.sensitive[sum as usize];
        *sensitive = *sensitive & !(1 << lane) | u64::from(is_sensitive) << lane;
    }

    #[inline(always)]
    fn rises(&self, rise: &Rise) -> [i32; 64] {
        let mut rises = [rise.constant; 64];
        for factor in &rise.factors {
            ones(factor.mask(|bit| lanes_of(bit, self.states[bit as usize / 2])))
                .for_each(|lane| rises[lane] += factor.weight as i32);
        }
        rises
    }
}

impl<F: GapSource<V>, const V: usize> GapSource<V> for WithCounts<'_, F> {
    fn reset(&mut self, states: &[u64], _chains: usize) {
        self.states = states.into();
        self.totals.clear();
        self.sensitive.clear();
        for (sum, table) in self.rows.sums.iter().zip(&self.rows.tables) {
            let mut totals = [0; 64];
            let mut common = 0;
            for Monomial { weight, literals } in sum.polynomial.iter() {
                let mut nonzero = u64::MAX;
                let mut negative = 0;
                for literal in literals {
                    let is_on = states[literal.unit as usize];
                    match (self.rows.kinds[literal.unit as usize], literal.equals) {
                        (UnitKind::Spin, None) => negative ^= !is_on,
                        _ => nonzero &= lanes_of(bit_of(literal), is_on),
                    }
                }
                let weight = *weight as i32;
                if nonzero == u64::MAX && negative == 0 {
                    common += weight;
                } else {
                    ones(nonzero)
                        .for_each(|lane| totals[lane] += if negative >> lane & 1 == 1 { -weight } else { weight });
                }
            }
            let totals = totals.map(|total| (total + common) as u16);
            self.sensitive
                .push(totals.iter().rfold(0, |lanes, &total| lanes << 1 | u64::from(total >= table.first_sensitive)));
            self.totals.push(totals);
        }
    }

    #[inline(always)]
    fn gaps<S: Simd>(&self, simd: S, unit: usize, states: &[Word<V>]) -> [f32x16<S>; V] {
        let is_on = self.states[unit];
        let mut of_tables = [0.0; 64];
        for &(sum, partner) in self.rows.partners.row(unit) {
            let lanes = self.states[partner as usize / 2] & self.sensitive[sum as usize];
            if lanes != 0 {
                ones(lanes).for_each(|lane| of_tables[lane] += self.gap(sum, lane, 1, is_on));
            }
        }
        for rise in self.rows.others.row(unit) {
            let rises = self.rises(rise);
            for lane in 0..16 * V {
                of_tables[lane] += self.gap(rise.sum, lane, rises[lane], is_on);
            }
        }
        let mut gaps = self.polynomial.gaps(simd, unit, states);
        for (gaps, &more) in gaps.iter_mut().zip(of_tables.as_chunks::<16>().0) {
            *gaps += f32x16::simd_from(simd, more);
        }
        gaps
    }

    #[inline(always)]
    fn record_flips<S: Simd>(&mut self, _: S, unit: usize, flips: Word<V>, was: Word<V>) {
        let [flips, was] = [join(flips), join(was)];
        if flips == 0 {
            return;
        }
        let sign = |lane: usize| 1 - 2 * (was >> lane & 1) as i32;
        let rows = self.rows;
        for &(sum, partner) in rows.partners.row(unit) {
            let lanes = self.states[partner as usize / 2] & flips;
            if lanes != 0 {
                ones(lanes).for_each(|lane| self.add(sum, lane, sign(lane)));
            }
        }
        for rise in rows.others.row(unit) {
            let rises = self.rises(rise);
            ones(flips).for_each(|lane| self.add(rise.sum, lane, sign(lane) * rises[lane]));
        }
        self.states[unit] ^= flips;
    }
}
