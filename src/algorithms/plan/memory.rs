//! Estimates of peak memory in bytes. They are floats, so that no size can overflow them.

use ebmc_core::graph::{Action, Evaluation, Graph, Method, Minimization, Patterns, Score, StorageRule, Training};
use ebmc_core::model::Model;
use ebmc_engine::incremental;

use super::Plan;

/// The peak memory of a step, including the model. Only a simulation has a plan.
pub fn step_bytes(graph: &Graph, action: &Action, plan: Option<&Plan>, threads: usize) -> f64 {
    match action {
        Action::Train(training) => training_bytes(graph, training),
        // A few covariances for each task, the listed states, and each row as two or three sets of values.
        Action::Fit(fit) if fit.is_by_newton => {
            let listed = (8.0 * graph.parameter_count() * (graph.slots() as f64).exp2()).min(4e8);
            let rows = 12.0 * fit.training.data.count as f64 * graph.units() as f64;
            2.0 * Model::bytes_for(graph) + 120.0 * graph.parameter_count().powi(2) + listed + rows
        }
        // The mean and the kept weights, the preconditioner's copies, and a ladder's chains with their checkpoint.
        Action::Fit(fit) => {
            let ladder =
                if graph.is_conditional() { 0.0 } else { 64.0 * fit.training.chains as f64 * padded_units(graph) };
            training_bytes(graph, &fit.training) + 64.0 * graph.weights() + 4.0 * ladder
        }
        Action::Backprop(backprop) => training_bytes(graph, &backprop.training),
        Action::Layerwise(layerwise) => {
            // The rows of two levels are held while one is made from the other.
            let stages = layerwise.stages.iter().map(|stage| {
                training_bytes(&stage.rbm, &stage.training)
                    + 8.0 * stage.training.data.count as f64 * stage.rbm.slots() as f64
            });
            Model::bytes_for(graph) + stages.fold(0.0, f64::max)
        }
        // L-BFGS keeps about 25 vectors of the weights.
        Action::Pseudolikelihood(_) => {
            4.0 * Model::bytes_for(graph) + 220.0 * graph.weights() + 2e4 * padded_units(graph)
        }
        Action::Moments(moments) => {
            3.0 * Model::bytes_for(graph)
                + correlation_bytes(graph)
                + 90.0 * moments.chains as f64 * graph.units() as f64
        }
        Action::Couplings(_) => {
            Model::bytes_for(graph) + 8.0 * (graph.slots() as f64).powi(2) + 40.0 * (graph.units() as f64).powi(2)
        }
        // The tables of an elimination are sized to the memory that is left.
        Action::FreeEnergy(step) => {
            let slots = graph.slots() as f64;
            3.0 * Model::bytes_for(graph)
                + 64.0 * graph.weights()
                + slots * (1000.0 * threads as f64 + 800.0 + 8.0 * step.cues.rows() as f64)
        }
        Action::Minimize(minimization) => minimization_bytes(graph, minimization, threads),
        Action::Evaluate(evaluation) => evaluation_bytes(graph, evaluation),
        Action::Store(Patterns { rule: StorageRule::Projection, rows, .. }) => {
            Model::bytes_for(graph) + 16.0 * graph.units() as f64 * rows.rows().min(graph.units()) as f64
        }
        Action::Store(_) | Action::Stability(_) | Action::Simulate(_) => {
            plan.map_or(Model::bytes_for(graph), |plan| plan.memory)
        }
    }
}

/// A step's arrays, if they are held in memory. Only its states are larger there than in the step, which packs them.
pub fn array_bytes(graph: &Graph, action: &Action) -> f64 {
    let simulation = match action {
        Action::Simulate(simulation) => simulation,
        Action::Couplings(_) => return 8.0 * (graph.units() as f64).powi(2),
        _ => return 0.0,
    };
    let is_wide = simulation.has_real_values(graph) || graph.value_bytes() > 1;
    let states = simulation.chains() as f64 * (1.0 + simulation.samples as f64);
    states * graph.units() as f64 * if is_wide { 4.0 } else { 1.0 }
}

/// Weights, their transpose, gradient and moments in f32; their copies in a checkpoint; rows in f64 for the curve.
fn training_bytes(graph: &Graph, training: &Training) -> f64 {
    let states = (2.0 * training.batch as f64 + training.persistent_chains() as f64) * padded_units(graph);
    let checks = if training.until.is_some() { correlation_bytes(graph) } else { 0.0 };
    if graph.has_formulas_beyond_biases() {
        // Each task holds sixteen values of each statistic.
        return 8.0 * training.data.count as f64
            + 3.0 * Model::bytes_for(graph)
            + 500.0 * graph.parameter_count()
            + 32.0 * states;
    }
    8.0 * training.data.count as f64 + 12.0 * Model::bytes_for(graph) + 32.0 * (graph.weights() + states) + checks
}

/// Up to three sums for each two visible slots, and the connected correlations of the rows and of the chains.
fn correlation_bytes(graph: &Graph) -> f64 {
    16.0 * (graph.visible_slots() as f64).powi(2) + 2e4 * padded_units(graph)
}

/// Copies of the terms for each method, a slope or two for each state of each unit in each search, and the states kept.
fn minimization_bytes(graph: &Graph, minimization: &Minimization, threads: usize) -> f64 {
    let units = graph.units() as f64;
    let workers = threads.max(4) as f64;
    let states = units + if graph.is_discrete() { incremental::listed_states(graph) } else { 0.0 };
    let kept = (minimization.keep * minimization.problems()) as f64
        * (200.0 + 10.0 * units + 8.0 * graph.formulas.measured().count() as f64);
    let searching = workers
        * (90.0 * states + 60.0 * units + 6.0 * units * minimization.keep as f64 + graph.formulas.bytes() / 2.0);
    Model::bytes_for(graph) + 2.0 * graph.formulas.bytes() + 130.0 * graph.weights() + 60.0 * states + searching + kept
}

fn evaluation_bytes(graph: &Graph, evaluation: &Evaluation) -> f64 {
    let (width, chains) = match evaluation.score {
        Score::Features => (graph.slots(), 0),
        Score::Likelihood(Method::Ais { chains, .. }) => (1, chains),
        Score::Likelihood(Method::Exact) | Score::Energy | Score::Accuracy => (1, 0),
    };
    let rows = evaluation.data.count as f64;
    let conditions = if graph.is_conditional() { rows } else { 1.0 };
    // A formula's edges between two layers become a matrix and its transpose.
    let between = graph.formula_blocks().filter(|block| block.layers[0] != block.layers[1]);
    let matrices: f64 = between
        .map(|block| block.layers.map(|layer| graph.layers[layer].width() as f64))
        .map(|[a, b]| 8.0 * a * b)
        .sum();
    3.0 * Model::bytes_for(graph)
        + if chains > 0 || evaluation.is_variational { matrices } else { 0.0 }
        + 32.0 * (graph.weights() + conditions * chains as f64)
        + rows * (64.0 + 16.0 * width as f64)
}

fn padded_units(graph: &Graph) -> f64 {
    graph.layers.iter().map(|layer| layer.width().next_multiple_of(64) as f64).sum()
}
