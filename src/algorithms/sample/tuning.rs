//! `replicas = auto`: trial runs measure the swap rates, and the ladder is spaced so that they are equal.
//!
//! Between two normal distributions of energy the swap rate is erfc(d), where d grows in step with the gap in 1 / T
//! (Kone and Kofke 2005). So d adds up along the ladder, and equal rates are equal steps of its sum.

use ebmc_core::graph::{Ladder, PartialStates, Rule, Simulation};
use ebmc_core::model::{Failure, Model};
use ebmc_engine::Workload;
use statrs::function::erf::erfc_inv;

use super::driver::{Context, simulate_from};
use crate::plan::{Detail, Plan, Settings};

/// Near this rate, a replica makes the most round trips for the work (Syed and others 2022).
const SWAP_RATE: f64 = 0.45;
const MAX_REPLICAS: usize = 256;
const MIN_TRIAL_SWEEPS: usize = 200;

/// The same step with a tuned ladder. The trials take as many sweeps as its warm-up, and prefer any kernel that is named.
pub fn tune(
    model: &Model,
    step: &Simulation,
    ladder: &Ladder,
    settings: Settings,
    kernel_name: Option<&str>,
    context: Context,
) -> Result<Simulation, Failure> {
    let mut ladder = ladder.clone();
    let mut cues = step.cues.clone();
    let mut chains_per_row = step.chains_per_row;
    for (trial, parts) in [4, 4, 2].into_iter().enumerate() {
        // Under `seconds` or `target`, the number of sweeps is only a ceiling.
        let sweeps = if step.has_stops() { MIN_TRIAL_SWEEPS } else { (step.warmup / parts).max(MIN_TRIAL_SWEEPS) };
        let simulation = Simulation {
            rule: Rule::Tempering(ladder.clone()),
            sweeps,
            warmup: sweeps - 1,
            chains_per_row,
            cues: cues.clone(),
            ..Simulation::annealing()
        };
        let work = Workload::of_model(model, &simulation);
        let plan = Plan::preferring(kernel_name, &work, Settings { detail: Detail::Summary, ..settings });
        let context = Context { key: context.key.child(&format!("trial {trial}")), store: None, ..context };
        context.observer.begin("spacing the replicas", (simulation.chains() as u64).saturating_mul(sweeps as u64));
        let sampled = simulate_from(None, &work, &Plan { ladder_interval: None, ..plan }, context)?;
        ladder = ladder.at(&respaced(&sampled.temperatures, &sampled.swap_rates));
        // Replicas that are still cooling swap too seldom, so the next trial starts where this one ended.
        if cues.clamp.as_ref().is_none_or(|clamp| clamp.known.rows() == 1) {
            let graph = model.graph();
            let states = &sampled.states;
            let rows = (0..states.rows()).map(|row| states.row(graph, row).enumerate());
            cues.start = Some(PartialStates::of(graph, rows, step.needs_values(graph)));
            chains_per_row = 1;
        }
    }
    Ok(Simulation { rule: Rule::Tempering(ladder), ..step.clone() })
}

fn respaced(temperatures: &[f64], rates: &[f64]) -> Vec<f64> {
    let at = |position: f64| {
        let gap = (position as usize).min(rates.len() - 1);
        temperatures[gap] * (temperatures[gap + 1] / temperatures[gap]).powf(position - gap as f64)
    };
    equal_swap_positions(rates, MAX_REPLICAS - 1).into_iter().map(at).chain(temperatures.last().copied()).collect()
}

/// Where the levels of a ladder with these swap rates should be, other than its last. Its present levels are at 0, 1, 2...
pub fn equal_swap_positions(rates: &[f64], max_gaps: usize) -> Vec<f64> {
    // A rate of 0 or 1 says only that the gap is large or small.
    let distances: Vec<f64> = rates.iter().map(|rate| erfc_inv(rate.clamp(1e-4, 0.999))).collect();
    let total: f64 = distances.iter().sum();
    let gaps = ((total / erfc_inv(SWAP_RATE)).ceil() as usize).clamp(1, max_gaps);
    let at = |index: usize| {
        let mut left = total * index as f64 / gaps as f64;
        let mut gap = 0;
        while left > distances[gap] && gap + 1 < distances.len() {
            left -= distances[gap];
            gap += 1;
        }
        gap as f64 + left / distances[gap]
    };
    (0..gaps).map(at).collect()
}
