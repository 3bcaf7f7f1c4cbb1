//! Chains meet every constraint, and each permutation stays one.

use ebmc_core::bits::LANES;
use ebmc_core::graph::Simulation;
use ebmc_core::model::{Failure, Model};
use ebmc_core::wording::counted;

use super::check::{Check, Law, Statistic};
use super::subject::Subject;

const SWEEPS: usize = 8;

/// `None` if every state is feasible.
pub fn check(subject: &Subject, temperature: f64) -> Result<Option<Check>, Failure> {
    let model = subject.model;
    let graph = model.graph();
    if !graph.formulas.has_constraints() && !graph.formulas.has_exchanges() {
        return Ok(None);
    }
    let variant = subject.variant(subject.simulation.dynamics(), temperature, LANES, SWEEPS);
    let states = subject.run("feasibility", &Simulation { warmup: 0, samples: SWEEPS, ..variant })?.samples;
    let faults: Vec<String> = (0..states.rows()).filter_map(|row| fault(model, &states.slots(graph, row))).collect();
    let measure = format!("infeasible among {}", counted(states.rows(), "state"));
    let statistic = Statistic { measure, value: faults.len() as f64, threshold: 0.0 };
    Ok(Some(subject.check_against_threshold(Law::Feasibility, Some(temperature), statistic, || {
        format!("a state breaks {}", faults[0])
    })))
}

/// What a state breaks, given a value for each slot.
pub fn fault(model: &Model, state: &[f64]) -> Option<String> {
    let mut permutations = model.graph().layers.iter().filter(|layer| layer.kind.is_permutation());
    let spoiled = permutations.find(|layer| {
        let mut numbers = state[layer.slots()].to_vec();
        numbers.sort_by(f64::total_cmp);
        !numbers.into_iter().eq((0..layer.size()).map(|number| number as f64))
    });
    spoiled.map(|layer| format!("the permutation `{}`", layer.name)).or_else(|| model.broken_constraint(state))
}
