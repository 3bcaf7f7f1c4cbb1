//! Weights between categorical units. A unit's fields are the sum of one row for each neighbour: that of its class.

use bytemuck::{Pod, Zeroable};
use ebmc_core::model::PairModel;
use fearless_simd::{f32x8, prelude::*};

use crate::Vector;
use crate::vector::{prefetch, transposed};

/// One unit's class in each of sixteen chains.
pub type Classes = [u32; 16];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
struct Octet([f32; 8]);

/// A row is cut into panels of this many octets, so that the sums of four chains fit the registers of AVX2.
const PANEL: usize = 3;

#[derive(Clone)]
pub struct ClassTable(pub Vec<UnitTable>);

/// The weights into one unit. Row 0 holds its biases, and each neighbour has a row for each of its own classes.
#[derive(Clone)]
pub struct UnitTable {
    pub classes: usize,
    /// Each neighbour, in order, and its first row.
    neighbours: Box<[(u32, u32)]>,
    rows: usize,
    /// One panel after another.
    octets: Box<[Octet]>,
}

/// What is not yet in the cache of the weights that will be used next.
pub struct Upcoming<'t>(std::slice::Iter<'t, [Octet; 4]>);

impl ClassTable {
    /// The model's units must all be categorical. Weights are in units of `step`.
    pub fn of_model(model: &PairModel, step: f64) -> Self {
        let classes: Vec<usize> = model.graph.kinds().map(|kind| kind.slots()).collect();
        let places = classes.iter().zip(0..).flat_map(|(&classes, unit)| (0..classes).map(move |class| (unit, class)));
        let places: Vec<(u32, usize)> = places.collect();
        let for_each_weight = |visit: &mut dyn FnMut((u32, usize), (u32, usize), f64)| {
            model.for_each_edge(|i, j, weight| {
                if weight != 0.0 {
                    visit(places[i], places[j], weight);
                    visit(places[j], places[i], weight);
                }
            })
        };
        let mut neighbours = vec![Vec::new(); classes.len()];
        for_each_weight(&mut |(unit, _), (other, _), _| {
            if neighbours[unit as usize].last() != Some(&other) {
                neighbours[unit as usize].push(other);
            }
        });
        let tables = neighbours.into_iter().zip(&classes).map(|(mut neighbours, &own)| {
            neighbours.sort_unstable();
            neighbours.dedup();
            UnitTable::zeros(own, neighbours.into_iter().map(|other| (other, classes[other as usize])))
        });
        let mut tables: Vec<UnitTable> = tables.collect();
        for (&(unit, class), bias) in places.iter().zip(&model.bias) {
            *tables[unit as usize].weight_mut(0, class) = (bias / step) as f32;
        }
        for_each_weight(&mut |(unit, class), (other, other_class), weight| {
            let table = &mut tables[unit as usize];
            let (_, first) = table.neighbours[table.neighbours.partition_point(|&(neighbour, _)| neighbour < other)];
            *table.weight_mut(first as usize + other_class, class) += (weight / step) as f32;
        });
        Self(tables)
    }

    /// For one layer in which every two units are coupled.
    pub fn complete(units: usize, classes: usize) -> Self {
        let others = |unit| (0..units as u32).filter(move |&other| other != unit).map(|other| (other, classes));
        Self((0..units as u32).map(|unit| UnitTable::zeros(classes, others(unit))).collect())
    }
}

impl UnitTable {
    /// `neighbours` come with their numbers of classes.
    fn zeros(classes: usize, neighbours: impl Iterator<Item = (u32, usize)>) -> Self {
        let mut rows = 1;
        let neighbours = neighbours.map(|(unit, count)| {
            rows += count;
            (unit, (rows - count) as u32)
        });
        let neighbours = neighbours.collect();
        Self { classes, neighbours, rows, octets: vec![Octet::zeroed(); rows * classes.div_ceil(8)].into() }
    }

    /// The index among all the floats of a class's weight in row 0, and the distance to that in the next row.
    #[inline(always)]
    fn column(&self, class: usize) -> (usize, usize) {
        let skipped = class / (8 * PANEL) * (8 * PANEL);
        (skipped * self.rows + class - skipped, (self.classes.next_multiple_of(8) - skipped).min(8 * PANEL))
    }

    fn weight_mut(&mut self, row: usize, class: usize) -> &mut f32 {
        let (first, stride) = self.column(class);
        &mut bytemuck::cast_slice_mut(&mut self.octets)[first + row * stride]
    }

