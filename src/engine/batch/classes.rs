//! Gibbs sweeps and pair counts for one layer of categorical units, of which every two are coupled.

use std::f32::consts::LOG2_E;
use std::ops::Range;

use ebmc_core::random::Stream;
use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*, u32x16};

use super::{BatchContext, Matrix};
use crate::Vector;
use crate::classes::{ClassTable, Classes, draw_classes};
use crate::math::uniform;
use crate::xoshiro::{Xoshiro, XoshiroState};

/// The states of the layer, in blocks of sixteen rows.
#[derive(Clone)]
pub struct ClassBatch {
    rows: usize,
    units: usize,
    classes: usize,
    /// blocks x units
    states: Vec<Classes>,
}

/// For each unit in each block of a batch, the rows in which a sweep may change it.
pub struct FreeCells(Vec<u16>);

impl ClassBatch {
    pub fn new(rows: usize, units: usize, classes: usize, mut class_of: impl FnMut(usize, usize) -> usize) -> Self {
        let mut states = vec![[0; 16]; rows.div_ceil(16) * units];
        for row in 0..rows {
            for (unit, state) in states[row / 16 * units..][..units].iter_mut().enumerate() {
                state[row % 16] = class_of(row, unit) as u32;
            }
        }
        Self { rows, units, classes, states }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    fn for_each_slot(&self, mut visit: impl FnMut(usize, usize)) {
        for row in 0..self.rows {
            for (unit, state) in self.states[row / 16 * self.units..][..self.units].iter().enumerate() {
                visit(row, unit * self.classes + state[row % 16] as usize);
            }
        }
    }

    pub fn cells_where(&self, is_free: impl Fn(usize, usize) -> bool) -> FreeCells {
        let mut free = vec![0; self.states.len()];
        for (row, unit) in (0..self.rows).flat_map(|row| (0..self.units).map(move |unit| (row, unit))) {
            free[row / 16 * self.units + unit] |= u16::from(is_free(row, unit)) << (row % 16);
        }
        FreeCells(free)
    }

    /// rows x slots
    pub fn one_hot(&self) -> Matrix {
        let mut slots = Matrix::zeros(self.rows, self.units * self.classes);
        self.for_each_slot(|row, slot| *slots.get_mut(row, slot) = 1.0);
        slots
    }

    pub fn set_from_one_hot(&mut self, slots: &Matrix) {
        let classes = self.classes;
        let class_of = |row, unit| (0..classes).position(|class| slots.get(row, unit * classes + class) == 1.0);
        *self = Self::new(self.rows, self.units, classes, |row, unit| class_of(row, unit).unwrap_or(0));
    }

    /// Adds `factor` x the number of rows in which each slot is on. `sums` has one row.
    pub fn count_slots(&self, factor: f32, sums: &mut Matrix) {
        let mut counts = vec![0u32; sums.columns()];
        self.for_each_slot(|_, slot| counts[slot] += 1);
        for (slot, count) in counts.into_iter().enumerate() {
            *sums.get_mut(0, slot) += factor * count as f32;
        }
    }

    /// The same for the pairs of `unit` with each earlier one. `sums` is their slots x its classes.
    fn count_pairs(&self, unit: usize, factor: f32, sums: &mut [f32]) {
        /// The counts of this many pairs of units stay in the L1 cache, and their additions overlap.
        const TILE: usize = 8;
        let square = self.classes * self.classes;
        for (sums, first) in sums.chunks_mut(TILE * square).zip((0..).step_by(TILE)) {
            for (block, first_row) in self.states.chunks_exact(self.units).zip((0..).step_by(16)) {
                let others = &block[first..unit.min(first + TILE)];
                for lane in 0..16.min(self.rows - first_row) {
                    let mut offset = block[unit][lane] as usize;
                    for other in others {
                        sums[offset + other[lane] as usize * self.classes] += factor;
                        offset += square;
                    }
                }
            }
        }
    }
}

impl BatchContext {
    /// `table` must be [complete](ClassTable::complete). `weights` is slots x slots, and `biases` has one row.
    pub fn fill_class_table(self, weights: &Matrix, biases: &Matrix, table: &mut ClassTable) {
        self.for_each(30 * weights.strips.len(), table.0.iter_mut().enumerate(), |(unit, table)| {
            let own = unit * table.classes..(unit + 1) * table.classes;
            for (strip, columns) in strips_of(own.clone()) {
                let class = 64 * strip + columns.start - own.start;
                let bias = biases.strip(strip);
                let rows = weights.strip(strip);
                for (first, rows) in [(0, bias), (1, &rows[..own.start]), (1 + own.start, &rows[own.end..])] {
                    table.set_rows(first, class, rows.iter().map(|row| &row.floats()[columns.clone()]));
                }
            }
        });
    }

