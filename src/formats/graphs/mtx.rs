//! Matrix Market, read as the weights of an undirected graph: a banner, `%` comments, the sizes, and entries from 1.

use super::entries::{Layout, Line, content, key};
use crate::data::{DataError, EdgeList};
use crate::formats::numbered_lines;

const FORM: &str = "a mtx file starts `%%MatrixMarket matrix coordinate real symmetric`, or `array`; `integer` or `pattern`; `general`";

/// Its words, in lower case.
pub fn banner(text: &str) -> Option<(Line<'_>, Vec<String>)> {
    let (number, text) = numbered_lines(text).find(|(_, line)| !line.trim().is_empty())?;
    let words: Vec<String> = text.split_whitespace().take(6).map(str::to_lowercase).collect();
    (words[0].trim_start_matches('%') == "matrixmarket").then_some((Line { number, text }, words))
}

pub fn read(text: &str) -> Result<EdgeList, DataError> {
    let (line, words) = banner(text).ok_or_else(|| DataError::new("it has no `%%MatrixMarket` banner", FORM))?;
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let [
        _,
        "matrix",
        storage @ ("coordinate" | "array"),
        field @ ("real" | "double" | "integer" | "pattern"),
        symmetry @ ("symmetric" | "general"),
    ] = words[..]
    else {
        return Err(DataError::new(
            format!("line {} is not the banner of a real matrix that is symmetric or general", line.number),
            FORM,
        ));
    };
    let mut lines = content(text, &['%']);
    let header = lines.next().ok_or_else(|| DataError::new("it has no line of sizes", FORM))?;
    let [nodes, columns, entries] = match storage {
        "array" => header.counts("`rows columns`", FORM).map(|[rows, columns]| [rows, columns, 0])?,
        _ => header.counts("`rows columns entries`", FORM)?,
    };
    if nodes != columns {
        let message = format!("line {} gives the size {nodes} x {columns}", header.number);
        return Err(DataError::new(message, "the matrix of a graph is square"));
    }
    header.admit(nodes, entries)?;
    let layout = Layout { nodes, first_node: 1, has_values: field != "pattern", form: FORM };
    if storage == "array" {
        let list = array(header, lines, nodes, symmetry == "symmetric")?;
        return if symmetry == "general" { folded(list) } else { Ok(EdgeList { is_mirrored: true, ..list }) };
    }
    let list = layout.list(lines.clone())?;
    header.expect(entries, list.pairs.len() + list.diagonal.len(), "value")?;
    if symmetry == "general" {
        folded(list)
    } else {
        layout.refuse_repeats(&list, lines).map(|()| EdgeList { is_mirrored: true, ..list })
    }
}

/// Column by column, from the diagonal down if it is symmetric. A zero is no edge.
fn array<'t>(
    header: Line,
    lines: impl Iterator<Item = Line<'t>> + Clone,
    nodes: usize,
    is_symmetric: bool,
) -> Result<EdgeList, DataError> {
    header.expect(
        if is_symmetric { nodes * (nodes + 1) / 2 } else { nodes * nodes },
        lines.clone().count(),
        "value",
    )?;
    let cells = (0..nodes as u32).flat_map(|j| (if is_symmetric { j } else { 0 }..nodes as u32).map(move |i| [i, j]));
    let mut list = EdgeList { nodes, ..EdgeList::default() };
    for (pair, line) in cells.zip(lines) {
        Some(line.value(line.text, FORM)?)
            .into_iter()
            .filter(|&value| value != 0.0)
            .for_each(|value| list.push(pair, value));
    }
    Ok(list)
}

/// One edge for each pair. Either every pair is listed once, or every pair is listed both ways with one value.
fn folded(listed: EdgeList) -> Result<EdgeList, DataError> {
    let mut edges: Vec<([u32; 2], f64)> =
        listed.pairs.into_iter().zip(listed.values).filter(|&(_, value)| value != 0.0).collect();
    edges.sort_by_key(|&(pair, _)| key(pair));
    let is_mirrored = edges.windows(2).any(|two| key(two[0].0) == key(two[1].0));
    let mut list = EdgeList { nodes: listed.nodes, diagonal: listed.diagonal, is_mirrored, ..EdgeList::default() };
    for entries in edges.chunk_by(|a, b| key(a.0) == key(b.0)) {
        let ([i, j], value) = entries[0];
        if is_mirrored && entries[1..] != [([j, i], value)] {
            let message = format!(
                "row {0}, column {1} holds {value}, and row {1}, column {0} does not hold just the same",
                i + 1,
                j + 1
            );
            return Err(DataError::new(
                message,
                "each pair has one weight: make the matrix symmetric, or list one triangle",
            ));
        }
        list.push([i, j], value);
    }
    Ok(list)
}
