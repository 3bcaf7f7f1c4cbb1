//! Exact answers for small models.

mod enumerate;
mod marginal;
mod mixed;
mod split;
mod walk;

pub use enumerate::MOST_ENUMERATED;
pub use marginal::Moments;
pub use mixed::{MOST_MIXED_WORK, listed_states};
pub use split::Split;
pub use walk::{Walk, Wiring};

use crate::model::Model;
use crate::observer::{Interrupted, Observer};

/// `temperature` is positive.
pub fn enumerate(model: &Model, temperature: f64, observer: &dyn Observer) -> Result<Exact, Interrupted> {
    let enumerate = if model.graph.is_two_valued() { enumerate::enumerate } else { mixed::enumerate };
    enumerate(model, temperature, observer)
}

pub struct Exact {
    pub temperature: f64,
    pub log_z: f64,
    pub mean_energy: f64,
    /// Each slot's mean.
    pub marginals: Vec<f64>,
    pub ground_energy: f64,
    /// A value for each unit.
    pub ground_state: Vec<f64>,
    /// Z exp(ground_energy / T), which is finite at any temperature.
    relative_z: f64,
}

impl Exact {
    pub fn probability(&self, energy: f64) -> f64 {
        ((self.ground_energy - energy).min(0.0) / self.temperature).exp() / self.relative_z
    }
}