    /// Each block draws from its own fixed position in `stream`, which must be unused.
    pub fn sweep_classes(
        self,
        table: &ClassTable,
        batch: &mut ClassBatch,
        free: Option<&FreeCells>,
        sweeps: usize,
        mut stream: Stream,
    ) {
        /// All these blocks update a unit before the next, so that its rows are fetched from memory once.
        const MAX_BLOCKS: usize = 32;
        let units = batch.units;
        let blocks = batch.rows.div_ceil(16);
        let mut generators: Vec<XoshiroState> = (0..blocks).map(|_| XoshiroState::all_from(&mut stream)).collect();
        let length = blocks.div_ceil(blocks.div_ceil(MAX_BLOCKS).next_multiple_of(self.threads()));
        let parts = batch.states.chunks_mut(length * units).zip(generators.chunks_mut(length)).enumerate();
        self.for_each(sweeps * batch.rows * units * (40 + 2 * units), parts, |(part, (states, generators))| {
            let mut buffer = vec![Vector::ZERO; table.0[0].padded_classes()];
            dispatch!(self.simd.level, simd => for unit in (0..sweeps * units).map(|turn| turn % units) {
                let mut upcoming = table.0[(unit + 1) % units].upcoming();
                let table = &table.0[unit];
                for (block, (states, generator)) in states.chunks_exact_mut(units).zip(&mut *generators).enumerate() {
                    let mut rng = Xoshiro::load(simd, generator);
                    let fields = table.fields(simd, states, &mut buffer, &mut upcoming);
                    let drawn = draw_classes(simd, fields, f32x16::splat(simd, LOG2_E), uniform(rng.next()));
                    let free = free.map_or(u16::MAX, |free| free.0[(part * length + block) * units + unit]);
                    let old = u32x16::load_array_ref(simd, &states[unit]);
                    states[unit] = *mask32x16::from_bitmask(simd, free.into()).select(drawn, old);
                    *generator = rng.save();
                }
            });
        });
    }

    /// Sets each product of two slots to Σ factor x the number of a batch's rows in which both are on. Only the
    /// products above the diagonal, and between two units, are written.
    pub fn count_class_pairs(self, terms: &[(&ClassBatch, f32)], products: &mut Matrix) {
        let units = terms[0].0.units;
        let classes = terms[0].0.classes;
        let slots = products.rows();
        let mut counts = vec![Vec::new(); units];
        let cycles = 30 * products.strips.len();
        let rows: usize = terms.iter().map(|(batch, _)| batch.rows).sum();
        self.for_each(cycles + rows * units * units, counts.iter_mut().enumerate().rev(), |(unit, counts)| {
            counts.resize(unit * classes * classes, 0.0);
            for &(batch, factor) in terms {
                batch.count_pairs(unit, factor, counts);
            }
        });
        self.for_each(cycles, products.strips.chunks_mut(slots).enumerate(), |(strip, rows)| {
            for unit in 64 * strip / classes..units.min((64 * strip + 64).div_ceil(classes)) {
                let columns = (unit * classes).max(64 * strip)..((unit + 1) * classes).min(64 * strip + 64);
                for (row, counts) in rows.iter_mut().zip(counts[unit].chunks_exact(classes)) {
                    row.floats_mut()[columns.start % 64..][..columns.len()]
                        .copy_from_slice(&counts[columns.start - unit * classes..][..columns.len()]);
                }
            }
        });
    }
}

/// Each strip that holds some of these columns, and their positions in it.
fn strips_of(columns: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let within = move |strip: usize| columns.start.saturating_sub(64 * strip)..(columns.end - 64 * strip).min(64);
    (columns.start / 64..columns.end.div_ceil(64)).map(move |strip| (strip, within(strip)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SimdLevel;

    /// A unit's classes cross the strips of a matrix and the panels of a table.
    #[test]
    fn counts_and_fields_match_plain_sums() {
        for (simd, (units, classes)) in
            SimdLevel::available().into_iter().flat_map(|simd| [(simd, (11, 21)), (simd, (3, 70))])
        {
            let context = BatchContext { simd, is_threaded: true };
            let slots = units * classes;
            let rows = 37;
            let batch =
                ClassBatch::new(rows, units, classes, |row, unit| (row * row + 5 * unit * row + unit) % classes);
            let one_hot = batch.one_hot();
            let mut counts = Matrix::zeros(slots, slots);
            context.count_class_pairs(&[(&batch, 3.0), (&batch, -1.0)], &mut counts);
            context.mirror(&mut counts, classes);
            for (i, j) in (0..slots).flat_map(|i| (0..slots).map(move |j| (i, j))) {
                let both: f32 = (0..rows).map(|row| one_hot.get(row, i) * one_hot.get(row, j)).sum();
                assert_eq!(counts.get(i, j), if i / classes == j / classes { 0.0 } else { 2.0 * both });
            }

            let mut table = ClassTable::complete(units, classes);
            let mut buffer = vec![Vector::ZERO; classes + 8];
            context.fill_class_table(
                &counts,
                &Matrix::from_values(1, slots, (0..slots).map(|slot| slot as f32)),
                &mut table,
            );
            dispatch!(simd.level, simd => for (unit, table) in table.0.iter().enumerate() {
                let fields = table.fields(simd, &batch.states[..units], &mut buffer, &mut table.upcoming());
                for (field, slot) in fields.iter().zip(unit * classes..) {
                    let plain = |row| (0..slots).map(|other| one_hot.get(row, other) * counts.get(other, slot)).sum::<f32>();
                    assert_eq!(field.0, std::array::from_fn(|row| slot as f32 + plain(row)));
                }
            });
        }
    }
}
