//! The initial weights and biases of a term: their defaults, and the checks on explicit values.

use std::collections::BTreeSet;
use std::sync::Arc;

use ebmc_core::data::{DataError, Dataset};
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::{Connection, DeclaredWeight, Graph, Initializer, Layer, Role, Term, TermKind, WeightTable};
use ebmc_core::model::sparse_edges;
use ebmc_core::random::Key;
use ebmc_core::wording::{alternatives, counted, grouped};

use super::diagnostics::Diagnostics;

/// The relative difference allowed between w_ij and w_ji, since they may have been rounded to f32 or printed.
const MAX_ASYMMETRY: f64 = 1e-7;

/// A term that is given no values.
pub fn default_term(factor: f64, kind: TermKind, graph: &Graph) -> Term {
    let has_hidden =
        |id: usize| graph.connections[id].layers().iter().any(|&layer| graph.layers[layer].role == Role::Hidden);
    let (values, awaits_learning) = match kind {
        TermKind::Bias(_) => (Initializer::Unset, true),
        TermKind::Quadratic(_) => (Initializer::FromGraph, false),
        TermKind::Coupling(id) | TermKind::Cut(id) if graph.connections[id].edge_list().is_some() => {
            (Initializer::FromGraph, false)
        }
        TermKind::Cut(_) => (Initializer::Constant(1.0), false),
        TermKind::Coupling(id) if has_hidden(id) => (Initializer::Normal { mean: 0.0, sd: 0.01 }, true),
        TermKind::Coupling(_) => (Initializer::Constant(0.0), true),
    };
    Term { factor, kind, values, awaits_learning }
}

pub fn warn_of_ignored_diagonal(connection: &Connection, span: Span, diagnostics: &Diagnostics) {
    if let Some(list) = connection.edge_list().filter(|list| !list.diagonal.is_empty()) {
        let message = format!("`coupling` leaves out the graph's {}", counted(list.diagonal.len(), "diagonal value"));
        diagnostics.emit(Code::Unused, span, message, "`quadratic` includes the diagonal");
    }
}

/// Checks that data has a shape that suits the term.
pub fn explicit_values(kind: TermKind, table: WeightTable, graph: &Graph, seed: Key) -> Result<Initializer, DataError> {
    let table = without_blank_diagonal(kind, table, graph);
    if let Some((place, _)) = table.data.find(|value| !value.is_finite()) {
        return Err(DataError::new(
            format!("{place} is unknown"),
            "every weight and bias needs a value; write 0 for none",
        ));
    }
    let layer = match kind {
        TermKind::Bias(layer) => &graph.layers[layer],
        TermKind::Coupling(id) | TermKind::Cut(id) | TermKind::Quadratic(id) => {
            return explicit_weights(&graph.connections[id], table, &graph.layers, seed);
        }
    };
    let data = table.data;
    let classes = layer.kind.slots();
    let given = [data.rows(), data.width()];
    if is_list(&data, layer.width() as u64)
        || if classes > 1 { given == [layer.size(), classes] } else { layer.shape == given }
    {
        return Ok(Initializer::List(data));
    }
    let (each, part) =
        if classes > 1 { (format!(" of {classes} classes"), "class of each unit") } else { (String::new(), "unit") };
    let message =
        format!("`{}` has {}{each}, and this is {}", layer.name, counted(layer.size(), "unit"), describe_shape(&data));
    Err(DataError::new(message, format!("give one value for each {part}, or a single number for all")))
}

/// The values of a term that takes a declared weight of the same shape as its data: each is 1 more than a position.
/// Of a symmetric matrix, it reads the upper triangle.
pub fn positions_as_values(
    kind: TermKind,
    weight: &DeclaredWeight,
    is_transposed: bool,
    graph: &Graph,
) -> Result<Initializer, DataError> {
    let shape = match kind {
        TermKind::Cut(_) => {
            let help = "write it out, as in `sum(w[i, j] * (x[i] != x[j]) for i, j in CONNECTION)`";
            return Err(DataError::new("`cut` takes only a single weight", help));
        }
        TermKind::Bias(layer) if graph.layers[layer].shape == weight.shape => &[weight.size()],
        _ => &weight.shape[..],
    };
    let table = |cells| Arc::new(Dataset::of_any_shape(cells, shape));
    let zeros = WeightTable { data: table(weight.positions().map(|_| 0.0).collect()), is_transposed };
    let data = table(weight.positions().map(|position| position as f64 + 1.0).collect());
    let is_symmetric = matches!(kind, TermKind::Coupling(id) if !graph.connections[id].is_layer_to_layer());
    Ok(match explicit_values(kind, zeros, graph, Key::from_seed(0))? {
        Initializer::Matrix(_) => {
            Initializer::Matrix(WeightTable { data, is_transposed: is_transposed || is_symmetric })
        }
        Initializer::ByClass(_) => Initializer::ByClass(WeightTable { data, is_transposed }),
        _ => Initializer::List(data),
    })
}

/// No unit is coupled to itself, so the diagonal of a matrix of all the units may be left unknown.
fn without_blank_diagonal(kind: TermKind, table: WeightTable, graph: &Graph) -> WeightTable {
    let (TermKind::Coupling(id) | TermKind::Cut(id)) = kind else { return table };
    let connection = &graph.connections[id];
    let size: usize = connection.layers().iter().map(|&layer| graph.layers[layer].width()).sum();
    let data = &table.data;
    let is_of_units = !connection.is_layer_to_layer() && [data.rows(), data.width()] == [size; 2];
    if !is_of_units || !(0..size).any(|unit| data.cell(unit, unit).is_nan()) {
        return table;
    }
    let filled = |(index, cell): (usize, f64)| if cell.is_nan() && index % (size + 1) == 0 { 0.0 } else { cell };
    WeightTable { data: data.with_values(data.values().enumerate().map(filled)).into(), ..table }
}

