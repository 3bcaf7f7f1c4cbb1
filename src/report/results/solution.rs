//! A state as the answer to a problem: which units are on, or what each holds.

use ebmc_core::graph::{Graph, Layer, LayerId, UnitKind};
use ebmc_core::wording::{number, printable};

use crate::report::text::MAX_UNITS_PRINTED;

const MAX_LAYERS: usize = 8;
/// A layer with more to list is left to the arrays.
const MAX_ITEMS: usize = 100;

/// A title and a list for each layer. A small model prints its whole state, so it lists only named units and grids.
pub fn by_layer(graph: &Graph, values: &[f64]) -> Vec<[String; 2]> {
    let line = |(id, layer): (LayerId, &Layer)| {
        let (title, items) = named(graph, id, &values[layer.units()]).or_else(|| indexed(graph, layer, values))?;
        if items.len() > MAX_ITEMS {
            return None;
        }
        let list = if items.is_empty() { "none".into() } else { items.join(", ") };
        Some([format!("{}{title}", layer.name), list])
    };
    graph.layers.iter().enumerate().take(MAX_LAYERS).filter_map(line).collect()
}

fn limited(items: impl Iterator<Item = String>) -> Vec<String> {
    items.take(MAX_ITEMS + 1).collect()
}

/// By the labels of the rows that gave the layer its shape, or by the columns that it has learned from.
pub fn unit_names(graph: &Graph, id: LayerId) -> Option<Vec<String>> {
    let layer = &graph.layers[id];
    let Some(labels) = graph.unit_labels.get(&id) else {
        if layer.shape.len() != 1 || graph.columns.is_empty() {
            return None;
        }
        return graph.column_names()[layer.units()].iter().map(|name| name.map(String::from)).collect();
    };
    let name = |row: usize| labels.index(row).map_or(format!("[{row}]"), |index| labels.names[index].clone());
    // The rows may be a permutation's values, as in a tour, or its units, as in an assignment.
    (!layer.kind.is_permutation()).then(|| (0..layer.size()).map(name).collect())
}

fn named(graph: &Graph, id: LayerId, values: &[f64]) -> Option<(&'static str, Vec<String>)> {
    let names = unit_names(graph, id)?;
    let units = values.iter().zip(0..);
    let name = |row: usize| printable(&names[row]);
    Some(match graph.layers[id].kind {
        UnitKind::Spin | UnitKind::Binary => {
            (" is 1 for", limited(units.filter(|(value, _)| **value > 0.0).map(|(_, row)| name(row))))
        }
        _ => ("", limited(units.map(|(value, row)| format!("{} = {}", name(row), number(*value))))),
    })
}

/// With the indices that a formula would use.
fn indexed(graph: &Graph, layer: &Layer, values: &[f64]) -> Option<(&'static str, Vec<String>)> {
    let is_large = graph.units() > MAX_UNITS_PRINTED;
    let values = &values[layer.units()];
    let is_grid = layer.shape.len() > 1;
    let index = |unit: usize| format!("{:?}", layer.indices_of(unit));
    match layer.kind {
        UnitKind::Binary if is_grid || is_large && !layer.shape.is_empty() => {
            Some((" is 1 at", limited((0..values.len()).filter(|&unit| values[unit] > 0.0).map(index))))
        }
        _ if is_large => Some(("", limited(values.iter().map(|&value| number(value))))),
        _ => None,
    }
}
