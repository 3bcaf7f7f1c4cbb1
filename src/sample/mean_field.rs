//! What a mean-field run needs beyond its updates.

use super::Job;
use crate::graph::{Dynamics, Simulation};
use crate::model::mean_field_entropy;

/// Means that fall to a symmetric point while it is hot would stay there, once that has become a saddle. The last tenth
/// of the schedule is left to settle.
pub fn needs_jostling(simulation: &Simulation, time: usize) -> bool {
    let is_cooling = simulation.dynamics == Dynamics::MeanField && !simulation.comes_to_rest();
    is_cooling && (1..simulation.sweeps * 9 / 10).contains(&time)
}

/// E - T S of a chain's final means.
pub(super) fn free_energy(Job { simulation, schedule, form, .. }: &Job, chain: usize, means: &[f64]) -> f64 {
    let (temperature, row) = (schedule.at(simulation.sweeps - 1, simulation.sweeps), simulation.row_of(chain));
    let is_free = |unit| simulation.cues.clamp.as_ref().is_none_or(|clamp| clamp.cell(row, unit).is_none());
    let entropies = form.model.graph.layers.iter().flat_map(|layer| {
        let units = layer.units().filter(|&unit| is_free(unit));
        units.map(|unit| mean_field_entropy(layer.kind, &means[layer.slots_of(unit)], temperature))
    });
    form.model.energy_of(means) - if temperature > 0.0 { temperature * entropies.sum::<f64>() } else { 0.0 }
}
