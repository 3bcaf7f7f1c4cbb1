//! Runs a gradient rule several times, and keeps the best run.

use ebmc_core::graph::{GradientRule, Training};
use ebmc_core::model::Model;
use ebmc_core::random::Key;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::epoch::{Epoch, best_point, kept_point};
use super::job::TrainingJob;
use super::trained::Trained;

/// The standard deviation of the noise that a later run adds to a unit's field.
const FIELD_NOISE: f64 = 0.3;
/// That of the noise on a declared weight.
const DECLARED_NOISE: f64 = 0.05;

/// The first run is the one that would be made without `restarts`.
pub fn best_run<E>(
    job: &TrainingJob,
    model: &mut Model,
    mut run: impl FnMut(&TrainingJob, &mut Model) -> Result<Trained, E>,
) -> Result<Trained, E> {
    let training = job.training;
    if training.restarts <= 1 {
        return run(job, model);
    }
    let start = model.clone();
    let mut best = run(job, model)?;
    let mut runs: Vec<Epoch> = vec![kept_point(&best.curve, training).unwrap_or_default()];
    for index in 1..training.restarts {
        let name = Training::run_name(job.name, index);
        let key = job.key.child(&format!("run {index}"));
        let mut other = start.clone();
        // A classifier draws its own first weights, and leaves the model's alone.
        if training.rule != GradientRule::Backprop {
            perturb(&mut other, key.child("noise"));
        }
        let trained = run(&TrainingJob { name: &name, key, ..*job }, &mut other)?;
        runs.push(kept_point(&trained.curve, training).unwrap_or_default());
        if best_point(&runs) == Some(index) {
            (best, *model) = (trained, other);
        }
    }
    Ok(Trained { runs, ..best })
}

fn perturb(model: &mut Model, key: Key) {
    let graph = model.graph().clone();
    let mut stream = key.stream(0);
    let sd = FIELD_NOISE / graph.mean_degree().sqrt();
    for coupling in &mut model.parameters_mut().weights_mut().couplings {
        coupling.update(&graph, |_, _, weight| weight + sd * stream.sample::<f64, _>(StandardNormal));
    }
    let parameters = model.parameters_mut();
    let perturbed = |weight: &f64| weight + DECLARED_NOISE * stream.sample::<f64, _>(StandardNormal);
    parameters.declared = parameters.declared.iter().map(perturbed).collect();
}
