//! Visits the states of the enumerated layers, with the other free layers summed out in each.

use std::f64::consts::TAU;
use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::Marginalisation;
use crate::graph::{Layer, LayerId, UnitKind};
use crate::model::{Adjacency, Coupling, PairModel, sum_out, sum_out_two_valued};

/// The weights, laid out so that those of each slot lie together.
pub struct Wiring<'m> {
    pub model: &'m PairModel,
    /// For each layer, the first slot of each layer that it joins, and a matrix with a column for each of its own slots.
    matrices: Vec<Vec<(usize, DMatrix<f64>)>>,
    sparse: Adjacency<(u32, f64)>,
}

impl<'m> Wiring<'m> {
    pub fn new(model: &'m PairModel) -> Self {
        let (graph, mut matrices) = (&model.graph, vec![Vec::new(); model.graph.layers.len()]);
        for coupling in &model.couplings {
            let Coupling::Matrix { rows, columns, weights } = coupling else { continue };
            matrices[*columns].push((graph.layers[*rows].first_slot, weights.clone()));
            if rows != columns {
                matrices[*rows].push((graph.layers[*columns].first_slot, weights.transpose()));
            }
        }
        Self { model, matrices, sparse: model.sparse_rows() }
    }

    /// `fixed` has a value for every slot, which is 0 for the free ones.
    pub fn walker(&self, fixed: &[f64]) -> Walker {
        let mut walker =
            Walker { values: vec![0.0; fixed.len()], fields: self.model.bias.clone(), fall: -self.model.constant };
        for (id, layer) in self.model.graph.layers.iter().enumerate() {
            layer.slots().for_each(|slot| self.set(&mut walker, id, slot, fixed[slot]));
            if layer.kind == UnitKind::Gaussian {
                walker.fall -= fixed[layer.slots()].iter().map(|x| x * x / 2.0).sum::<f64>() / f64::from(layer.copies);
            }
        }
        walker
    }

    fn set(&self, walker: &mut Walker, layer: LayerId, slot: usize, value: f64) {
        let change = value - std::mem::replace(&mut walker.values[slot], value);
        if change == 0.0 {
            return;
        }
        walker.fall += change * walker.fields[slot];
        let position = slot - self.model.graph.layers[layer].first_slot;
        for (first, matrix) in &self.matrices[layer] {
            let weights = &matrix.as_slice()[position * matrix.nrows()..][..matrix.nrows()];
            walker.fields[*first..].iter_mut().zip(weights).for_each(|(field, weight)| *field += change * weight);
        }
        self.sparse.row(slot).iter().for_each(|&(other, weight)| walker.fields[other as usize] += change * weight);
    }
}

/// A state with the summed slots at 0, the fields that it makes, and minus its energy.
#[derive(Clone)]
pub struct Walker {
    values: Vec<f64>,
    fields: Vec<f64>,
    pub fall: f64,
}

pub struct Walk<'w> {
    pub wiring: &'w Wiring<'w>,
    pub split: Marginalisation,
    /// The enumerated units, of which the first changes fastest.
    digits: Vec<(LayerId, Range<usize>)>,
    pub gaussians: Option<Gaussians>,
}

/// Coupled gaussians, whose covariance is (I - W)⁻¹. It is NaN if their energy is unbounded.
pub struct Gaussians {
    pub slots: Vec<usize>,
    pub covariance: DMatrix<f64>,
    /// The log of their integral where they hear no field.
    log_volume: f64,
}

impl Gaussians {
    fn new(model: &PairModel, split: &Marginalisation) -> Self {
        let mut layers: Vec<&Layer> = split.summed.iter().map(|&layer| &model.graph.layers[layer]).collect();
        layers.sort_by_key(|layer| layer.first_slot);
        let gaussian = layers.into_iter().filter(|layer| layer.kind == UnitKind::Gaussian);
        let slots: Vec<usize> = gaussian.flat_map(Layer::slots).collect();
        let mut precision = DMatrix::<f64>::identity(slots.len(), slots.len());
        model.for_each_edge(|i, j, weight| {
            if let (Ok(i), Ok(j)) = (slots.binary_search(&i), slots.binary_search(&j)) {
                precision[(i, j)] -= weight;
                precision[(j, i)] -= weight;
            }
        });
        let (covariance, log_determinant) = match precision.cholesky() {
            Some(factor) => (factor.inverse(), factor.ln_determinant()),
            None => (DMatrix::repeat(slots.len(), slots.len(), f64::NAN), f64::NAN),
        };
        Self { log_volume: (slots.len() as f64 * TAU.ln() - log_determinant) / 2.0, slots, covariance }
    }
}

