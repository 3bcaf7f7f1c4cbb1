//! Checks that the energy is finite, bounded below, and defined for the types of its units.

use std::sync::Arc;

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::{Energy, Graph, Initializer, Term, TermKind};
use ebmc_core::limits::MAGNITUDE;
use ebmc_core::model::{Model, PairModel};

use super::context::Context;
use super::diagnostics::Diagnostics;

pub fn refuse_huge_values(energy: &Energy, span: Span, diagnostics: &Diagnostics) {
    let sizes = energy.terms.iter().map(|term| term.factor * term.values.largest());
    if !sizes.chain([energy.constant]).all(|size| size.abs() <= MAGNITUDE) {
        let message = format!("the energy holds a number that is infinite or above {MAGNITUDE:e}");
        diagnostics.emit(Code::Limit, span, message, "scale it down; to hold a unit fixed, use `clamp`");
    }
}

/// Whether couplings between gaussian units leave the energy bounded below. `None` if there are none, if the model does
/// not fit in memory, or if a weights file will replace the spec's weights.
pub fn is_bounded(graph: &Graph, context: &Context) -> Option<bool> {
    let fits = Model::bytes_for(graph) <= context.memory.0;
    if !graph.couples_gaussians() || !fits || context.stored.is_some() {
        return None;
    }
    Model::lower(Arc::new(graph.clone()), context.seed).pairs().map(PairModel::is_bounded)
}

/// Refuses a term that is not defined for categorical or gaussian units. `span_of` locates it by its connection's name.
pub fn check_term(
    term: &Term,
    graph: &Graph,
    span_of: impl Fn(&str) -> Option<Span>,
    diagnostics: &Diagnostics,
) -> Option<()> {
    let connection = &graph.connections[term.connection()?];
    let layers = &graph.layers;
    let multivalued =
        connection.layers().into_iter().map(|id| &layers[id]).find(|layer| !layer.kind.is_two_valued())?;
    let joins_categoricals = connection
        .layer_pairs()
        .into_iter()
        .any(|(a, b)| layers[a].kind.slots() > 1 && layers[b].kind.slots() > 1 && (a != b || layers[a].size() > 1));
    let is_scalar =
        matches!(term.values, Initializer::FromGraph) || matches!(term.values, Initializer::Constant(w) if w != 0.0);
    let (message, help) = match term.kind {
        TermKind::Cut(_) => (
            format!("`cut` is for spins and bits, and `{}` is {}", multivalued.name, multivalued.kind.name()),
            "use `coupling`".into(),
        ),
        TermKind::Coupling(_) | TermKind::Quadratic(_) if joins_categoricals && is_scalar => (
            format!("`{}` joins categorical units, so one number cannot be an edge's weight", connection.name),
            format!(
                "every pair of classes would get it, which changes no probability; give `weights` {}, or a distribution",
                connection
                    .classes(layers)
                    .map_or("a matrix with a row for each class of each unit".into(), |[k, l]| {
                        format!("a {k} x {l} matrix, which every edge shares")
                    })
            ),
        ),
        TermKind::Coupling(_) | TermKind::Quadratic(_) | TermKind::Bias(_) => return Some(()),
    };
    diagnostics.fail(Code::Model, span_of(&connection.name)?, message, help)
}
