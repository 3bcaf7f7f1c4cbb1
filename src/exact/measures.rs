//! The means of measures in a model of pairs whose states are too many to list.

use std::sync::Arc;

use super::solver::Solver;
use crate::engine::SimdLevel;
use crate::graph::Graph;
use crate::graph::formula::{Form, Formulas, PairTerms, Terms};
use crate::limits::Memory;
use crate::model::{Coupling, PairModel, independent_mean};
use crate::observer::{Interrupted, Observer};

/// The mean of a measure that is linear in the units, which does not depend on their correlations.
pub fn linear_mean(graph: &Graph, measure: &Terms, marginals: &[f64]) -> Option<f64> {
    let is_linear = measure.is_polynomial() && measure.polynomial.iter().all(|term| term.degree() <= 1);
    is_linear.then(|| independent_mean(graph, measure, marginals, 0.0))
}

/// The mean of a measure O of pairs is -T d ln Z / dλ under the energy E + λ O. Four solutions give that to about ten
/// digits. `None` if O is not pairs, or makes the model intractable.
pub fn pair_mean(
    model: &PairModel,
    measure: &Terms,
    temperature: f64,
    (simd, memory): (SimdLevel, Memory),
    observer: &dyn Observer,
) -> Result<Option<f64>, Interrupted> {
    if !measure.is_polynomial() || measure.polynomial.iter().any(|term| term.degree() > 2) || temperature.is_infinite()
    {
        return Ok(None);
    }
    let terms = PairTerms::new(measure.polynomial.iter(), &model.graph.layers);
    let size: f64 = measure.polynomial.iter().map(|term| term.weight.abs()).sum();
    let (step, mut slope) = (1e-3 * temperature.min(size) / size, 0.0);
    for (multiple, coefficient) in [(-2.0, 1.0), (-1.0, -8.0), (1.0, 8.0), (2.0, -1.0)] {
        let tilted = tilted(model, &terms, multiple * step);
        let Some(solver) = Solver::choose(&tilted, |weight| weight != 0.0, memory) else { return Ok(None) };
        slope += coefficient * solver.solve(&tilted, temperature, simd, observer)?.log_z / (12.0 * step);
    }
    Ok(Some(terms.constant - temperature * slope))
}

/// The model with a multiple of some terms added to its energy, apart from their constant.
fn tilted(model: &PairModel, terms: &PairTerms, factor: f64) -> PairModel {
    let (mut model, mut all) = (model.clone(), model.graph.formulas.pairs().cloned().unwrap_or_default());
    for block in &terms.blocks {
        let weights = block.weights.iter().map(|weight| factor * weight).collect();
        model.couplings.push(Coupling::Edges { layers: block.layers, pairs: block.pairs.clone(), weights });
    }
    model.bias.iter_mut().zip(&terms.bias).for_each(|(bias, more)| *bias += factor * more);
    // The solvers find the edges' layers, and the gaussians' squares, in the graph.
    all.blocks.extend(terms.blocks.iter().cloned());
    all.squares.resize(all.squares.len().max(terms.squares.len()), 0.0);
    all.squares.iter_mut().zip(&terms.squares).for_each(|(square, more)| *square += factor * more);
    Arc::make_mut(&mut model.graph).formulas = Formulas { form: Form::Pairs(all), ..Formulas::default() }.into();
    model
}
