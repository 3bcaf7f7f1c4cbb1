//! Chooses the penalty from the *gap*: how much higher the mean log p of the training rows is than that of the validation
//! rows. Z cancels in it.
//!
//! At the penalised maximum, scaling the weights up gains the training rows λ times the weights' size, and the validation
//! rows that less the gap. So the validation rows gain nothing either way when λ = gap / size (compare MacKay 1992).

use ebmc_core::graph::Graph;

use crate::learn::job::{Visitor, visit_numbers};

/// The penalty moves this share of the way to each new choice.
const RATE: f32 = 0.5;
/// With hidden units, two visible ones are correlated through two weights, so the gap grows as the scale squared.
const HIDDEN_FACTOR: f32 = 2.0;
/// Without them the argument gives 1. But to choose which weights are 0 adds to the gap, and does not scale with them.
const VISIBLE_FACTOR: f32 = 0.5;

pub struct Penalty {
    pub strength: f32,
    /// The lowest gap so far. A true gap is not negative, so the validation rows are at least that much easier.
    lowest_gap: f32,
    factor: f32,
    limit: f32,
}

impl Penalty {
    pub fn new(graph: &Graph, limit: f64) -> Self {
        let factor = if graph.hidden_layers().is_empty() { VISIBLE_FACTOR } else { HIDDEN_FACTOR };
        Self { strength: 0.0, lowest_gap: 0.0, factor, limit: limit as f32 }
    }

    /// `size` is Σ |w| for an L1 penalty, and Σ w² for an L2.
    pub fn choose(&mut self, gap: f64, size: f64) {
        if gap.is_finite() && size > 0.0 {
            self.lowest_gap = self.lowest_gap.min(gap as f32);
            let wanted = self.factor * (gap as f32 - self.lowest_gap) / size as f32;
            self.strength += RATE * (wanted.min(self.limit) - self.strength);
        }
    }

    pub fn for_each_array(&mut self, visit: Visitor) {
        visit_numbers("penalty", [&mut self.strength, &mut self.lowest_gap], visit);
    }
}
