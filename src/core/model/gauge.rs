//! The zero-sum gauge. A categorical unit has exactly one class on, so a constant can move between its weights and a
//! neighbour's bias. In this gauge its weights to each slot, and its biases, add up to 0.

use nalgebra::DMatrix;

use super::PairWeights;

/// The weights as one symmetric matrix, and the biases.
pub fn in_zero_sum_gauge(model: &PairWeights) -> (DMatrix<f64>, Vec<f64>) {
    let mut weights = model.matrix();
    let mut biases = model.bias.clone();
    let categorical = model.graph.layers.iter().filter(|layer| layer.kind.slots() > 1);
    let units: Vec<_> = categorical.flat_map(|layer| layer.units().map(|unit| layer.slots_of(unit))).collect();
    for (column, bias) in weights.as_mut_slice().chunks_mut(model.slots()).zip(&mut biases) {
        *bias += units.iter().map(|slots| centre(&mut column[slots.clone()])).sum::<f64>();
    }
    // What is left to remove is the same for all the classes of the other unit, so it only shifts the energy.
    weights.transpose_mut();
    for column in weights.as_mut_slice().chunks_mut(model.slots()) {
        for slots in &units {
            centre(&mut column[slots.clone()]);
        }
    }
    for slots in &units {
        centre(&mut biases[slots.clone()]);
    }
    (weights, biases)
}

/// Takes the mean out of some values, and returns it.
pub(super) fn centre(values: &mut [f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    for value in values.iter_mut() {
        *value -= mean;
    }
    mean
}
