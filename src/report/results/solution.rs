//! A state as the answer to a problem: which units are on, or what each holds.

use ebmc_core::graph::{Graph, Layer, LayerId, UnitKind};
use ebmc_core::wording::number;

use crate::report::text::{MAX_UNITS_PRINTED, label_text};

const MAX_LAYERS: usize = 8;
/// A layer with more to list is left to the arrays.
const MAX_ITEMS: usize = 100;

/// A title and a list for each layer. A small model prints its whole state, so it lists only named units and grids.
pub fn by_layer(graph: &Graph, values: &[f32]) -> Vec<[String; 2]> {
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

fn named(graph: &Graph, id: LayerId, values: &[f32]) -> Option<(&'static str, Vec<String>)> {
    let labels = graph.unit_labels.get(&id)?;
    let units = values.iter().zip(0..);
    let name = |row: usize| labels.index(row).map_or(format!("[{row}]"), |index| label_text(&labels.names[index]));
    Some(match graph.layers[id].kind {
        UnitKind::Spin | UnitKind::Binary => {
            (" is 1 for", limited(units.filter(|(value, _)| **value > 0.0).map(|(_, row)| name(row))))
        }
        // The rows may be its values, as in a tour, or its units, as in an assignment.
        UnitKind::Permutation(_) => return None,
        UnitKind::Categorical(_) | UnitKind::Gaussian => {
            ("", limited(units.map(|(value, row)| format!("{} = {value}", name(row)))))
        }
    })
}

/// With the indices that a formula would use.
fn indexed(graph: &Graph, layer: &Layer, values: &[f32]) -> Option<(&'static str, Vec<String>)> {
    let is_large = graph.units() > MAX_UNITS_PRINTED;
    let values = &values[layer.units()];
    let is_grid = layer.shape.len() > 1;
    let index = |unit: usize| {
        let stride = |axis: usize| layer.shape[axis + 1..].iter().product::<usize>();
        format!(
            "{:?}",
            Vec::from_iter(layer.shape.iter().enumerate().map(|(axis, length)| unit / stride(axis) % length))
        )
    };
    match layer.kind {
        UnitKind::Binary if is_grid || is_large && !layer.shape.is_empty() => {
            Some((" is 1 at", limited((0..values.len()).filter(|&unit| values[unit] > 0.0).map(index))))
        }
        _ if is_large => Some(("", limited(values.iter().map(|&value| number(value.into()))))),
        _ => None,
    }
}
