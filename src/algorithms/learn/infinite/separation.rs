//! Looks for a direction in which a small model without hidden units fits its rows better for ever.
//!
//! Both objectives are sums of w ln Σ_a exp(θ · d_a), over *choices* among alternatives a whose statistics differ by d_a
//! from those observed. There is no finite minimum if some direction lowers a θ · d_a and raises none (Albert and
//! Anderson 1984). Newton's steps then tend to such a direction, and otherwise to 0.

use std::collections::BTreeMap;

use ebmc_core::graph::{Examples, Finite, Graph, Role};
use ebmc_core::model::{PairModel, Parameters};
use ebmc_core::observer::{Interrupted, Observer};
use nalgebra::{DMatrix, DVector};

use crate::learn::pairs::{ParameterSlots, parameter_slots};

const MAX_PARAMETERS: f64 = 500.0;
/// The multiplications for one Hessian. The likelihood's is needed only once the pseudo-likelihood has diverged.
const MAX_CONDITIONAL_WORK: f64 = 5e7;
const MAX_JOINT_WORK: f64 = 2e8;
const MAX_STEPS: usize = 60;
const MAX_HALVINGS: i32 = 30;
/// The steps end once the fall that they predict is this small.
const MIN_DECREMENT: f64 = 1e-9;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Criterion {
    Likelihood,
    Pseudolikelihood,
}

/// A value for each slot, and a share of the rows' weight.
type WeightedRow = (Vec<f64>, f64);

struct Choice {
    weight: f64,
    parameters: Vec<usize>,
    /// parameters x alternatives
    differences: DMatrix<f64>,
}

/// The parameters that move most along such a direction. It is empty also if the model is too large to tell.
pub fn diverging(
    model: &PairModel,
    data: &Examples,
    criterion: Criterion,
    observer: &dyn Observer,
) -> Result<Vec<ParameterSlots>, Interrupted> {
    let graph = &*model.graph;
    let has_gaussians = graph.visible_layers().into_iter().any(|id| graph.layers[id].kind.finite().is_none());
    let is_complete = graph.hidden_layers().is_empty() && !data.has_unknown && !data.has_means;
    if !is_complete
        || has_gaussians
        || graph.weights() + Parameters::learned_biases(graph).count() as f64 > MAX_PARAMETERS
    {
        return Ok(Vec::new());
    }
    let parameters = parameter_slots(model);
    let rows = distinct_rows(graph, data);
    // A direction that the likelihood diverges in is one for the pseudo-likelihood too, which is cheaper.
    let mut direction = recession(&conditional_choices(graph, &parameters, &rows), parameters.len(), observer)?;
    if direction.is_some() && criterion == Criterion::Likelihood && visible_units(graph).count() > 1 {
        direction = recession(&joint_choices(graph, &parameters, &rows), parameters.len(), observer)?;
    }
    let Some(direction) = direction else { return Ok(Vec::new()) };
    let moved = parameters.into_iter().zip(direction.iter()).filter(|(_, step)| step.abs() > 0.05 * direction.amax());
    Ok(moved.map(|(parameter, _)| parameter).collect())
}

fn distinct_rows(graph: &Graph, data: &Examples) -> Vec<WeightedRow> {
    let mut weights: BTreeMap<Vec<u64>, f64> = BTreeMap::new();
    for row in (0..data.count).filter(|&row| data.weight(row) > 0.0) {
        *weights.entry(data.state(graph, row).into_iter().map(f64::to_bits).collect()).or_default() += data.weight(row);
    }
    let total = data.effective_rows();
    weights.into_iter().map(|(bits, weight)| (bits.into_iter().map(f64::from_bits).collect(), weight / total)).collect()
}

/// Each with its slots.
fn visible_units(graph: &Graph) -> impl Iterator<Item = (Finite, std::ops::Range<usize>)> {
    let layers = graph.layers.iter().filter(|layer| layer.role == Role::Visible);
    layers.flat_map(|layer| layer.units().map(|unit| (layer.kind.expect_finite(), layer.slots_of(unit))))
}

fn statistic((slot, other): ParameterSlots, state: &[f64]) -> f64 {
    state[slot] * other.map_or(1.0, |other| state[other])
}

/// One for each unit of each row. It is empty if that is too much work.
fn conditional_choices(graph: &Graph, parameters: &[ParameterSlots], rows: &[WeightedRow]) -> Vec<Choice> {
    let with_parameters = visible_units(graph).map(|(domain, slots)| {
        let is_own = |&index: &usize| {
            let (slot, other) = parameters[index];
            slots.contains(&slot) || other.is_some_and(|other| slots.contains(&other))
        };
        let own: Vec<usize> = (0..parameters.len()).filter(is_own).collect();
        (domain, slots, own)
    });
    let units: Vec<_> = with_parameters.collect();
    let row_work: usize = units.iter().map(|(domain, _, own)| domain.states() * (own.len() + 10).pow(2)).sum();
    if row_work as f64 * rows.len() as f64 > MAX_CONDITIONAL_WORK {
        return Vec::new();
    }
    let mut choices = Vec::new();
    for (row, weight) in rows {
        for (domain, slots, own) in &units {
            let mut state = row.clone();
            let mut differences = DMatrix::zeros(own.len(), domain.states());
            for (alternative, mut column) in differences.column_iter_mut().enumerate() {
                domain.write(alternative, &mut state[slots.clone()]);
                for (difference, &index) in column.iter_mut().zip(own) {
                    *difference = statistic(parameters[index], &state) - statistic(parameters[index], row);
                }
            }
            choices.push(Choice { weight: *weight, parameters: own.clone(), differences });
        }
    }
    choices
}

