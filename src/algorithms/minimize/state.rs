//! A state as the searches hold it.

use ebmc_core::graph::{Cues, Graph, UnitKind};
use rand::RngExt;

use crate::sample::shuffled_rest;

/// Each unit's *number*: its class, 0 for off and 1 for on, or how far an integer is above its lowest value.
///
/// If some integer has too many values to list, these are the low halves of the numbers, and the high halves follow.
pub type State = Vec<u16>;

/// The same with the units that are unknown.
pub type PartialState = Vec<Option<u16>>;

/// Each unit's value.
pub fn values_of<'s>(graph: &'s Graph, state: &'s [u16]) -> impl Iterator<Item = f64> + 's {
    let (lows, highs) = state.split_at(graph.units());
    graph.kinds().zip(lows).enumerate().map(move |(unit, (kind, &low))| match kind.finite() {
        Some(domain) => domain.value_of(low.into()),
        None => kind.low() + f64::from(u32::from(highs[unit]) << 16 | u32::from(low)),
    })
}

/// The reverse of [`values_of`].
pub fn state_of(graph: &Graph, values: impl Iterator<Item = f64>) -> State {
    partial_state_of(graph, values.map(Some)).into_iter().flatten().collect()
}

fn partial_state_of(graph: &Graph, values: impl Iterator<Item = Option<f64>>) -> PartialState {
    let number = |kind: UnitKind, value: f64| match kind.finite() {
        Some(domain) => domain.state_of(value).into(),
        None => (value - kind.low()) as u32,
    };
    let numbers: Vec<_> = graph.kinds().zip(values).map(|(kind, value)| Some(number(kind, value?))).collect();
    let halves = |shift: u32| numbers.iter().map(move |&number| Some((number? >> shift) as u16));
    if graph.is_discrete() { halves(0).collect() } else { halves(0).chain(halves(16)).collect() }
}

/// What `start` and `clamp` give in one row.
pub fn known_in(graph: &Graph, cues: &Cues, row: usize) -> PartialState {
    partial_state_of(graph, graph.kinds().enumerate().map(|(unit, kind)| cues.value(row, unit, kind)))
}

/// What `clamp` alone gives, or leaves no choice of.
pub fn clamped_in(graph: &Graph, cues: &Cues, row: usize) -> PartialState {
    let value = |(unit, kind)| if cues.is_free(row, unit) { None } else { cues.value(row, unit, kind) };
    let mut clamped = partial_state_of(graph, graph.kinds().enumerate().map(value));
    fix_last_units(graph, &mut clamped);
    clamped
}

/// The only free unit of a permutation can hold only the number that is left.
pub fn fix_last_units(graph: &Graph, clamped: &mut [Option<u16>]) {
    for layer in graph.layers.iter().filter(|layer| layer.kind.is_permutation()) {
        let units = &mut clamped[layer.units()];
        let taken: usize = units.iter().flatten().map(|&number| usize::from(number)).sum();
        let left = (0..units.len()).sum::<usize>().saturating_sub(taken) as u16;
        if let [last] = &mut units.iter_mut().filter(|unit| unit.is_none()).collect::<Vec<_>>()[..] {
            **last = Some(left);
        }
    }
}

/// With its unknown units drawn at random.
pub fn completed(graph: &Graph, known: &[Option<u16>], rng: &mut impl RngExt) -> State {
    let mut state: State = known.iter().map(|given| given.unwrap_or(0)).collect();
    for layer in &graph.layers {
        let unknown = layer.units().filter(|&unit| known[unit].is_none());
        if layer.kind.is_permutation() {
            let taken = known[layer.units()].iter().flatten().map(|&number| number.into());
            for (unit, number) in unknown.zip(shuffled_rest(layer.size(), taken, rng).into_iter().rev()) {
                state[unit] = number as u16;
            }
        } else if let Some(domain) = layer.kind.finite() {
            unknown.for_each(|unit| state[unit] = rng.random_range(0..domain.states() as u16));
        } else {
            for unit in unknown {
                let number = rng.random_range(0..=layer.kind.span() as u32);
                state[unit] = number as u16;
                state[graph.units() + unit] = (number >> 16) as u16;
            }
        }
    }
    state
}
