//! Sums over some states, which overflow at no temperature.

/// A state counts as exp(-(E - ground_energy) / T - log_unit).
pub struct Sums {
    pub ground_energy: f64,
    /// Its number.
    pub ground_state: u64,
    log_unit: f64,
    pub weight: f64,
    pub energy: f64,
    /// Any other weighted sums.
    pub values: Vec<f64>,
}

impl Sums {
    pub fn none(values: usize) -> Self {
        let values = vec![0.0; values];
        Self { ground_energy: f64::INFINITY, ground_state: 0, log_unit: 0.0, weight: 0.0, energy: 0.0, values }
    }

    /// Makes room for states that weigh exp(-lowest / T + log_relative) together, and gives what they count as.
    pub fn admit(&mut self, lowest: f64, state: u64, log_relative: f64, temperature: f64) -> f64 {
        if lowest < self.ground_energy {
            self.log_unit += if self.weight > 0.0 { (lowest - self.ground_energy) / temperature } else { 0.0 };
            (self.ground_energy, self.ground_state) = (lowest, state);
        }
        let log_weight = (self.ground_energy - lowest) / temperature + log_relative;
        if log_weight > self.log_unit {
            let factor = (std::mem::replace(&mut self.log_unit, log_weight) - log_weight).exp();
            self.values.iter_mut().chain([&mut self.weight, &mut self.energy]).for_each(|sum| *sum *= factor);
        }
        (log_weight - self.log_unit).exp()
    }

    pub fn add(&mut self, factor: f64, weight: f64, energy: f64, values: &[f64]) {
        self.weight += factor * weight;
        self.energy += factor * energy;
        self.values.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
    }

    pub fn plus(mut self, other: Self, temperature: f64) -> Self {
        let factor = self.admit(other.ground_energy, other.ground_state, other.log_unit, temperature);
        self.add(factor, other.weight, other.energy, &other.values);
        self
    }

    /// ln Z + ground_energy / T
    pub fn log_relative(&self) -> f64 {
        self.log_unit + self.weight.ln()
    }
}
