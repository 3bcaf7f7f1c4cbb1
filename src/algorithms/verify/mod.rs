//! Checks a compiled engine against the laws that it must obey, on one model. The expected values come from the
//! definition of the energy, in f64. `ebmc verify` and the property tests both run these checks.

mod check;
mod descent;
mod equilibrium;
mod feasibility;
mod free_units;
mod hypothesis_tests;
mod mean_field;
mod quadrature;
mod subject;
mod subsystem;
mod updates;

pub use check::{Check, Law};
pub use hypothesis_tests::ChiSquaredTest;
pub use subject::Subject;
pub use subsystem::Subsystem;

use ebmc_core::graph::{Dynamics, Schedule};
use ebmc_core::model::Failure;
use ebmc_engine::Workload;

use crate::plan::Temperatures;

impl Subject<'_> {
    /// Runs every check that applies. `with_mixing` adds those of the speed of mixing, which no kernel changes.
    pub fn checks(&self, with_mixing: bool) -> Result<Vec<Check>, Failure> {
        let simulation = self.simulation;
        let is_tempering = simulation.ladder().is_some();
        let all = Temperatures::of(&Workload::of_model(self.model, simulation)).expect("its weights are explicit");
        let temperatures = ends_and_middle(&all, simulation.sweeps);
        let mut checks = descent::checks(self)?;
        checks.extend(feasibility::check(self, temperatures[0])?);
        for &temperature in &temperatures {
            match simulation.dynamics() {
                Dynamics::MeanField if temperature > 0.0 => checks.push(mean_field::check(self, temperature)?),
                Dynamics::MeanField | Dynamics::Hopfield => {}
                Dynamics::Gibbs | Dynamics::Metropolis => {
                    if !simulation.moves_clusters() {
                        checks.extend(updates::check(self, temperature)?);
                    }
                    if temperature > 0.0 && !is_tempering {
                        // A schedule is not meant to reach equilibrium at its cold end.
                        let is_hottest = temperatures.iter().all(|&other| other <= temperature);
                        checks.extend(equilibrium::checks(self, &[temperature], with_mixing && is_hottest)?);
                    }
                }
            }
        }
        if is_tempering {
            checks.extend(equilibrium::checks(self, &all.ladder, with_mixing)?);
        }
        Ok(checks)
    }
}

/// The first, middle and last temperatures of the ladder, or of the schedule if there is no ladder.
fn ends_and_middle(Temperatures { schedule, ladder }: &Temperatures, sweeps: usize) -> Vec<f64> {
    let (schedule, length) =
        if ladder.is_empty() { (schedule.clone(), sweeps) } else { (Schedule::Steps(ladder[..].into()), ladder.len()) };
    let mut temperatures = [0, length / 2, length - 1].map(|time| schedule.at(time, length)).to_vec();
    temperatures.dedup();
    temperatures
}