    /// Overwrites the weights of some adjacent classes, from `class` on, in the rows from `row` on.
    #[inline(always)]
    pub fn set_rows<'w>(&mut self, row: usize, class: usize, rows: impl Iterator<Item = &'w [f32]> + Clone) {
        let count = rows.clone().next().map_or(0, <[f32]>::len);
        let mut done = 0;
        while done < count {
            let (first, stride) = self.column(class + done);
            let length = (count - done).min(8 * PANEL - (class + done) % (8 * PANEL));
            let floats: &mut [f32] = bytemuck::cast_slice_mut(&mut self.octets);
            for (to, from) in floats[first + row * stride..].chunks_mut(stride).zip(rows.clone()) {
                to[..length].copy_from_slice(&from[done..][..length]);
            }
            done += length;
        }
    }

    /// The length of the buffer that [`fields`](Self::fields) needs.
    pub fn padded_classes(&self) -> usize {
        self.classes.next_multiple_of(8)
    }

    #[inline(always)]
    pub fn upcoming(&self) -> Upcoming<'_> {
        Upcoming(self.octets.as_chunks().0.iter())
    }

    /// The field on each class, in sixteen chains. The CPU cannot predict which rows are read, so it also prefetches.
    #[inline(always)]
    pub fn fields<'f, S: Simd>(
        &self,
        simd: S,
        states: &[Classes],
        buffer: &'f mut [Vector],
        upcoming: &mut Upcoming,
    ) -> &'f mut [Vector] {
        let padded = &mut buffer[..self.padded_classes()];
        for (panel, fields) in self.octets.chunks(PANEL * self.rows).zip(padded.chunks_mut(8 * PANEL)) {
            match fields.len() / 8 {
                1 => self.sum_rows::<S, 1>(simd, panel.as_chunks().0, states, fields, upcoming),
                2 => self.sum_rows::<S, 2>(simd, panel.as_chunks().0, states, fields, upcoming),
                _ => self.sum_rows::<S, PANEL>(simd, panel.as_chunks().0, states, fields, upcoming),
            }
        }
        &mut buffer[..self.classes]
    }

    #[inline(always)]
    fn sum_rows<S: Simd, const N: usize>(
        &self,
        simd: S,
        rows: &[[Octet; N]],
        states: &[Classes],
        out: &mut [Vector],
        upcoming: &mut Upcoming,
    ) {
        let mut unfetched = upcoming.0.clone();
        for quarter in 0..4 {
            let mut sums = [[f32x8::splat(simd, 0.0); 4]; N];
            for (sums, bias) in sums.iter_mut().zip(&rows[0]) {
                *sums = [bias.0.simd_into(simd); 4];
            }
            for &(neighbour, first) in &self.neighbours {
                if let Some(lines) = unfetched.next() {
                    prefetch(lines);
                }
                let classes = &states[neighbour as usize].as_chunks::<4>().0[quarter];
                for lane in 0..4 {
                    let row = &rows[first.wrapping_add(classes[lane]) as usize];
                    for part in 0..N {
                        sums[part][lane] += f32x8::load_array_ref(simd, &row[part].0);
                    }
                }
            }
            // Each sum is of one chain, and each field of one class, so blocks of 4 x 4 are transposed.
            for (part, out) in out.as_chunks_mut::<8>().0[..N].iter_mut().enumerate() {
                let [a, b, c, d] = sums[part];
                let a = a.split();
                let b = b.split();
                let c = c.split();
                let d = d.split();
                let low = transposed([a.0, b.0, c.0, d.0]);
                let high = transposed([a.1, b.1, c.1, d.1]);
                for class in 0..4 {
                    out[class].0.as_chunks_mut().0[quarter] = *low[class];
                    out[class + 4].0.as_chunks_mut().0[quarter] = *high[class];
                }
            }
        }
        upcoming.0 = unfetched;
    }

    /// The field on the class `from` less that on `to`, in sixteen chains. It reads only two weights of each row.
    #[inline(always)]
    pub fn gaps(&self, states: &[Classes], from: &Classes, to: &Classes) -> Vector {
        let floats: &[f32] = bytemuck::cast_slice(&self.octets);
        let mut gaps = Vector::ZERO;
        for (lane, gap) in gaps.0.iter_mut().enumerate() {
            let (from, from_stride) = self.column(from[lane] as usize);
            let (to, to_stride) = self.column(to[lane] as usize);
            let mut sum = floats[from] - floats[to];
            for &(neighbour, first) in &self.neighbours {
                let row = first.wrapping_add(states[neighbour as usize][lane]) as usize;
                sum += floats[from + row * from_stride] - floats[to + row * to_stride];
            }
            *gap = sum;
        }
        gaps
    }
}
