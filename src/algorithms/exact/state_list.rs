//! Every state of a tiny model, with its energy.

use ebmc_core::graph::Graph;
use ebmc_core::graph::formula::Terms;
use ebmc_core::model::{Model, PairModel};

use super::state_tree::StateTree;

/// The result of an exact sum lists up to this many.
pub(super) const MAX_LISTED_STATES: usize = 64;
const MAX_STATES: usize = 1024;
/// Of these, constraints may rule out the rest.
const MAX_CANDIDATES: usize = 4 * MAX_STATES;
/// A larger formula would be slow to evaluate in every state.
const MAX_OPERATIONS: usize = 10_000;

/// The feasible states, in ascending order of their units' values.
pub struct StateList {
    pub states: Vec<Vec<i32>>,
    pub energies: Vec<f64>,
}

impl StateList {
    /// `None` unless they are few, and each has a finite energy.
    pub fn of(model: &Model) -> Option<Self> {
        let graph = model.graph();
        if graph.is_conditional() || graph.formulas.general().is_some_and(|it| it.written.size() > MAX_OPERATIONS) {
            return None;
        }
        let mut states = Vec::new();
        let mut energies = Vec::new();
        for state in every_state(graph, MAX_CANDIDATES)? {
            let slots = graph.by_slot(state.iter().map(|&value| value.into()));
            if model.broken_constraints(&slots).is_empty() {
                states.push(state);
                energies.push(model.energy_of(&slots));
            }
        }
        let is_listable = (1..=MAX_STATES).contains(&states.len()) && energies.iter().all(|energy| energy.is_finite());
        is_listable.then_some(Self { states, energies })
    }

    pub fn position(&self, state: &[i32]) -> Option<usize> {
        self.states.binary_search_by(|listed| listed[..].cmp(state)).ok()
    }

    /// The lowest and the highest.
    pub fn energy_range(&self) -> [f64; 2] {
        [f64::min, f64::max].map(|extreme| self.energies.iter().copied().fold(f64::NAN, extreme))
    }

    /// The states that a sampler reaches in one move: by changing a unit, or by exchanging the values of two.
    pub fn neighbours(&self, graph: &Graph, state: &[i32]) -> Vec<usize> {
        let mut found = Vec::new();
        for (unit, domain) in graph.finite_domains().enumerate() {
            let mut other = state.to_vec();
            for value in domain.values() {
                other[unit] = value as i32;
                found.extend(self.position(&other));
            }
        }
        for group in graph.formulas.general().into_iter().flat_map(|general| &general.moves.groups) {
            for (a, b) in (0..group.len()).flat_map(|a| (a + 1..group.len()).map(move |b| (a, b))) {
                let mut other = state.to_vec();
                other.swap(group[a] as usize, group[b] as usize);
                found.extend(self.position(&other));
            }
        }
        found
    }
}

/// Each state with its energy, in the order of a truth table. Empty for a model with gaussians or many states.
pub fn listed_states(model: &PairModel) -> Vec<(Vec<f64>, f64)> {
    let with_energy = |state: Vec<i32>| {
        let values: Vec<f64> = state.into_iter().map(f64::from).collect();
        let energy = model.energy_of(&model.graph.by_slot(values.iter().copied()));
        (values, energy)
    };
    every_state(&model.graph, MAX_LISTED_STATES).unwrap_or_default().into_iter().map(with_energy).collect()
}

/// Whether feasible or not, with the last unit changing fastest. `None` if they have no list, or are over `limit`.
fn every_state(graph: &Graph, limit: usize) -> Option<Vec<Vec<i32>>> {
    let mut count = 1;
    for layer in &graph.layers {
        for earlier in 0..layer.size() {
            count *= layer.kind.finite()?.states() - if layer.kind.is_permutation() { earlier } else { 0 };
            if count > limit {
                return None;
            }
        }
    }
    let mut states = Vec::with_capacity(count);
    StateTree::new(graph, &Terms::default(), |_| None).for_each_path(&[], graph.units(), |_, values| {
        states.push(values.iter().map(|&value| value as i32).collect());
    });
    Some(states)
}
