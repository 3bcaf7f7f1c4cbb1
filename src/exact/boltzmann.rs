//! The Boltzmann distribution over a few alternatives, at any temperature.

#[derive(Default)]
pub struct BoltzmannWeights {
    pub lowest: f64,
    /// The first alternative of that energy.
    pub best: usize,
    pub chances: Vec<f64>,
    /// The logarithm of the unit in which [`weigh`](Self::weigh) gives its sum.
    pub log_unit: f64,
}

impl BoltzmannWeights {
    /// Each alternative is (E, r), and weighs exp(-E / T + r). Gives their sum over exp(-lowest / T + log_unit).
    #[inline]
    pub fn weigh(&mut self, alternatives: impl Iterator<Item = (f64, f64)> + Clone, temperature: f64) -> f64 {
        (self.lowest, self.best) = (f64::INFINITY, 0);
        for (index, (energy, _)) in alternatives.clone().enumerate() {
            if energy < self.lowest {
                (self.lowest, self.best) = (energy, index);
            }
        }
        self.chances.clear();
        self.chances
            .extend(alternatives.map(|(energy, log_relative)| (self.lowest - energy) / temperature + log_relative));
        self.log_unit = self.chances.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for chance in &mut self.chances {
            *chance = if *chance == self.log_unit { 1.0 } else { (*chance - self.log_unit).exp() };
        }
        let total: f64 = self.chances.iter().sum();
        self.chances.iter_mut().for_each(|chance| *chance /= total);
        total
    }
}
