//! Finds the warnings of a step.

use ebmc_core::graph::Dynamics;
use ebmc_core::model::Model;
use ebmc_core::statistics::Estimate;
use ebmc_engine::Workload;

use super::{Attractor, MAX_RHAT, MAX_TRACE_UPDATES, Sampled, Stop, Warning};
use crate::plan::typical_field;

pub(super) fn find(work: &Workload, all: &Sampled) -> Vec<Warning> {
    let simulation = work.simulation;
    let is_at_target = all.stop == Some(Stop::Target);
    let mut warnings = Vec::new();
    let measures = work.graph.formulas.measures.iter().enumerate();
    let owners = measures.flat_map(|(index, measure)| measure.items.iter().map(move |_| index));
    if let Some((index, _)) = owners.zip(&all.statistics.measures).find(|(_, item)| item.estimate.mean.is_nan()) {
        warnings.push(Warning::MeasureNotFinite(index));
    }
    if work.graph.edges() > 0 && !simulation.is_driven && work.model.is_some_and(Model::is_flat) {
        warnings.push(Warning::Flat);
    }
    let unsettled = all.convergence.iter().filter(|convergence| convergence.attractor == Attractor::Unsettled).count();
    if unsettled > 0 && !is_at_target {
        warnings.push(Warning::Unsettled(unsettled));
    }
    if all.schedule.fixed().is_some_and(|temperature| oscillates(work, temperature)) {
        warnings.push(Warning::Oscillating);
    }
    let rhat = all.statistics.rhat();
    if rhat > MAX_RHAT {
        warnings.push(Warning::Unmixed(rhat));
    } else if rhat <= MAX_RHAT && all.statistics.is_drifting() {
        warnings.push(Warning::Drifting);
    }
    if !is_at_target {
        warnings.extend(erased_start(work, all).map(Warning::StartErased));
        warnings.extend(of_ladder(all));
        warnings.extend(simulation.target.map(Warning::MissedTarget));
    }
    let samples = all.samples.rows() / simulation.chains();
    if samples < simulation.samples {
        warnings.push(Warning::FewSamples(samples));
    }
    if all.trace.as_ref().is_some_and(|trace| trace.updates.len() == MAX_TRACE_UPDATES) {
        warnings.push(Warning::TraceCut(MAX_TRACE_UPDATES));
    }
    warnings
}

fn of_ladder(all: &Sampled) -> Option<Warning> {
    const MIN_SWAP_RATE: f64 = 0.05;
    let rates = &all.swap_rates;
    let rare = (0..rates.len()).filter(|&rung| rates[rung] < MIN_SWAP_RATE);
    match rare.min_by(|&a, &b| rates[a].total_cmp(&rates[b])) {
        Some(rarest) => Some(Warning::RareSwaps(rarest)),
        None if !rates.is_empty() && all.round_trips == 0 => Some(Warning::NoRoundTrips),
        None => None,
    }
}

/// The mean energy of `start`, if a schedule that cools ended above it.
fn erased_start(work: &Workload, all: &Sampled) -> Option<f64> {
    let [first, last] = [0, work.simulation.sweeps - 1].map(|time| all.schedule.at(time, work.simulation.sweeps));
    let start = Estimate::of(&all.start_energies).mean;
    let is_erased =
        first > last && !work.simulation.is_driven && !all.best.ties.reaches(all.statistics.energy.mean, start);
    (work.simulation.cues.start.is_some() && work.simulation.dynamics() != Dynamics::MeanField && is_erased)
        .then_some(start)
}

/// With fields small beside T, Metropolis rejects only about field / T of its flips. A chain forgets its start only
/// through those rejections.
fn oscillates(work: &Workload, temperature: f64) -> bool {
    const MAX_REJECTION_RATE: f64 = 0.05;
    const MIN_REJECTIONS: f64 = 5.0;
    if work.simulation.dynamics() != Dynamics::Metropolis || work.simulation.is_driven {
        return false;
    }
    let rejection_rate = work.bit_form().map_or(0.0, typical_field) / temperature;
    rejection_rate > 0.0
        && rejection_rate < MAX_REJECTION_RATE
        && rejection_rate * (work.simulation.warmup as f64) < MIN_REJECTIONS
}
