//! Exact draws, for a model that is narrow enough to eliminate.

use ebmc_core::model::Failure;

use super::budget::Budget;
use super::job::{DrawJob, DrawMethod, Drawn};
use crate::exact::ExactProblem;
use crate::factors::{Elimination, EliminationPlan, Limits};
use crate::sample::FeasibleStarts;

/// The share of the budget that the eliminations may take, and the memory for each.
const SHARE: f64 = 0.05;
const MAX_BYTES: f64 = 5e8;

/// `None` if the model is too wide under some row of the clamp.
pub fn draw(job: &DrawJob, budget: &Budget) -> Result<Option<Drawn>, Failure> {
    let DrawJob { model, step, temperature, context, .. } = *job;
    let graph = model.graph();
    if step.has_real_values(graph) {
        return Ok(None);
    }
    let rows = step.cues.rows();
    let simpler = model.simplified_up_to(temperature);
    let nanoseconds = SHARE * budget.left() / 4.0 / rows as f64;
    let limits = Limits { nanoseconds, bytes: MAX_BYTES.min(nanoseconds) };
    let mut states = Vec::new();
    for row in 0..rows {
        let in_row = |failure: Failure| if rows > 1 { failure.in_row(row + 1) } else { failure };
        let clamped = step.cues.clamped_states(graph, row);
        let factors = ExactProblem::new(&simpler, &clamped, context.simd, limits).factor_graph(&[]).map_err(in_row)?;
        let Some(plan) = factors.and_then(|factors| EliminationPlan::exact(&factors, limits)) else { return Ok(None) };
        let elimination =
            Elimination::summing(&plan.into_tree(), temperature, context.simd, context.observer).map_err(in_row)?;
        let (particles, _) = elimination.draw(step.chains_per_row, &mut context.key.child("exact").stream(row));
        states.extend((0..step.chains_per_row).map(|particle| particles.state(particle, graph.units())));
    }
    let values =
        |state: Vec<u16>| graph.finite_domains().zip(state).map(|(domain, it)| domain.value_of(it.into()) as f32);
    let starts = FeasibleStarts::given(graph.units(), states.into_iter().map(values));
    job.finish(DrawMethod::Elimination, starts, 1).map(Some)
}
