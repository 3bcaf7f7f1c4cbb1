//! Estimates of peak memory in bytes. They are floats, so that no size can overflow them.

use super::Plan;
use crate::engine::Kernel;
use crate::graph::{Dynamics, Evaluation, Graph, Method, Score, Simulation, Temperature, Training};
use crate::model::Model;

pub fn simulation_bytes(graph: &Graph, simulation: &Simulation, plan: &Plan, threads: usize) -> f64 {
    let (units, chains, edges) = (graph.units() as f64, simulation.chains() as f64, graph.edges() as f64);
    let padded = |layer: usize| graph.layers[layer].size().next_multiple_of(64) as f64;
    let kept = || padded_units(graph) * (16.0 + 4.0 * plan.group as f64);
    let (weights, engine_state) = match plan.kernel {
        Kernel::SparseRows => (16.0 * edges + 12.0 * units, 8.0 * units),
        Kernel::SmallMatrix => (4.0 * units * units, 8.0 * units),
        _ => {
            let pairs = graph.coupled_layers().into_iter();
            (pairs.map(|(a, b)| padded(a) * padded(b) * if a == b { 4.0 } else { 8.0 }).sum(), kept())
        }
    };
    let groups = (chains / plan.group as f64).ceil();
    let running = groups.min(threads as f64) * (engine_state + 40.0 * units);

    // Results are held twice while the groups' are joined.
    let state = 8.0 * (units / 64.0).ceil();
    let states = 2.0 * chains * state * (1.0 + simulation.samples as f64);
    // Hopfield runs settle in a few dozen sweeps.
    let sweeps = if simulation.dynamics == Dynamics::Hopfield { simulation.sweeps.min(50) } else { simulation.sweeps };
    let measurements = chains * (200.0 + 32.0 * sweeps.div_ceil(plan.interval) as f64);
    let means = if plan.means { units * (12.0 * simulation.cues.rows() as f64 + 4.0 * groups) } else { 0.0 };
    // Signs that f32 leaves in doubt, and traces, are worked out from rows in f64.
    let is_warm = matches!(&simulation.temperature, Temperature::Given(schedule) if schedule.fixed() > Some(0.0));
    let sparse = graph.live_connections().filter(|(_, connection)| !connection.is_complete());
    let sparse_edges: f64 = sparse.map(|(_, connection)| connection.edge_count(&graph.layers) as f64).sum();
    let exact_rows = if is_warm && !simulation.trace { 0.0 } else { 32.0 * sparse_edges + 8.0 * units };
    weights + exact_rows + 13.0 * units + running + states + measurements + means
}

/// Weights, their transpose, gradient and moments in f32; their copies in a checkpoint; rows in f64 for the curve.
pub fn training_bytes(graph: &Graph, training: &Training) -> f64 {
    let states = (training.batch as f64 + training.chains as f64) * padded_units(graph);
    8.0 * training.data.count() as f64 + 12.0 * Model::bytes_for(graph) + 32.0 * (graph.edges() as f64 + states)
}

pub fn evaluation_bytes(graph: &Graph, evaluation: &Evaluation) -> f64 {
    let (width, chains) = match evaluation.score {
        Score::Features => (graph.units(), 0),
        Score::Likelihood(Method::Ais { chains, .. }) => (1, chains),
        _ => (1, 0),
    };
    3.0 * Model::bytes_for(graph)
        + 32.0 * (graph.edges() as f64 + chains as f64)
        + evaluation.data.count() as f64 * (64.0 + 16.0 * width as f64)
}

fn padded_units(graph: &Graph) -> f64 {
    graph.layers.iter().map(|layer| layer.size().next_multiple_of(64) as f64).sum()
}
