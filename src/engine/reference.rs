//! The rules as a textbook states them, in f64, one unit at a time. Tests hold the fast kernels to it.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use super::{Chains, Manner, Pass, Start, TIE_FLIP_PROBABILITY};
use crate::graph::{Dynamics, UnitKind};
use crate::model::Model;

pub struct ReferenceChains<'m> {
    model: &'m Model,
    weights: DMatrix<f64>,
    kinds: Vec<UnitKind>,
    chains: Start,
}

impl<'m> ReferenceChains<'m> {
    pub fn new(model: &'m Model, chains: Start) -> Self {
        Self { model, weights: model.matrix(), kinds: model.graph.kinds().collect(), chains }
    }
}

fn flip_probability(dynamics: Dynamics, rise: f64, temperature: f64) -> f64 {
    match dynamics {
        Dynamics::Hopfield => f64::from(rise < 0.0),
        Dynamics::MeanField => unreachable!("means are not bits"),
        _ if temperature == f64::INFINITY => 0.5,
        Dynamics::Gibbs if rise == 0.0 => 0.5,
        Dynamics::Gibbs => 1.0 / (1.0 + (rise / temperature).exp()),
        Dynamics::Metropolis if rise == 0.0 => TIE_FLIP_PROBABILITY,
        Dynamics::Metropolis => (-rise / temperature).exp().min(1.0),
    }
}

impl Chains for ReferenceChains<'_> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let Start { states, free, streams } = &mut self.chains;
        let mut changed = 0;
        for (chain, stream) in streams.iter_mut().enumerate() {
            let lane = 1 << chain;
            let mut values =
                DVector::from_fn(states.len(), |i, _| f64::from(self.kinds[i].value(states[i] & lane != 0)));
            for unit in pass.units.iter().map(|&unit| unit as usize) {
                let flipped = f64::from(self.kinds[unit].value(states[unit] & lane == 0));
                let weights = self.weights.column(unit);
                let field = self.model.bias[unit] + weights.dot(&values);
                let is_tie = field.abs() <= 1e-14 * weights.lp_norm(1);
                let rise = if is_tie { 0.0 } else { (values[unit] - flipped) * field };
                let is_free = free.as_ref().is_none_or(|free| free[unit] & lane != 0);
                if is_free && stream.random_bool(flip_probability(dynamics, rise, temperature)) {
                    states[unit] ^= lane;
                    changed |= lane;
                    if pass.manner != Manner::Together {
                        values[unit] = flipped;
                    }
                }
            }
        }
        changed
    }

    fn read(&self, states: &mut [u64]) {
        states.copy_from_slice(&self.chains.states);
    }
}
