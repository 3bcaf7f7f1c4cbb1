//! Every state of a tiny model, with its energy.

use ebmc_core::graph::{Graph, Layer, UnitKind};
use ebmc_core::model::Model;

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
        let scored = candidates(graph)?.into_iter().filter_map(|state| {
            let slots = graph.by_slot(state.iter().map(|&value| value.into()));
            model.broken_constraints(&slots).is_empty().then(|| (state, model.energy_of(&slots)))
        });
        let (states, energies): (Vec<_>, Vec<_>) = scored.unzip();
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
        for (unit, kind) in graph.kinds().enumerate() {
            let mut other = state.to_vec();
            for value in values(kind) {
                other[unit] = value;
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

fn values(kind: UnitKind) -> impl Iterator<Item = i32> {
    (0..kind.states()).map(move |state| kind.value_of(state) as i32)
}

fn candidates(graph: &Graph) -> Option<Vec<Vec<i32>>> {
    let mut states = vec![Vec::new()];
    for layer in (0..graph.units()).map(|unit| Layer::of_unit(&graph.layers, unit)) {
        let extended = states.iter().flat_map(|state: &Vec<i32>| {
            let is_free = |value: &i32| !layer.kind.is_permutation() || !state[layer.start..].contains(value);
            values(layer.kind).filter(is_free).map(move |value| [state, &[value][..]].concat())
        });
        states = extended.take(MAX_CANDIDATES + 1).collect();
        if layer.kind == UnitKind::Gaussian || states.len() > MAX_CANDIDATES {
            return None;
        }
    }
    Some(states)
}
