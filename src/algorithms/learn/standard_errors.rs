//! The standard errors of the parameters that `exact` has learned, from the observed Fisher information: the negative
//! Hessian of the log-likelihood, found by differences of the exact gradient.

use ebmc_core::graph::GradientRule;
use ebmc_core::model::{Model, Parameters, in_zero_sum_gauge};
use ebmc_core::observer::Interrupted;
use nalgebra::{DMatrix, DVector};

use super::curve::{AFFORDABLE_WORK, exact_work};
use super::gradient::exact_moments;
use super::job::TrainingJob;
use super::pairs::{ParameterSlots, learning_pairs, parameter_slots};

const MAX_PARAMETERS: usize = 300;
/// The differences are then good to about 1e-7.
const STEP: f64 = 1e-7;
/// A direction with less information than this in each row is one that the rows do not fix.
const MIN_INFORMATION: f64 = 1e-6;
/// Nor do they fix one with less than this many times the gradient that is left. On the way to a maximum that is
/// infinitely far, or that is a ridge, the two fall together.
const GRADIENT_MULTIPLE: f64 = 10.0;
/// A parameter is not fixed either, if its squared components along those directions add up to more than this.
const MAX_UNFIXED: f64 = 1e-4;

/// A weight or a bias. Those of categorical units are in the zero-sum gauge, since only then do the rows fix them.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub slot: usize,
    /// A weight's second slot.
    pub other: Option<usize>,
    pub value: f64,
    /// NaN if the rows do not fix it.
    pub stderr: f64,
}

/// It is empty unless the rule is `exact`, and this is cheap or takes less time than the training did.
pub fn standard_errors(job: &TrainingJob, model: &Model) -> Result<Vec<Parameter>, Interrupted> {
    let graph = &**model.graph();
    let training = job.training;
    let data = &training.data;
    let count = graph.weights() as usize + Parameters::learned_biases(graph).count();
    if training.rule != GradientRule::Exact
        || count > MAX_PARAMETERS
        || count > training.epochs && count as f64 * exact_work(graph, data) > AFFORDABLE_WORK
    {
        return Ok(Vec::new());
    }
    let learned = model.parameters().to_vector();
    let rows = (0..data.count).collect::<Vec<_>>();
    let with = |values: &DVector<f64>| {
        let mut model = model.clone();
        model.parameters_mut().set_vector(values);
        model
    };
    let gradient = |values: &DVector<f64>| {
        let (moments, _) = exact_moments(learning_pairs(&with(values)), data, &rows);
        Parameters::vector_of(graph, &moments.products, &moments.slots)
    };
    let at_learned = gradient(&learned);
    let mut information = DMatrix::zeros(learned.len(), learned.len());
    job.observer.begin("standard errors", learned.len() as u64);
    for index in 0..learned.len() {
        let mut moved = learned.clone();
        moved[index] += STEP;
        information.set_column(index, &((&at_learned - gradient(&moved)) / STEP));
        job.observer.advance(1)?;
    }
    job.observer.end();
    let places = parameter_slots(learning_pairs(model));
    let gauged = |values: &DVector<f64>| {
        let (weights, biases) = in_zero_sum_gauge(with(values).parameters().weights());
        DVector::from_iterator(places.len(), places.iter().map(|&(i, j)| j.map_or(biases[i], |j| weights[(i, j)])))
    };
    if places.is_empty() || information.iter().any(|entry| !entry.is_finite()) {
        return Ok(Vec::new());
    }
    let eigen = information.symmetric_part().symmetric_eigen();
    let values = gauged(&learned);
    let decay = learned
        .map_with_location(|index, _, value| training.weight_decay * value * f64::from(places[index].1.is_some()));
    let min_information = MIN_INFORMATION + GRADIENT_MULTIPLE * (at_learned - decay).norm();
    let mut variances = DVector::zeros(places.len());
    let mut unfixed = DVector::zeros(places.len());
    for (direction, &information) in eigen.eigenvectors.column_iter().zip(&eigen.eigenvalues) {
        let squares = (gauged(&(&learned + direction)) - &values).map(|component| component * component);
        if information > min_information {
            variances += squares / (information * data.effective_rows());
        } else {
            unfixed += squares;
        }
    }
    let parameter = |(index, &(slot, other)): (usize, &ParameterSlots)| {
        let stderr = if unfixed[index] > MAX_UNFIXED { f64::NAN } else { f64::sqrt(variances[index]) };
        Parameter { slot, other, value: values[index], stderr }
    };
    Ok(places.iter().enumerate().map(parameter).collect())
}
