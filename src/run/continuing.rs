//! `start = STEP`: hands one step's final states to a later one.

use std::collections::BTreeMap;

use ebmc_core::graph::{Cues, Graph, PartialStates, Role, Step};

use super::results::Output;

/// For each step that another starts from: a value for each unit in each row, or none if that row found no state.
#[derive(Default)]
pub struct FinalStates(BTreeMap<String, Vec<Vec<f64>>>);

impl FinalStates {
    pub fn keep(&mut self, step: &str, output: &Output, graph: &Graph) {
        let rows = match output {
            Output::Simulated(simulated) => {
                let states = &simulated.sampled.states;
                (0..states.rows()).map(|row| states.row(graph, row).collect()).collect()
            }
            Output::Minimized(_, minimized) => {
                let best = minimized.outcomes.iter().map(|outcome| outcome.kept.first());
                best.map(|kept| kept.map_or_else(Vec::new, |kept| kept.values.clone())).collect()
            }
            _ => return,
        };
        self.0.insert(step.into(), rows);
    }

    /// The step with its `start` filled in. `None` if it starts from no other.
    pub fn given_to(&self, step: &Step, graph: &Graph) -> Option<Step> {
        let rows = self.0.get(step.starts_from.as_ref()?)?;
        let mut step = step.clone();
        let cues = step.action.cues_mut()?;
        let awaited = cues.start.take()?;
        let is_modelled = |&(unit, _): &(usize, f64)| graph.layers[graph.layer_of(unit)].role != Role::Input;
        let count = awaited.known.rows().max(cues.rows());
        let states = (0..count).map(|row| with_clamp(rows[row % rows.len()].clone(), cues, row, graph));
        let cells = states.map(|state| state.into_iter().enumerate().filter(is_modelled));
        cues.start = Some(PartialStates::of(graph, cells, awaited.values.is_some()));
        Some(step)
    }
}

/// A clamped unit of a permutation exchanges its number with the unit that holds the one that it needs.
fn with_clamp(mut state: Vec<f64>, cues: &Cues, row: usize, graph: &Graph) -> Vec<f64> {
    for layer in graph.layers.iter().filter(|layer| layer.kind.is_permutation()) {
        let Some(numbers) = state.get_mut(layer.units()) else { continue };
        for (place, unit) in layer.units().enumerate() {
            let needed = cues.value(row, unit, layer.kind);
            if let Some(holder) = needed.and_then(|needed| numbers.iter().position(|&number| number == needed)) {
                numbers.swap(place, holder);
            }
        }
    }
    state
}
