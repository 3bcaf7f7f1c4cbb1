//! The weights in f32, and the sums that turn them into a slot's field in sixteen chains.

use std::ops::Range;

use ebmc_core::graph::LayerId;
use ebmc_core::model::{Adjacency, PairModel};
use fearless_simd::{f32x16, prelude::*};
use smallvec::SmallVec;

use crate::{VALUE_LANES, Vector};

/// The fields of this many slots are summed at once, so that each value that is loaded serves them all.
const TILE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WeightLayout {
    Rows,
    Matrices,
    /// For gaussian units and mean field, where f32 cannot resolve the temperature.
    RowsInF64,
}

pub struct FieldWeights {
    biases: Vec<f32>,
    slots: Vec<Range<usize>>,
    weights: StoredWeights,
}

enum StoredWeights {
    Rows(Adjacency<(u32, f32)>),
    RowsInF64(RowsInF64),
    /// For each layer, one panel for each layer that it is coupled to.
    Panels(Vec<Vec<Panel>>),
}

/// Only the finished field is divided by `step`, and rounded.
struct RowsInF64 {
    rows: Adjacency<(u32, f64)>,
    biases: Vec<f64>,
    step: f64,
    /// For each layer, the slots of one unit.
    widths: Vec<usize>,
}

struct Panel {
    source: LayerId,
    /// For each tile of the target layer, a row for each slot of the source.
    tiles: Vec<[f32; TILE]>,
}

impl FieldWeights {
    /// Fields are in units of `step`.
    pub fn new(model: &PairModel, step: f64, layout: WeightLayout) -> Self {
        let scaled = |energy: f64| (energy / step) as f32;
        let slots: Vec<Range<usize>> = model.graph.layers.iter().map(|layer| layer.slots()).collect();
        let weights = if layout == WeightLayout::RowsInF64 {
            let entry = |neighbour, weight| (neighbour, weight);
            let rows = Adjacency::new(model.slots(), |visit| model.for_each_edge(visit), entry);
            let widths = model.graph.layers.iter().map(|layer| layer.kind.slots()).collect();
            StoredWeights::RowsInF64(RowsInF64 { rows, biases: model.bias.clone(), step, widths })
        } else if layout == WeightLayout::Rows {
            let entry = |neighbour, weight| (neighbour, scaled(weight));
            StoredWeights::Rows(Adjacency::new(model.slots(), |visit| model.for_each_edge(visit), entry))
        } else {
            let mut panels: Vec<Vec<Panel>> = slots.iter().map(|_| Vec::new()).collect();
            for (coupling, is_transposed) in
                model.couplings.iter().flat_map(|coupling| [(coupling, false), (coupling, true)])
            {
                let [a, b] = coupling.layers();
                let (source, target) = if is_transposed { (b, a) } else { (a, b) };
                let from = &slots[source];
                let to = &slots[target];
                let panels = &mut panels[target];
                let index = panels.iter().position(|panel| panel.source == source).unwrap_or_else(|| {
                    panels.push(Panel { source, tiles: vec![[0.0; TILE]; to.len().div_ceil(TILE) * from.len()] });
                    panels.len() - 1
                });
                coupling.for_each_edge(&model.graph, &mut |i, j, weight| {
                    let (i, j) =
                        if is_transposed { (j - from.start, i - to.start) } else { (i - from.start, j - to.start) };
                    panels[index].tiles[j / TILE * from.len() + i][j % TILE] += scaled(weight);
                });
            }
            StoredWeights::Panels(panels)
        };
        Self { biases: model.bias.iter().map(|&bias| scaled(bias)).collect(), slots, weights }
    }

    pub fn has_rows(&self) -> bool {
        matches!(self.weights, StoredWeights::Rows(_))
    }

    /// The fields of `K` slots, if the weights are [rows](Self::has_rows).
    #[inline(always)]
    pub fn of_rows<S: Simd, const K: usize>(&self, simd: S, first: usize, values: &[Vector]) -> [Vector; K] {
        let mut fields = [Vector::ZERO; K];
        if let StoredWeights::Rows(rows) = &self.weights {
            for (slot, field) in (first..).zip(&mut fields) {
                field.store(self.row_sum(simd, rows, slot, values));
            }
        }
        fields
    }

    #[inline(always)]
    fn row_sum<S: Simd>(&self, simd: S, rows: &Adjacency<(u32, f32)>, slot: usize, values: &[Vector]) -> f32x16<S> {
        let mut sum = f32x16::splat(simd, self.biases[slot]);
        for &(neighbour, weight) in rows.row(slot) {
            sum = values[neighbour as usize].load(simd).mul_add(weight, sum);
        }
        sum
    }

