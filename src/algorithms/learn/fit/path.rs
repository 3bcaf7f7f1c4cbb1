//! The log-likelihood at the end of a Monte Carlo fit. Unless it is exact, it is by path sampling (Gelman and Meng 1998):
//! its slope is integrated along the line from the fit without interactions.

use std::time::Instant;

use ebmc_core::graph::Role;
use ebmc_core::model::Failure;
use ebmc_core::statistics::Estimate;
use nalgebra::DVector;

use super::problem::Problem;
use super::sampler::Sampler;
use crate::learn::formulas::Lister;
use crate::partition::{Effort, PartitionJob};

/// Simpson's rule starts with this many intervals, and doubles them until its error is small beside the sampling's.
const FIRST_INTERVALS: usize = 8;
const MAX_INTERVALS: usize = 64;
/// The time that exact sums at the start of the path may take in all.
const EXACT_NANOSECONDS: f64 = 5e9;

/// `ends` are the two fits. `lengths` are the draws of the last sample, and their autocorrelation time. It is `None` if
/// Z cannot be found even without interactions.
pub fn log_likelihood(
    problem: &Problem,
    sampler: &mut Sampler,
    [start, end]: [&DVector<f64>; 2],
    (draws, autocorrelation): (usize, f64),
    deadline: Option<Instant>,
) -> Result<Option<Estimate>, Failure> {
    problem.observer().describe("fit: the log-likelihood");
    if let Some(eliminations) = sampler.eliminations(&problem.model_at(end))? {
        let log_zs = eliminations.iter().map(|it| it.shifted_log_z() - it.base_energy());
        let sampled: f64 = sampler.conditions().iter().zip(log_zs).map(|(it, log_z)| it.weight * log_z).sum();
        return Ok(Some(Estimate { mean: -problem.listed.evaluate(end).0 - sampled, stderr: 0.0 }));
    }
    let Some(at_start) = value_at(problem, sampler, start)? else { return Ok(None) };
    let direction = end - start;
    let lengths = [(2.0 * autocorrelation).ceil() as usize + 1, (draws / 24).max(3)];
    let mut slope_at = |place: usize| {
        let point = start + &direction * (place as f64 / MAX_INTERVALS as f64);
        let sample = sampler.sample(&point, lengths, false, problem.job.key.child(&format!("path {place}")))?;
        Ok::<_, Failure>(Estimate::of(&Vec::from_iter(sample.replicates.iter().map(|it| it.dot(&direction)))))
    };
    let mut slopes = [Estimate::default(); MAX_INTERVALS + 1];
    let mut stride = MAX_INTERVALS / FIRST_INTERVALS;
    let mut places: Vec<usize> = (0..=MAX_INTERVALS).rev().step_by(stride).collect();
    loop {
        let began = Instant::now();
        for &place in &places {
            slopes[place] = slope_at(place)?;
        }
        let integral = simpson(&slopes, stride);
        let error = (integral.mean - simpson(&slopes, 2 * stride).mean).abs() / 3.0;
        let is_late = deadline.is_some_and(|deadline| Instant::now() + 2 * began.elapsed() > deadline);
        if stride == 1 || error <= 2.0 * integral.stderr || is_late {
            let stderr = at_start.stderr.hypot(integral.stderr).hypot(error);
            return Ok(Some(Estimate { mean: -at_start.mean - integral.mean, stderr }));
        }
        // The chains go back the way that they came.
        let is_at_start = places[0] > places[1];
        places = (stride / 2..MAX_INTERVALS).step_by(stride).collect();
        if !is_at_start {
            places.reverse();
        }
        stride /= 2;
    }
}

/// The integral from 0 to 1, from one value in `stride`.
fn simpson(values: &[Estimate], stride: usize) -> Estimate {
    let intervals = (values.len() - 1) / stride;
    let mut integral = Estimate::default();
    for (index, value) in values.iter().step_by(stride).enumerate() {
        let weight = if index % intervals == 0 { 1.0 } else { [2.0, 4.0][index % 2] } / (3 * intervals) as f64;
        integral = Estimate {
            mean: integral.mean + weight * value.mean,
            stderr: integral.stderr.hypot(weight * value.stderr),
        };
    }
    integral
}

/// The negative log-likelihood at a point where most of the parameters are 0.
fn value_at(problem: &Problem, sampler: &Sampler, point: &DVector<f64>) -> Result<Option<Estimate>, Failure> {
    let energy = problem.energy.with_only(|index| point[index] != 0.0);
    if let Some(choices) = Lister::new(&energy, Lister::MAX_SIZE, problem.observer()).likelihood(&problem.conditions)? {
        return Ok(Some(Estimate { mean: choices.evaluate(point).0, stderr: 0.0 }));
    }
    let model = problem.model_at(point);
    let mut total = Estimate { mean: problem.listed.evaluate(point).0, stderr: 0.0 };
    let count = sampler.conditions().len() as f64;
    for (number, condition) in sampler.conditions().into_iter().enumerate() {
        let Some(clamped) = condition.clamped(&energy.graph) else { return Ok(None) };
        let job = PartitionJob { model: &model, key: problem.job.key.child(&format!("log Z {number}")), ..problem.job };
        let log_z = job.log_z(&clamped, EXACT_NANOSECONDS / count, Effort::DEFAULT.shared_by(count))?.last().log_z;
        total = Estimate {
            mean: total.mean + condition.weight * log_z.mean,
            stderr: total.stderr.hypot(condition.weight * log_z.stderr),
        };
    }
    Ok(Some(total))
}

/// Whether a state with every unit at its lowest or its highest value has a probability above 1, by the Z that the chains
/// have found. They have then missed it, as they may miss a network's complete graph.
pub fn is_metastable(problem: &Problem, point: &DVector<f64>, log_likelihood: Estimate) -> bool {
    let graph = &problem.energy.graph;
    let has_own_z = graph.layers.iter().all(|layer| layer.role == Role::Visible && !layer.kind.is_permutation());
    if !has_own_z || !problem.are_rows_listed || problem.are_inputs_listed {
        return false;
    }
    let rows = problem.conditions.total();
    let log_z = (-log_likelihood.mean - problem.listed.evaluate(point).0) / rows;
    let model = problem.model_at(point);
    [0, 1].into_iter().any(|end| {
        let state = graph.by_slot(graph.finite_domains().map(|domain| domain.ends()[end]));
        -model.energy_of(&state) - log_z > 0.5 + 4.0 * log_likelihood.stderr / rows
            && model.broken_constraints(&state).is_empty()
    })
}
