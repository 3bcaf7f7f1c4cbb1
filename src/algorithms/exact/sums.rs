//! Boltzmann-weighted sums over states, scaled so that they do not overflow at any temperature.

use super::ground::{GroundLevel, TieTolerance};

/// A state of energy E has the weight exp(-(E - ground_energy) / T - log_scale).
pub struct BoltzmannSums {
    pub ground_energy: f64,
    /// The index of the state with the lowest energy so far.
    pub ground_state: u64,
    pub ground_level: GroundLevel,
    log_scale: f64,
    pub weight: f64,
    pub energy: f64,
    /// Any other weighted sums.
    pub values: Vec<f64>,
}

impl BoltzmannSums {
    pub fn zeros(values: usize, tolerance: TieTolerance) -> Self {
        let values = vec![0.0; values];
        let ground_level = GroundLevel::empty(tolerance);
        Self {
            ground_energy: f64::INFINITY,
            ground_state: 0,
            ground_level,
            log_scale: 0.0,
            weight: 0.0,
            energy: 0.0,
            values,
        }
    }

    /// Rescales the sums so that they can take states of total weight exp(-min_energy / T + shifted_log_z), and returns
    /// that weight on the new scale. `state` is the index of the lowest of them.
    pub fn rescale_for(&mut self, min_energy: f64, state: u64, shifted_log_z: f64, temperature: f64) -> f64 {
        if min_energy < self.ground_energy {
            self.log_scale += if self.weight > 0.0 { (min_energy - self.ground_energy) / temperature } else { 0.0 };
            (self.ground_energy, self.ground_state) = (min_energy, state);
        }
        let log_weight = (self.ground_energy - min_energy) / temperature + shifted_log_z;
        if log_weight > self.log_scale {
            let factor = (std::mem::replace(&mut self.log_scale, log_weight) - log_weight).exp();
            self.values.iter_mut().chain([&mut self.weight, &mut self.energy]).for_each(|sum| *sum *= factor);
        }
        (log_weight - self.log_scale).exp()
    }

    pub fn add(&mut self, factor: f64, weight: f64, energy: f64, values: &[f64]) {
        self.weight += factor * weight;
        self.energy += factor * energy;
        self.values.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
    }

    pub fn merge(mut self, other: Self, temperature: f64) -> Self {
        let factor = self.rescale_for(other.ground_energy, other.ground_state, other.log_scale, temperature);
        self.add(factor, other.weight, other.energy, &other.values);
        self.ground_level.merge(other.ground_level);
        self
    }

    /// ln Z + ground_energy / T
    pub fn shifted_log_z(&self) -> f64 {
        self.log_scale + self.weight.ln()
    }
}
