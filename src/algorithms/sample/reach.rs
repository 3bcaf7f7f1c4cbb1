//! Whether a step's moves lead from any feasible state to any other.

use std::collections::BTreeSet;

use ebmc_core::graph::formula::{General, Moves};
use ebmc_core::graph::{Cues, Finite, Graph};
use ebmc_engine::formula::Evaluator;
use ebmc_engine::{SimdLevel, Vector};

use crate::exact::{StateTree, Visit};

/// Listing the states, and then their neighbours, may each take about this many steps.
const MAX_WORK: f64 = 2e7;

/// `None` if the constraints have no form that is known to be safe, and the states are too many to try.
pub fn are_connected(graph: &Graph, cues: &Cues) -> Option<bool> {
    let Some(General { terms, moves, .. }) = graph.formulas.general() else { return Some(true) };
    if Moves::surely_connect(terms, &graph.layers) {
        return Some(true);
    }
    let clamp = Cues { start: None, clamp: cues.clamp.clone() };
    if clamp.rows() != 1 {
        return None;
    }
    let tree = StateTree::new(graph, terms, |unit| clamp.value(0, unit, graph.kind_of(unit)));
    let singles: usize = graph.finite_domains().map(Finite::states).sum();
    let neighbours = singles + moves.groups.iter().map(|group| group.len().pow(2) / 2).sum::<usize>();
    let mut feasible = BTreeSet::new();
    let mut work = 0.0;
    let mut evaluator = Evaluator::new(SimdLevel::best());
    let listed = tree.for_each(&[], graph.units(), |visit| {
        match visit {
            Visit::Searching => work += MAX_WORK / 2.0,
            Visit::Path { states, values } => {
                let values: Vec<Vector> = values.iter().map(|&value| Vector([value; 16])).collect();
                let is_feasible = evaluator.evaluate(terms, &values).1 != 0;
                work +=
                    terms.size() as f64 + if is_feasible { (neighbours * (4 + graph.units() / 8)) as f64 } else { 0.0 };
                if is_feasible {
                    feasible.insert(states.iter().map(|&state| state as u16).collect());
                }
            }
        }
        if work < MAX_WORK { Ok(()) } else { Err(()) }
    });
    listed.ok().map(|()| is_one_component(feasible, graph, moves))
}

fn is_one_component(mut unreached: BTreeSet<Vec<u16>>, graph: &Graph, moves: &Moves) -> bool {
    let mut pending = Vec::from_iter(unreached.pop_first());
    while let Some(mut state) = pending.pop() {
        for (unit, domain) in graph.finite_domains().enumerate().filter(|&(unit, _)| moves.changes_alone[unit]) {
            let own = state[unit];
            for other in (0..domain.states() as u16).chain([own]) {
                state[unit] = other;
                pending.extend(unreached.take(&state));
            }
        }
        for group in &moves.groups {
            for (index, &a) in group.iter().enumerate() {
                for &b in &group[..index] {
                    state.swap(a as usize, b as usize);
                    pending.extend(unreached.take(&state));
                    state.swap(a as usize, b as usize);
                }
            }
        }
    }
    unreached.is_empty()
}
