//! The model in terms of bits, which makes spin and binary units alike to the engines.
//!
//! With x = low + span s for s in {0, 1}, E(s) = constant - Σ c_i s_i - Σ_{i<j} J_ij s_i s_j, where
//! J_ij = w_ij span_i span_j. A unit's energy *gap* (Ackley, Hinton and Sejnowski 1985) is
//! E(off) - E(on) = c_i + Σ_j J_ij s_j. The slots of categorical and gaussian units are treated as binary.

use super::PairModel;
use crate::graph::UnitKind;

pub struct BitForm<'m> {
    pub model: &'m PairModel,
    pub kinds: Vec<UnitKind>,
    /// The coefficients c.
    pub linear: Vec<f64>,
    /// The energy with every unit off.
    pub constant: f64,
    /// The type of every slot, if they share one. Looking up each slot's would miss the cache in a large graph.
    pub only_kind: Option<UnitKind>,
}

impl<'m> BitForm<'m> {
    pub fn new(model: &'m PairModel) -> Self {
        let kinds: Vec<UnitKind> = model.graph.slot_kinds().collect();
        let only_kind = kinds.first().copied().filter(|first| kinds.iter().all(|kind| kind == first));
        let only_low = only_kind.map(UnitKind::low);
        let low = |slot: usize| only_low.unwrap_or_else(|| kinds[slot].low());
        let mut linear = model.fields_by(low);
        let constant = model.energy_by(low);
        for (linear, kind) in linear.iter_mut().zip(&kinds) {
            *linear *= kind.span();
        }
        Self { model, kinds, linear, constant, only_kind }
    }

    pub fn units(&self) -> usize {
        self.linear.len()
    }

    /// Visits each edge whose weight is not zero, with its J.
    #[inline(always)]
    pub fn for_each_edge(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let only_span = self.only_kind.map(UnitKind::span);
        let span = |slot: usize| only_span.unwrap_or_else(|| self.kinds[slot].span());
        self.model.for_each_edge(|i, j, weight| {
            if weight != 0.0 {
                visit(i, j, weight * span(i) * span(j));
            }
        });
    }
}
