//! Every state of a tiny model, and the descents between them.

use crate::graph::{Graph, Layer, UnitKind};
use crate::model::Model;

const MAX_STATES: usize = 1024;
/// Of these, constraints may rule out the rest.
const MAX_CANDIDATES: usize = 4 * MAX_STATES;
/// A larger formula would be slow to evaluate in every state.
const MAX_OPERATIONS: usize = 10_000;
/// Energies are equal within this share of the largest.
const TOLERANCE: f64 = 1e-9;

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

pub struct Landscape {
    pub list: StateList,
    /// For each state, its neighbours of lower energy. The first is the steepest descent, and the earliest on a tie.
    pub descents: Vec<Vec<usize>>,
    /// Lowest first.
    pub basins: Vec<Basin>,
}

pub struct Basin {
    /// A state with no lower neighbour.
    pub minimum: usize,
    /// The number of states from which steepest descent ends there.
    pub size: usize,
    pub is_ground: bool,
    /// Whether moves that keep the energy lead from the minimum to a state that can descend.
    pub is_plateau: bool,
}

impl Landscape {
    /// `None` unless the states can be listed, and some state can descend.
    pub fn of(model: &Model) -> Option<Self> {
        let list = StateList::of(model)?;
        let energies = &list.energies;
        let [lowest, highest] = [f64::min, f64::max].map(|extreme| energies.iter().copied().fold(f64::NAN, extreme));
        let tolerance = TOLERANCE * lowest.abs().max(highest.abs());
        let neighbours: Vec<_> = list.states.iter().map(|state| neighbours(model.graph(), state, &list)).collect();
        let descents_of = |(around, energy): (&Vec<usize>, &f64)| {
            let mut lower = around.clone();
            lower.retain(|&other| energies[other] < energy - tolerance);
            let least = lower.iter().map(|&other| energies[other]).fold(f64::INFINITY, f64::min);
            lower
                .iter()
                .position(|&other| energies[other] <= least + tolerance)
                .inspect(|&steepest| lower.swap(0, steepest));
            lower
        };
        let descents: Vec<Vec<usize>> = neighbours.iter().zip(energies).map(descents_of).collect();
        let mut sizes = vec![0; descents.len()];
        for start in 0..descents.len() {
            sizes[std::iter::successors(Some(start), |&state| descents[state].first().copied()).last()?] += 1;
        }
        let mut can_escape: Vec<bool> = descents.iter().map(|lower| !lower.is_empty()).collect();
        let mut pending: Vec<usize> = (0..descents.len()).filter(|&state| can_escape[state]).collect();
        while let Some(state) = pending.pop() {
            let level =
                neighbours[state].iter().filter(|&&other| (energies[other] - energies[state]).abs() <= tolerance);
            pending.extend(level.filter(|&&other| !std::mem::replace(&mut can_escape[other], true)));
        }
        let basin = |(minimum, size): (usize, usize)| Basin {
            minimum,
            size,
            is_ground: energies[minimum] <= lowest + tolerance,
            is_plateau: can_escape[minimum],
        };
        let mut basins: Vec<Basin> = sizes.into_iter().enumerate().filter(|&(_, size)| size > 0).map(basin).collect();
        basins.sort_by(|a, b| energies[a.minimum].total_cmp(&energies[b.minimum]));
        (basins.len() < descents.len()).then_some(Self { list, descents, basins })
    }
}

/// The feasible states that differ in one unit or, where units exchange values, by a swap within a layer.
fn neighbours(graph: &Graph, state: &[i32], list: &StateList) -> Vec<usize> {
    let mut found = Vec::new();
    for (unit, kind) in graph.kinds().enumerate() {
        let mut other = state.to_vec();
        for value in values(kind) {
            other[unit] = value;
            found.extend(list.position(&other));
        }
        let partners = unit + 1..Layer::of_unit(&graph.layers, unit).units().end;
        for partner in partners.filter(|_| graph.formulas.has_exchanges()) {
            other.copy_from_slice(state);
            other.swap(unit, partner);
            found.extend(list.position(&other));
        }
    }
    found
}
