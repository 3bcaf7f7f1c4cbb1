//! Chooses the penalty from the *gap*: how much higher the mean log p of the training rows is than that of the validation
//! rows. Z cancels in it.
//!
//! At the penalised maximum, scaling the weights up gains the training rows λ times the weights' size, and the validation
//! rows that less the gap. So the validation rows gain nothing either way when λ = gap / size (compare MacKay 1992).
//!
//! While the size is small, any noise in the gap makes λ large. That would hold the weights at 0, where hidden units never
//! start to learn. So neither a small gap nor a small size is penalised.

use ebmc_core::graph::{Graph, Training};

use crate::learn::job::{Visitor, visit_numbers};

/// The penalty moves this share of the way to each new choice.
const RATE: f32 = 0.5;
/// With hidden units, two visible ones are correlated through two weights, so the gap grows as the scale squared.
const HIDDEN_FACTOR: f32 = 2.0;
/// Without them the argument gives 1. But to choose which weights are 0 adds to the gap, and does not scale with them.
const VISIBLE_FACTOR: f32 = 0.5;

pub struct Overfit {
    gap: f32,
    /// Σ |w| for an L1 penalty, and Σ w² for an L2.
    size: f32,
}

impl Overfit {
    /// `None` if the gap is not finite.
    pub fn new(gap: f64, size: f64) -> Option<Self> {
        gap.is_finite().then_some(Self { gap: gap as f32, size: size as f32 })
    }
}

pub struct Penalty {
    pub strength: f32,
    /// The lowest gap so far. The two sets of rows differ by that much, whatever the weights.
    lowest_gap: f32,
    /// A gap up to this much higher is put down to the noise of the updates.
    tolerance: f32,
    /// The size of a new model's random weights.
    first_size: f32,
    factor: f32,
    limit: f32,
}

impl Penalty {
    /// The strength is at most `limit` over √rows.
    pub fn new(graph: &Graph, training: &Training, limit: f64) -> Self {
        Self {
            strength: 0.0,
            lowest_gap: 0.0,
            tolerance: (1.0 / training.scored_rows().effective_rows().sqrt()) as f32,
            first_size: 0.0,
            factor: if graph.hidden_layers().is_empty() { VISIBLE_FACTOR } else { HIDDEN_FACTOR },
            limit: (limit / training.data.effective_rows().sqrt()) as f32,
        }
    }

    /// For a model that has learned nothing yet, and so cannot have overfitted.
    pub fn start_from(&mut self, overfit: Overfit) {
        self.lowest_gap = overfit.gap;
        self.first_size = overfit.size;
    }

    pub fn choose(&mut self, Overfit { gap, size }: Overfit) {
        self.lowest_gap = self.lowest_gap.min(gap);
        let excess = (gap - self.lowest_gap - self.tolerance).max(0.0);
        let wanted = if size > self.first_size { self.factor * excess / size } else { 0.0 };
        self.strength += RATE * (wanted.min(self.limit) - self.strength);
    }

    pub fn for_each_array(&mut self, visit: Visitor) {
        visit_numbers("penalty", [&mut self.strength, &mut self.lowest_gap, &mut self.first_size], visit);
    }
}
