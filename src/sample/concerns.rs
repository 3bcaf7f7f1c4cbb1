//! What the user should know before trusting a step's result.

use super::group::GroupResult;
use super::trace::TRACE_LIMIT;
use super::{Job, Rest};
use crate::graph::Dynamics;
use crate::plan::typical_field;

#[derive(Clone, Copy, Debug)]
pub enum Concern {
    /// The model has edges, and every weight and bias is zero.
    Flat,
    /// This many chains had not come to rest.
    Unsettled(usize),
    /// Metropolis accepts nearly every flip, so a sweep only inverts the state.
    Oscillating,
    /// The trace stopped at this many updates.
    TraceCut(usize),
}

pub(super) fn find(job: &Job, all: &GroupResult) -> Vec<Concern> {
    let model = job.form.model;
    let unsettled = all.endings.iter().filter(|ending| ending.rest == Rest::Unsettled).count();
    let is_trace_full = all.trace.as_ref().is_some_and(|trace| trace.updates.len() == TRACE_LIMIT);
    let concerns = [
        (model.graph.edges() > 0 && model.is_flat()).then_some(Concern::Flat),
        (unsettled > 0).then_some(Concern::Unsettled(unsettled)),
        oscillates(job).then_some(Concern::Oscillating),
        is_trace_full.then_some(Concern::TraceCut(TRACE_LIMIT)),
    ];
    concerns.into_iter().flatten().collect()
}

/// Where fields are small beside T, about field / T of the flips are refused, and only those move a chain on.
fn oscillates(Job { simulation, schedule, form, .. }: &Job) -> bool {
    const RARE: f64 = 0.05;
    const ENOUGH_REFUSALS: f64 = 5.0;
    let Some(temperature) = schedule.fixed().filter(|_| simulation.dynamics == Dynamics::Metropolis) else {
        return false;
    };
    let refused = typical_field(form) / temperature;
    refused > 0.0 && refused < RARE && refused * (simulation.warmup as f64) < ENOUGH_REFUSALS
}
