//! The means of measures in a model of pairs whose states are too many to list.

use ebmc_core::graph::Graph;
use ebmc_core::graph::formula::{PairTerms, Terms};
use ebmc_core::limits::Memory;
use ebmc_core::model::{PairModel, independent_mean};
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_engine::SimdLevel;

use super::solver::Solver;

/// The mean of a measure that is linear in the units, which does not depend on their correlations.
pub fn linear_mean(graph: &Graph, measure: &Terms, marginals: &[f64]) -> Option<f64> {
    let is_linear = measure.is_polynomial() && measure.polynomial.iter().all(|term| term.degree() <= 1);
    is_linear.then(|| independent_mean(graph, measure, marginals, 0.0))
}

/// The mean of a measure of pairs. `None` if it is not pairs, or if its pairs make the model intractable.
pub fn pair_mean(
    model: &PairModel,
    measure: &Terms,
    temperature: f64,
    (simd, memory): (SimdLevel, Memory),
    observer: &dyn Observer,
) -> Result<Option<f64>, Interrupted> {
    if !measure.is_polynomial() || measure.polynomial.iter().any(|term| term.degree() > 2) {
        return Ok(None);
    }
    let measure = PairTerms::new(measure.polynomial.iter(), &model.graph.layers);
    // Elimination must bring the two units of each measured pair into one table.
    let joined = model.plus(&measure);
    let Some(solver) = Solver::choose(&joined, |weight| weight != 0.0, memory) else { return Ok(None) };
    drop(joined);
    solver.mean_of(model, &measure, temperature, simd, observer).map(Some)
}
