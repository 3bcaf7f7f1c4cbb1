//! Sums over some layers with the others held fixed. Layers of independent units are summed in closed form, and only
//! the rest are enumerated.

use rayon::prelude::*;

use crate::graph::{Graph, LayerId, UnitKind};
use crate::model::{Adjacency, Model};

/// Which of the free layers are summed in closed form, and which are enumerated.
#[derive(Clone, Debug)]
pub struct Split {
    summed: Vec<LayerId>,
    enumerated: Vec<LayerId>,
    pub enumerated_units: usize,
    free_units: usize,
}

impl Split {
    /// Sums out the largest layers that it can.
    pub fn new(graph: &Graph, mut free: Vec<LayerId>) -> Self {
        let (pairs, size) = (graph.coupled_layers(), |layer: &LayerId| graph.layers[*layer].size());
        free.sort_by_key(|layer| std::cmp::Reverse(size(layer)));
        let (mut summed, mut enumerated): (Vec<LayerId>, _) = (Vec::new(), Vec::new());
        for &layer in &free {
            let is_coupled =
                summed.iter().chain([&layer]).any(|&other| pairs.contains(&(other.min(layer), other.max(layer))));
            if is_coupled { &mut enumerated } else { &mut summed }.push(layer);
        }
        Self {
            enumerated_units: enumerated.iter().map(size).sum(),
            free_units: free.iter().map(size).sum(),
            summed,
            enumerated,
        }
    }

    pub fn of_all(graph: &Graph) -> Self {
        Self::new(graph, (0..graph.layers.len()).collect())
    }

    pub fn of_hidden(graph: &Graph) -> Self {
        Self::new(graph, graph.hidden_layers())
    }

    pub fn states(&self) -> f64 {
        (self.enumerated_units as f64).exp2()
    }

    /// The units visited in one sum.
    pub fn work(&self) -> f64 {
        self.states() * self.free_units as f64
    }
}

pub struct Marginaliser<'m> {
    model: &'m Model,
    kinds: Vec<UnitKind>,
    rows: Adjacency<(u32, f64)>,
}

/// Means under a distribution, and the log of its total weight.
#[derive(Clone)]
pub struct Expectations {
    pub log_sum: f64,
    pub units: Vec<f64>,
    /// Of x_i x_j, in the order of [`Model::for_each_edge`].
    pub edges: Vec<f64>,
}

/// A state with the summed units at 0, the fields that it makes, and minus its energy.
#[derive(Clone)]
struct Walker {
    values: Vec<f64>,
    fields: Vec<f64>,
    fall: f64,
}

/// The enumerated states are cut into at most this many parts, whatever the number of threads.
const PARTS: u64 = 64;

impl<'m> Marginaliser<'m> {
    pub fn new(model: &'m Model) -> Self {
        let rows = Adjacency::new(model.units(), |visit| model.for_each_edge(visit), |unit, weight| (unit, weight));
        Self { model, kinds: model.graph.kinds().collect(), rows }
    }

    /// ln Σ exp(-E) over the free layers. `fixed` has a value for every unit, which is 0 for the free ones.
    pub fn log_sum(&self, split: &Split, fixed: &[f64]) -> f64 {
        self.sum(split, fixed, false, false).log_sum
    }

    pub fn expectations(&self, split: &Split, fixed: &[f64], with_edges: bool) -> Expectations {
        self.sum(split, fixed, true, with_edges)
    }

    fn set(&self, walker: &mut Walker, unit: usize, value: f64) {
        let change = value - std::mem::replace(&mut walker.values[unit], value);
        if change != 0.0 {
            walker.fall += change * walker.fields[unit];
            self.rows.row(unit).iter().for_each(|&(other, weight)| walker.fields[other as usize] += change * weight);
        }
    }

