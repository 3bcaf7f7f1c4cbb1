//! Refuses energies that mean nothing for the types of their units.

use std::sync::Arc;

use super::Checker;
use crate::diagnostic::Code;
use crate::graph::{Initializer, Term, TermKind};
use crate::model::{Model, PairModel, UNBOUNDED};

impl Checker<'_> {
    pub(super) fn refuse_meaningless_energy(&mut self) {
        for term in self.graph.energy.terms.clone() {
            self.refuse_meaningless_term(&term);
        }
        let fits = Model::bytes_for(&self.graph) <= self.context.memory.0;
        let is_checkable =
            self.graph.couples_gaussians() && fits && !self.has_errors() && self.context.learned.is_none();
        if is_checkable && !PairModel::lower(Arc::new(self.graph.clone()), self.context.seed).is_bounded() {
            let help = "weaken them until every eigenvalue of their matrix is below 1; it is enough if the sizes of each \
                        unit's weights add up to less than 1";
            let span = self.energy_span.or(self.largest_declaration()).unwrap_or_default();
            self.fail::<()>(Code::Model, span, UNBOUNDED, help);
        }
    }

    fn refuse_meaningless_term(&mut self, term: &Term) -> Option<()> {
        let (connection, layers) = (&self.graph.connections[term.connection()?], &self.graph.layers);
        let unlike_bits =
            connection.layers().into_iter().map(|id| &layers[id]).find(|layer| !layer.kind.is_two_valued())?;
        let joins_classes = connection
            .layer_pairs()
            .into_iter()
            .any(|(a, b)| layers[a].kind.slots() > 1 && layers[b].kind.slots() > 1 && (a != b || layers[a].size() > 1));
        let is_one_number = matches!(term.values, Initializer::FromGraph)
            || matches!(term.values, Initializer::Constant(w) if w != 0.0);
        let (message, help) = match term.kind {
            TermKind::Cut(_) => (
                format!("`cut` is for spins and bits, and `{}` is {}", unlike_bits.name, unlike_bits.kind.name()),
                "use `coupling`",
            ),
            _ if joins_classes && is_one_number => (
                format!("`{}` joins categorical units, so one number cannot be an edge's weight", connection.name),
                "every pair of classes would get it, which changes no probability; give a matrix with a row for each \
                 class, or a distribution",
            ),
            _ => return None,
        };
        let span = self.energy_span.or(self.scope.span_of(&connection.name))?;
        self.fail(Code::Model, span, message, help)
    }
}
