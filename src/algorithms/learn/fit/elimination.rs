//! Independent draws and exact sums, for a model that is narrow enough to eliminate. No mode can then be missed.

use ebmc_core::graph::formula::WeightedTerms;
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::Unobserved;
use rayon::prelude::*;

use super::problem::Problem;
use crate::factors::{Elimination, EliminationPlan, FactorGraph};
use crate::learn::formulas::Condition;

/// The most that eliminating under every condition may take, in each iteration.
const MAX_NANOSECONDS: f64 = 1e8;
/// Roughly, to turn one term into a table, and to draw one unit.
const TERM_NANOSECONDS: f64 = 500.0;
pub const DRAW_CYCLES: f64 = 100.0;

/// The cycles of eliminating under each condition. `None` if they are too many.
pub fn cycles(problem: &Problem, conditions: &[&Condition]) -> Option<f64> {
    let of_tables = TERM_NANOSECONDS * problem.energy.size() * conditions.len() as f64;
    if of_tables > MAX_NANOSECONDS {
        return None;
    }
    let model = problem.model_at(&WeightedTerms::generic_weights(problem.energy.count).into());
    let plans = plans(&model, conditions, MAX_NANOSECONDS)?;
    Some(4.0 * (of_tables + plans.iter().map(EliminationPlan::nanoseconds).sum::<f64>()))
}

/// One for each condition. It is `None` only if these weights lead to a far worse plan than generic ones did.
pub fn eliminate(
    problem: &Problem,
    model: &Model,
    conditions: &[&Condition],
) -> Result<Option<Vec<Elimination>>, Failure> {
    let Some(plans) = plans(model, conditions, 10.0 * MAX_NANOSECONDS) else { return Ok(None) };
    let simd = problem.job.simd;
    let sum = |plan: EliminationPlan| Elimination::summing(&plan.into_tree(), 1.0, simd, &Unobserved);
    let sums: Vec<_> = plans.into_par_iter().map(sum).collect();
    sums.into_iter().collect::<Result<_, _>>().map(Some)
}

/// `None` if they would take longer than this in all.
fn plans(model: &Model, conditions: &[&Condition], nanoseconds: f64) -> Option<Vec<EliminationPlan>> {
    let graph = model.graph();
    let terms = model.terms()?;
    let each = nanoseconds / conditions.len() as f64;
    let plan = |condition: &&Condition| {
        let factors = FactorGraph::of(graph, &terms, &[], &condition.clamped(graph)?, each / 50.0)?.simplified()?;
        EliminationPlan::by_heuristics(&factors, each).filter(|plan| plan.nanoseconds() <= each)
    };
    conditions.par_iter().map(plan).collect()
}
