//! The model in terms of bits, which makes spin and binary units alike to the engines.
//!
//! With x = low + span s for s in {0, 1}, E(s) = constant - Σ c_i s_i - Σ_{i<j} J_ij s_i s_j, where
//! J_ij = w_ij span_i span_j. A unit's energy *gap* (Ackley, Hinton and Sejnowski 1985) is
//! E(off) - E(on) = c_i + Σ_j J_ij s_j. The slots of categorical and gaussian units are treated as binary.

use super::PairModel;
use crate::graph::UnitKind;

pub struct BitForm<'m> {
    pub model: &'m PairModel,
    /// The coefficients c.
    pub linear: Vec<f64>,
    /// The energy with every unit off.
    pub constant: f64,
    /// The type of every slot, if they share one.
    pub only_kind: Option<UnitKind>,
}

impl<'m> BitForm<'m> {
    pub fn new(model: &'m PairModel) -> Self {
        let graph = &*model.graph;
        let first = graph.layers.first().map(|layer| layer.kind);
        let only_kind = first.filter(|&first| graph.layers.iter().all(|layer| layer.kind == first));
        let only_low = only_kind.map(UnitKind::low);
        let low = |slot: usize| only_low.unwrap_or_else(|| graph.layers[graph.layer_of_slot(slot)].kind.low());
        let mut linear = model.fields_by(low);
        let constant = model.energy_by(low);
        for layer in &graph.layers {
            let span = layer.kind.span();
            linear[layer.slots()].iter_mut().for_each(|linear| *linear *= span);
        }
        Self { model, linear, constant, only_kind }
    }

    #[inline]
    pub fn kind(&self, slot: usize) -> UnitKind {
        let graph = &self.model.graph;
        graph.layers[graph.layer_of_slot(slot)].kind
    }

    pub fn units(&self) -> usize {
        self.linear.len()
    }

    /// Visits each edge whose weight is not zero, with its J.
    #[inline(always)]
    pub fn for_each_edge(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let only_span = self.only_kind.map(UnitKind::span);
        let span = |slot: usize| only_span.unwrap_or_else(|| self.kind(slot).span());
        self.model.for_each_edge(|i, j, weight| {
            if weight != 0.0 {
                visit(i, j, weight * span(i) * span(j));
            }
        });
    }
}
