//! Joins what a step is given `on` into plain rows, with a column for each unit that is not hidden.

use ebmc_core::data::{Cells, Dataset};
use ebmc_core::diagnostic::Code;
use ebmc_core::graph::{LayerId, Role};

use super::columns::check_cells;
use super::cues::{LayerCells, cells_by_layer, common_row_count};
use super::env::StepEnv;
use super::networks::rows_for;
use crate::check::diagnostics::collect_all;
use crate::check::loader::LazyData;
use crate::check::value::{Located, Value};

/// `given` is data, a graph, or a map from layers to those.
pub fn as_rows(given: &Located, env: &mut StepEnv) -> Option<Located> {
    let observed = env.graph.observed_layers();
    let rows = match &given.value {
        Value::Map(entries) => joined(entries, given, env)?.into(),
        Value::Data(_) if observed.iter().all(|&layer| env.graph.layers[layer].pairs.is_none()) => {
            return Some(given.clone());
        }
        _ => rows_for(&observed, given, env)?,
    };
    Some(Located { value: Value::Data(LazyData::literal(rows, Some(given.span))), span: given.span })
}

fn joined(entries: &[(LayerId, Located)], map: &Located, env: &mut StepEnv) -> Option<Dataset> {
    let parts = collect_all(entries.iter().map(|(layer, entry)| cells_by_layer(Some(*layer), entry, env)))?;
    let mut parts: Vec<LayerCells> = parts.into_iter().flatten().collect();
    parts.sort_by_key(|part| part.layer);
    let layers = &env.graph.layers;
    for (id, layer) in layers.iter().enumerate() {
        let (span, message, help) = match (parts.iter().find(|part| part.layer == id), layer.role) {
            (Some(part), Role::Hidden) => {
                (part.span, "is hidden, so rows do not fill it", "remove it, or make it visible")
            }
            (None, Role::Visible | Role::Input) => {
                (map.span, "needs rows too", "add it to the map, or make it `hidden`")
            }
            (Some(part), _) => {
                env.diagnostics.report_data(check_cells(layer, &part.rows, part.first, true), part.span)?;
                continue;
            }
            (None, Role::Hidden) => continue,
        };
        return env.diagnostics.fail(Code::Shape, span, format!("`{}` {message}", layer.name), help);
    }
    let count = common_row_count(parts.iter().map(|part| (part.rows.rows(), part.span)), env)?;
    let width: usize = parts.iter().map(|part| layers[part.layer].size()).sum();
    env.loader.require_cells(count as f64 * width as f64, map.span)?;
    let mut cells = Cells::with_capacity(count * width);
    for row in 0..count {
        for LayerCells { layer, rows, first, .. } in &parts {
            for column in *first..first + layers[*layer].size() {
                cells.push(rows.cell(row % rows.rows(), column % rows.width()));
            }
        }
    }
    let mut rows = Dataset::new(cells, width);
    for part in parts.iter().filter(|part| part.rows.rows() == count && part.rows.weights.is_some()) {
        if rows.weights.is_some() && rows.weights != part.rows.weights {
            let message = "these rows have other weights than those beside them";
            return env.diagnostics.fail(Code::Data, part.span, message, "give the weights once");
        }
        rows.weights.clone_from(&part.rows.weights);
    }
    Some(rows)
}
