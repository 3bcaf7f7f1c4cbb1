//! Exact results by [variable elimination](crate::factors).

use std::sync::Arc;

use ebmc_core::graph::formula::Terms;
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::Observer;
use ebmc_engine::SimdLevel;

use super::ground::TieTolerance;
use super::solution::{Exact, Thermal};
use super::state_list::MAX_LISTED_STATES;
use crate::factors::{BucketTree, Elimination};

/// The states that a bucket compares share most of their terms, and so most of their rounding.
const ROUNDINGS: f64 = 256.0;

pub fn solve(
    (model, terms): (&Model, &Terms),
    tree: &Arc<BucketTree>,
    temperature: f64,
    simd: SimdLevel,
    observer: &dyn Observer,
) -> Result<Exact, Failure> {
    let graph = model.graph();
    observer.begin("exact", tree.entries() * if model.pairs().is_some() { 4 } else { 5 });
    let lowest = Arc::new(Elimination::minimizing(tree, simd, observer)?);
    let (ground_state, ground_energy) = lowest_states(model, &lowest, 1)?.remove(0);
    let tolerance = match model.pairs() {
        Some(pairs) => TieTolerance::new(pairs, ROUNDINGS),
        None => TieTolerance::of_terms(graph, terms),
    };
    let degeneracy = lowest.count(tolerance.at(ground_energy), observer)?;
    let feasible_states = if model.pairs().is_none() { Some(lowest.count(f64::MAX, observer)?) } else { None };
    let summed = Elimination::summing_above(lowest.clone(), temperature, observer)?;
    let expectations = summed.expectations(0, observer)?;
    let mut exact = Exact {
        temperature,
        log_z: summed.shifted_log_z() - ground_energy / temperature,
        mean_energy: expectations.energy,
        marginals: expectations.slot_means(graph),
        ground_energy,
        ground_state,
        degeneracy,
        shifted_log_z: summed.shifted_log_z(),
        measures: Vec::new(),
        feasible_states,
        listed: Vec::new(),
    };
    if feasible_states.is_some_and(|count| count.value() <= MAX_LISTED_STATES as f64) {
        let mut states = lowest_states(model, &lowest, MAX_LISTED_STATES)?;
        states.sort_by(|a, b| a.0.partial_cmp(&b.0).expect("a unit's value is a number"));
        exact.list(states);
    }
    Ok(exact)
}

/// Also gives the means of the tree's measures.
pub fn sum(
    model: &Model,
    tree: &Arc<BucketTree>,
    measures: usize,
    temperature: f64,
    simd: SimdLevel,
    observer: &dyn Observer,
) -> Result<(Thermal, Vec<f64>), Failure> {
    observer.begin("exact", 2 * tree.entries());
    let summed = Elimination::summing(tree, temperature, simd, observer)?;
    // Only a pass for the lowest state is made where some energy is not finite, and that state has it.
    if let Some(lowest) = summed.lowest() {
        lowest_states(model, lowest, 1)?;
    }
    let expectations = summed.expectations(measures, observer)?;
    observer.end();
    let thermal = Thermal {
        base_energy: summed.base_energy(),
        shifted_log_z: summed.shifted_log_z(),
        mean_energy: expectations.energy,
        marginals: expectations.slot_means(model.graph()),
    };
    Ok((thermal, expectations.measures))
}

/// Each with a value for every unit, and its energy by the reference.
fn lowest_states(model: &Model, lowest: &Elimination, count: usize) -> Result<Vec<(Vec<f64>, f64)>, Failure> {
    let graph = model.graph();
    let (particles, _) = lowest.lowest_states(count);
    let with_energy = |particle: usize| {
        let state = particles.state(particle, graph.units());
        let values: Vec<f64> =
            graph.finite_domains().zip(state).map(|(domain, it)| domain.value_of(it.into())).collect();
        let energy = model.precise_energy(&graph.by_slot(values.iter().copied())).value();
        if !energy.is_finite() {
            return Err(Failure::not_finite(graph, &graph.encoded(&values)));
        }
        Ok((values, energy))
    };
    (0..particles.count).map(with_energy).collect()
}
