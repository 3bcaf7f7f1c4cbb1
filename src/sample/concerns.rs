//! What the user should know before trusting a step's result.

use super::trace::TRACE_LIMIT;
use super::{HIGHEST_RHAT, Job, Rest, Sampled, Stop};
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
    /// The chains disagree, with this R-hat.
    Unmixed(f64),
    /// The rung after this one is nearly cut off from it.
    RareSwaps(usize),
    MissedTarget(f64),
    /// It stopped with only this many samples from each chain.
    FewSamples(usize),
    /// A ΔE may be rounded by this much, which is not small beside T.
    Rounded(f64),
    /// The trace stopped at this many updates.
    TraceCut(usize),
}

pub(super) fn find(job: &Job, all: &Sampled, field_error: f64) -> Vec<Concern> {
    const FEWEST_SWAPS: f64 = 0.05;
    let (model, rhat, rates) = (job.form.model, all.statistics.rhat(), &all.swap_rates);
    let rarest =
        (0..rates.len()).filter(|&rung| rates[rung] < FEWEST_SWAPS).min_by(|&a, &b| rates[a].total_cmp(&rates[b]));
    let (simulation, samples) = (job.simulation, all.samples.rows() / job.simulation.chains());
    let is_blurred = |temperature: f64| temperature > 0.0 && field_error > 0.02 * temperature;
    let has_arrived = all.stop == Some(Stop::Target);
    let unsettled = all.endings.iter().filter(|ending| ending.rest == Rest::Unsettled).count();
    let is_trace_full = all.trace.as_ref().is_some_and(|trace| trace.updates.len() == TRACE_LIMIT);
    let concerns = [
        (model.graph.edges() > 0 && model.is_flat()).then_some(Concern::Flat),
        (unsettled > 0 && !has_arrived).then_some(Concern::Unsettled(unsettled)),
        oscillates(job).then_some(Concern::Oscillating),
        (rhat > HIGHEST_RHAT).then_some(Concern::Unmixed(rhat)),
        rarest.filter(|_| !has_arrived).map(Concern::RareSwaps),
        job.simulation.target.filter(|_| !has_arrived).map(Concern::MissedTarget),
        (samples < simulation.samples).then_some(Concern::FewSamples(samples)),
        (simulation.is_stationary() && job.schedule.fixed().is_some_and(is_blurred))
            .then_some(Concern::Rounded(field_error)),
        is_trace_full.then_some(Concern::TraceCut(TRACE_LIMIT)),
    ];
    concerns.into_iter().flatten().collect()
}

/// Where fields are small beside T, about field / T of the flips are refused, and only those move a chain on.
fn oscillates(Job { simulation, schedule, form, .. }: &Job) -> bool {
    const RARE: f64 = 0.05;
    const ENOUGH_REFUSALS: f64 = 5.0;
    let Some(temperature) = schedule
        .fixed()
        .filter(|_| simulation.dynamics == Dynamics::Metropolis && form.model.bare_patterns().is_none())
    else {
        return false;
    };
    let refused = typical_field(form) / temperature;
    refused > 0.0 && refused < RARE && refused * (simulation.warmup as f64) < ENOUGH_REFUSALS
}
