//! The statistics of a spec's own measures.

use ebmc_core::graph::formula::Terms;
use ebmc_core::statistics::{ChainMean, Estimate, Mixing};
use ebmc_engine::formula::{Evaluator, in_every_lane};
use rayon::prelude::*;

use super::States;
use super::job::SimulationJob;

/// One item of one measure.
#[derive(Clone, Copy, Debug)]
pub struct Observable {
    /// NaN if some value was not finite.
    pub estimate: Estimate,
    pub interval: Option<[f64; 2]>,
    pub mixing: Option<Mixing>,
    /// Its value in the best state or, under mean field, in the chain of lowest free energy.
    pub best: f64,
}

/// Over the same states as the energy's statistics, with the chains in one block for each clamp.
pub(super) fn analyse(
    job: &SimulationJob,
    measured: &[Vec<f64>],
    best: &States,
    free_energies: &[f64],
) -> Vec<Observable> {
    let conditions = job.conditions();
    let lowest = (0..free_energies.len()).min_by(|&a, &b| free_energies[a].total_cmp(&free_energies[b]));
    let items = job.model.measured();
    let best = if items.is_empty() { Vec::new() } else { in_every_lane(job.graph, best.row(job.graph, 0)) };
    let analyse_item = |(index, terms): (usize, &&Terms)| {
        let skipped = if job.simulation.is_stationary() { 0 } else { measured[0].len() - items.len() };
        let series = measured.iter().flat_map(|chain| chain[skipped + index..].iter().step_by(items.len()));
        let mut values = series.copied().collect::<Vec<_>>();
        let best = Evaluator::new(job.simd).evaluate(terms, &best).0[0];
        let best = lowest.map_or(best, |chain| values[chain]);
        if values.iter().any(|value| !value.is_finite()) {
            return Observable {
                estimate: Estimate { mean: f64::NAN, stderr: f64::NAN },
                interval: None,
                mixing: None,
                best,
            };
        }
        let chains = measured.len() / conditions;
        let length = values.len() / conditions;
        for values in values.chunks_mut(length) {
            flatten_if_constant(values, terms.largest_weight());
        }
        let means: Vec<ChainMean> = values.chunks(length).map(|values| ChainMean::of(values, chains)).collect();
        let mean = ChainMean::pooled(means.into_iter());
        let mixing = values.chunks(length).map(|values| Mixing::of(values, chains));
        Observable { estimate: mean.estimate, interval: mean.interval(), mixing: Mixing::pooled(mixing), best }
    };
    items.par_iter().enumerate().map(analyse_item).collect()
}

/// A measure that a constraint holds fixed still varies by rounding, and its R-hat would be that of the rounding.
fn flatten_if_constant(values: &mut [f64], weight: f64) {
    let first = values[0];
    if values.iter().all(|value| (value - first).abs() <= 1e-12 * first.abs().max(weight.min(1.0))) {
        values.fill(first);
    }
}
