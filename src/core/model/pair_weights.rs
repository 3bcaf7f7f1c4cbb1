//! A quadratic function of the slots: -Σ_{i<j} w_ij x_i x_j - Σ b_i x_i + constant. Each gaussian unit adds x²/2 times
//! its precision.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::Coupling;
use crate::graph::formula::Monomial;
use crate::graph::{Graph, Layer, LayerId, UnitKind};

/// It may be only a part of an energy. A [`PairModel`](super::PairModel) is the whole.
#[derive(Clone, Debug)]
pub struct PairWeights {
    pub graph: Arc<Graph>,
    /// The weights of the active connections. Where two hold the same edge, their weights add.
    pub couplings: Vec<Coupling>,
    /// One for each slot.
    pub bias: Vec<f64>,
    /// 1 / variance for each slot, or empty if every variance is 1.
    pub precisions: Vec<f64>,
    pub constant: f64,
    /// What f64 leaves over of the constant. It counts if huge terms cancel the rest.
    pub constant_remainder: f64,
}

impl PairWeights {
    #[inline]
    pub fn units(&self) -> usize {
        self.graph.units()
    }

    #[inline]
    pub fn slots(&self) -> usize {
        self.bias.len()
    }

    #[inline(always)]
    pub fn for_each_edge(&self, mut visit: impl FnMut(usize, usize, f64)) {
        for coupling in &self.couplings {
            coupling.for_each_edge(&self.graph, &mut visit);
        }
    }

    /// The slots of each weight, in the order of [`for_each_edge`](Self::for_each_edge).
    pub fn edges(&self) -> Vec<[u32; 2]> {
        let mut edges = Vec::new();
        self.for_each_edge(|i, j, _| edges.push([i as u32, j as u32]));
        edges
    }

    /// Whether every state has the same energy.
    pub fn is_flat(&self) -> bool {
        self.couplings.iter().flat_map(Coupling::values).chain(&self.bias).all(|&value| value == 0.0)
    }

    /// All the weights as one symmetric matrix, for small models.
    pub fn matrix(&self) -> DMatrix<f64> {
        let mut matrix = DMatrix::zeros(self.slots(), self.slots());
        self.for_each_edge(|i, j, weight| {
            matrix[(i, j)] += weight;
            matrix[(j, i)] += weight;
        });
        matrix
    }

    /// The matrix that joins two layers, with `a` along its rows. Only a learnable model is sure to have just one.
    pub fn block(&self, a: LayerId, b: LayerId) -> Option<DMatrix<f64>> {
        self.couplings.iter().find_map(|coupling| match coupling {
            Coupling::Matrix { weights, .. } if coupling.layers() == [a, b] => Some(weights.clone()),
            Coupling::Matrix { weights, .. } if coupling.layers() == [b, a] => Some(weights.transpose()),
            Coupling::Matrix { .. } | Coupling::Edges { .. } => None,
        })
    }

    pub fn set_block(&mut self, a: LayerId, b: LayerId, block: &DMatrix<f64>) {
        for coupling in &mut self.couplings {
            match (coupling.layers(), coupling) {
                (layers, Coupling::Matrix { weights, .. }) if layers == [a, b] => weights.copy_from(block),
                (layers, Coupling::Matrix { weights, .. }) if layers == [b, a] => weights.tr_copy_from(block),
                (_, Coupling::Matrix { .. } | Coupling::Edges { .. }) => {}
            }
        }
    }

    #[inline]
    pub fn biases(&self, layer: LayerId) -> &[f64] {
        &self.bias[self.graph.layers[layer].slots()]
    }

    /// The factor on a gaussian slot's x²/2, with any square that a formula adds.
    #[inline]
    pub fn precision(&self, slot: usize) -> f64 {
        let square = self.graph.formulas.pairs().and_then(|pairs| pairs.squares.get(slot));
        self.precisions.get(slot).unwrap_or(&1.0) + 2.0 * square.unwrap_or(&0.0)
    }

    /// b_i + Σ_j w_ij x_j for every slot, given a value for each.
    pub fn fields(&self, values: &[f64]) -> Vec<f64> {
        self.fields_by(|slot| values[slot])
    }

    pub fn fields_by(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut fields = self.bias.clone();
        self.for_each_edge(|i, j, weight| {
            fields[i] += weight * value(j);
            fields[j] += weight * value(i);
        });
        fields
    }

    /// The energy of a state whose slots are each on or off.
    pub fn energy(&self, is_on: impl Fn(usize) -> bool) -> f64 {
        let values = self.graph.slot_kinds().enumerate().map(|(slot, kind)| kind.value(is_on(slot)).into());
        self.energy_of(&values.collect::<Vec<_>>())
    }

    /// The energy from its definition, given a value for each slot.
    #[inline]
    pub fn energy_of(&self, values: &[f64]) -> f64 {
        self.energy_by(|slot| values[slot])
    }

    pub fn energy_by(&self, value: impl Fn(usize) -> f64) -> f64 {
        let mut energy =
            self.constant - self.bias.iter().enumerate().map(|(slot, bias)| value(slot) * bias).sum::<f64>();
        self.for_each_edge(|i, j, weight| energy -= weight * value(i) * value(j));
        let gaussians = self.graph.layers.iter().filter(|layer| layer.kind == UnitKind::Gaussian);
        let squares = gaussians.flat_map(Layer::slots).map(|slot| self.precision(slot) * value(slot) * value(slot));
        squares.fold(energy, |energy, square| energy + square / 2.0)
    }

    /// The same energy over the units' values and classes, without the gaussians' squares.
    pub fn monomials(&self) -> Vec<Monomial> {
        let literals = self.graph.slot_literals();
        let mut monomials = vec![Monomial::new(self.constant, [])];
        if self.constant_remainder.abs() > 1e-6 {
            monomials.push(Monomial::new(self.constant_remainder, []));
        }
        monomials.extend(self.bias.iter().zip(&literals).map(|(bias, &literal)| Monomial::new(-bias, [literal])));
        self.for_each_edge(|i, j, weight| monomials.push(Monomial::new(-weight, [literals[i], literals[j]])));
        monomials.retain(|monomial| monomial.weight != 0.0);
        monomials
    }
}
