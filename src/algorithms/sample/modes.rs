//! Looks for chains that are in different modes of one energy, by their signed magnetisation and their units' means.
//!
//! Chains may differ by a symmetry of the model. Symmetries are looked for only if the chains do differ.

use ebmc_core::bits::BitRows;
use ebmc_core::model::{Distribution, Invariants};
use ebmc_core::statistics::Mixing;
use rayon::prelude::*;

use super::job::SimulationJob;
use super::unit_means::UnitMeans;
use super::watch::Watch;
use super::{GOOD_RHAT, Sampled, Statistics};

/// The search for symmetries may take this share of the sweeps' cycles, within these limits.
const SEARCH_SHARE: f64 = 0.05;
const MIN_SEARCH_CYCLES: f64 = 6e7;
const MAX_SEARCH_CYCLES: f64 = 1e9;
/// Its first pass takes this many for each weight and slot, whatever the limit.
const PASS_CYCLES: f64 = 400.0;
/// The final states on which a symmetry is tried.
const TRIAL_STATES: usize = 8;

/// The chains at one temperature.
pub struct TemperatureLevel<'l> {
    pub statistics: Statistics,
    /// For each chain, the magnetisation of each measurement, with bits read as spins.
    pub magnetizations: Vec<Vec<f64>>,
    pub snapshots: &'l [BitRows],
}

/// Of the chains of one clamp, at one temperature.
#[derive(Clone, Copy)]
struct Comparison {
    magnetization: Option<Mixing>,
    unit_rhat: Option<f64>,
}

/// Adds to the statistics of each level, unless those already show that its chains have not mixed.
pub fn compare(job: &SimulationJob, all: &Sampled, levels: &mut [TemperatureLevel]) {
    // A step that is too short for a verdict should not spend longer on this than on its sweeps.
    let least_cycles = PASS_CYCLES * (job.graph.weights() + job.graph.slots() as f64);
    let is_cheap = least_cycles <= (job.plan.costs.sweep * all.sweeps as f64).max(MAX_SEARCH_CYCLES);
    let levels: Vec<&mut TemperatureLevel> =
        levels.iter_mut().filter(|level| level.statistics.is_mixed().unwrap_or(is_cheap)).collect();
    let clamps = || (0..job.conditions()).into_par_iter();
    let mut comparisons: Vec<Vec<Comparison>> =
        clamps().map(|clamp| levels.par_iter().map(|level| level.compare(job, clamp)).collect()).collect();
    let is_magnetization_in_doubt: Vec<bool> = (0..levels.len())
        .map(|level| pooled_magnetization(&comparisons, level).is_some_and(|mixing| !Statistics::is_trusted(mixing)))
        .collect();
    comparisons.par_iter_mut().enumerate().for_each(|(clamp, comparisons)| {
        let mut found = None;
        for ((comparison, level), &is_in_doubt) in comparisons.iter_mut().zip(&levels).zip(&is_magnetization_in_doubt) {
            let is_magnetization_in_doubt = is_in_doubt && comparison.magnetization.is_some();
            let are_units_in_doubt = comparison.unit_rhat > Some(GOOD_RHAT);
            if !is_magnetization_in_doubt && !are_units_in_doubt {
                continue;
            }
            let invariants = found.get_or_insert_with(|| invariants(job, all, clamp));
            if is_magnetization_in_doubt && !invariants.has_magnetization {
                comparison.magnetization = None;
            }
            if are_units_in_doubt {
                let means = level.unit_means(job, clamp);
                comparison.unit_rhat = means.map(|means| means.rhat_of_invariants(job.graph, invariants));
            }
        }
    });
    for (index, level) in levels.into_iter().enumerate() {
        level.statistics.signed_mixing = pooled_magnetization(&comparisons, index);
        level.statistics.unit_rhat = comparisons.iter().filter_map(|clamp| clamp[index].unit_rhat).reduce(f64::max);
    }
}

impl TemperatureLevel<'_> {
    fn compare(&self, job: &SimulationJob, clamp: usize) -> Comparison {
        let block = self.magnetizations.len() / job.conditions();
        let magnetization = || {
            let values = self.magnetizations[clamp * block..][..block].concat();
            // With one sign, it tells no more than its size does.
            let has_both_signs = values.iter().any(|&value| value < 0.0) && values.iter().any(|&value| value > 0.0);
            if has_both_signs { Mixing::of(&values, block) } else { None }
        };
        let (magnetization, unit_rhat) =
            rayon::join(magnetization, || self.unit_means(job, clamp).map(|means| means.rhat()));
        Comparison { magnetization, unit_rhat }
    }

    fn unit_means(&self, job: &SimulationJob, clamp: usize) -> Option<UnitMeans<'_>> {
        UnitMeans::new(self.snapshots.get(Watch::of(job)?.of_clamp(clamp))?, job.conditions())
    }
}

/// Over the clamps that have one. The effective size is as if all had.
fn pooled_magnetization(comparisons: &[Vec<Comparison>], level: usize) -> Option<Mixing> {
    let parts: Vec<Mixing> = comparisons.iter().filter_map(|clamp| clamp[level].magnetization).collect();
    let pooled = Mixing::pooled(parts.iter().copied().map(Some)).filter(|pooled| !pooled.rhat.is_nan())?;
    Some(Mixing { effective_size: pooled.effective_size * comparisons.len() as f64 / parts.len() as f64, ..pooled })
}

fn invariants(job: &SimulationJob, all: &Sampled, clamp: usize) -> Invariants {
    let graph = job.graph;
    let simulation = job.simulation;
    let block = simulation.chains() / job.conditions();
    let state = |chain| all.states.row(graph, clamp * block + chain).collect();
    let states: Vec<Vec<f64>> = (0..block.min(TRIAL_STATES)).map(state).collect();
    let row = simulation.row_of(clamp * block);
    let clamped = |(unit, &value): (usize, &f64)| (!simulation.cues.is_free(row, unit)).then_some(value);
    let clamp: Vec<Option<f64>> = states[0].iter().enumerate().map(clamped).collect();
    let cycles = (SEARCH_SHARE * job.plan.costs.sweep * all.sweeps as f64).max(MIN_SEARCH_CYCLES);
    let distribution =
        Distribution { model: job.model, clamp: &clamp, temperature: all.schedule.at(0, 1), states: &states };
    distribution.invariants((cycles / job.conditions() as f64).min(MAX_SEARCH_CYCLES))
}
