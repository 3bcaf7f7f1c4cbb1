//! Matrix Market, as a graph or as the objective xᵀQx: a banner, `%` comments, the sizes, and entries from 1.

use ebmc_core::data::{DataError, Direction, EdgeList, Halves};

use super::entries::{EntryFormat, Line, content_lines, edge_key};
use super::note;
use crate::formats::text::numbered_lines;

const HELP: &str = "a mtx file starts `%%MatrixMarket matrix coordinate real symmetric`, or `array`; `integer` or `pattern`; `general`";

/// The banner line and its words, in lower case.
pub fn banner(text: &str) -> Option<(Line<'_>, Vec<String>)> {
    let (number, text) = numbered_lines(text).find(|(_, line)| !line.trim().is_empty())?;
    let words: Vec<String> = text.split_whitespace().take(6).map(str::to_lowercase).collect();
    (words[0].trim_start_matches('%') == "matrixmarket").then_some((Line { number, text }, words))
}

pub fn read(text: &str) -> Result<EdgeList, DataError> {
    let (line, words) = banner(text).ok_or_else(|| DataError::new("it has no `%%MatrixMarket` banner", HELP))?;
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let [
        _,
        "matrix",
        storage @ ("coordinate" | "array"),
        field @ ("real" | "double" | "integer" | "unsigned-integer" | "pattern"),
        symmetry @ ("symmetric" | "general"),
    ] = words[..]
    else {
        return Err(DataError::new(
            format!("line {} is not the banner of a real matrix that is symmetric or general", line.number),
            HELP,
        ));
    };
    let mut lines = content_lines(text, &['%']);
    let header = lines.next().ok_or_else(|| DataError::new("it has no line of sizes", HELP))?;
    let [nodes, columns, entries] = match storage {
        "array" => header.counts("`rows columns`", HELP).map(|[rows, columns]| [rows, columns, 0])?,
        _ => header.counts("`rows columns entries`", HELP)?,
    };
    if nodes != columns {
        let message = format!("line {} gives the size {nodes} x {columns}", header.number);
        return Err(DataError::new(message, "the matrix of a graph is square"));
    }
    header.check_limits(nodes, entries)?;
    let format = EntryFormat { nodes, first_node: 1, has_values: field != "pattern", help: HELP };
    let list = if storage == "array" {
        array(header, lines, nodes, symmetry == "symmetric")?
    } else {
        let list = format.list(lines.clone())?;
        header.check_count(entries, list.pairs.len() + list.diagonal.len(), "value")?;
        if symmetry == "symmetric" {
            format.refuse_repeats(&list, lines)?;
        }
        list
    };
    let list = if symmetry == "general" { fold_general(list) } else { list };
    Ok(note::read(text)?.added_to(EdgeList { is_diagonal_squared: true, ..list }))
}

/// Reads dense storage: column by column, and only the lower triangle if it is symmetric. A zero is no edge.
fn array<'t>(
    header: Line,
    lines: impl Iterator<Item = Line<'t>> + Clone,
    nodes: usize,
    is_symmetric: bool,
) -> Result<EdgeList, DataError> {
    let declared = if is_symmetric { nodes * (nodes + 1) / 2 } else { nodes * nodes };
    header.check_count(declared, lines.clone().count(), "value")?;
    let cells = (0..nodes as u32).flat_map(|j| (if is_symmetric { j } else { 0 }..nodes as u32).map(move |i| [i, j]));
    let mut list = EdgeList { nodes, ..EdgeList::default() };
    for (pair, line) in cells.zip(lines) {
        let value = line.value(line.text, HELP)?;
        if value != 0.0 {
            list.push(pair, value);
        }
    }
    Ok(list)
}

/// Reduces a general matrix to one edge for each pair. Repeated entries add, as in SciPy.
pub fn fold_general(listed: EdgeList) -> EdgeList {
    let mut entries: Vec<([u32; 2], f64)> =
        listed.pairs.into_iter().zip(listed.values).filter(|&(_, value)| value != 0.0).collect();
    entries.sort_by_key(|&(pair, _)| edge_key(pair));
    // Each pair as it is first listed, with Q_ij and Q_ji.
    let edges = entries.chunk_by(|a, b| edge_key(a.0) == edge_key(b.0)).map(|entries| {
        let [i, j] = entries[0].0;
        let sum = |pair| entries.iter().filter(|entry| entry.0 == pair).map(|entry| entry.1).sum::<f64>();
        ([i, j], sum([i, j]), sum([j, i]))
    });
    let halves = match edges.clone().find(|(_, value, mirror)| value != mirror) {
        None => Halves::One,
        Some(_) if edges.clone().all(|(_, _, mirror)| mirror == 0.0) => Halves::Summed,
        Some((pair, ..)) => Halves::Unequal(pair),
    };
    let direction = Direction::of(edges.clone().count(), edges.clone().filter(|(_, _, mirror)| *mirror != 0.0).count());
    let mut list =
        EdgeList { nodes: listed.nodes, diagonal: listed.diagonal, halves, direction, ..EdgeList::default() };
    for (pair, value, mirror) in edges {
        list.push(pair, if halves == Halves::One { value } else { value + mirror });
    }
    list
}
