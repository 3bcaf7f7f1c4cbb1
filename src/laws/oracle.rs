//! The right answers for a few spins and bits, and a test of draws against them.

use crate::bits::BitRows;
use crate::engine::flip_probability;
use crate::graph::Dynamics;
use crate::model::Model;
use crate::verify::{Patch, Pearson};

/// The states of a few free units, the others being fixed. Bit `k` of a state's number is the `k`th free unit.
pub struct Subspace(pub Patch);

impl Subspace {
    pub fn new(model: &Model, fixed: impl Fn(usize) -> Option<bool>) -> Self {
        let free: Vec<usize> = (0..model.units()).filter(|&unit| fixed(unit).is_none()).collect();
        let state = model.graph.kinds().enumerate().map(|(unit, kind)| kind.value(fixed(unit) == Some(true)).into());
        Self(Patch::new(model, state.collect(), &free))
    }

    pub fn boltzmann(&self, temperature: f64) -> Vec<f64> {
        self.0.boltzmann(temperature)
    }

    pub fn uniform(&self) -> Vec<f64> {
        self.boltzmann(f64::INFINITY)
    }

    /// The distribution after one sweep in unit order.
    pub fn after_sweep(&self, mut chances: Vec<f64>, dynamics: Dynamics, temperature: f64) -> Vec<f64> {
        let flip = |rise: f64| flip_probability(dynamics, if rise.abs() < 1e-9 { 0.0 } else { rise }, temperature);
        for bit in (0..self.0.units.len()).map(|position| 1 << position) {
            for off in (0..chances.len()).filter(|state| state & bit == 0) {
                let rise = self.0.energies[off | bit] - self.0.energies[off];
                let flow = chances[off] * flip(rise) - chances[off | bit] * flip(-rise);
                chances[off] -= flow;
                chances[off | bit] += flow;
            }
        }
        chances
    }

    pub fn counts(&self, states: &BitRows) -> Vec<f64> {
        let mut counts = vec![0.0; self.0.energies.len()];
        (0..states.rows()).for_each(|row| counts[self.0.number(|unit| states.get(row, unit).into())] += 1.0);
        counts
    }
}

/// Pearson's test of independent draws.
pub fn fits(counts: &[f64], chances: &[f64]) -> Result<(), String> {
    let pearson = Pearson::of(counts, chances);
    if pearson.statistic <= pearson.threshold() { Ok(()) } else { Err(format!("{pearson:?}")) }
}

/// How far the energy would fall if each unit flipped.
pub fn falls(model: &Model, is_on: impl Fn(usize) -> bool) -> Vec<f64> {
    let kinds: Vec<_> = model.graph.kinds().collect();
    let value = |unit: usize, on| f64::from(kinds[unit].value(on));
    let fields = model.fields(&(0..kinds.len()).map(|unit| value(unit, is_on(unit))).collect::<Vec<_>>());
    (0..kinds.len()).map(|unit| fields[unit] * (value(unit, !is_on(unit)) - value(unit, is_on(unit)))).collect()
}

/// What rounding in f64 could add to a sum over all the model's numbers.
pub fn rounding(model: &Model) -> f64 {
    let mut magnitude = model.constant.abs() + model.bias.iter().map(|bias| bias.abs()).sum::<f64>();
    model.for_each_edge(|_, _, weight| magnitude += weight.abs());
    1e-14 * magnitude
}
