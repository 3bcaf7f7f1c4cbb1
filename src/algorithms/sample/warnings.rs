//! Finds the warnings of a step.

use ebmc_core::graph::Dynamics;
use ebmc_core::model::Model;
use ebmc_core::statistics::Estimate;
use ebmc_engine::Workload;

use super::reach::are_connected;
use super::{Attractor, MAX_RHAT, MAX_TRACE_UPDATES, Sampled, Stop, Warning};
use crate::plan::typical_field;

pub(super) fn find(work: &Workload, all: &Sampled) -> Vec<Warning> {
    const MIN_SWAP_RATE: f64 = 0.05;
    let (rhat, rates) = (all.statistics.rhat(), &all.swap_rates);
    let rarest_swap =
        (0..rates.len()).filter(|&rung| rates[rung] < MIN_SWAP_RATE).min_by(|&a, &b| rates[a].total_cmp(&rates[b]));
    let (simulation, samples) = (work.simulation, all.samples.rows() / work.simulation.chains());
    let is_at_target = all.stop == Some(Stop::Target);
    let unsettled = all.convergence.iter().filter(|convergence| convergence.attractor == Attractor::Unsettled).count();
    let is_trace_full = all.trace.as_ref().is_some_and(|trace| trace.updates.len() == MAX_TRACE_UPDATES);
    let are_connected =
        (simulation.dynamics() != Dynamics::Hopfield).then(|| are_connected(work.graph, &simulation.cues));
    let measures = work.graph.formulas.measures.iter().enumerate();
    let mut owners =
        measures.flat_map(|(index, measure)| measure.items.iter().map(move |_| index)).zip(&all.statistics.measures);
    let warnings = [
        are_connected
            .filter(|&known| known != Some(true))
            .map(|known| Warning::Disconnected { is_certain: known.is_some() }),
        owners.find(|(_, item)| item.estimate.mean.is_nan()).map(|(index, _)| Warning::MeasureNotFinite(index)),
        (work.graph.edges() > 0 && work.model.is_some_and(Model::is_flat)).then_some(Warning::Flat),
        (unsettled > 0 && !is_at_target).then_some(Warning::Unsettled(unsettled)),
        all.schedule.fixed().is_some_and(|temperature| oscillates(work, temperature)).then_some(Warning::Oscillating),
        (rhat > MAX_RHAT).then_some(Warning::Unmixed(rhat)),
        (rhat <= MAX_RHAT && all.statistics.is_drifting()).then_some(Warning::Drifting),
        erased_start(work, all).filter(|_| !is_at_target).map(Warning::StartErased),
        rarest_swap.filter(|_| !is_at_target).map(Warning::RareSwaps),
        (!rates.is_empty() && all.round_trips == 0 && rarest_swap.is_none() && !is_at_target)
            .then_some(Warning::NoRoundTrips),
        simulation.target.filter(|_| !is_at_target).map(Warning::MissedTarget),
        (samples < simulation.samples).then_some(Warning::FewSamples(samples)),
        is_trace_full.then_some(Warning::TraceCut(MAX_TRACE_UPDATES)),
    ];
    warnings.into_iter().flatten().collect()
}

/// The mean energy of `start`, if a schedule that cools ended above it.
fn erased_start(work: &Workload, all: &Sampled) -> Option<f64> {
    let [first, last] = [0, work.simulation.sweeps - 1].map(|time| all.schedule.at(time, work.simulation.sweeps));
    let start = Estimate::of(&all.start_energies).mean;
    let is_erased = first > last && !all.best.ties.reaches(all.statistics.energy.mean, start);
    (work.simulation.cues.start.is_some() && work.simulation.dynamics() != Dynamics::MeanField && is_erased)
        .then_some(start)
}

/// With fields small beside T, Metropolis rejects only about field / T of its flips. A chain forgets its start only
/// through those rejections.
fn oscillates(work: &Workload, temperature: f64) -> bool {
    const MAX_REJECTION_RATE: f64 = 0.05;
    const MIN_REJECTIONS: f64 = 5.0;
    let form = (work.simulation.dynamics() == Dynamics::Metropolis).then(|| work.bit_form()).flatten();
    let rejection_rate = form.map_or(0.0, typical_field) / temperature;
    rejection_rate > 0.0
        && rejection_rate < MAX_REJECTION_RATE
        && rejection_rate * (work.simulation.warmup as f64) < MIN_REJECTIONS
}
