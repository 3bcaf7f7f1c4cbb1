//! The right answers, by brute force from the definition of the energy.

use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::bits::BitRows;
use crate::engine::TIE_FLIP_PROBABILITY;
use crate::graph::Dynamics;
use crate::model::Model;

/// A correct sampler fails one comparison in this many.
const FALSE_ALARMS: f64 = 1e7;

/// The states of a few free units, the others being fixed. Bit `k` of a state's number is `free[k]`.
pub struct Subspace {
    free: Vec<usize>,
    pub energies: Vec<f64>,
}

impl Subspace {
    pub fn new(model: &Model, fixed: impl Fn(usize) -> Option<bool>) -> Self {
        let free: Vec<usize> = (0..model.units()).filter(|&unit| fixed(unit).is_none()).collect();
        let is_on =
            |state: usize, unit| fixed(unit).unwrap_or_else(|| state >> free.binary_search(&unit).unwrap() & 1 == 1);
        Self { energies: (0..1 << free.len()).map(|state| model.energy(|unit| is_on(state, unit))).collect(), free }
    }

    pub fn boltzmann(&self, temperature: f64) -> Vec<f64> {
        let lowest = self.energies.iter().copied().fold(f64::INFINITY, f64::min);
        let weights: Vec<f64> = self.energies.iter().map(|energy| ((lowest - energy) / temperature).exp()).collect();
        let total: f64 = weights.iter().sum();
        weights.into_iter().map(|weight| weight / total).collect()
    }

    pub fn uniform(&self) -> Vec<f64> {
        self.boltzmann(f64::INFINITY)
    }

    /// The distribution after one sweep in unit order.
    pub fn after_sweep(&self, mut chances: Vec<f64>, dynamics: Dynamics, temperature: f64) -> Vec<f64> {
        let flip = |rise: f64| match (dynamics, rise.abs() < 1e-9) {
            (Dynamics::Gibbs, true) => 0.5,
            (Dynamics::Gibbs, false) => 1.0 / (1.0 + (rise / temperature).exp()),
            (_, true) => TIE_FLIP_PROBABILITY,
            (_, false) => (-rise / temperature).exp().min(1.0),
        };
        for bit in (0..self.free.len()).map(|position| 1 << position) {
            for off in (0..chances.len()).filter(|state| state & bit == 0) {
                let rise = self.energies[off | bit] - self.energies[off];
                let flow = chances[off] * flip(rise) - chances[off | bit] * flip(-rise);
                chances[off] -= flow;
                chances[off | bit] += flow;
            }
        }
        chances
    }

    pub fn counts(&self, states: &BitRows) -> Vec<f64> {
        let mut counts = vec![0.0; self.energies.len()];
        for row in 0..states.rows() {
            counts[self.free.iter().rev().fold(0, |state, &unit| state << 1 | usize::from(states.get(row, unit)))] +=
                1.0;
        }
        counts
    }
}

/// Pearson's test of independent draws. The rarest states are pooled until each class expects 30.
pub fn fits(counts: &[f64], chances: &[f64]) -> Result<(), String> {
    let draws: f64 = counts.iter().sum();
    let mut states: Vec<(f64, f64)> = chances.iter().map(|chance| chance * draws).zip(counts.iter().copied()).collect();
    states.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut classes = vec![(0.0, 0.0)];
    for (expected, seen) in states {
        match classes.last_mut() {
            Some(class) if class.0 < 30.0 => *class = (class.0 + expected, class.1 + seen),
            _ => classes.push((expected, seen)),
        }
    }
    let statistic: f64 = classes.iter().map(|(expected, seen)| (seen - expected).powi(2) / expected).sum();
    let freedom = (classes.len() - 1).max(1) as f64;
    let chance = ChiSquared::new(freedom).unwrap().sf(statistic);
    if chance * FALSE_ALARMS >= 1.0 {
        Ok(())
    } else {
        Err(format!("χ² = {statistic:.1} on {freedom} degrees of freedom"))
    }
}

/// How far the energy would fall if each unit flipped.
pub fn falls(model: &Model, is_on: impl Fn(usize) -> bool) -> Vec<f64> {
    let kinds: Vec<_> = model.graph.kinds().collect();
    let value = |unit: usize, on| f64::from(kinds[unit].value(on));
    let mut fields = model.bias.clone();
    model.for_each_edge(|i, j, weight| {
        fields[i] += weight * value(j, is_on(j));
        fields[j] += weight * value(i, is_on(i));
    });
    (0..kinds.len()).map(|unit| fields[unit] * (value(unit, !is_on(unit)) - value(unit, is_on(unit)))).collect()
}

/// What rounding in f64 could add to a sum over all the model's numbers.
pub fn rounding(model: &Model) -> f64 {
    let mut magnitude = model.constant.abs() + model.bias.iter().map(|bias| bias.abs()).sum::<f64>();
    model.for_each_edge(|_, _, weight| magnitude += weight.abs());
    1e-14 * magnitude
}
