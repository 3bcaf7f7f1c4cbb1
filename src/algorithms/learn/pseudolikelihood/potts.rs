//! The pseudo-likelihood and its gradient, for a Potts model.
//!
//! It takes a few units at a time, so that their weights stay in the cache. Each weight is taken relative to that of
//! the neighbour's commonest class, so that a row adds nothing where it has that class.

use std::ops::Range;

use ebmc_core::graph::{Examples, Graph, UnitKind};
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_engine::batch::{BatchContext, Matrix, SparseMatrix};
use rayon::prelude::*;

use super::slopes::Slopes;

const BATCH: usize = 512;
/// As many units are taken together as have this many slots.
const PANEL_SLOTS: usize = 128;

pub struct PottsRows<'d> {
    kind: UnitKind,
    /// rows x units
    cells: &'d [u16],
    /// For each unit, the slot of its commonest class.
    commonest: Vec<usize>,
    batches: Vec<OneHotRows>,
    context: BatchContext,
}

struct OneHotRows {
    /// rows x slots, without the commonest slots.
    one_hot: SparseMatrix,
    transposed: SparseMatrix,
    /// Each row's share of the total weight.
    shares: Vec<f32>,
}

/// The terms of some units.
struct Panel {
    value: f64,
    /// All slots x theirs: the mean of x_i r_j.
    products: Matrix,
    residuals: Matrix,
}

impl<'d> PottsRows<'d> {
    pub fn new(graph: &Graph, data: &Examples, cells: &'d [u16], context: BatchContext) -> Self {
        let kind = graph.layers[0].kind;
        let units = graph.units();
        let rates = data.base_rates(graph, 0);
        let commonest_of = |unit| graph.layers[0].slots_of(unit).max_by(|&a, &b| rates[a].total_cmp(&rates[b]));
        let commonest: Vec<usize> = (0..units).filter_map(commonest_of).collect();
        let total = data.effective_rows();
        let batches = cells.chunks(BATCH * units).zip((0..).step_by(BATCH)).map(|(cells, first)| {
            let mut dense = Matrix::zeros(cells.len() / units, graph.slots());
            for (index, &class) in cells.iter().enumerate() {
                let slot = index % units * kind.slots() + usize::from(class);
                *dense.get_mut(index / units, slot) = f32::from(slot != commonest[index % units]);
            }
            let shares = (first..first + dense.rows()).map(|row| (data.weight(row) / total) as f32).collect();
            let one_hot = context.to_sparse(&dense);
            OneHotRows { transposed: one_hot.transposed(1.0), one_hot, shares }
        });
        Self { kind, cells, batches: batches.collect(), commonest, context: context.single_threaded() }
    }

    /// The edges from a slot to all those of earlier units, which are adjacent in the model's order.
    fn edges_before(&self, slot: usize) -> Range<usize> {
        let earlier = slot - slot % self.kind.slots();
        let class = slot % self.kind.slots();
        let first = earlier * earlier.saturating_sub(self.kind.slots()) / 2 + class * earlier;
        first..first + earlier
    }

    /// Visits each edge with an end among `own`: its number, its other slot, and the position of that end in `own`.
    fn for_each_edge(&self, own: &Range<usize>, mut visit: impl FnMut(usize, usize, usize)) {
        for slot in own.clone() {
            self.edges_before(slot).enumerate().for_each(|(other, edge)| visit(edge, other, slot - own.start));
        }
        for other in own.start..self.commonest.len() * self.kind.slots() {
            let edges = self.edges_before(other).skip(own.start).take(own.len());
            edges.enumerate().for_each(|(column, edge)| visit(edge, other, column));
        }
    }

    /// `weights` is in the order of the model's edges.
    pub fn slopes(&self, weights: &[f64], biases: &[f64], observer: &dyn Observer) -> Result<Slopes, Interrupted> {
        let width = (PANEL_SLOTS / self.kind.slots()).max(1) * self.kind.slots();
        let ranges = (0..biases.len()).step_by(width).map(|first| first..biases.len().min(first + width));
        let mut slopes = Slopes { value: 0.0, weights: vec![0.0; weights.len()], biases: Vec::new() };
        for ranges in ranges.collect::<Vec<_>>().chunks(rayon::current_num_threads()) {
            observer.advance(0)?;
            let panels: Vec<Panel> = ranges.par_iter().map(|own| self.panel(own, weights, biases)).collect();
            for (own, Panel { value, products, residuals }) in ranges.iter().zip(panels) {
                self.for_each_edge(own, |edge, other, column| {
                    slopes.weights[edge] += f64::from(products.get(other, column))
                });
                slopes.biases.extend(residuals.values().map(f64::from));
                slopes.value += value;
            }
        }
        Ok(slopes)
    }

    fn panel(&self, own: &Range<usize>, weights: &[f64], biases: &[f64]) -> Panel {
        let context = self.context;
        let classes = self.kind.slots();
        let units = self.commonest.len();
        let mut table = Matrix::zeros(biases.len(), own.len());
        let mut common = Matrix::zeros(1, own.len());
        let mut panel = Panel { value: 0.0, products: table.clone(), residuals: common.clone() };
        let mut base = Matrix::from_values(1, own.len(), biases[own.clone()].iter().map(|&bias| bias as f32));
        self.for_each_edge(own, |edge, other, column| *table.get_mut(other, column) = weights[edge] as f32);
        for (unit, &slot) in self.commonest.iter().enumerate() {
            common.copy_row(0, &table, slot);
            base.add_row(0, 1.0, &common, 0);
            (unit * classes..(unit + 1) * classes).for_each(|slot| table.add_row(slot, -1.0, &common, 0));
        }
        for (batch, cells) in self.batches.iter().zip(self.cells.chunks(BATCH * units)) {
            let given = |row: usize| {
                let cells = &cells[row * units..][own.start / classes..own.end / classes];
                cells.iter().enumerate().map(|(unit, &class)| unit * classes + usize::from(class))
            };
            let mut fields = Matrix::zeros(batch.shares.len(), own.len());
            context.products(Some(&base), &[(&batch.one_hot, &table)], &mut fields);
            let given_fields: Vec<f64> =
                (0..fields.rows()).map(|row| given(row).map(|slot| f64::from(fields.get(row, slot))).sum()).collect();
            let log_zs = context.normalise(self.kind, &mut fields);
            context.scale_rows(&mut fields, &batch.shares.iter().map(|share| -share).collect::<Vec<_>>());
            for (row, &share) in batch.shares.iter().enumerate() {
                panel.value += f64::from(share) * (given_fields[row] - log_zs[row]);
                given(row).for_each(|slot| *fields.get_mut(row, slot) += share);
            }
            context.add_rows(1.0, &fields, &mut panel.residuals);
            context.add_product(&batch.transposed, &fields, &mut panel.products);
        }
        // A unit's slots sum to 1, so the products of its commonest one are what the others leave.
        for (unit, &slot) in self.commonest.iter().enumerate() {
            common.clone_from(&panel.residuals);
            (unit * classes..(unit + 1) * classes).for_each(|slot| common.add_row(0, -1.0, &panel.products, slot));
            panel.products.copy_row(slot, &common, 0);
        }
        panel
    }
}
