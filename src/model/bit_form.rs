//! The model in terms of bits, which makes spin and binary units alike to the engines.
//!
//! With x = low + span s for s in {0, 1}, E(s) = constant - Σ c_i s_i - Σ_{i<j} J_ij s_i s_j, where
//! J_ij = w_ij span_i span_j. A unit's *gap*, c_i + Σ_j J_ij s_j, is how far the energy falls when it turns on.
//! The slots of other units are read as binary ones.

use std::sync::OnceLock;

use super::{Adjacency, Coupling, Model};
use crate::graph::UnitKind;

pub struct BitForm<'m> {
    pub model: &'m Model,
    pub kinds: Vec<UnitKind>,
    /// c
    pub linear: Vec<f64>,
    /// The energy with every unit off.
    pub constant: f64,
    /// The neighbours through sparse connections, and w. Few runs ask for a gap in f64, so it is built on demand.
    sparse_rows: OnceLock<Adjacency<(u32, f64)>>,
}

impl<'m> BitForm<'m> {
    pub fn new(model: &'m Model) -> Self {
        let kinds: Vec<UnitKind> = model.graph.slot_kinds().collect();
        let mut linear = model.fields(&kinds.iter().map(|kind| kind.low()).collect::<Vec<_>>());
        for (linear, kind) in linear.iter_mut().zip(&kinds) {
            *linear *= kind.span();
        }
        Self { model, kinds, linear, constant: model.energy(|_| false), sparse_rows: OnceLock::new() }
    }

    pub fn units(&self) -> usize {
        self.linear.len()
    }

    /// Visits each edge whose weight is not zero, with its J.
    #[inline(always)]
    pub fn for_each_edge(&self, mut visit: impl FnMut(usize, usize, f64)) {
        self.model.for_each_edge(|i, j, weight| {
            if weight != 0.0 {
                visit(i, j, weight * self.kinds[i].span() * self.kinds[j].span());
            }
        });
    }

    /// b_i + Σ_j w_ij x_j in f64. What the sum's own rounding could account for is zero, so that ties are found.
    pub fn field(&self, unit: usize, value: impl Fn(usize) -> f64) -> f64 {
        let bias = self.model.bias[unit];
        let (mut field, mut magnitude, mut terms, mut is_whole) = (bias, bias.abs(), 1.0, bias.fract() == 0.0);
        self.for_each_neighbour(unit, |neighbour, weight| {
            let term = weight * value(neighbour);
            field += term;
            magnitude += term.abs();
            terms += 1.0;
            is_whole &= term == (term as i64) as f64;
        });
        if !is_whole && field.abs() <= terms * f64::EPSILON * magnitude { 0.0 } else { field }
    }

    fn for_each_neighbour(&self, unit: usize, mut visit: impl FnMut(usize, f64)) {
        let (graph, couplings) = (&self.model.graph, &self.model.couplings);
        if let Some(patterns) = self.model.bare_patterns() {
            return (0..self.units())
                .filter(|&other| other != unit)
                .for_each(|other| visit(other, patterns.weight(unit, other)));
        }
        let layer = graph.layer_of_slot(unit);
        let position = unit - graph.layers[layer].first_slot;
        for coupling in couplings {
            match coupling {
                Coupling::Matrix { rows, columns, weights } if *columns == layer => {
                    graph.layers[*rows].slots().zip(&weights.column(position)).for_each(|(j, &w)| visit(j, w));
                }
                Coupling::Matrix { rows, columns, weights } if *rows == layer => {
                    graph.layers[*columns].slots().zip(&weights.row(position)).for_each(|(j, &w)| visit(j, w));
                }
                _ => {}
            }
        }
        let sparse_rows = self.sparse_rows.get_or_init(|| {
            let sparse = || couplings.iter().filter(|coupling| matches!(coupling, Coupling::Edges { .. }));
            let edges = |visit: &mut dyn FnMut(usize, usize, f64)| {
                sparse().for_each(|coupling| coupling.for_each_edge(graph, visit));
            };
            Adjacency::new(self.units(), edges, |neighbour, weight| (neighbour, weight))
        });
        sparse_rows.row(unit).iter().for_each(|&(j, w)| visit(j as usize, w));
    }
}
