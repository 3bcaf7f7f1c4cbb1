//! Estimates of peak memory in bytes. They are floats, so that no size can overflow them.

use super::{Plan, likely_sweeps};
use crate::bits::LANES;
use crate::engine::{Kernel, VALUE_LANES};
use crate::graph::{
    Action, Evaluation, GradientRule, Graph, Method, Patterns, Score, Simulation, Storing, Temperature, Training,
};
use crate::model::Model;

pub fn simulation_bytes(graph: &Graph, simulation: &Simulation, plan: &Plan, threads: usize) -> f64 {
    let (units, chains, edges) = (graph.slots() as f64, simulation.chains() as f64, graph.weights());
    let padded = |layer: usize| graph.layers[layer].width().next_multiple_of(64) as f64;
    let kept = || padded_units(graph) * (16.0 + 4.0 * (plan.group * simulation.replicas()).min(64) as f64);
    let pairs = graph.coupled_layers().into_iter();
    let matrices: f64 = pairs.map(|(a, b)| padded(a) * padded(b) * if a == b { 4.0 } else { 8.0 }).sum();
    let (weights, engine_state) = match plan.kernel {
        // Its weights may yet allow the bit-sliced kernel.
        Kernel::SparseRows | Kernel::Sliced if plan.is_by_colour => (32.0 * edges + 24.0 * units, 32.0 * units),
        Kernel::SparseRows => (16.0 * edges + 12.0 * units, 8.0 * units),
        Kernel::Colours => {
            (34.0 * edges + 32.0 * units, (8.0 + 5.0 * (plan.group * simulation.replicas()).min(64) as f64) * units)
        }
        Kernel::Overlaps => (0.0, 48.0 * units),
        Kernel::SmallMatrix => (4.0 * units * units, 8.0 * units),
        Kernel::ValueRows => (16.0 * edges + 12.0 * units, 350.0 * units),
        Kernel::ValueTiles => (matrices, 350.0 * units),
        _ => (matrices, kept()),
    };
    let groups = (chains / plan.group as f64).ceil();
    let lanes = if simulation.needs_values(graph) { VALUE_LANES } else { LANES };
    let sets = (plan.group * simulation.replicas()).div_ceil(lanes) as f64;
    let at_once = if simulation.has_stops() { groups } else { groups.min(threads as f64) };
    let running = at_once * (sets * (engine_state + 20_000.0) + 40.0 * units);

    // Results are held twice while the groups' are joined.
    let state = 8.0 * (units / 64.0).ceil() + if simulation.needs_values(graph) { 4.0 * units } else { 0.0 };
    let states = 2.0 * chains * state * (1.0 + simulation.samples as f64);
    // Runs that come to rest do so in a few dozen sweeps.
    let sweeps = if simulation.comes_to_rest() { 50.0 } else { f64::INFINITY };
    let sweeps = likely_sweeps(simulation, plan.sweep_cost).min(sweeps);
    // The statistics of a stationary run sort copies of the measurements.
    let each = if simulation.is_stationary() { 96.0 } else { 32.0 };
    let measurements = chains * (200.0 + each * (sweeps / plan.interval as f64).ceil());
    let tallied = units + if simulation.correlations { edges } else { 0.0 };
    let means = if plan.means { tallied * (16.0 * simulation.cues.rows() as f64 + 8.0 * groups) } else { 0.0 };
    // Signs that f32 leaves in doubt, and traces, are worked out from rows in f64.
    let is_warm = matches!(&simulation.temperature, Temperature::Given(schedule) if schedule.fixed() > Some(0.0));
    let sparse = graph.live_connections().filter(|(_, connection)| !connection.is_complete());
    let sparse_edges: f64 = sparse.map(|(_, connection)| connection.weight_count(&graph.layers)).sum();
    let exact_rows = if is_warm && !simulation.trace { 0.0 } else { 32.0 * sparse_edges + 8.0 * units };
    weights + exact_rows + 13.0 * units + running + states + measurements + means
}

/// With the model's own. Only a simulation has a plan.
pub fn step_bytes(graph: &Graph, action: &Action, plan: Option<&Plan>) -> f64 {
    match action {
        Action::Train(training) => training_bytes(graph, training),
        Action::Backprop(backprop) => training_bytes(graph, &backprop.training),
        Action::Layerwise(layerwise) => {
            // The rows of two levels are held while one is made from the other.
            let stages = layerwise.stages.iter().map(|stage| {
                training_bytes(&stage.rbm, &stage.training)
                    + 8.0 * stage.training.data.count as f64 * stage.rbm.slots() as f64
            });
            Model::bytes_for(graph) + stages.fold(0.0, f64::max)
        }
        Action::Evaluate(evaluation) => evaluation_bytes(graph, evaluation),
        Action::Store(Patterns { rule: Storing::Projection, rows, .. }) => {
            Model::bytes_for(graph) + 16.0 * graph.units() as f64 * rows.rows().min(graph.units()) as f64
        }
        Action::Store(_) | Action::Stability(_) | Action::Simulate(_) => {
            plan.map_or(Model::bytes_for(graph), |plan| plan.memory)
        }
    }
}

/// Weights, their transpose, gradient and moments in f32; their copies in a checkpoint; rows in f64 for the curve.
fn training_bytes(graph: &Graph, training: &Training) -> f64 {
    let chains = if training.rule == GradientRule::Pcd { training.chains } else { 0 };
    let states = (2.0 * training.batch as f64 + chains as f64) * padded_units(graph);
    8.0 * training.data.count as f64 + 12.0 * Model::bytes_for(graph) + 32.0 * (graph.weights() + states)
}

fn evaluation_bytes(graph: &Graph, evaluation: &Evaluation) -> f64 {
    let (width, chains) = match evaluation.score {
        Score::Features => (graph.slots(), 0),
        Score::Likelihood(Method::Ais { chains, .. }) => (1, chains),
        _ => (1, 0),
    };
    let rows = evaluation.data.count as f64;
    let conditions = if graph.is_conditional() { rows } else { 1.0 };
    3.0 * Model::bytes_for(graph)
        + 32.0 * (graph.weights() + conditions * chains as f64)
        + rows * (64.0 + 16.0 * width as f64)
}

fn padded_units(graph: &Graph) -> f64 {
    graph.layers.iter().map(|layer| layer.width().next_multiple_of(64) as f64).sum()
}
