//! The exact distributions of a few spins and bits, and a test of draws against them.

use ebmc_algorithms::verify::{ChiSquaredTest, Subsystem};
use ebmc_core::bits::BitRows;
use ebmc_core::graph::Dynamics;
use ebmc_core::model::PairModel;
use ebmc_engine::flip_probability;

/// The states of a few free units, the others being fixed. Bit `k` of a state's number is the `k`th free unit.
pub struct Subspace(pub Subsystem);

impl Subspace {
    pub fn new(model: &PairModel, fixed: impl Fn(usize) -> Option<bool>) -> Self {
        let free: Vec<usize> = (0..model.units()).filter(|&unit| fixed(unit).is_none()).collect();
        let state = model.graph.kinds().enumerate().map(|(unit, kind)| kind.value(fixed(unit) == Some(true)).into());
        Self(Subsystem::of_pairs(model, state.collect(), &free))
    }

    pub fn boltzmann(&self, temperature: f64) -> Vec<f64> {
        self.0.boltzmann(temperature)
    }

    pub fn uniform(&self) -> Vec<f64> {
        self.boltzmann(f64::INFINITY)
    }

    /// The distribution after one sweep in unit order.
    pub fn after_sweep(&self, mut probabilities: Vec<f64>, dynamics: Dynamics, temperature: f64) -> Vec<f64> {
        // Energies are sums of a few weights below 1, so a tie is off by about 1e-15, and no other ΔE is near 1e-9.
        let flip = |delta_energy: f64| {
            flip_probability(dynamics, if delta_energy.abs() < 1e-9 { 0.0 } else { delta_energy }, temperature)
        };
        for bit in (0..self.0.units.len()).map(|position| 1 << position) {
            for off in (0..probabilities.len()).filter(|state| state & bit == 0) {
                let delta_energy = self.0.energies[off | bit] - self.0.energies[off];
                let flow = probabilities[off] * flip(delta_energy) - probabilities[off | bit] * flip(-delta_energy);
                probabilities[off] -= flow;
                probabilities[off | bit] += flow;
            }
        }
        probabilities
    }

    pub fn counts(&self, states: &BitRows) -> Vec<f64> {
        let mut counts = vec![0.0; self.0.energies.len()];
        (0..states.rows()).for_each(|row| counts[self.0.number(|unit| states.get(row, unit).into())] += 1.0);
        counts
    }
}

/// Pearson's test of independent draws.
pub fn fits(counts: &[f64], probabilities: &[f64]) -> Result<(), String> {
    let test = ChiSquaredTest::of(counts, probabilities);
    if test.statistic <= test.threshold() { Ok(()) } else { Err(format!("{test:?}")) }
}

/// The ΔE of flipping each unit.
pub fn flip_delta_energies(model: &PairModel, is_on: impl Fn(usize) -> bool) -> Vec<f64> {
    let kinds: Vec<_> = model.graph.kinds().collect();
    let value = |unit: usize, on| f64::from(kinds[unit].value(on));
    let fields = model.fields(&(0..kinds.len()).map(|unit| value(unit, is_on(unit))).collect::<Vec<_>>());
    (0..kinds.len()).map(|unit| fields[unit] * (value(unit, is_on(unit)) - value(unit, !is_on(unit)))).collect()
}

/// What f64 could add to a field, or to a difference of two energies: 45 roundings of the sum of all the terms' sizes.
/// The n errors of a sum add like a random walk, and no field here has more than 2,000 terms.
pub fn rounding(model: &PairModel) -> f64 {
    let mut magnitude = model.constant.abs() + model.bias.iter().map(|bias| bias.abs()).sum::<f64>();
    model.for_each_edge(|_, _, weight| magnitude += weight.abs());
    45.0 * f64::EPSILON * magnitude
}

/// The same for one energy summed in two ways. In terms of bits, its terms are up to 9 times as large in all, and it
/// has over 100 times as many as a field.
pub fn energy_rounding(model: &PairModel) -> f64 {
    100.0 * rounding(model)
}