fn explicit_weights(
    connection: &Connection,
    table: WeightTable,
    layers: &[Layer],
    seed: Key,
) -> Result<Initializer, DataError> {
    let oriented = |[first, second]: [usize; 2]| if table.is_transposed { [second, first] } else { [first, second] };
    let data = &table.data;
    let classes = connection.classes(layers).map(oriented);
    let given = [data.rows(), data.width()];
    let is_layer_to_layer = connection.is_layer_to_layer();
    let sizes: Vec<usize> = connection.layers().iter().map(|&layer| layers[layer].width()).collect();
    let [rows, columns] = match sizes[..] {
        [first, second] if is_layer_to_layer => oriented([first, second]),
        _ if is_layer_to_layer && classes == Some(given) => return Ok(Initializer::ByClass(table)),
        _ if is_layer_to_layer => {
            let help = "join each pair of layers by its own `bipartite`, and give each its matrix";
            return Err(DataError::new(
                format!("one matrix cannot fill the {} layers of `{}`", sizes.len(), connection.name),
                help,
            ));
        }
        _ => [sizes.iter().sum(); 2],
    };
    let edges = connection.weight_count(layers) as u64;
    if given == [rows, columns] {
        if !is_layer_to_layer {
            check_symmetric_matrix(connection, data, layers, seed)?;
        }
        return Ok(Initializer::Matrix(table));
    }
    if classes == Some(given) {
        return Ok(Initializer::ByClass(table));
    }
    if is_list(data, edges) && (!connection.is_complete() || is_layer_to_layer && rows.min(columns) == 1) {
        return Ok(Initializer::List(table.data));
    }
    let mut shapes = vec![format!("a {rows} x {columns} matrix")];
    if let Some([k, l]) = classes
        && [k, l] != [rows, columns]
    {
        shapes.push(format!("a {k} x {l} one for every edge"));
    }
    if !connection.is_complete() {
        shapes.push(format!("a list of {}", grouped(edges)));
    }
    let fits_transposed = [Some([rows, columns]), classes].contains(&Some([data.width(), data.rows()]));
    let help = match connection.sides().map(oriented) {
        Some([_, other]) if fits_transposed => {
            format!("if its rows belong to `{0}`, write `rows = {0}`", layers[other].name)
        }
        _ => "give weights of that shape, a distribution, or a single number for all".into(),
    };
    let shapes = alternatives(shapes);
    Err(DataError::new(format!("`{}` takes {shapes}, and this is {}", connection.name, describe_shape(data)), help))
}

/// Whether the data is a square matrix that differs from its transpose.
pub fn is_asymmetric_square(data: &Dataset) -> bool {
    data.rows() == data.width() && (0..data.rows()).any(|i| (0..i).any(|j| differ(data.cell(j, i), data.cell(i, j))))
}

fn differ(upper: f64, lower: f64) -> bool {
    (upper - lower).abs() > MAX_ASYMMETRY * upper.abs()
}

fn check_symmetric_matrix(
    connection: &Connection,
    data: &Dataset,
    layers: &[Layer],
    seed: Key,
) -> Result<(), DataError> {
    let start = layers[connection.layers()[0]].first_slot as u32;
    // Maps each row of the matrix to the first row of the same unit.
    let mut first_rows = Vec::new();
    for layer in connection.layers().into_iter().map(|layer| &layers[layer]) {
        let first = first_rows.len();
        first_rows.extend((0..layer.width()).map(|slot| first + slot - slot % layer.kind.slots()));
    }
    let edges: Option<BTreeSet<[usize; 2]>> = if connection.is_complete() {
        None
    } else {
        let pairs = sparse_edges(connection, layers, seed).into_iter();
        Some(pairs.map(|[i, j]| [i.min(j), i.max(j)].map(|unit| (unit - start) as usize)).collect())
    };
    let cell = |i: usize, j: usize| format!("row {}, column {} holds {}", i + 1, j + 1, data.cell(i, j));
    for (i, j) in (0..data.rows()).flat_map(|i| (i..data.rows()).map(move |j| (i, j))) {
        let upper = data.cell(i, j);
        let lower = data.cell(j, i);
        let (message, help) = if i == j && upper != 0.0 {
            (
                format!("the diagonal must be zero, and {}", cell(i, i)),
                "a unit is not coupled to itself; linear terms go in `bias`",
            )
        } else if first_rows[i] == first_rows[j] && upper != 0.0 {
            (
                format!("{}, between two classes of one unit", cell(i, j)),
                "a unit is not coupled to itself; write 0 there",
            )
        } else if differ(upper, lower) {
            let help = "each pair has one weight, written on both sides of the diagonal, and it counts once";
            (format!("the matrix must be symmetric: {}, and {}", cell(i, j), cell(j, i)), help)
        } else if upper != 0.0 && edges.as_ref().is_some_and(|edges| !edges.contains(&[i, j])) {
            (format!("{}, and `{}` has no such edge", cell(i, j), connection.name), "write 0 there, or use `full`")
        } else {
            continue;
        };
        return Err(DataError::new(message, help));
    }
    Ok(())
}

/// Whether the data is a single row or a single column of this length.
fn is_list(data: &Dataset, length: u64) -> bool {
    data.rows().min(data.width()) == 1 && data.values().len() as u64 == length
}

fn describe_shape(data: &Dataset) -> String {
    if data.rows() == 1 {
        format!("a list of {}", grouped(data.width()))
    } else {
        format!("{} x {}", data.rows(), data.width())
    }
}
