//! Chooses the method of `learn fit`, and runs it.

use std::time::{Duration, Instant};

use ebmc_core::graph::Fit;
use ebmc_core::model::Model;
use ebmc_core::statistics::Estimate;
use nalgebra::DVector;

use super::boundary::direction;
use super::outcome::{Estimated, FitMethod, Verdict};
use super::problem::{Problem, rounded};
use super::start::start;
use super::{gradient, monte_carlo};
use crate::learn::base_rates::start_from_base_rates;
use crate::learn::formulas::{Conditions, LinearEnergy, Lister, minimise, require_feasible};
use crate::learn::job::{CheckpointStore, TrainingError, TrainingJob};
use crate::partition::PartitionJob;
use crate::plan::Settings;

/// Newton's method ends within the square root of this many standard errors of the maximum, and then takes a last step.
const TOLERANCE: f64 = 1e-5;
/// With more listed than this, the steps that a better start saves are worth finding it.
const SLOW_SIZE: usize = 100_000;

const PERTURBATIONS: [f64; 4] = [0.3, 0.3, 1.0, 1.0];

/// `job` has the step's gradient rule. `memory` is what an exact sum may take.
pub fn fit<E>(
    step: &Fit,
    job: &TrainingJob,
    (settings, memory): (Settings, f64),
    model: &mut Model,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Estimated, TrainingError<E>> {
    let deadline = step.seconds.map(|seconds| Instant::now() + Duration::from_secs_f64(seconds.min(1e9)));
    if !step.is_by_newton {
        return gradient::fit(job, deadline, (settings, memory), model, checkpoints);
    }
    let TrainingJob { simd, key, observer, .. } = *job;
    let data = &step.training.data;
    observer.begin(job.name, 0);
    require_feasible(model, data)?;
    let energy = LinearEnergy::of(model);
    let conditions = Conditions::of(&energy.graph, data, 0..data.count);
    let lister = Lister::new(&energy, Lister::MAX_SIZE, observer);
    let of_inputs = lister.inputs(&conditions)?;
    let of_rows = lister.rows(&conditions, |_| true)?;
    let (are_inputs_listed, are_rows_listed) = (of_inputs.is_some(), of_rows.is_some());
    let of_rows = match of_rows {
        Some(choices) => choices,
        None => lister.rows(&conditions, |row| row.is_whole())?.expect("a whole row has no states to list"),
    };
    drop(lister);
    let profiles = energy.profiles()?;
    // A weight with no finite estimate must not be the one that the others are relative to.
    let mut order = energy.preferred_order();
    order.sort_by_key(|&index| direction(&profiles[index], of_rows.linear[index] / conditions.total()).is_none());
    let listed = match of_inputs {
        Some(mut choices) => {
            choices.append(of_rows);
            choices
        }
        None => of_rows,
    };
    let problem = Problem {
        job: PartitionJob { model, settings, memory, simd, key, observer },
        profiles,
        order,
        energy: &energy,
        conditions,
        listed,
        are_inputs_listed,
        are_rows_listed,
    };
    let (point, estimated) = if are_inputs_listed && are_rows_listed {
        by_newton(&problem)?
    } else {
        monte_carlo::fit(&problem, job, deadline, checkpoints)?
    };
    start_from_base_rates(model, data);
    model.parameters_mut().set_vector(&rounded(point));
    model.learned.is_plain_stack = false;
    Ok(estimated)
}

fn by_newton<E>(problem: &Problem) -> Result<(DVector<f64>, Estimated), TrainingError<E>> {
    let order = &problem.order;
    let tolerance = TOLERANCE * problem.conditions.total().min(1.0);
    let first = if problem.listed.size() > SLOW_SIZE { start(problem, None)?.independent } else { problem.origin() };
    let descend = |point| minimise(&problem.listed, point, order, tolerance, problem.observer());
    let mut solution = descend(first)?;
    let is_held = |parameter: &usize| solution.held.iter().any(|held| held.parameter == *parameter);
    let free: Vec<usize> = order.iter().copied().filter(|parameter| !is_held(parameter)).collect();
    let mut information = solution.derivatives.information(&free);
    // With unknown cells, a point where some curvature is missing may be a saddle.
    for (attempt, size) in PERTURBATIONS.into_iter().enumerate() {
        if solution.derivatives.rows.is_some() && !information.dependent.is_empty() {
            let other = descend(&solution.point + problem.perturbation(&information.dependent, size, attempt))?;
            if other.value() < solution.value() - 100.0 * tolerance {
                solution = other;
                information = solution.derivatives.information(&free);
            }
        }
    }
    let mut stderrs: Vec<f64> = information.variances(order.len()).into_iter().map(f64::sqrt).collect();
    // A statistic that has ceased to vary may have been carried there by the others.
    let has_vanished = |&index: &usize| {
        solution.derivatives.model[(index, index)] < 100.0 * tolerance * problem.profiles[index].least_step.powi(2)
    };
    solution.infinite =
        (0..order.len()).filter(|it| solution.infinite.contains(it) || free.contains(it) && has_vanished(it)).collect();
    for &parameter in &solution.infinite {
        stderrs[parameter] = f64::NAN;
    }
    // With unknown cells, the rows may fix fewer parameters than the model could tell apart.
    let unfixed = information.dependent.into_iter().filter(|unfixed| !solution.infinite.contains(&unfixed.parameter));
    solution.held.extend(unfixed.filter(|_| solution.derivatives.rows.is_some()));
    let curve: Vec<f64> = solution.curve.iter().map(|value| -value).collect();
    let estimated = Estimated {
        method: FitMethod::Newton,
        verdict: if solution.is_converged { Verdict::Converged } else { Verdict::Unfinished },
        log_likelihood: curve.last().map(|&mean| Estimate { mean, stderr: 0.0 }),
        curve,
        stderrs,
        held: solution.held,
        infinite: solution.infinite,
    };
    Ok((solution.point, estimated))
}
