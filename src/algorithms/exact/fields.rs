//! A state whose local fields and energy are kept up to date as its units change.

use ebmc_core::graph::{LayerId, UnitKind};
use ebmc_core::model::{Adjacency, Coupling, PairModel};
use nalgebra::DMatrix;

/// The weights, laid out so that those of each slot are contiguous.
pub struct WeightColumns<'m> {
    pub model: &'m PairModel,
    /// For each layer, its dense couplings: the other layer's first slot, and a matrix with a column for each slot of
    /// this one.
    matrices: Vec<Vec<(usize, DMatrix<f64>)>>,
    sparse: Adjacency<(u32, f64)>,
}

impl<'m> WeightColumns<'m> {
    pub fn new(model: &'m PairModel) -> Self {
        let graph = &model.graph;
        let mut matrices = vec![Vec::new(); graph.layers.len()];
        for coupling in &model.couplings {
            let Coupling::Matrix { rows, columns, weights } = coupling else { continue };
            matrices[*columns].push((graph.layers[*rows].first_slot, weights.clone()));
            if rows != columns {
                matrices[*rows].push((graph.layers[*columns].first_slot, weights.transpose()));
            }
        }
        Self { model, matrices, sparse: model.sparse_rows() }
    }

    /// `clamped` has a value for every slot, which is 0 for the free ones.
    pub fn state(&self, clamped: &[f64]) -> StateWithFields {
        let mut state = StateWithFields {
            values: vec![0.0; clamped.len()],
            fields: self.model.bias.clone(),
            negative_energy: -self.model.constant,
        };
        for (id, layer) in self.model.graph.layers.iter().enumerate() {
            layer.slots().for_each(|slot| self.set(&mut state, id, slot, clamped[slot]));
            if layer.kind == UnitKind::Gaussian {
                state.negative_energy -= layer
                    .slots()
                    .map(|slot| self.model.precision(slot) * clamped[slot] * clamped[slot] / 2.0)
                    .sum::<f64>()
                    / f64::from(layer.copies);
            }
        }
        state
    }

    pub(super) fn set(&self, state: &mut StateWithFields, layer: LayerId, slot: usize, value: f64) {
        let change = value - std::mem::replace(&mut state.values[slot], value);
        if change == 0.0 {
            return;
        }
        state.negative_energy += change * state.fields[slot];
        let position = slot - self.model.graph.layers[layer].first_slot;
        for (first, matrix) in &self.matrices[layer] {
            let weights = &matrix.as_slice()[position * matrix.nrows()..][..matrix.nrows()];
            state.fields[*first..].iter_mut().zip(weights).for_each(|(field, weight)| *field += change * weight);
        }
        self.sparse.row(slot).iter().for_each(|&(other, weight)| state.fields[other as usize] += change * weight);
    }
}

/// A state in which the summed slots are 0, with the local field of every slot.
#[derive(Clone)]
pub struct StateWithFields {
    pub(super) values: Vec<f64>,
    pub(super) fields: Vec<f64>,
    pub negative_energy: f64,
}