    fn sum(&self, split: &Split, fixed: &[f64], with_units: bool, with_edges: bool) -> Expectations {
        let units = |layers: &[LayerId]| -> Vec<usize> {
            layers.iter().flat_map(|&layer| self.model.graph.layers[layer].units()).collect()
        };
        let (summed, enumerated) = (units(&split.summed), units(&split.enumerated));
        let mut origin =
            Walker { values: vec![0.0; fixed.len()], fields: self.model.bias.clone(), fall: -self.model.constant };
        fixed.iter().enumerate().for_each(|(unit, &value)| self.set(&mut origin, unit, value));
        let states = 1u64 << enumerated.len();
        let length = states.div_ceil(PARTS).max(256).min(states);
        let part = |first: u64| {
            let mut walker = origin.clone();
            let (unit_count, edge_count) =
                (usize::from(with_units) * fixed.len(), usize::from(with_edges) * self.model.graph.edges() as usize);
            let mut total = Running {
                peak: f64::NEG_INFINITY,
                weight: 0.0,
                units: vec![0.0; unit_count],
                edges: vec![0.0; edge_count],
            };
            for index in first..first + length {
                // In Gray's order, one unit changes at each step.
                let changed = if index == first {
                    0..enumerated.len()
                } else {
                    index.trailing_zeros() as usize..index.trailing_zeros() as usize + 1
                };
                for bit in changed {
                    let unit = enumerated[bit];
                    self.set(&mut walker, unit, self.kinds[unit].value((index ^ index >> 1) >> bit & 1 == 1).into());
                }
                self.visit(&walker, &summed, &mut total);
            }
            total
        };
        let parts: Vec<Running> = (0..states / length).into_par_iter().map(|index| part(index * length)).collect();
        let total = parts.into_iter().reduce(Running::plus).expect("there is a state");
        let means = |sums: Vec<f64>| sums.into_iter().map(|sum| sum / total.weight).collect();
        Expectations { log_sum: total.peak + total.weight.ln(), units: means(total.units), edges: means(total.edges) }
    }

    fn visit(&self, walker: &Walker, summed: &[usize], total: &mut Running) {
        // A summed unit weighs exp(low h) + exp(h). Products of up to 512 factors in (1, 2] share one logarithm.
        let mut log_weight = walker.fall;
        for units in summed.chunks(512) {
            let mut product = 1.0;
            for &unit in units {
                let (field, kind) = (walker.fields[unit], self.kinds[unit]);
                log_weight += field.max(kind.low() * field);
                product *= 1.0 + (-kind.span() * field.abs()).exp();
            }
            log_weight += f64::ln(product);
        }
        let weight = total.admit(log_weight);
        total.weight += weight;
        if total.units.is_empty() {
            return;
        }
        let mut means = walker.values.clone();
        for &unit in summed {
            let kind = self.kinds[unit];
            means[unit] = kind.low() + kind.span() / (1.0 + (-kind.span() * walker.fields[unit]).exp());
        }
        total.units.iter_mut().zip(&means).for_each(|(sum, mean)| *sum += weight * mean);
        if !total.edges.is_empty() {
            let mut sums = total.edges.iter_mut();
            self.model
                .for_each_edge(|i, j, _| *sums.next().expect("a sum for each edge") += weight * means[i] * means[j]);
        }
    }
}

/// Sums in units of exp(peak), which cannot overflow.
struct Running {
    peak: f64,
    weight: f64,
    units: Vec<f64>,
    edges: Vec<f64>,
}

impl Running {
    /// Raises the peak if it must, and gives exp(log_weight) in its units.
    fn admit(&mut self, log_weight: f64) -> f64 {
        if log_weight > self.peak {
            let factor = (std::mem::replace(&mut self.peak, log_weight) - log_weight).exp();
            self.units.iter_mut().chain(&mut self.edges).chain([&mut self.weight]).for_each(|sum| *sum *= factor);
        }
        (log_weight - self.peak).exp()
    }

    fn plus(mut self, other: Self) -> Self {
        let factor = self.admit(other.peak);
        let terms = other.units.iter().chain(&other.edges).chain([&other.weight]);
        self.units
            .iter_mut()
            .chain(&mut self.edges)
            .chain([&mut self.weight])
            .zip(terms)
            .for_each(|(sum, term)| *sum += factor * term);
        self
    }
}
