//! Reads a network, as a table or as a graph, as one row for a layer of pairs.

use std::sync::Arc;

use ebmc_core::data::{DataError, Dataset, Direction, EdgeList};
use ebmc_core::diagnostic::Code;
use ebmc_core::graph::{Layer, LayerId, PairIndex};
use ebmc_core::wording::{counted, number};

use super::columns::check_cells;
use super::env::StepEnv;
use crate::check::value::{Located, Value};

/// The rows that data or a graph gives to some layers.
pub fn rows_for(layers: &[LayerId], given: &Located, env: &StepEnv) -> Option<Arc<Dataset>> {
    let network = match layers {
        [id] => env.graph.layers[*id].pairs.map(|pairs| (&env.graph.layers[*id], pairs)),
        _ => None,
    };
    let rows = match (&given.value, network) {
        (Value::Graph(list), Some((layer, pairs))) => row_of_graph(&*list.get(env.loader)?, layer, pairs),
        (Value::Graph(_), None) if env.is_graph_complete => {
            let message = "a graph is a row only for a layer of pairs, such as `binary[pairs(size(GRAPH))]`";
            let help = "`edges(x, g)` connects a layer by a graph; from Python, a dense array gives rows";
            return env.diagnostics.fail(Code::Type, given.span, message, help);
        }
        (_, None) => return env.rows_to_assign(given),
        (_, Some((layer, pairs))) => {
            let rows = env.rows_to_assign(given)?;
            if !holds_tables(&rows, pairs) {
                return Some(rows);
            }
            rows_of_tables(&rows, layer, pairs)
        }
    };
    env.diagnostics.report_data(rows, given.span).map(Arc::new)
}

/// Whether the data is n x n tables, one under another or one in each row. Three rows of three pairs have that shape too.
fn holds_tables(rows: &Dataset, pairs: PairIndex) -> bool {
    let things = pairs.things;
    let is_stack = rows.rows().is_multiple_of(things) && rows.width() == things;
    if is_stack && pairs.count() == things as f64 {
        let is_symmetric = (0..things).all(|i| (0..i).all(|j| is_same(rows.cell(i, j), rows.cell(j, i))));
        return rows.rows() == things
            && (is_symmetric || pairs.is_ordered)
            && (0..things).all(|i| is_empty(rows.cell(i, i)));
    }
    is_stack || rows.width() == things * things
}

fn is_same(a: f64, b: f64) -> bool {
    a == b || a.is_nan() && b.is_nan()
}

/// What a table's diagonal may hold: 0, a spin that is off, or nothing.
fn is_empty(cell: f64) -> bool {
    cell == 0.0 || cell == -1.0 || cell.is_nan()
}

fn rows_of_tables(rows: &Dataset, layer: &Layer, pairs: PairIndex) -> Result<Dataset, DataError> {
    let things = pairs.things;
    let tables = rows.values().len() / (things * things);
    // Checked here, so that a message names the cell as the table has it.
    let is_diagonal = |index: usize| (index % (things * things)).is_multiple_of(things + 1);
    let off_diagonal = rows.values().enumerate().map(|(index, cell)| if is_diagonal(index) { f64::NAN } else { cell });
    let as_table = Layer { shape: vec![rows.width()], ..layer.clone() };
    check_cells(&as_table, &Dataset::new(off_diagonal.collect(), rows.width()), 0, true)?;
    let mut cells = Vec::new();
    for table in 0..tables {
        let cell = |i: usize, j: usize| rows.flat((table * things + i) * things + j);
        let of_table = if tables > 1 { format!(" of table {}", table + 1) } else { String::new() };
        let describe = |i: usize, j: usize| {
            let value = if cell(i, j).is_nan() { "nothing".into() } else { number(cell(i, j)) };
            format!("row {}, column {}{of_table} holds {value}", i + 1, j + 1)
        };
        if let Some(i) = (0..things).find(|&i| !is_empty(cell(i, i))) {
            let message = format!("{}, and `{}` pairs nothing with itself", describe(i, i), layer.name);
            return Err(DataError::new(message, "write 0 on the diagonal"));
        }
        for [i, j] in pairs.pairs() {
            if !pairs.is_ordered && !is_same(cell(i, j), cell(j, i)) {
                let message = format!("the table must be symmetric: {}, and {}", describe(i, j), describe(j, i));
                let help = "write each pair on both sides of the diagonal; a directed network needs `pairs(n, ordered = true)`";
                return Err(DataError::new(message, help));
            }
            cells.push(cell(i, j));
        }
    }
    let mut networks = Dataset::new(cells.into_iter().collect(), layer.size());
    networks.weights = rows.weights.clone().filter(|_| rows.rows() == tables);
    Ok(networks)
}

fn row_of_graph(list: &EdgeList, layer: &Layer, pairs: PairIndex) -> Result<Dataset, DataError> {
    let name = &layer.name;
    if list.nodes != pairs.things {
        let message =
            format!("the graph has {}, and `{name}` pairs {} things", counted(list.nodes, "node"), pairs.things);
        return Err(DataError::new(message, "give the layer the shape `[pairs(size(GRAPH))]`"));
    }
    if list.diagonal.iter().any(|&(_, value)| value != 0.0) {
        let message = format!("the graph joins a node to itself, and `{name}` has no unit for that");
        return Err(DataError::new(message, "remove those edges"));
    }
    if pairs.is_ordered && matches!(list.direction, Direction::Listed { two_way: 1.. }) {
        let help = "give the network as an n x n table, with a row for each node that arcs leave";
        return Err(DataError::new("a graph keeps one arc between two nodes, and this one has some both ways", help));
    }
    let mut values = list.values.iter().filter(|&&value| value != 0.0);
    let first = values.next();
    if layer.kind.is_two_valued() && values.any(|value| Some(value) != first) {
        let message = format!("the graph's edges have different values, and `{name}` is only on or off");
        return Err(DataError::new(message, "give the edges without values, or use `categorical` units"));
    }
    let mut cells = vec![0.0; layer.size()];
    for (&[i, j], &value) in list.pairs.iter().zip(&list.values) {
        let arcs = if list.direction == Direction::None { &[[i, j], [j, i]][..] } else { &[[i, j]] };
        for unit in arcs.iter().filter_map(|&[i, j]| pairs.unit(i as usize, j as usize)) {
            cells[unit] = if layer.kind.is_two_valued() { f64::from(value != 0.0) } else { value };
        }
    }
    Ok(Dataset::new(cells.into_iter().collect(), layer.size()))
}
