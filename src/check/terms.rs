//! Checks energy terms, and that the weights given fit them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Checker;
use super::arguments::Arguments;
use super::value::Value;
use crate::data::{DataError, Dataset};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::graph::{Connection, ConnectionId, Energy, Initializer, Role, Term, TermKind, UnitKind};
use crate::limits::MAGNITUDE;
use crate::model::sparse_edges;
use crate::wording::{counted, grouped};

/// A matrix that was symmetric before it was rounded to f32 or printed may differ from its transpose by this share.
const ASYMMETRY: f64 = 1e-7;

impl Checker<'_> {
    pub(super) fn term(&mut self, arguments: &Arguments) -> Option<Energy> {
        let kind = match arguments.builtin.name {
            "bias" => TermKind::Bias(arguments.layer("layer")),
            "coupling" => TermKind::Coupling(arguments.connection("connection")),
            "cut" => TermKind::Cut(arguments.connection("connection")),
            _ => TermKind::Quadratic(arguments.connection("connection")),
        };
        let given = arguments.get("values").or(arguments.get("weights"));
        let values = match given.map(|given| (&given.value, given.span)) {
            Some((Value::Number(value), _)) => Initializer::Constant(*value),
            Some((Value::Distribution(initializer), _)) => initializer.clone(),
            Some((Value::Data(data), span)) => {
                let data = self.rows(data)?;
                let fitted = self.fit_values(kind, data);
                self.report(fitted.map_err(|error| Diagnostic::new(Code::Shape, span, error.message, error.help)))?
            }
            _ => self.default_values(kind),
        };
        match (kind, &values) {
            (TermKind::Coupling(id), Initializer::FromGraph) => self.warn_of_lost_diagonal(id, arguments.span),
            (TermKind::Quadratic(id), _) if self.graph.connections[id].edge_list().is_none() => {
                let help = "use it on a connection made by `edges`, or use `coupling` and `bias`";
                return self.fail(Code::Model, arguments.span, "`quadratic` needs the values of a graph file", help);
            }
            (TermKind::Quadratic(id), _) => self.warn_of_other_vartype(id, arguments.span),
            _ => {}
        }
        Some(Energy { terms: vec![Term { factor: 1.0, kind, values }], constant: 0.0 })
    }

    fn warn_of_other_vartype(&mut self, id: ConnectionId, span: Span) {
        let connection = &self.graph.connections[id];
        let (layer, own) =
            (&self.graph.layers[connection.layers()[0]], connection.edge_list().and_then(|list| list.vartype));
        if let Some(own) = own.map(UnitKind::from).filter(|&own| own != layer.kind) {
            let message = format!(
                "the file's values are for {} units, and `{}` is {}",
                own.name(),
                layer.name,
                layer.kind.name()
            );
            self.warn(Code::Suspect, span, message, format!("declare the layer as `{}`", own.name()));
        }
    }

    pub(super) fn warn_of_lost_diagonal(&mut self, id: ConnectionId, span: Span) {
        if let Some(list) = self.graph.connections[id].edge_list().filter(|list| !list.diagonal.is_empty()) {
            let message =
                format!("`coupling` leaves out the graph's {}", counted(list.diagonal.len(), "diagonal value"));
            let help = "`quadratic` takes the diagonal as linear terms";
            self.warn(Code::Unused, span, message, help);
        }
    }

    pub(super) fn refuse_huge_values(&mut self, span: Span) {
        let largest = |values: &mut dyn Iterator<Item = f64>| values.fold(0.0, |most, value| value.abs().max(most));
        let sizes = self.graph.energy.terms.iter().map(|term| {
            let size = match &term.values {
                Initializer::Unset => 0.0,
                Initializer::Constant(value) => *value,
                Initializer::Normal { mean: a, sd: b } | Initializer::Uniform { low: a, high: b } => {
                    a.abs().max(b.abs())
                }
                Initializer::Choice(values) => largest(&mut values.iter().copied()),
                Initializer::List(data) | Initializer::Matrix(data) => largest(&mut data.values()),
                // The reader has held these to the same limit.
                Initializer::FromGraph => 1.0,
            };
            term.factor * size
        });
        if !sizes.chain([self.graph.energy.constant]).all(|size| size.abs() <= MAGNITUDE) {
            let message = format!("the energy holds a number that is infinite or above {MAGNITUDE:e}");
            self.fail::<()>(Code::Limit, span, message, "scale it down; to hold a unit fixed, use `clamp`");
        }
    }

    pub(super) fn default_values(&self, kind: TermKind) -> Initializer {
        let (TermKind::Coupling(id) | TermKind::Cut(id) | TermKind::Quadratic(id)) = kind else {
            return Initializer::Unset;
        };
        let connection = &self.graph.connections[id];
        let has_hidden = connection.layers().iter().any(|&layer| self.graph.layers[layer].role == Role::Hidden);
        match kind {
            _ if connection.edge_list().is_some() => Initializer::FromGraph,
            TermKind::Cut(_) => Initializer::Constant(1.0),
            _ if has_hidden => Initializer::Normal { mean: 0.0, sd: 0.01 },
            _ => Initializer::Constant(0.0),
        }
    }

    fn fit_values(&self, kind: TermKind, data: Arc<Dataset>) -> Result<Initializer, DataError> {
        if let Some((place, _)) = data.find(|value| !value.is_finite()) {
            return Err(DataError::new(
                format!("{place} is unknown"),
                "every weight and bias needs a value; write 0 for none",
            ));
        }
        let layer = match kind {
            TermKind::Bias(layer) => &self.graph.layers[layer],
            TermKind::Coupling(id) | TermKind::Cut(id) | TermKind::Quadratic(id) => return self.fit_weights(id, data),
        };
        let (classes, given) = (layer.kind.slots(), [data.rows(), data.width()]);
        if is_list(&data, layer.width() as u64)
            || if classes > 1 { given == [layer.size(), classes] } else { layer.shape == given }
        {
            return Ok(Initializer::List(data));
        }
        let (each, part) = if classes > 1 {
            (format!(" of {classes} classes"), "class of each unit")
        } else {
            (String::new(), "unit")
        };
        let message =
            format!("`{}` has {}{each}, and this is {}", layer.name, counted(layer.size(), "unit"), shape(&data));
        Err(DataError::new(message, format!("give one value for each {part}, or a single number for all")))
    }

    fn fit_weights(&self, id: ConnectionId, data: Arc<Dataset>) -> Result<Initializer, DataError> {
        let (connection, layers) = (&self.graph.connections[id], &self.graph.layers);
        let sizes: Vec<usize> = connection.layers().iter().map(|&layer| layers[layer].width()).collect();
        let is_layer_to_layer = connection.is_layer_to_layer();
        let (rows, columns) = match sizes[..] {
            [rows, columns] if is_layer_to_layer => (rows, columns),
            _ if is_layer_to_layer => {
                let help = "join each pair of layers by its own `bipartite`, and give each its matrix";
                return Err(DataError::new(
                    format!("one matrix cannot fill the {} layers of `{}`", sizes.len(), connection.name),
                    help,
                ));
            }
            _ => (sizes.iter().sum(), sizes.iter().sum()),
        };
        let edges = connection.weight_count(layers) as u64;
        if (data.rows(), data.width()) == (rows, columns) {
            return if is_layer_to_layer { Ok(Initializer::Matrix(data)) } else { self.fit_square(connection, data) };
        }
        if is_list(&data, edges) && (!connection.is_complete() || is_layer_to_layer && rows.min(columns) == 1) {
            return Ok(Initializer::List(data));
        }
        let list = if connection.is_complete() { String::new() } else { format!(" or a list of {}", grouped(edges)) };
        let help = if (data.width(), data.rows()) == (rows, columns) {
            "transpose it, or name the two layers in the other order"
        } else {
            "give weights of that shape, a distribution, or a single number for all"
        };
        Err(DataError::new(
            format!("`{}` takes a {rows} x {columns} matrix{list}, and this is {}", connection.name, shape(&data)),
            help,
        ))
    }

    fn fit_square(&self, connection: &Connection, data: Arc<Dataset>) -> Result<Initializer, DataError> {
        let layers = &self.graph.layers;
        let start = layers[connection.layers()[0]].first_slot as u32;
        // For each row, the first row of its unit.
        let mut owners = Vec::new();
        for layer in connection.layers().into_iter().map(|layer| &layers[layer]) {
            let first = owners.len();
            owners.extend((0..layer.width()).map(|slot| first + slot - slot % layer.kind.slots()));
        }
        let edges: Option<BTreeSet<[usize; 2]>> = (!connection.is_complete()).then(|| {
            let pairs = sparse_edges(connection, layers, self.context.seed).into_iter();
            pairs.map(|[i, j]| [i.min(j), i.max(j)].map(|unit| (unit - start) as usize)).collect()
        });
        let cell = |i: usize, j: usize| format!("row {}, column {} holds {}", i + 1, j + 1, data.cell(i, j));
        for (i, j) in (0..data.rows()).flat_map(|i| (i..data.rows()).map(move |j| (i, j))) {
            let (upper, lower) = (data.cell(i, j), data.cell(j, i));
            let (message, help) = if i == j && upper != 0.0 {
                (
                    format!("the diagonal must be zero, and {}", cell(i, i)),
                    "a unit is not coupled to itself; linear terms go in `bias`",
                )
            } else if owners[i] == owners[j] && upper != 0.0 {
                (
                    format!("{}, between two classes of one unit", cell(i, j)),
                    "a unit is not coupled to itself; write 0 there",
                )
            } else if (upper - lower).abs() > ASYMMETRY * upper.abs() {
                let help = "each pair has one weight, written on both sides of the diagonal, and it counts once";
                (format!("the matrix must be symmetric: {}, and {}", cell(i, j), cell(j, i)), help)
            } else if upper != 0.0 && edges.as_ref().is_some_and(|edges| !edges.contains(&[i, j])) {
                (format!("{}, and `{}` has no such edge", cell(i, j), connection.name), "write 0 there, or use `full`")
            } else {
                continue;
            };
            return Err(DataError::new(message, help));
        }
        Ok(Initializer::Matrix(data))
    }
}

/// A single row or a single column.
fn is_list(data: &Dataset, length: u64) -> bool {
    data.rows().min(data.width()) == 1 && data.values().len() as u64 == length
}

fn shape(data: &Dataset) -> String {
    if data.rows() == 1 {
        format!("a list of {}", grouped(data.width()))
    } else {
        format!("{} x {}", data.rows(), data.width())
    }
}
