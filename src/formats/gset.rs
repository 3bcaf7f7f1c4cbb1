//! Gset and Biq Mac graphs: a line `nodes edges`, then `i j weight` for each edge, with nodes numbered from 1.

use super::numbered_lines;
use crate::data::{DataError, EdgeList};
use crate::limits::{MAGNITUDE, UNITS};
use crate::wording::{counted, excerpt, grouped};

const FORM: &str = "a gset file has a line `nodes edges`, then one line `i j weight` for each edge";

pub fn read(text: &str) -> Result<EdgeList, DataError> {
    let mut lines = content(text);
    let (number, header) = lines.next().ok_or_else(|| DataError::new("it is empty", FORM))?;
    let counts =
        fields(header).and_then(|[nodes, edges]| Some((nodes.parse::<usize>().ok()?, edges.parse::<usize>().ok()?)));
    let (nodes, promised) = counts.ok_or_else(|| misread(number, header, "`nodes edges`"))?;
    if !(1..=UNITS).contains(&nodes) {
        let help = format!("a graph has from 1 to {} nodes", grouped(UNITS));
        return Err(DataError::new(format!("line {number} declares {}", counted(nodes, "node")), help));
    }
    let mut list = EdgeList { nodes, ..EdgeList::default() };
    for (number, line) in lines {
        match edge(number, line, nodes)? {
            ([i, j], value) if i == j => list.diagonal.push((i, value)),
            (pair, value) => {
                list.pairs.push(pair);
                list.values.push(value);
            }
        }
    }
    let found = list.pairs.len() + list.diagonal.len();
    if found != promised {
        let message = format!("line {number} declares {}, and {} follow", counted(promised, "edge"), grouped(found));
        return Err(DataError::new(message, "the file may be cut short; if it is whole, correct the count"));
    }
    refuse_repeats(text, &list)?;
    Ok(list)
}

/// The lines that hold more than a comment.
fn content(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = numbered_lines(text).map(|(number, line)| (number, line.split('#').next().unwrap_or_default().trim()));
    lines.filter(|(_, line)| !line.is_empty())
}

fn fields<const N: usize>(line: &str) -> Option<[&str; N]> {
    let mut words = line.split_whitespace();
    let fields = std::array::from_fn(|_| words.next().unwrap_or_default());
    words.next().is_none().then_some(fields)
}

fn edge(number: usize, line: &str, nodes: usize) -> Result<([u32; 2], f64), DataError> {
    let parsed = fields(line)
        .and_then(|[i, j, value]| Some(([i.parse::<usize>().ok()?, j.parse().ok()?], value.parse::<f64>().ok()?)));
    let (ends, value) = parsed.ok_or_else(|| misread(number, line, "`i j weight`"))?;
    if let Some(node) = ends.iter().find(|node| !(1..=nodes).contains(node)) {
        return Err(DataError::new(
            format!("line {number} names node {node}"),
            format!("nodes are numbered from 1 to {nodes}"),
        ));
    }
    if value.is_nan() || value.abs() > MAGNITUDE {
        return Err(DataError::new(
            format!("line {number} has the weight {value:e}"),
            format!("a weight is at most {MAGNITUDE:e} in size"),
        ));
    }
    Ok((ends.map(|node| node as u32 - 1), value))
}

fn misread(number: usize, line: &str, expected: &str) -> DataError {
    DataError::new(format!("line {number} should be {expected}, and is {}", excerpt(line)), FORM)
}

/// A file that lists both directions of each edge would otherwise have its weights doubled in silence.
fn refuse_repeats(text: &str, list: &EdgeList) -> Result<(), DataError> {
    let key = |[i, j]: [u32; 2]| u64::from(i.min(j)) << 32 | u64::from(i.max(j));
    let mut keys: Vec<u64> = list.pairs.iter().copied().map(key).collect();
    keys.sort_unstable();
    let Some(repeated) = keys.windows(2).find(|pair| pair[0] == pair[1]) else { return Ok(()) };
    let is_repeated = |&(number, line): &(usize, &str)| {
        edge(number, line, list.nodes).is_ok_and(|(pair, _)| key(pair) == repeated[0])
    };
    let numbers: Vec<String> =
        content(text).filter(is_repeated).take(2).map(|(number, _)| number.to_string()).collect();
    Err(DataError::new(
        format!("lines {} give the same edge", numbers.join(" and ")),
        "list each edge once, in either direction",
    ))
}
