//! DIMACS graphs: `c` comments, a line `p edge nodes edges`, then `e i j` for each edge, with nodes numbered from 1.
//! An edge may have a weight, and many files list each edge in both directions. The lines `d`, `v` and `x` give the
//! coordinates and the parameters from which a graph was made, and change nothing.

use ebmc_core::data::{DataError, EdgeList};

use super::entries::{EntryFormat, Line, content_lines, fields, parse_count};

const HELP: &str = "a dimacs file has a line `p edge nodes edges`, then one line `e i j` for each edge";

/// The numbers of nodes and of edges.
pub fn header(line: &str) -> Option<[usize; 2]> {
    let [p, format, nodes, edges] = fields(line)?;
    let is_graph = ["edge", "edges", "col", "clq"].iter().any(|name| format.eq_ignore_ascii_case(name));
    (p.eq_ignore_ascii_case("p") && is_graph).then_some([parse_count(nodes)?, parse_count(edges)?])
}

pub fn read(text: &str) -> Result<EdgeList, DataError> {
    let mut lines = content_lines(text, &['c', 'C']);
    let first = lines.next().ok_or_else(|| DataError::new("it is empty", HELP))?;
    let [nodes, edges] = header(first.text).ok_or_else(|| first.unexpected("`p edge nodes edges`", HELP))?;
    first.check_limits(nodes, edges)?;
    let format = EntryFormat { nodes, first_node: 1, has_values: true, help: HELP };
    let mut entries = Vec::new();
    let mut node_weights = Vec::new();
    let mut has_coordinates = false;
    for line in lines.clone() {
        let rest = |marks: [char; 2]| Some(Line { text: line.text.strip_prefix(marks)?.trim_start(), ..line });
        if let Some(edge) = rest(['e', 'E']) {
            entries.push(EntryFormat { has_values: fields::<2>(edge.text).is_none(), ..format }.entry(edge)?);
        } else if let Some([node, value]) = rest(['n', 'N']).and_then(|node| fields(node.text)) {
            let text = &format!("{node} {node} {value}");
            node_weights.push(format.entry(Line { text, ..line }).map(|([node, _], value)| (node, value))?);
        } else {
            match line.text.split_whitespace().next() {
                Some("d" | "D") => has_coordinates = true,
                Some("x" | "X") => {}
                // Without a `d` line, some files give a node's weight so.
                Some("v" | "V") if has_coordinates => {}
                _ => return Err(line.unexpected("`e i j`, or `n i weight`", HELP)),
            }
        }
    }
    let listed = entries.len();
    let mut list = format.without_repeats(entries, lines.filter(|line| line.text.starts_with(['e', 'E'])))?;
    // Some files count the lines, and others the distinct edges.
    if edges != list.pairs.len() + list.diagonal.len() {
        first.check_count(edges, listed, "edge")?;
    }
    list.diagonal.extend(node_weights);
    Ok(list)
}
