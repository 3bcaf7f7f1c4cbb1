//! `learn pseudolikelihood` for a model with formulas.

use ebmc_core::graph::Pseudolikelihood;
use ebmc_core::model::{Model, Parameters};
use ebmc_core::observer::{Interrupted, Observer};
use nalgebra::DVector;

use super::conditions::{Conditions, require_feasible};
use super::energy::LinearEnergy;
use super::listing::Lister;
use crate::learn::job::TrainingError;
use crate::learn::lbfgs::Minimiser;

const MAX_ITERATIONS: usize = 5000;

/// Returns the mean pseudo-likelihood at the start and after each iteration, and whether it has converged.
pub fn fit_pseudolikelihood<E>(
    Pseudolikelihood { data, l2, l1 }: &Pseudolikelihood,
    bias_penalty: f64,
    model: &mut Model,
    observer: &dyn Observer,
) -> Result<(Vec<f64>, bool), TrainingError<E>> {
    require_feasible(model, data)?;
    let energy = LinearEnergy::of(model);
    energy.profiles()?;
    let conditions = Conditions::of(&energy.graph, data, 0..data.count);
    let choices = Lister::new(&energy, 4 * Lister::MAX_SIZE, observer).pseudolikelihood(&conditions.rows)?;
    let choices = choices.ok_or(TrainingError::TooManyStates)?;
    if choices.is_empty() {
        return Err(TrainingError::NoAlternatives);
    }
    let rows = conditions.total();
    let weights = energy.count - Parameters::learned_biases(&energy.graph).count();
    let penalties = DVector::from_fn(energy.count, |index, _| if index < weights { *l2 } else { bias_penalty });
    // A parameter is its variable times its scale, which gives each variable a curvature of about 1.
    let curvatures = choices.curvatures() / rows + &penalties;
    let scales = curvatures.map(|curvature| if curvature > 0.0 { curvature.sqrt().recip() } else { 1.0 });
    let latest = std::cell::Cell::new(f64::NAN);
    let loss = |variables: &DVector<f64>| {
        observer.advance(0)?;
        let point = variables.component_mul(&scales);
        let (value, probabilities) = choices.evaluate(&point);
        latest.set(-value / rows);
        let pull = penalties.component_mul(&point);
        let gradient = (choices.gradient(&probabilities) / rows + &pull).component_mul(&scales);
        Ok::<_, Interrupted>((value / rows + pull.dot(&point) / 2.0, gradient))
    };
    let start = model.parameters().to_vector().component_div(&scales);
    let sparsity =
        (*l1 > 0.0).then(|| scales.map_with_location(|index, _, scale| if index < weights { l1 * scale } else { 0.0 }));
    let mut minimiser = Minimiser::new(start.clone(), loss(&start)?, sparsity);
    let mut curve = vec![latest.get()];
    // A small share of the sampling noise in a variable's gradient.
    let tolerance = (1e-5 / rows.sqrt()).max(1e-9);
    while minimiser.residual() > tolerance && curve.len() <= MAX_ITERATIONS && minimiser.step(loss)? {
        curve.push(latest.get());
    }
    model.parameters_mut().set_vector(&minimiser.point.component_mul(&scales).map(|value| f64::from(value as f32)));
    Ok((curve, minimiser.residual() <= 100.0 * tolerance))
}
