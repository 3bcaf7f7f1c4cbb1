//! Checks that a learning rule suits the model and its data.

use super::Checker;
use super::examples::Purpose;
use super::value::Located;
use crate::diagnostic::{Code, Span};
use crate::graph::{Action, Patterns, Role, StorageRule, UnitKind};
use crate::model::overlapping_connections;

const NOTHING: (&str, &str) =
    ("there are no weights to learn", "add a connection, such as `connect w = full(x)`, and its `coupling`");

impl Checker<'_> {
    pub(super) fn store(&mut self, rule: StorageRule, span: Span, data: &Located) -> Option<Action> {
        let fits = self.refuse_unfit_for_patterns(rule, span);
        let rows = self.examples(data, Purpose::Scoring)?;
        fits.map(|()| Action::Store(Patterns::new(rule, rows.bits(&self.graph))))
    }

    fn refuse_unfit_for_patterns(&mut self, rule: StorageRule, span: Span) -> Option<()> {
        let name = rule.name();
        let graph = &self.graph;
        let (message, help) = if let Some(layer) = graph.layers.iter().find(|layer| layer.kind != UnitKind::Spin) {
            let help = "declare the layer as `spin`; data of 0 and 1 serves spins too";
            (format!("`{name}` stores patterns in spins, and `{}` is {}", layer.name, layer.kind.name()), help)
        } else if let Some(layer) = graph.layers.iter().find(|layer| layer.role == Role::Hidden) {
            (format!("`{name}` needs a value for every unit, and `{}` is hidden", layer.name), "make the layer visible")
        } else if let Some(layer) = graph.layers.iter().find(|layer| layer.role == Role::Input) {
            (format!("`{name}` stores whole patterns, and `{}` is an input", layer.name), "make the layer visible")
        } else if graph.edges() == 0 && !self.has_errors() {
            (NOTHING.0.into(), NOTHING.1)
        } else if rule == StorageRule::Projection && !graph.is_fully_connected() && self.is_graph_whole {
            (
                "`projection` needs one edge between every two units".into(),
                "use a single `full` connection, or `learn storkey`",
            )
        } else {
            return self.refuse_unlearnable(span);
        };
        self.fail(Code::Model, span, message, help)
    }

    pub(super) fn refuse_unlearnable(&mut self, span: Span) -> Option<()> {
        let graph = &self.graph;
        let (message, help) = if !self.is_graph_whole || self.has_errors() {
            // The energy may be missing its terms.
            return None;
        } else if graph.edges() == 0 && !(0..graph.layers.len()).any(|layer| graph.has_bias(layer)) {
            (NOTHING.0.into(), NOTHING.1)
        } else if graph.layers.iter().all(|layer| layer.role != Role::Visible) && graph.is_conditional() {
            (
                "no layer is visible, so there is nothing to predict from the inputs".into(),
                "declare a layer without `input` or `hidden`",
            )
        } else if let Some((a, b)) = overlapping_connections(graph, self.context.seed) {
            (
                format!("`{a}` and `{b}` share an edge, which learning would count twice"),
                "remove one of them from the energy",
            )
        } else {
            return Some(());
        };
        self.fail(Code::Model, span, message, help)
    }
}
