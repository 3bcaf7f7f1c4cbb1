//! The Boltzmann distribution over a few states, computed without overflow at any temperature.

#[derive(Default)]
pub struct BoltzmannWeights {
    pub min_energy: f64,
    /// The first state with the lowest energy.
    pub best: usize,
    pub probabilities: Vec<f64>,
    /// The largest log weight, which was subtracted from all of them.
    pub log_scale: f64,
}

impl BoltzmannWeights {
    /// Each state is a pair (E, r) with the weight exp(-E / T + r). Sets the probabilities, and returns the total
    /// weight divided by exp(-min_energy / T + log_scale).
    #[inline]
    pub fn set_weights(&mut self, states: impl Iterator<Item = (f64, f64)> + Clone, temperature: f64) -> f64 {
        self.min_energy = f64::INFINITY;
        self.best = 0;
        for (index, (energy, _)) in states.clone().enumerate() {
            if energy < self.min_energy {
                (self.min_energy, self.best) = (energy, index);
            }
        }
        self.probabilities.clear();
        self.probabilities
            .extend(states.map(|(energy, log_factor)| (self.min_energy - energy) / temperature + log_factor));
        self.log_scale = self.probabilities.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for probability in &mut self.probabilities {
            *probability = if *probability == self.log_scale { 1.0 } else { (*probability - self.log_scale).exp() };
        }
        let total: f64 = self.probabilities.iter().sum();
        self.probabilities.iter_mut().for_each(|probability| *probability /= total);
        total
    }
}
