//! Warnings about terms that are valid, but probably not the model that was meant.

use ebmc_core::data::Dataset;
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::{Graph, Initializer, Layer, Term, TermKind, Topology, UnitKind};

use super::diagnostics::Diagnostics;
use super::scope::Scope;

/// On a torus, the two units along an axis of length 2 are joined twice. A lattice joins them once.
pub fn warn_of_unwrapped_axes(graph: &Graph, scope: &Scope, diagnostics: &Diagnostics) {
    for term in &graph.energy.terms {
        let Some(connection) = term.connection().map(|id| &graph.connections[id]) else { continue };
        let Topology::Lattice { layer, periodic: true } = connection.topology else { continue };
        let Layer { name, shape, .. } = &graph.layers[layer];
        // Weights that are learned, or given edge by edge, can include the second bond.
        let is_by_edge = term.awaits_learning || matches!(term.values, Initializer::List(_) | Initializer::Matrix(_));
        if shape.contains(&2) && !is_by_edge {
            let message =
                format!("an axis of `{name}` has length 2, so it does not wrap: it has one bond where a torus has two");
            let help = if shape.iter().all(|&length| length <= 2) {
                "write `periodic = false`; for the torus, also write the connection's term twice"
            } else {
                "give `weights` a list with one value for each edge; for the torus, double those along that axis"
            };
            diagnostics.emit(Code::Suspect, scope.span_of(&connection.name), message, help);
        }
    }
}

/// As a state, 0 is read as a spin's -1. As a weight it stays 0, so that pixel has no effect.
pub fn warn_of_pictures_on_spins(graph: &Graph, span: Option<Span>, diagnostics: &Diagnostics) {
    let terms = &graph.energy.terms;
    // A second term of the same kind may shift the values.
    let is_alone = |term: &&Term| terms.iter().filter(|other| other.kind == term.kind).take(2).count() == 1;
    for term in terms.iter().filter(is_alone) {
        let Some((data, layer)) = rows_over_layer(term, graph) else { continue };
        if layer.kind != UnitKind::Spin || !is_picture_from_0_to_1(data, layer) {
            continue;
        }
        let (noun, call) = match term.connection() {
            Some(id) => ("weights", format!("coupling({}, weights", graph.connections[id].name)),
            None => ("biases", format!("bias({}, values", layer.name)),
        };
        let message = format!(
            "the {noun} of the spins `{}` are pixels from 0 to 1, so a pixel that is off has no effect",
            layer.name
        );
        let help =
            format!("for -1 and +1, write `(2 * {call} = PIXELS) - {call} = 1))`; to keep the 0, add `{call} = 0)`");
        diagnostics.emit(Code::Suspect, span, message, help);
    }
}

/// A term's data, if its rows run over the units of one layer, and that layer.
fn rows_over_layer<'g>(term: &'g Term, graph: &'g Graph) -> Option<(&'g Dataset, &'g Layer)> {
    let sides = |id: usize| Some(graph.connections[id].sides()?.map(|layer| &graph.layers[layer]));
    match (term.kind, &term.values) {
        (TermKind::Bias(layer), Initializer::List(data)) => Some((data, &graph.layers[layer])),
        (TermKind::Coupling(id), Initializer::List(data)) => {
            Some((data, sides(id)?.into_iter().max_by_key(|layer| layer.width())?))
        }
        (TermKind::Coupling(id), Initializer::Matrix(table)) => {
            Some((&table.data, sides(id)?[usize::from(!table.is_transposed)]))
        }
        _ => None,
    }
}

/// A plain table counts as pictures if it holds only 0 and 1, and the layer has a height and a width.
fn is_picture_from_0_to_1(data: &Dataset, layer: &Layer) -> bool {
    let is_picture = data.picture.is_some() || data.is_binarized;
    let is_pixel = |cell: f64| cell == 0.0 || cell == 1.0 || is_picture && (0.0..1.0).contains(&cell);
    let has_off_and_on = data.values().any(|cell| cell < 0.5) && data.values().any(|cell| cell >= 0.5);
    (is_picture || layer.shape.len() == 2) && data.values().all(is_pixel) && has_off_and_on
}
