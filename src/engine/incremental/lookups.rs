//! The energy's look-ups of two units, by unit.

use std::collections::BTreeMap;
use std::sync::Arc;

use ebmc_core::graph::formula::Lookup;
use ebmc_core::rows::Rows;
use fearless_simd::dispatch;

use super::literals::Literals;
use super::sums::finite;
use crate::SimdLevel;

pub struct Lookups {
    /// For each unit, in the order of the other units.
    links: Rows<Link>,
    tables: Vec<PairTable>,
    simd: SimdLevel,
}

#[derive(Clone, Copy, Default)]
struct Link {
    other: u32,
    /// Its rows are this unit's states, and its columns the other's.
    table: u32,
    weight: f64,
}

#[derive(PartialEq)]
struct PairTable {
    width: usize,
    cells: Vec<f64>,
}

impl PairTable {
    #[inline(always)]
    fn row(&self, state: u16) -> &[f64] {
        &self.cells[usize::from(state) * self.width..][..self.width]
    }

    #[inline(always)]
    fn cell(&self, row: u16, column: u16) -> f64 {
        self.cells[usize::from(row) * self.width + usize::from(column)]
    }
}

impl Lookups {
    /// Look-ups of one unit are added to `linear`, which has a weight for each literal.
    ///
    /// A cell that is not finite would spoil every slope, so it counts as 0. A state that uses one fails its check by
    /// the reference.
    pub fn new(terms: &[Lookup], literals: &Literals, linear: &mut [f64], simd: SimdLevel) -> Self {
        let mut tables = Vec::<PairTable>::new();
        let mut known = BTreeMap::new();
        let mut links = Vec::new();
        let states = |unit: u32| literals.domains[unit as usize].states();
        for term @ Lookup { weight, data, .. } in terms {
            let [row, column] = match term.units().collect::<Vec<_>>()[..] {
                [row, column] => [row, column],
                [unit] => {
                    for state in 0..states(unit) {
                        linear[literals.test(unit as usize, state as u16) as usize] +=
                            weight * finite(term.cell(|_| state));
                    }
                    continue;
                }
                _ => unreachable!("a cell that no unit indexes is a constant"),
            };
            let height = states(row);
            let width = states(column);
            let [upright, transposed] = *known.entry((Arc::as_ptr(data), height, width)).or_insert_with(|| {
                let cell = |row, column| finite(data.cell(row, column));
                let upright =
                    PairTable { width, cells: (0..height * width).map(|at| cell(at / width, at % width)).collect() };
                let transposed = PairTable {
                    width: height,
                    cells: (0..height * width).map(|at| cell(at % height, at / height)).collect(),
                };
                let first = tables.len() as u32;
                let is_symmetric = upright == transposed;
                tables.push(upright);
                if !is_symmetric {
                    tables.push(transposed);
                }
                [first, first + u32::from(!is_symmetric)]
            });
            links.push((row, Link { other: column, table: upright, weight: *weight }));
            links.push((column, Link { other: row, table: transposed, weight: *weight }));
        }
        let key = |(unit, link): &(u32, Link)| (*unit, link.other, link.table);
        links.sort_by_key(key);
        let links = Rows::new(literals.domains.len(), |rows| {
            for same in links.chunk_by(|a, b| key(a) == key(b)) {
                rows.add(
                    same[0].0 as usize,
                    Link { weight: same.iter().map(|(_, link)| link.weight).sum(), ..same[0].1 },
                );
            }
        });
        Self { links, tables, simd }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    /// Brings the other units' slopes up to date with a unit's move. Returns the cycles taken.
    pub fn spread(&self, unit: usize, old: Option<u16>, new: u16, literals: &Literals, slopes: &mut [f64]) -> usize {
        dispatch!(self.simd.level, _ => {
            let mut cycles = 0;
            for link in self.links.row(unit) {
                let table = &self.tables[link.table as usize];
                let slopes = &mut slopes[literals.test(link.other as usize, 0) as usize..][..table.width];
                let had_state = f64::from(old.is_some());
                let old = table.row(old.unwrap_or(0));
                for ((slope, new), old) in slopes.iter_mut().zip(table.row(new)).zip(old) {
                    *slope += link.weight * (new - had_state * old);
                }
                cycles += 20 + table.width * 2 / 3;
            }
            cycles
        })
    }

    /// The ΔE of a unit's move, summed afresh, and the cycles taken.
    #[inline(always)]
    pub fn change(&self, unit: usize, new: u16, states: &[u16]) -> (f64, usize) {
        let of_link = |link: &Link| {
            let table = &self.tables[link.table as usize];
            let other = states[link.other as usize];
            link.weight * (table.cell(new, other) - table.cell(states[unit], other))
        };
        (self.links.row(unit).iter().map(of_link).sum(), 8 * self.links.row(unit).len())
    }

    /// What the look-ups add to the sum of two units' separate moves, if both are made. Each is from one state to another.
    #[inline(always)]
    pub fn interaction(&self, [unit, other]: [usize; 2], [a, b]: [u16; 2], [c, d]: [u16; 2]) -> f64 {
        let row = self.links.row(unit);
        let mut total = 0.0;
        let later = &row[row.partition_point(|link| (link.other as usize) < other)..];
        for link in later.iter().take_while(|link| link.other as usize == other) {
            let table = &self.tables[link.table as usize];
            total += link.weight * (table.cell(b, d) - table.cell(b, c) - table.cell(a, d) + table.cell(a, c));
        }
        total
    }
}
