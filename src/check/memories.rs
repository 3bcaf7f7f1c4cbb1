//! Finds the Hebbian networks that need no matrix.

use super::arguments::Arguments;
use super::steps::Pending;
use super::value::Value;
use super::{Checker, Selection};
use crate::graph::{Graph, Role, Temperature, Topology, UnitKind};
use crate::syntax::Verb;

/// A smaller matrix takes too little room to be worth doing without.
const FEWEST_UNITS: usize = 2048;

/// For each pattern. With fewer, a matrix is the faster.
const FEWEST_UNITS_EACH: usize = 8;

impl Checker<'_> {
    /// It is so if every step that runs either stores a few patterns by Hebb's rule, or can do with those alone.
    pub(super) fn is_held_as_patterns(&mut self, steps: &[Pending]) -> bool {
        let (graph, context) = (&self.graph, self.context);
        let (units, live): (_, Vec<_>) = (graph.units(), graph.active_connections().collect());
        let is_network = matches!(live[..], [(_, only)] if matches!(only.topology, Topology::Full(_)))
            && graph.is_fully_connected()
            && graph.layers.iter().all(|layer| layer.kind == UnitKind::Spin && layer.role == Role::Visible);
        let are_few = |patterns: usize| patterns <= units / FEWEST_UNITS_EACH && Graph::overlaps_fit(patterns, units);
        let is_stored_first = match context.learned {
            Some(learned) => learned.hebbian_patterns.is_some_and(are_few),
            None => steps.first().is_some_and(|step| step.verb == Verb::Learn),
        };
        let Selection { learn, evaluate, simulate, only } = context.selection;
        let runs = |step: &&Pending| match step.verb {
            Verb::Learn => learn,
            verb => {
                (if verb == Verb::Evaluate { evaluate } else { simulate })
                    && (only.is_empty() || only.contains(&step.name))
            }
        };
        let suits = |Pending { verb, arguments, data, .. }: &Pending| match (
            verb,
            arguments.builtin.name,
            data.as_ref().map(|data| &data.value),
        ) {
            (Verb::Learn, "hebbian", Some(Value::Data(rows))) => {
                self.rows_and_width(rows).is_some_and(|(count, _)| are_few(count))
            }
            (Verb::Simulate, "hopfield" | "gibbs" | "metropolis", _) => {
                !arguments.flag("correlations")
                    && !matches!(arguments.optional("temperature", Arguments::temperature), Some(Temperature::Anneal))
            }
            (_, rule, _) => rule == "stability",
        };
        !context.needs_weights
            && units >= FEWEST_UNITS
            && is_network
            && is_stored_first
            && steps.iter().filter(runs).all(suits)
    }
}