impl<'w> Walk<'w> {
    pub fn new(wiring: &'w Wiring, split: Marginalisation) -> Self {
        let layers = split.enumerated.iter().map(|&id| (id, &wiring.model.graph.layers[id]));
        let digits = layers.flat_map(|(id, layer)| layer.units().map(move |unit| (id, layer.slots_of(unit)))).collect();
        let gaussians = split.has_coupled_gaussians.then(|| Gaussians::new(wiring.model, &split));
        Self { wiring, split, digits, gaussians }
    }

    /// Cuts the states into runs, whatever the number of threads.
    pub fn parts(&self) -> Vec<Range<u64>> {
        const MOST_PARTS: u64 = 256;
        let states = self.split.states as u64;
        let length = states.div_ceil(MOST_PARTS).max(256);
        (0..states.div_ceil(length)).map(|part| part * length..states.min((part + 1) * length)).collect()
    }

    /// Gives each state's ln Σ exp(-E) over the summed layers, and the mean and the field of every slot in that state.
    pub fn for_each(&self, origin: &Walker, states: Range<u64>, mut visit: impl FnMut(f64, &[f64], &[f64])) {
        let (mut walker, mut means) = (origin.clone(), origin.values.clone());
        for state in states.clone() {
            let mut rest = state;
            for (layer, slots) in &self.digits {
                let kind = self.wiring.model.graph.layers[*layer].kind;
                let radix = kind.states() as u64;
                let digit = (rest % radix) as usize;
                for (class, slot) in slots.clone().enumerate() {
                    means[slot] = kind.slot_value(digit, class);
                    self.wiring.set(&mut walker, *layer, slot, means[slot]);
                }
                // As on an odometer, a digit that has not rolled over leaves the higher ones as they were.
                if digit > 0 && state > states.start {
                    break;
                }
                rest /= radix;
            }
            let log_weight = walker.fall + self.sum_out_layers(&walker.fields, &mut means);
            visit(log_weight, &means, &walker.fields);
        }
    }

    fn sum_out_layers(&self, fields: &[f64], means: &mut [f64]) -> f64 {
        let mut log_weight = 0.0;
        for layer in self.split.summed.iter().map(|&layer| &self.wiring.model.graph.layers[layer]) {
            let (kind, copies, means) = (layer.kind, f64::from(layer.copies), &mut means[layer.slots()]);
            means.copy_from_slice(&fields[layer.slots()]);
            // Up to 512 factors in (1, 2] share one logarithm.
            let many_bits = |slots: &mut [f64]| {
                let parts = slots.iter_mut().map(|slot| sum_out_two_valued(kind, slot));
                let (sum, product) =
                    parts.fold((0.0, 1.0), |(sum, product), (term, factor)| (sum + term, product * factor));
                sum + f64::ln(product)
            };
            log_weight += copies
                * match kind {
                    UnitKind::Gaussian if self.gaussians.is_some() => 0.0,
                    UnitKind::Spin | UnitKind::Binary => means.chunks_mut(512).map(many_bits).sum::<f64>(),
                    _ => means.chunks_mut(kind.slots()).map(|slots| sum_out(kind, slots)).sum(),
                };
            if layer.copies > 1 {
                means.iter_mut().for_each(|mean| *mean *= copies);
            }
        }
        let Some(Gaussians { slots, covariance, log_volume }) = &self.gaussians else { return log_weight };
        let heard = DVector::from_iterator(slots.len(), slots.iter().map(|&slot| fields[slot]));
        let centre = covariance * &heard;
        slots.iter().zip(&centre).for_each(|(&slot, &mean)| means[slot] = mean);
        log_weight + log_volume + heard.dot(&centre) / 2.0
    }
}
