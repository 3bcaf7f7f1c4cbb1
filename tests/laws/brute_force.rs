//! A brute-force reference for units of any type, which uses only the energy function. It lists the states of the
//! discrete units, and completes the square for the gaussians.

use std::f64::consts::TAU;

use ebmc_core::graph::{Conditional, Layer, UnitKind};
use ebmc_core::model::PairModel;
use nalgebra::{DMatrix, DVector};

/// A distribution over the free layers: a mixture with one gaussian for each state of the other units.
pub struct BruteForce {
    pub log_z: f64,
    /// Each state, with its gaussians at their means, and its probability.
    pub states: Vec<(Vec<f64>, f64)>,
    /// The covariance of the slots given the discrete units, which is the same in every state.
    pub covariance: DMatrix<f64>,
}

impl BruteForce {
    /// `clamped` has a value for every slot.
    pub fn new(model: &PairModel, clamped: &[f64], is_free: impl Fn(&Layer) -> bool, temperature: f64) -> Self {
        let (mut states, mut gaussians) = (vec![clamped.to_vec()], Vec::new());
        for layer in model.graph.layers.iter().filter(|layer| is_free(layer)) {
            for slots in layer.units().map(|unit| layer.slots_of(unit)) {
                let values: Vec<Vec<f64>> = match layer.kind.conditional() {
                    Conditional::Normal => vec![vec![0.0]],
                    Conditional::Categorical => {
                        slots.clone().map(|on| slots.clone().map(|slot| f64::from(slot == on)).collect()).collect()
                    }
                    Conditional::Bernoulli => vec![vec![layer.kind.low()], vec![1.0]],
                };
                gaussians.extend((layer.kind == UnitKind::Gaussian).then_some(slots.start));
                let with =
                    |state: &Vec<f64>, values: &Vec<f64>| [&state[..slots.start], values, &state[slots.end..]].concat();
                states = states.iter().flat_map(|state| values.iter().map(|values| with(state, values))).collect();
            }
        }
        // The energy is quadratic in the gaussians, so finite differences give its gradient and Hessian exactly.
        let energy_after = |state: &[f64], shifts: &[(usize, f64)]| {
            let mut state = state.to_vec();
            shifts.iter().for_each(|&(index, by)| state[gaussians[index]] += by);
            model.energy_of(&state)
        };
        let count = gaussians.len();
        let at = |shifts: &[(usize, f64)]| energy_after(&states[0], shifts);
        let hessian = DMatrix::from_fn(count, count, |i, j| {
            at(&[(i, 1.0), (j, 1.0)]) - at(&[(i, 1.0)]) - at(&[(j, 1.0)]) + at(&[])
        });
        let inverse = hessian.clone().try_inverse().unwrap();
        for state in &mut states {
            let centre = -&inverse
                * DVector::from_fn(count, |i, _| energy_after(state, &[(i, 0.5)]) - energy_after(state, &[(i, -0.5)]));
            gaussians.iter().zip(&centre).for_each(|(&slot, &mean)| state[slot] = mean);
        }
        let weights: Vec<f64> = states.iter().map(|state| (-model.energy_of(state) / temperature).exp()).collect();
        let (total, mut covariance) = (weights.iter().sum::<f64>(), DMatrix::zeros(clamped.len(), clamped.len()));
        for (i, j) in (0..count).flat_map(|i| (0..count).map(move |j| (i, j))) {
            covariance[(gaussians[i], gaussians[j])] = temperature * inverse[(i, j)];
        }
        Self {
            log_z: total.ln() + (count as f64 * (TAU * temperature).ln() - hessian.determinant().ln()) / 2.0,
            states: states.into_iter().zip(weights).map(|(state, weight)| (state, weight / total)).collect(),
            covariance,
        }
    }

    pub fn mean(&self, value: impl Fn(&[f64]) -> f64) -> f64 {
        self.states.iter().map(|(state, probability)| probability * value(state)).sum()
    }

    /// The mean of x_i x_j.
    pub fn product(&self, i: usize, j: usize) -> f64 {
        self.mean(|state| state[i] * state[j]) + self.covariance[(i, j)]
    }
}
