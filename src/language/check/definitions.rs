//! The type and shape of each name that a spec defines, for an editor.

use ebmc_core::data::Dataset;
use ebmc_core::graph::Graph;
use ebmc_core::wording::{counted, grouped};

use super::loader::Loader;
use super::scope::Scope;
use super::signature::ValueKind;
use super::value::{Located, Value};

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub kind: ValueKind,
    pub description: String,
}

/// It also reads the data that no step uses, and ignores any error in it.
pub fn describe_all(scope: &Scope, graph: &Graph, loader: Loader) -> Vec<Definition> {
    let definition = |(name, value): (&str, &Value)| Definition {
        name: name.into(),
        kind: match value {
            Value::Layer(_) => ValueKind::Layer,
            Value::Connection(_) => ValueKind::Connection,
            Value::Data(_) | Value::Graph(_) | Value::Clauses(_) | Value::Factors(_) => ValueKind::Data,
            Value::Schedule(..) => ValueKind::Schedule,
            _ => ValueKind::Plain,
        },
        description: with_shape(value, graph, loader).unwrap_or_else(|| value.describe()),
    };
    loader.diagnostics.suppress(|| scope.values().map(definition).collect())
}

fn with_shape(value: &Value, graph: &Graph, loader: Loader) -> Option<String> {
    Some(match value {
        Value::Number(_) => format!("the number {}", value.describe()),
        Value::List(items) => match items.first() {
            Some(Located { value: Value::List(first), .. }) => {
                format!("a list of {}, the first of {}", counted(items.len(), "list"), counted(first.len(), "item"))
            }
            _ => format!("a list of {}", counted(items.len(), "item")),
        },
        Value::Layer(id) => {
            let layer = &graph.layers[*id];
            format!("a layer of {}: {} {}", counted(layer.size(), "unit"), layer.role.name(), layer.type_name())
        }
        Value::Weight(id) => match &graph.declared[*id] {
            weight if weight.shape.is_empty() => "a weight, which `learn` changes".into(),
            weight => format!("a weight of {}, with the shape {:?}", counted(weight.size(), "number"), weight.shape),
        },
        Value::Connection(id) => {
            let connection = &graph.connections[*id];
            let edges = counted(connection.edge_count(&graph.layers), "edge");
            format!("a connection of {edges}: {}", connection.describe(&graph.layers))
        }
        Value::Data(data) => match data.known_shape {
            Some((rows, width)) => table(rows, &counted(width, "cell")),
            None => dataset(&*data.rows_with_infinities(loader)?),
        },
        Value::Graph(list) => {
            let list = list.get(loader)?;
            format!("a graph of {} and {}", counted(list.nodes, "node"), counted(list.pairs.len(), "edge"))
        }
        Value::Clauses(clauses) => {
            let clauses = clauses.get(loader)?;
            format!("{} over {}", counted(clauses.weights.len(), "clause"), counted(clauses.variables, "variable"))
        }
        Value::Factors(factors) => {
            let factors = factors.get(loader)?;
            let variables = counted(factors.variables(), "variable");
            format!("a factor graph of {} over {variables}", counted(factors.tables(), "table"))
        }
        _ => return None,
    })
}

fn table(rows: usize, cells: &str) -> String {
    format!("data: {} of {cells}", counted(rows, "row"))
}

fn dataset(rows: &Dataset) -> String {
    let picture = rows.picture.map(|[height, width]| format!("{} x {} cells", grouped(height), grouped(width)));
    let labels = rows.labels.as_ref().map(|labels| format!(", with {}", counted(labels.names.len(), "label")));
    let weights = if rows.weights.is_some() { ", weighted" } else { "" };
    table(rows.rows(), &picture.unwrap_or_else(|| counted(rows.width(), "cell")))
        + &labels.unwrap_or_default()
        + weights
}
