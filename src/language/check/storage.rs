//! Decides whether a Hebbian network can keep its patterns instead of a weight matrix.

use ebmc_core::graph::{Graph, Role, Topology, UnitKind};

use super::loader::Loader;
use super::steps::{PendingStep, StepRule};
use super::value::Value;

/// Below this size, the matrix is too small for the saving to matter.
const MIN_UNITS: usize = 2048;

/// With more patterns than this allows, the matrix is faster.
const MIN_UNITS_PER_PATTERN: usize = 8;

/// True if every selected step either stores a few patterns by Hebb's rule, or can run on the patterns alone.
pub fn can_store_as_patterns(graph: &Graph, steps: &[PendingStep], loader: Loader) -> bool {
    let context = loader.context;
    let units = graph.units();
    let connections: Vec<_> = graph.active_connections().collect();
    let is_hopfield_network = matches!(connections[..], [(_, only)] if matches!(only.topology, Topology::Full(_)))
        && graph.is_fully_connected()
        && graph.layers.iter().all(|layer| layer.kind == UnitKind::Spin && layer.role == Role::Visible);
    let are_few = |patterns: usize| patterns <= units / MIN_UNITS_PER_PATTERN && Graph::overlaps_fit(patterns, units);
    let starts_from_patterns = match context.stored {
        Some(stored) => stored.hebbian_patterns.is_some_and(are_few),
        None => steps.first().is_some_and(|step| matches!(step.rule, StepRule::Learn(_))),
    };
    let runs_on_patterns = |step: &PendingStep| match (step.rule, step.data.as_ref().map(|data| &data.value)) {
        (StepRule::Learn(_), Some(Value::Data(data))) if step.rule.is_hebbian() => {
            data.shape(loader).is_some_and(|(patterns, _)| are_few(patterns))
                && (data.known_shape.is_some() || data.rows(loader).is_some_and(|rows| rows.weights.is_none()))
        }
        (StepRule::Learn(_), _) => false,
        (StepRule::Evaluate(metric), _) => metric.runs_on_patterns(),
        (StepRule::Simulate(sampler), _) => sampler.runs_on_patterns(&step.arguments),
    };
    !context.needs_weights
        && !graph.has_formulas()
        && !(0..graph.layers.len()).any(|layer| graph.has_stated_bias(layer))
        && units >= MIN_UNITS
        && is_hopfield_network
        && starts_from_patterns
        && steps.iter().filter(|step| step.is_selected(context.selection)).all(runs_on_patterns)
}
