//! Enumerates the states of some free layers, and sums out the other free layers in each state.

use std::borrow::Cow;
use std::f64::consts::TAU;
use std::ops::Range;

use ebmc_core::graph::{Conditional, Finite, Graph, Layer, LayerId, Marginalisation, UnitKind};
use ebmc_core::model::{PairModel, sum_out, sum_out_gaussian, sum_out_two_valued};
use nalgebra::{DMatrix, DVector};

use super::fields::{StateWithFields, WeightColumns};

#[derive(Clone)]
pub struct Marginaliser<'w> {
    pub columns: &'w WeightColumns<'w>,
    pub split: Marginalisation,
    /// The enumerated units, of which the first changes fastest.
    digits: Vec<Digit>,
    pub gaussians: Option<Gaussians>,
}

#[derive(Clone)]
struct Digit {
    layer: LayerId,
    domain: Finite,
    slots: Range<usize>,
}

impl Digit {
    fn of(graph: &Graph, unit: usize) -> Self {
        let id = graph.layer_of(unit);
        let layer = &graph.layers[id];
        Self { layer: id, domain: layer.kind.expect_finite(), slots: layer.slots_of(unit) }
    }
}

/// Coupled gaussians, whose covariance is (I - W)⁻¹. It is NaN if their energy is unbounded.
#[derive(Clone)]
pub struct Gaussians {
    pub slots: Vec<usize>,
    pub covariance: DMatrix<f64>,
    /// The log of their integral when their fields are 0.
    log_volume: f64,
}

impl Gaussians {
    fn new(model: &PairModel, split: &Marginalisation) -> Self {
        let mut layers: Vec<&Layer> = split.summed.iter().map(|&layer| &model.graph.layers[layer]).collect();
        layers.sort_by_key(|layer| layer.first_slot);
        let gaussian = layers.into_iter().filter(|layer| layer.kind == UnitKind::Gaussian);
        let slots: Vec<usize> = gaussian.flat_map(Layer::slots).collect();
        let mut precision = DMatrix::from_diagonal(&DVector::from_iterator(
            slots.len(),
            slots.iter().map(|&slot| model.precision(slot)),
        ));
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

impl<'w> Marginaliser<'w> {
    pub fn new(columns: &'w WeightColumns, split: Marginalisation) -> Self {
        let graph = &columns.model.graph;
        let units = split.enumerated.iter().flat_map(|&layer| graph.layers[layer].units());
        let digits = units.map(|unit| Digit::of(graph, unit)).collect();
        let gaussians = split.has_coupled_gaussians.then(|| Gaussians::new(columns.model, &split));
        Self { columns, split, digits, gaussians }
    }

    /// The same sum, over these discrete units too.
    pub fn also_over(&self, units: Vec<usize>) -> Cow<'_, Self> {
        let graph = &self.columns.model.graph;
        let mut wider = Cow::Borrowed(self);
        for unit in units {
            let digit = Digit::of(graph, unit);
            let wider = wider.to_mut();
            wider.split.states *= digit.domain.states() as f64;
            wider.digits.push(digit);
        }
        wider
    }

    /// Whether it sums over some unit of a layer.
    pub(super) fn is_free(&self, layer: LayerId) -> bool {
        self.split.summed.contains(&layer) || self.digits.iter().any(|digit| digit.layer == layer)
    }

    /// Splits the states into ranges that do not depend on the number of threads.
    pub fn parts(&self) -> Vec<Range<u64>> {
        const MAX_PARTS: u64 = 256;
        const MIN_PART_STATES: u64 = 256;
        let states = self.split.states as u64;
        let length = states.div_ceil(MAX_PARTS).max(MIN_PART_STATES);
        (0..states.div_ceil(length)).map(|part| part * length..states.min((part + 1) * length)).collect()
    }

    /// Calls `visit` with each state's ln Σ exp(-E) over the summed layers, and the mean and the field of every slot.
    pub fn for_each(&self, clamped: &StateWithFields, states: Range<u64>, mut visit: impl FnMut(f64, &[f64], &[f64])) {
        let mut state = clamped.clone();
        let mut means = clamped.values.clone();
        for index in states.clone() {
            let mut rest = index;
            for Digit { layer, domain, slots } in &self.digits {
                let radix = domain.states() as u64;
                let digit = (rest % radix) as usize;
                for slot in slots.clone() {
                    means[slot] = domain.slot_value(digit, slot, slots);
                    self.columns.set(&mut state, *layer, slot, means[slot]);
                }
                // As on an odometer, a digit that has not rolled over leaves the higher ones as they were.
                if digit > 0 && index > states.start {
                    break;
                }
                rest /= radix;
            }
            let log_weight = state.negative_energy + self.sum_out_layers(&state.fields, &mut means);
            visit(log_weight, &means, &state.fields);
        }
    }

    fn sum_out_layers(&self, fields: &[f64], means: &mut [f64]) -> f64 {
        let mut log_weight = 0.0;
        for layer in self.split.summed.iter().map(|&layer| &self.columns.model.graph.layers[layer]) {
            let kind = layer.kind;
            let copies = f64::from(layer.copies);
            let means = &mut means[layer.slots()];
            means.copy_from_slice(&fields[layer.slots()]);
            // Each spin or bit gives a factor in (1, 2], so 512 of them can share one logarithm without overflow.
            let sum_out_bits = |slots: &mut [f64]| {
                let domain = kind.expect_finite();
                let parts = slots.iter_mut().map(|slot| sum_out_two_valued(domain, slot));
                let (sum, product) =
                    parts.fold((0.0, 1.0), |(sum, product), (term, factor)| (sum + term, product * factor));
                sum + f64::ln(product)
            };
            log_weight += copies
                * match kind.conditional() {
                    Conditional::Normal if self.gaussians.is_some() => 0.0,
                    Conditional::Bernoulli => means.chunks_mut(512).map(sum_out_bits).sum::<f64>(),
                    Conditional::Normal => {
                        let precisions = layer.slots().map(|slot| self.columns.model.precision(slot));
                        precisions.zip(&mut *means).map(|(precision, slot)| sum_out_gaussian(precision, slot)).sum()
                    }
                    Conditional::Categorical => means.chunks_mut(kind.slots()).map(|slots| sum_out(kind, slots)).sum(),
                };
            if layer.copies > 1 {
                means.iter_mut().for_each(|mean| *mean *= copies);
            }
        }
        let Some(Gaussians { slots, covariance, log_volume }) = &self.gaussians else { return log_weight };
        let gaussian_fields = DVector::from_iterator(slots.len(), slots.iter().map(|&slot| fields[slot]));
        let centre = covariance * &gaussian_fields;
        slots.iter().zip(&centre).for_each(|(&slot, &mean)| means[slot] = mean);
        log_weight + log_volume + gaussian_fields.dot(&centre) / 2.0
    }
}
