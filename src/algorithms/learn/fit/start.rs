//! The first points of a fit, which come from the pseudo-likelihood.

use ebmc_core::model::Failure;
use nalgebra::DVector;

use super::boundary::Boundary;
use super::problem::{Problem, rounded};
use crate::learn::formulas::{Choices, Condition, Lister, minimise};

/// The rows are thinned to about this many operations.
const MAX_WORK: f64 = 2e8;
/// A start need not be exact, and a weight without a finite estimate stops where it is still of a usual size.
const TOLERANCE: f64 = 0.05;

pub struct Start {
    /// The best fit without interactions. It cannot be degenerate, and its Z is easy to find.
    pub independent: DVector<f64>,
    /// The best of all the weights, if the pseudo-likelihood says enough of them.
    pub whole: Option<DVector<f64>>,
    pub pseudolikelihood: Option<Choices>,
}

/// Without a `boundary`, only the first is found.
pub fn start(problem: &Problem, boundary: Option<&Boundary>) -> Result<Start, Failure> {
    let Problem { energy, conditions, profiles, order, .. } = problem;
    let lister = Lister::new(energy, Lister::MAX_SIZE, problem.observer());
    let mut stride = (conditions.rows.len() as f64 * lister.work_per_row() / MAX_WORK).ceil() as usize;
    let mut start = Start { independent: problem.origin(), whole: None, pseudolikelihood: None };
    let choices = loop {
        match lister.pseudolikelihood(&thinned_rows(problem, stride.max(1)))? {
            None if stride < conditions.rows.len() => stride = 4 * stride.max(1),
            choices => break choices,
        }
    };
    if let Some(choices) = &choices {
        let alone: Vec<usize> = order.iter().copied().filter(|&index| !profiles[index].is_interaction).collect();
        let best = |order| minimise(choices, problem.origin(), order, TOLERANCE, problem.observer());
        start.independent = best(&alone)?.point;
        // It says nothing of the cells of a table that lie over one change from every row.
        if boundary.is_some_and(|boundary| !boundary.has_outer_cells()) {
            start.whole = Some(best(order)?).filter(|it| it.is_converged).map(|it| rounded(it.point));
        }
    }
    if let Some(boundary) = boundary {
        boundary.close(problem, &mut start.independent);
    }
    Ok(Start { independent: rounded(start.independent), pseudolikelihood: choices, ..start })
}

/// One row in `stride`, with typical values in its unknown cells unless those could break a constraint.
fn thinned_rows(Problem { energy, conditions, .. }: &Problem, stride: usize) -> Vec<Condition> {
    let graph = &energy.graph;
    let is_bound = graph.formulas.rules_out_states();
    let mut rows = Vec::new();
    for (inputs, own) in conditions.rows_of.iter().enumerate() {
        let typical = conditions.typical_state(graph, inputs);
        let kept = own.iter().filter(|&&row| row % stride == 0).map(|&row| &conditions.rows[row]);
        let filled = |row: &Condition| Condition { values: row.filled_from(&typical).collect(), ..*row };
        rows.extend(kept.filter(|row| row.is_whole() || !is_bound).map(filled));
    }
    rows
}
