//! The storage rules of Hopfield networks: Hebb's, Storkey's and the projection (pseudo-inverse) rule.

use ebmc_core::graph::{Patterns, StorageRule};
use ebmc_core::model::{Model, PairWeights};
use ebmc_core::observer::{Interrupted, Observer};
use nalgebra::DVector;

/// Replaces the weight of every edge. The biases that the spec states stay, and the others become 0.
pub fn store(model: &mut Model, patterns: &Patterns, observer: &dyn Observer) -> Result<(), Interrupted> {
    let graph = model.graph().clone();
    let biases = model.parameters_mut().biases_mut();
    for (id, layer) in graph.layers.iter().enumerate() {
        if !graph.has_stated_bias(id) {
            biases[layer.slots()].fill(0.0);
        }
    }
    store_in_weights(model, patterns, observer)
}

/// Replaces the weight of every edge, and leaves every bias as it is.
pub fn store_in_weights(model: &mut Model, patterns: &Patterns, observer: &dyn Observer) -> Result<(), Interrupted> {
    observer.begin(patterns.rule.name(), patterns.rows.rows() as u64);
    let parameters = model.parameters_mut();
    store_weights(parameters.weights_mut(), patterns, observer)?;
    parameters.patterns = Some(patterns.clone());
    parameters.are_learned = true;
    Ok(())
}

fn store_weights(model: &mut PairWeights, patterns: &Patterns, observer: &dyn Observer) -> Result<(), Interrupted> {
    // Storkey's fields are those of the weights alone.
    let zeros = vec![0.0; model.slots()];
    let biases = std::mem::replace(&mut model.bias, zeros);
    match patterns.rule {
        StorageRule::Hebbian => set_weights(model, |i, j, _| patterns.weight(i, j)),
        StorageRule::WeightedHebbian => add_each(model, patterns, observer, f64::INFINITY, |_, _| None)?,
        StorageRule::Storkey => add_each(model, patterns, observer, 1.0, |model, x| Some(model.fields(x)))?,
        StorageRule::Projection => projection(model, patterns, observer)?,
    }
    model.bias = biases;
    model.set_constant(model.graph.energy.constant);
    Ok(())
}

fn set_weights(model: &mut PairWeights, weight: impl Fn(usize, usize, f64) -> f64) {
    for coupling in &mut model.couplings {
        coupling.update(&model.graph, &weight);
    }
}

/// Each pattern adds (x_i x_j - x_i h_ji - h_ij x_j) / d, where h_ij is the field on i from all but j. That is Storkey's
/// rule, and without `fields` it is Hebb's. A weighted pattern adds it in steps of at most `max_step` times as much.
fn add_each(
    model: &mut PairWeights,
    patterns: &Patterns,
    observer: &dyn Observer,
    max_step: f64,
    fields: impl Fn(&PairWeights, &[f64]) -> Option<Vec<f64>>,
) -> Result<(), Interrupted> {
    let units = model.units() as f64;
    set_weights(model, |_, _, _| 0.0);
    for row in 0..patterns.rows.rows() {
        let x: Vec<f64> = patterns.rows.spins(row).collect();
        let mut left = patterns.row_weight(row);
        while left > 0.0 {
            let fields = fields(model, &x);
            let step = left.min(max_step);
            set_weights(model, |i, j, weight| {
                let term =
                    fields.as_ref().map_or(x[i] * x[j], |h| x[i] * x[j] - x[i] * h[j] - h[i] * x[j] + 2.0 * weight);
                weight + step * term / units
            });
            left -= step;
            observer.advance(u64::from(left == 0.0))?;
        }
    }
    Ok(())
}

/// W projects onto the span of the patterns, which may be dependent. Its diagonal is left out.
fn projection(model: &mut PairWeights, patterns: &Patterns, observer: &dyn Observer) -> Result<(), Interrupted> {
    /// Smaller values are rounding errors: in the residual of a linearly dependent pattern, and in a weight that is 0.
    const MIN_RESIDUAL: f64 = 1e-9;
    const MIN_WEIGHT: f64 = 1e-13;
    let units = model.units();
    let mut basis = Vec::<DVector<f64>>::new();
    for row in (0..patterns.rows.rows()).filter(|&row| patterns.row_weight(row) > 0.0) {
        let mut residual = DVector::from_iterator(units, patterns.rows.spins(row));
        // Gram-Schmidt needs a second pass to be orthogonal to within rounding.
        for direction in basis.iter().chain(&basis) {
            residual.axpy(-direction.dot(&residual), direction, 1.0);
        }
        basis.extend(residual.try_normalize(MIN_RESIDUAL * (units as f64).sqrt()));
        observer.advance(1)?;
    }
    let by_unit: Vec<DVector<f64>> =
        (0..units).map(|unit| DVector::from_iterator(basis.len(), basis.iter().map(|row| row[unit]))).collect();
    set_weights(model, |i, j, _| {
        let weight = by_unit[i].dot(&by_unit[j]);
        if weight.abs() > MIN_WEIGHT { weight } else { 0.0 }
    });
    Ok(())
}
