//! The arrays of a `simulate` step. Units are in the order in which the spec declares them.

use ebmc_algorithms::sample::States;
use ebmc_core::graph::Graph;
use ebmc_engine::Measurement;

use crate::report::array::{LazyArray, LazyElements};
use crate::report::results::measures::by_measure;
use crate::run::Simulated;

pub fn arrays<'r>(graph: &'r Graph, Simulated { simulation, sampled, .. }: &'r Simulated) -> Vec<LazyArray<'r>> {
    let chains = simulation.chains();
    let units = graph.units();
    let rows = simulation.cues.rows();
    let states = |name, shape: &[usize], states: &'r States| {
        let values = (0..states.rows()).flat_map(|row| states.row(graph, row));
        if graph.is_whole() && !simulation.has_means(graph) {
            LazyArray::of_states(name, shape, graph, values)
        } else if graph.layers.iter().any(|layer| layer.kind.is_large()) {
            LazyArray::of_f64(name, shape, values)
        } else {
            LazyArray::new(name, shape, LazyElements::F32(Box::new(values.map(|value| value as f32))))
        }
    };
    let trace = |name, quantity: fn(&Measurement) -> f64| {
        let shape = [chains, sampled.series.measurements[0].len()];
        LazyArray::of_f64(name, &shape, sampled.series.measurements.iter().flatten().map(quantity))
    };
    let by_row =
        |name, values: &'r [f64]| LazyArray::of_f64(name, &[rows, values.len() / rows], values.iter().copied());
    let mut arrays = vec![
        states("states", &[sampled.states.rows(), units], &sampled.states),
        trace("trace", |measurement| measurement.energy),
        trace("magnetization", |measurement| measurement.magnetization),
    ];
    if !simulation.is_driven {
        arrays.push(states("best", &[units], &sampled.best.state));
    }
    let overlaps = &sampled.series.overlaps;
    if let Some(first) = overlaps.first() {
        arrays.push(LazyArray::of_f64("overlap", &[overlaps.len(), first.len()], overlaps.iter().flatten().copied()));
    }
    if simulation.samples > 0 {
        arrays.push(states("samples", &[chains, sampled.samples.rows() / chains, units], &sampled.samples));
    }
    arrays.extend(sampled.means.as_ref().map(|means| by_row("means", &means.slots)));
    if let Some(means) = sampled.means.as_ref().filter(|_| simulation.correlations) {
        let ends = means.edges.as_flattened().iter().map(|&slot| i64::from(slot));
        arrays.push(by_row("correlations", &means.products));
        arrays.push(LazyArray::new("edges", &[means.edges.len(), 2], LazyElements::I64(Box::new(ends))));
    }
    let all = &sampled.statistics.measures;
    for results in by_measure(graph, all) {
        let places = results.first..results.first + results.items.len();
        let measurements = sampled.series.measured.iter().flat_map(|chain| chain.chunks(all.len().max(1)));
        let values = measurements.flat_map(move |values| values[places.clone()].iter().copied());
        arrays.push(results.array([sampled.series.measured.len(), sampled.measured_at.len()], values));
    }
    arrays
}
