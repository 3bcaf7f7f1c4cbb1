//! The right answers for units of any type, by listing states and completing the square, from the energy alone.

use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};

use crate::graph::{Layer, UnitKind};
use crate::model::PairModel;

/// A distribution over the free layers: a mixture with one gaussian for each state of the other units.
pub struct Listing {
    pub log_z: f64,
    /// Each state, with its gaussians at their means, and its probability.
    pub states: Vec<(Vec<f64>, f64)>,
    /// Over all the slots, within one state.
    pub covariance: DMatrix<f64>,
}

impl Listing {
    /// `fixed` has a value for every slot.
    pub fn new(model: &PairModel, fixed: &[f64], is_free: impl Fn(&Layer) -> bool, temperature: f64) -> Self {
        let (mut states, mut gaussians) = (vec![fixed.to_vec()], Vec::new());
        for layer in model.graph.layers.iter().filter(|layer| is_free(layer)) {
            for slots in layer.units().map(|unit| layer.slots_of(unit)) {
                let values: Vec<Vec<f64>> = match layer.kind {
                    UnitKind::Gaussian => vec![vec![0.0]],
                    UnitKind::Categorical(_) => {
                        slots.clone().map(|on| slots.clone().map(|slot| f64::from(slot == on)).collect()).collect()
                    }
                    kind => vec![vec![kind.low()], vec![1.0]],
                };
                gaussians.extend((layer.kind == UnitKind::Gaussian).then_some(slots.start));
                let with =
                    |state: &Vec<f64>, values: &Vec<f64>| [&state[..slots.start], values, &state[slots.end..]].concat();
                states = states.iter().flat_map(|state| values.iter().map(|values| with(state, values))).collect();
            }
        }
        // The energy is quadratic, so differences give its slopes and its curvature exactly.
        let moved = |state: &[f64], moves: &[(usize, f64)]| {
            let mut state = state.to_vec();
            moves.iter().for_each(|&(index, by)| state[gaussians[index]] += by);
            model.energy_of(&state)
        };
        let count = gaussians.len();
        let at = |moves: &[(usize, f64)]| moved(&states[0], moves);
        let curvature = DMatrix::from_fn(count, count, |i, j| {
            at(&[(i, 1.0), (j, 1.0)]) - at(&[(i, 1.0)]) - at(&[(j, 1.0)]) + at(&[])
        });
        let inverse = curvature.clone().try_inverse().unwrap();
        for state in &mut states {
            let centre =
                -&inverse * DVector::from_fn(count, |i, _| moved(state, &[(i, 0.5)]) - moved(state, &[(i, -0.5)]));
            gaussians.iter().zip(&centre).for_each(|(&slot, &mean)| state[slot] = mean);
        }
        let weights: Vec<f64> = states.iter().map(|state| (-model.energy_of(state) / temperature).exp()).collect();
        let (total, mut covariance) = (weights.iter().sum::<f64>(), DMatrix::zeros(fixed.len(), fixed.len()));
        for (i, j) in (0..count).flat_map(|i| (0..count).map(move |j| (i, j))) {
            covariance[(gaussians[i], gaussians[j])] = temperature * inverse[(i, j)];
        }
        Self {
            log_z: total.ln() + (count as f64 * (TAU * temperature).ln() - curvature.determinant().ln()) / 2.0,
            states: states.into_iter().zip(weights).map(|(state, weight)| (state, weight / total)).collect(),
            covariance,
        }
    }

    pub fn mean(&self, value: impl Fn(&[f64]) -> f64) -> f64 {
        self.states.iter().map(|(state, chance)| chance * value(state)).sum()
    }

    /// The mean of x_i x_j.
    pub fn product(&self, i: usize, j: usize) -> f64 {
        self.mean(|state| state[i] * state[j]) + self.covariance[(i, j)]
    }
}
