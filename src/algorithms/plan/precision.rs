//! Whether a kernel's f32 fields can resolve a step's temperature.

use ebmc_core::graph::{Dynamics, Rule, Temperature};
use ebmc_engine::{Kernel, Workload};

use super::temperatures::annealing_schedule;

/// An error of this fraction of T in ΔE changes a Boltzmann factor by 0.2%.
const MAX_ERROR_IN_EQUILIBRIUM: f64 = 0.002;
/// A schedule need only tell the moves that are still made when the chains freeze.
const MAX_ERROR_WHILE_COOLING: f64 = 0.1;

pub fn can_resolve_temperature(kernel: &dyn Kernel, work: &Workload) -> bool {
    let simulation = work.simulation;
    // The lowest temperature that the spec gives, and whether the chains stay there.
    let (lowest, is_held) = match &simulation.rule {
        // Cluster updates are in f64, and so is the sign of a field that is near zero.
        Rule::Clusters(_) | Rule::Local(Dynamics::Hopfield, _) => return true,
        Rule::Local(_, Temperature::Given(schedule)) | Rule::Draw(Temperature::Given(schedule)) => {
            (schedule.lowest(simulation.sweeps), schedule.fixed().is_some())
        }
        Rule::Local(_, Temperature::Anneal) | Rule::Draw(Temperature::Anneal) => (0.0, false),
        Rule::Tempering(ladder) => (ladder.to.unwrap_or(0.0), true),
    };
    let error = kernel.field_error(work);
    if is_held && lowest > 0.0 {
        return error <= MAX_ERROR_IN_EQUILIBRIUM * lowest;
    }
    error <= MAX_ERROR_WHILE_COOLING * lowest
        || annealing_schedule(work).is_none_or(|schedule| error <= MAX_ERROR_WHILE_COOLING * schedule.at(1, 2))
}
