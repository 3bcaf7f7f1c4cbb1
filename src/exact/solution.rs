//! The result of an exact computation.

use super::count::Count;
use crate::model::PairModel;

pub struct Exact {
    pub temperature: f64,
    pub log_z: f64,
    pub mean_energy: f64,
    /// Each slot's mean.
    pub marginals: Vec<f64>,
    pub ground_energy: f64,
    /// A value for each unit.
    pub ground_state: Vec<f64>,
    /// The number of ground states.
    pub degeneracy: Count,
    /// ln Z + ground_energy / T, which is finite at any temperature.
    pub(super) shifted_log_z: f64,
    /// The mean of each item of each measure, unless it is out of reach.
    pub measures: Vec<Option<f64>>,
    /// `None` for a model of pairs.
    pub feasible_states: Option<u64>,
    /// Each feasible state with its energy, if they are few.
    pub listed: Vec<(Vec<f64>, f64)>,
}

impl Exact {
    /// `ground` has a value for each slot.
    pub(super) fn new(
        model: &PairModel,
        temperature: f64,
        ground: &[f64],
        degeneracy: Count,
        shifted_log_z: f64,
        mean_energy: f64,
        marginals: Vec<f64>,
    ) -> Self {
        let (ground_energy, ground_state) = (model.energy_of(ground), model.graph.by_unit(ground));
        let log_z = shifted_log_z - ground_energy / temperature;
        Self {
            temperature,
            log_z,
            mean_energy,
            marginals,
            ground_energy,
            ground_state,
            degeneracy,
            shifted_log_z,
            measures: Vec::new(),
            feasible_states: None,
            listed: Vec::new(),
        }
    }

    pub fn probability(&self, energy: f64) -> f64 {
        ((self.ground_energy - energy).min(0.0) / self.temperature - self.shifted_log_z).exp()
    }
}
