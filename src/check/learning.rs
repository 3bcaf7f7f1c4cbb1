//! Checks that a learning rule suits the model and its data.

use std::sync::Arc;

use super::Checker;
use super::value::Located;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::graph::{Action, Role, UnitKind};
use crate::model::overlapping_connections;

impl Checker<'_> {
    pub(super) fn hebbian(&mut self, span: Span, data: &Located) -> Option<Action> {
        let fits = self.refuse_unfit_for_patterns(span);
        let states = self.partial_states(data)?;
        fits?;
        let units = self.graph.units();
        let mut cells = (0..states.known.rows()).flat_map(|row| (0..units).map(move |column| (row, column)));
        if let Some((row, column)) = cells.find(|&(row, column)| !states.known.get(row, column)) {
            let message = format!("row {}, column {} is unknown", row + 1, column + 1);
            return self.fail(
                Code::Data,
                data.span,
                message,
                "learning needs whole rows; unknown cells belong in `start` or `clamp`",
            );
        }
        Some(Action::Hebbian(Arc::new(states.on)))
    }

    fn refuse_unfit_for_patterns(&mut self, span: Span) -> Option<()> {
        let graph = &self.graph;
        let (message, help) = if let Some(layer) = graph.layers.iter().find(|layer| layer.kind != UnitKind::Spin) {
            let help = "declare the layer as `spin`; data of 0 and 1 serves spins too";
            (format!("`hebbian` stores patterns in spins, and `{}` is {}", layer.name, layer.kind.name()), help)
        } else if let Some(layer) = graph.layers.iter().find(|layer| layer.role == Role::Hidden) {
            (
                format!("`hebbian` needs a value for every unit, and `{}` is hidden", layer.name),
                "make the layer visible",
            )
        } else if !self.is_graph_whole || self.diagnostics.iter().any(Diagnostic::is_error) {
            // The energy may be missing its terms.
            return None;
        } else if graph.edges() == 0 {
            (
                "there are no weights to learn".into(),
                "add a connection, such as `connect w = full(x)`, and its `coupling`",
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
