//! Chooses the few units that are left free in a test of equilibrium.

use ebmc_core::graph::{Graph, UnitKind};
use ebmc_core::model::Model;

use crate::exact::BoltzmannWeights;

const MAX_STATES_OF_WHOLE: f64 = 4096.0;
const MAX_STATES: f64 = 256.0;

/// A gaussian counts as two, which keeps their number small too.
fn counted_states(kind: UnitKind) -> f64 {
    kind.finite().map_or(2.0, |domain| domain.states() as f64)
}

/// Picks the units of a subsystem: every free unit, if they have few joint states. Otherwise it grows a connected set
/// greedily, by each unit's uncertainty times its coupling to the units already chosen.
pub fn choose(model: &Model, state: &[f64], is_free: impl Fn(usize) -> bool, temperature: f64) -> Vec<usize> {
    let Some(model) = model.pairs() else { return choose_in_a_row(model.graph(), state, is_free) };
    let layers = model.graph.layers.iter().filter(|layer| counted_states(layer.kind) <= MAX_STATES);
    let units = layers.flat_map(|layer| layer.units().map(|unit| (unit, layer.kind, layer.slots_of(unit))));
    let mut candidates: Vec<_> = units.filter(|(unit, ..)| is_free(*unit)).collect();
    if candidates.iter().map(|&(_, kind, _)| counted_states(kind)).product::<f64>() <= MAX_STATES_OF_WHOLE {
        return candidates.into_iter().map(|(unit, ..)| unit).collect();
    }
    let fields = model.fields(state);
    let mut boltzmann = BoltzmannWeights::default();
    // The probability of leaving the likeliest state, plus 0.001 so that frozen units still rank by coupling.
    let mut uncertainty = |kind: UnitKind, fields: &[f64]| {
        let Some(domain) = kind.finite() else { return 0.5 };
        boltzmann.set_weights(domain.energies(fields).map(|energy| (energy, 0.0)), temperature);
        1.001 - boltzmann.probabilities[boltzmann.best]
    };
    let mut chosen = Vec::new();
    let mut states_left = MAX_STATES;
    let mut coupling_to_chosen = vec![0.0; state.len()];
    loop {
        let fitting = candidates.iter().enumerate().filter(|(_, (_, kind, _))| counted_states(*kind) <= states_left);
        let priorities = fitting.map(|(index, (_, kind, slots))| {
            let coupling = coupling_to_chosen[slots.clone()].iter().sum::<f64>() / slots.len() as f64;
            // The tiny term lets uncertainty alone decide while nothing is coupled.
            (index, (coupling + f64::MIN_POSITIVE.sqrt()) * uncertainty(*kind, &fields[slots.clone()]))
        });
        let Some((index, _)) = priorities.min_by(|a, b| b.1.total_cmp(&a.1)) else { break };
        let (unit, kind, slots) = candidates.remove(index);
        chosen.push(unit);
        states_left /= counted_states(kind);
        model.for_each_edge(|i, j, weight| {
            coupling_to_chosen[j] += if slots.contains(&i) { weight.abs() } else { 0.0 };
            coupling_to_chosen[i] += if slots.contains(&j) { weight.abs() } else { 0.0 };
        });
    }
    chosen.sort_unstable();
    chosen
}

/// For formulas: every free unit if they have few joint states, and otherwise the run of them whose values vary most,
/// so that exchanges within it change something.
fn choose_in_a_row(graph: &Graph, state: &[f64], is_free: impl Fn(usize) -> bool) -> Vec<usize> {
    let values = graph.by_unit(state);
    let free = (0..graph.units()).filter(|&unit| is_free(unit)).collect::<Vec<_>>();
    let states = |units: &[usize]| {
        let radix = |&unit: &usize| match graph.kind_of(unit) {
            UnitKind::Permutation(size) => units.len().min(size.into()) as f64,
            kind => counted_states(kind),
        };
        units.iter().map(radix).product::<f64>()
    };
    if states(&free) <= MAX_STATES_OF_WHOLE {
        return free;
    }
    let longest_from = |first: usize| {
        let runs = (first + 1..=free.len()).map(|end| &free[first..end]);
        runs.take_while(|run| states(run) <= MAX_STATES).last().unwrap_or_default()
    };
    let variety = |run: &&[usize]| run.windows(2).filter(|pair| values[pair[0]] != values[pair[1]]).count() + run.len();
    (0..free.len().min(10_000)).map(longest_from).max_by_key(variety).unwrap_or_default().to_vec()
}