/// One among all the visible states, for each setting of the inputs. It is empty if that is too much work.
fn joint_choices(graph: &Graph, parameters: &[ParameterSlots], rows: &[WeightedRow]) -> Vec<Choice> {
    let statistics = |state: &[f64]| DVector::from_fn(parameters.len(), |index, _| statistic(parameters[index], state));
    let mut by_inputs: BTreeMap<Vec<u64>, Vec<&WeightedRow>> = BTreeMap::new();
    for row in rows {
        by_inputs.entry(graph.inputs_of(row.0.clone()).into_iter().map(f64::to_bits).collect()).or_default().push(row);
    }
    let states: f64 = visible_units(graph).map(|(domain, _)| domain.states() as f64).product();
    if states * (by_inputs.len() * parameters.len().pow(2)) as f64 > MAX_JOINT_WORK {
        return Vec::new();
    }
    let choice = |rows: Vec<&WeightedRow>| {
        let weight: f64 = rows.iter().map(|(_, weight)| weight).sum();
        let observed: DVector<f64> = rows.iter().map(|(row, share)| statistics(row) * (share / weight)).sum();
        let mut state = rows[0].0.clone();
        let mut differences = DMatrix::zeros(parameters.len(), states as usize);
        for (mut alternative, mut column) in differences.column_iter_mut().enumerate() {
            for (domain, slots) in visible_units(graph) {
                domain.write(alternative % domain.states(), &mut state[slots]);
                alternative /= domain.states();
            }
            column.copy_from(&(statistics(&state) - &observed));
        }
        Choice { weight, parameters: (0..parameters.len()).collect(), differences }
    };
    by_inputs.into_values().map(choice).collect()
}

impl Choice {
    /// θ · d_a for each alternative.
    fn scores(&self, point: &DVector<f64>) -> impl Iterator<Item = f64> {
        let score = |column: &[f64]| column.iter().zip(&self.parameters).map(|(d, &index)| d * point[index]).sum();
        self.differences.as_slice().chunks(self.parameters.len().max(1)).map(score)
    }

    /// ln Σ_a exp(θ · d_a), and the probability of each alternative.
    fn normalised(&self, point: &DVector<f64>) -> (f64, Vec<f64>) {
        let mut scores: Vec<f64> = self.scores(point).collect();
        let largest = scores.iter().copied().fold(0.0, f64::max);
        scores.iter_mut().for_each(|score| *score = (*score - largest).exp());
        let total: f64 = scores.iter().sum();
        scores.iter_mut().for_each(|score| *score /= total);
        (if scores.is_empty() { 0.0 } else { largest + total.ln() }, scores)
    }

    /// The gradient is the mean of d, and the Hessian its covariance. Only the lower triangle is filled.
    fn add_derivatives(&self, point: &DVector<f64>, gradient: &mut DVector<f64>, hessian: &mut DMatrix<f64>) {
        let probabilities = self.normalised(point).1;
        let columns = || self.differences.as_slice().chunks(self.parameters.len().max(1)).zip(&probabilities);
        let mut mean = vec![0.0; self.parameters.len()];
        columns().for_each(|(column, p)| mean.iter_mut().zip(column).for_each(|(mean, d)| *mean += p * d));
        mean.iter().zip(&self.parameters).for_each(|(mean, &index)| gradient[index] += self.weight * mean);
        let size = hessian.nrows();
        for (column, probability) in columns() {
            let centred: Vec<f64> = column.iter().zip(&mean).map(|(d, mean)| d - mean).collect();
            for (first, &index) in self.parameters.iter().enumerate() {
                let factor = self.weight * probability * centred[first];
                let entries = &mut hessian.as_mut_slice()[index * size..][..size];
                let later = self.parameters[first..].iter().zip(&centred[first..]);
                later.for_each(|(&other, d)| entries[other] += factor * d);
            }
        }
    }
}

/// A direction that lowers some θ · d_a and raises none.
fn recession(choices: &[Choice], size: usize, observer: &dyn Observer) -> Result<Option<DVector<f64>>, Interrupted> {
    let loss =
        |point: &DVector<f64>| choices.iter().map(|choice| choice.weight * choice.normalised(point).0).sum::<f64>();
    let mut point = DVector::zeros(size);
    for _ in 0..MAX_STEPS {
        observer.advance(0)?;
        let mut gradient = DVector::zeros(size);
        let mut hessian = DMatrix::zeros(size, size);
        for choice in choices {
            choice.add_derivatives(&point, &mut gradient, &mut hessian);
        }
        // The gauge of categorical units makes it singular.
        for index in 0..size {
            hessian[(index, index)] += 1e-12 * hessian[(index, index)] + 1e-15;
        }
        let Some(factors) = hessian.cholesky() else { break };
        let step = -factors.solve(&gradient);
        let changes = || choices.iter().flat_map(|choice| choice.scores(&step));
        let [fall, rise] = [-changes().fold(0.0, f64::min), changes().fold(0.0, f64::max)];
        if fall > 0.5 && rise < 1e-5 * fall {
            return Ok(Some(step));
        }
        let decrement = -gradient.dot(&step);
        let before = loss(&point);
        let mut trials = (0..MAX_HALVINGS).map(|halvings| &point + &step * 0.5f64.powi(halvings));
        match trials.find(|trial| loss(trial) < before) {
            Some(next) if decrement > MIN_DECREMENT => point = next,
            _ => break,
        }
    }
    Ok(None)
}
