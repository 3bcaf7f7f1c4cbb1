//! dimod's format: perhaps a comment `vartype=SPIN` or `BINARY`, then `i j value` from node 0. Repeats add.

use super::entries::{EntryFormat, Line, content_lines, edge_key, fields, write_entries};
use super::note;
use crate::data::{DataError, EdgeList, Vartype};
use crate::formats::text::numbered_lines;
use crate::limits::UNITS;
use crate::wording::excerpt;

const HELP: &str = "a coo file has a line `# vartype=SPIN` or `BINARY`, then lines `i j value`, numbered from 0";

/// Whether it is a table as `write_csv` makes, which has no place for a constant.
pub fn is_csv(text: &str) -> bool {
    content_lines(text, &[]).next().and_then(value_column).is_some()
}

/// Where the column `value` stands, if the line names the columns `i`, `j` and `value`.
fn value_column(line: Line) -> Option<usize> {
    let names = fields::<3>(line.text)?;
    let column = |wanted: &str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
    column("i").and(column("j")).and(column("value"))
}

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
    let note = note::read(text)?;
    let vartype = vartype(text).map(named).transpose()?.or(note.vartype);
    let is_title = |line: &Line| !line.text.contains(|mark: char| mark.is_ascii_digit());
    if let Some(line) =
        content_lines(text, &[]).take_while(is_title).find(|&line| matches!(value_column(line), Some(0 | 1)))
    {
        return Err(line.unexpected("`i,j,value`", "put the columns in that order"));
    }
    let lines = content_lines(text, &[]).skip_while(is_title);
    let listed = EntryFormat { nodes: UNITS, first_node: 0, has_values: true, help: HELP }.list(lines)?;
    let last = listed.entries().map(|([i, j], _)| i.max(j)).max().ok_or_else(|| DataError::new("it is empty", HELP))?;
    Ok(with_repeats_added(EdgeList { nodes: last as usize + 1, vartype, constant: note.constant, ..listed }))
}

/// One edge for each pair, in the order of the pairs.
pub fn with_repeats_added(listed: EdgeList) -> EdgeList {
    let mut list = EdgeList { pairs: Vec::new(), values: Vec::new(), ..listed };
    let mut edges: Vec<([u32; 2], f64)> = listed.pairs.into_iter().zip(listed.values).collect();
    edges.sort_by_key(|&(pair, _)| edge_key(pair));
    for repeats in edges.chunk_by(|a, b| edge_key(a.0) == edge_key(b.0)) {
        list.push(repeats[0].0, repeats.iter().map(|(_, value)| value).sum());
    }
    list
}

/// In plain decimals, since dimod skips a line that holds an exponent.
pub fn write(list: &EdgeList) -> String {
    let vartype = if list.vartype == Some(Vartype::Spin) { "SPIN" } else { "BINARY" };
    let mut text = format!("# vartype={vartype}\n# {}\n", note::write(list));
    write_entries(list, ' ', &mut text);
    text
}

pub fn write_csv(list: &EdgeList) -> String {
    let mut text = String::from("i,j,value\n");
    write_entries(list, ',', &mut text);
    text
}
