//! Exact answers for small models.

mod enumerate;
mod marginal;

pub use enumerate::{MOST_ENUMERATED, enumerate};
pub use marginal::{Marginaliser, Split};

/// A state is a number whose bit `i` is unit `i`.
pub struct Exact {
    pub temperature: f64,
    pub log_z: f64,
    pub mean_energy: f64,
    /// Each unit's mean.
    pub marginals: Vec<f64>,
    pub ground_energy: f64,
    pub ground_state: u64,
    /// Z exp(ground_energy / T), which is finite at any temperature.
    relative_z: f64,
}

impl Exact {
    pub fn probability(&self, energy: f64) -> f64 {
        ((self.ground_energy - energy).min(0.0) / self.temperature).exp() / self.relative_z
    }
}
