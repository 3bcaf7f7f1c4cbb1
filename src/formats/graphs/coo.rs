//! dimod's format: perhaps a comment `vartype=SPIN` or `BINARY`, then `i j value` from node 0. Repeats add.

use std::fmt::Write;

use super::entries::{EntryFormat, content_lines, edge_key};
use crate::data::{DataError, EdgeList, Vartype};
use crate::formats::text::numbered_lines;
use crate::limits::UNITS;
use crate::wording::excerpt;

const HELP: &str = "a coo file has a line `# vartype=SPIN` or `BINARY`, then lines `i j value`, numbered from 0";

/// The line number and the value of the first `vartype` comment.
pub fn vartype(text: &str) -> Option<(usize, String)> {
    numbered_lines(text).filter(|(_, line)| line.trim_start().starts_with(['#', '"'])).find_map(|(number, line)| {
        let line = line.to_lowercase();
        let value = line.split_once("vartype")?.1.trim_start().strip_prefix(['=', ':'])?;
        Some((number, value.trim_start().chars().take_while(|letter| letter.is_alphanumeric()).collect()))
    })
}

pub fn read(text: &str) -> Result<EdgeList, DataError> {
    let named = |(line, name): (usize, String)| match name.as_str() {
        "spin" => Ok(Vartype::Spin),
        "binary" => Ok(Vartype::Binary),
        _ => Err(DataError::new(format!("line {line} gives the vartype {}", excerpt(&name)), HELP)),
    };
    let vartype = vartype(text).map(named).transpose()?;
    let lines = content_lines(text, &[]).skip_while(|line| !line.text.contains(|mark: char| mark.is_ascii_digit()));
    let listed = EntryFormat { nodes: UNITS, first_node: 0, has_values: true, help: HELP }.list(lines)?;
    let last = listed.entries().map(|([i, j], _)| i.max(j)).max().ok_or_else(|| DataError::new("it is empty", HELP))?;
    let mut list = EdgeList { nodes: last as usize + 1, vartype, diagonal: listed.diagonal, ..EdgeList::default() };
    let mut edges: Vec<([u32; 2], f64)> = listed.pairs.into_iter().zip(listed.values).collect();
    edges.sort_by_key(|&(pair, _)| edge_key(pair));
    for repeats in edges.chunk_by(|a, b| edge_key(a.0) == edge_key(b.0)) {
        list.push(repeats[0].0, repeats.iter().map(|(_, value)| value).sum());
    }
    Ok(list)
}

/// In plain decimals, since dimod skips a line that holds an exponent.
pub fn write(list: &EdgeList, comment: &str) -> String {
    let vartype = if list.vartype == Some(Vartype::Spin) { "SPIN" } else { "BINARY" };
    let mut text = format!("# vartype={vartype}\n# {comment}\n");
    list.entries().for_each(|([i, j], value)| writeln!(text, "{i} {j} {value}").expect("memory takes it"));
    text
}
