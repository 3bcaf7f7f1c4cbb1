//! Local fields, h_i = b_i + Σ_j w_ij x_j, in f64.

use std::sync::OnceLock;

use super::{Adjacency, Coupling, PairModel};
use crate::bits::BitRows;
use crate::precise::{CompensatedSum, MAX_WHOLE, is_whole};

/// Gives the field of one slot, in time proportional to its number of neighbours.
pub trait LocalFields: Send + Sync {
    /// `value` gives each slot's value. A field within rounding error of zero is returned as zero, so ties are exact.
    fn field(&self, slot: usize, value: &dyn Fn(usize) -> f64) -> f64;
}

/// The number and size of the terms in one unit's field, which bound its rounding error.
#[derive(Clone, Copy)]
pub struct FieldTerms {
    pub neighbours: f64,
    /// |b_i| + Σ_j |w_ij|, or 0 if the field is summed in integers.
    pub magnitude: f64,
}

/// A sum that bounds its own rounding error.
pub(super) struct FieldSum {
    sum: CompensatedSum,
    /// Σ |term|, apart from huge whole ones, which cancel exactly.
    magnitude: f64,
    terms: f64,
    is_whole: bool,
}

impl FieldSum {
    pub fn new(bias: f64) -> Self {
        let mut sum = Self { sum: CompensatedSum::default(), magnitude: 0.0, terms: 0.0, is_whole: true };
        sum.add(bias);
        sum
    }

    pub fn add(&mut self, term: f64) {
        const HUGE: f64 = 1e6;
        let size = term.abs();
        let is_whole = || is_whole(term) || size > MAX_WHOLE;
        self.sum.add(term);
        if !(size > HUGE && is_whole()) {
            self.magnitude += size;
        }
        self.is_whole = self.is_whole && is_whole();
        self.terms += 1.0;
    }

    /// A sum within its error bound of zero is zero. n roundings err by at most n ε Σ |term|.
    pub fn total(self) -> f64 {
        let sum = self.sum.value();
        if !self.is_whole && sum.abs() <= self.terms * f64::EPSILON * self.magnitude { 0.0 } else { sum }
    }
}

pub struct PairFields<'m> {
    model: &'m PairModel,
    /// Each slot's neighbours and weights in the sparse connections. Few runs need them, so they are built on demand.
    sparse_rows: OnceLock<Adjacency<(u32, f64)>>,
}

impl LocalFields for PairFields<'_> {
    fn field(&self, slot: usize, value: &dyn Fn(usize) -> f64) -> f64 {
        let mut field = FieldSum::new(self.model.bias[slot]);
        self.for_each_neighbour(slot, |neighbour, weight| field.add(weight * value(neighbour)));
        field.total()
    }
}

impl PairFields<'_> {
    /// Visits each slot that this one is coupled to, with the weight.
    pub fn for_each_neighbour(&self, slot: usize, mut visit: impl FnMut(usize, f64)) {
        let graph = &self.model.graph;
        let layer = graph.layer_of_slot(slot);
        let position = slot - graph.layers[layer].first_slot;
        for coupling in &self.model.couplings {
            match coupling {
                Coupling::Matrix { rows, columns, weights } if *columns == layer => {
                    for (j, &w) in graph.layers[*rows].slots().zip(&weights.column(position)) {
                        visit(j, w);
                    }
                }
                Coupling::Matrix { rows, columns, weights } if *rows == layer => {
                    for (j, &w) in graph.layers[*columns].slots().zip(&weights.row(position)) {
                        visit(j, w);
                    }
                }
                Coupling::Matrix { .. } | Coupling::Edges { .. } => {}
            }
        }
        let sparse_rows = self.sparse_rows.get_or_init(|| self.model.sparse_rows());
        for &(j, w) in sparse_rows.row(slot) {
            visit(j as usize, w);
        }
    }
}

impl PairModel {
    pub fn local_fields(&self) -> PairFields<'_> {
        PairFields { model: self, sparse_rows: OnceLock::new() }
    }

    /// Each slot's neighbours and weights, in the sparse connections alone.
    pub fn sparse_rows(&self) -> Adjacency<(u32, f64)> {
        let edges = |visit: &mut dyn FnMut(usize, usize, f64)| {
            for coupling in self.couplings.iter().filter(|coupling| matches!(coupling, Coupling::Edges { .. })) {
                coupling.for_each_edge(&self.graph, visit);
            }
        };
        Adjacency::new(self.slots(), edges, |neighbour, weight| (neighbour, weight))
    }

    pub(super) fn fields_of_rows(&self, states: &BitRows, chosen: &[usize]) -> Vec<Vec<f64>> {
        /// This many states share one pass over the edges.
        const BATCH: usize = 16;
        let batch_fields = |batch: &[usize]| {
            let values = self.graph.kinds().enumerate().map(|(unit, kind)| {
                std::array::from_fn(|lane| kind.value(states.get(batch[lane % batch.len()], unit)).into())
            });
            let values: Vec<[f64; BATCH]> = values.collect();
            let mut fields: Vec<[f64; BATCH]> = self.bias.iter().map(|&bias| [bias; BATCH]).collect();
            self.for_each_edge(
                #[inline(always)]
                |i, j, weight| {
                    for (to, from) in [(i, j), (j, i)] {
                        for (field, value) in fields[to].iter_mut().zip(values[from]) {
                            *field += weight * value;
                        }
                    }
                },
            );
            (0..batch.len()).map(move |lane| fields.iter().map(|fields| fields[lane]).collect())
        };
        chosen.chunks(BATCH).flat_map(batch_fields).collect()
    }

    pub(super) fn field_work(&self) -> u64 {
        self.graph.edges()
    }

    pub(super) fn field_terms(&self) -> Vec<FieldTerms> {
        let mut terms: Vec<_> =
            self.bias.iter().map(|bias| FieldTerms { neighbours: 0.0, magnitude: bias.abs() }).collect();
        self.for_each_edge(|i, j, weight| {
            for end in [i, j] {
                terms[end].neighbours += 1.0;
                terms[end].magnitude += weight.abs();
            }
        });
        terms
    }
}