    /// The fields of some of a layer's units, from the slot numbered `first` in the model.
    #[inline(always)]
    pub fn fill<S: Simd>(&self, simd: S, layer: LayerId, first: usize, values: &[Vector], fields: &mut [Vector]) {
        let mut done = 0;
        while done < fields.len() {
            let slot = first + done;
            let position = first + done - self.slots[layer].start;
            let out = &mut fields[done..];
            done += match &self.weights {
                StoredWeights::Rows(rows) => {
                    out[0].store(self.row_sum(simd, rows, slot, values));
                    1
                }
                StoredWeights::RowsInF64(rows) => rows.fill_unit(layer, slot, values, out),
                // Eight sums would take all the registers of AVX2.
                StoredWeights::Panels(panels) if S::f32s::LEN == 16 && position.is_multiple_of(8) && out.len() > 4 => {
                    self.tile::<S, 8, 1>(simd, &panels[layer], position, slot, values, out)
                }
                StoredWeights::Panels(panels) if position.is_multiple_of(4) && out.len() > 1 => {
                    self.tile::<S, 4, 1>(simd, &panels[layer], position, slot, values, out)
                }
                StoredWeights::Panels(panels) => {
                    self.tile::<S, 1, 4>(simd, &panels[layer], position, slot, values, out)
                }
            };
        }
    }

    /// Fills up to `N` fields, each as the total of `PARTS` independent sums, to hide latency. Returns how many.
    #[inline(always)]
    fn tile<S: Simd, const N: usize, const PARTS: usize>(
        &self,
        simd: S,
        panels: &[Panel],
        position: usize,
        slot: usize,
        values: &[Vector],
        out: &mut [Vector],
    ) -> usize {
        let mut sums = [[f32x16::splat(simd, 0.0); N]; PARTS];
        let column = position % TILE / N * N;
        for panel in panels {
            let values = &values[self.slots[panel.source].clone()];
            let rows = &panel.tiles[position / TILE * values.len()..][..values.len()];
            let (values, last_values) = values.as_chunks::<PARTS>();
            let (rows, last_rows) = rows.as_chunks::<PARTS>();
            for (values, rows) in values.iter().zip(rows) {
                for part in 0..PARTS {
                    let value = values[part].load(simd);
                    for lane in 0..N {
                        sums[part][lane] = value.mul_add(rows[part][column + lane], sums[part][lane]);
                    }
                }
            }
            for (value, row) in last_values.iter().zip(last_rows) {
                for lane in 0..N {
                    sums[0][lane] = value.load(simd).mul_add(row[column + lane], sums[0][lane]);
                }
            }
        }
        let mut totals = [Vector::ZERO; N];
        for (lane, total) in totals.iter_mut().enumerate() {
            let mut sum = sums[0][lane];
            for part in &sums[1..] {
                sum += part[lane];
            }
            total.store(sum);
        }
        for ((field, total), &bias) in out.iter_mut().zip(&totals).zip(&self.biases[slot..]) {
            field.store(total.load(simd) + bias);
        }
        N.min(out.len())
    }
}

impl RowsInF64 {
    /// Fills the fields of one unit, and returns how many it has. Only the differences between classes count, so the
    /// highest of their fields is subtracted from each.
    #[inline(always)]
    fn fill_unit(&self, layer: LayerId, first: usize, values: &[Vector], out: &mut [Vector]) -> usize {
        let mut fields: SmallVec<[[f64; VALUE_LANES]; 4]> = SmallVec::new();
        for slot in first..first + self.widths[layer] {
            fields.push(self.fields(slot, values));
        }
        let mut highest = if fields.len() > 1 { fields[0] } else { [0.0; VALUE_LANES] };
        for fields in &fields[1..] {
            highest = std::array::from_fn(|lane| highest[lane].max(fields[lane]));
        }
        for (fields, out) in fields.iter().zip(out) {
            *out = Vector(std::array::from_fn(|lane| ((fields[lane] - highest[lane]) / self.step) as f32));
        }
        fields.len()
    }

    #[inline(always)]
    fn fields(&self, slot: usize, values: &[Vector]) -> [f64; VALUE_LANES] {
        let mut sums = [0.0; VALUE_LANES];
        for &(neighbour, weight) in self.rows.row(slot) {
            for (sum, &value) in sums.iter_mut().zip(&values[neighbour as usize].0) {
                *sum += weight * f64::from(value);
            }
        }
        sums.map(|sum| sum + self.biases[slot])
    }
}
