//! dimod's format: perhaps a comment `vartype=SPIN` or `BINARY`, then `i j value` from node 0. Repeats add.

use ebmc_core::data::{DataError, EdgeList, Vartype};
use ebmc_core::limits::UNITS;
use ebmc_core::wording::excerpt;

use super::columns::EdgeTable;
use super::entries::{EntryFormat, content_lines, edge_key, write_entries};
use super::note;
use crate::formats::text::numbered_lines;

const HELP: &str = "a coo file has a line `# vartype=SPIN` or `BINARY`, then lines `i j value`, numbered from 0";

/// Whether it is a table as `write_csv` makes, which has no place for a constant.
pub fn is_csv(text: &str) -> bool {
    content_lines(text, &[]).next().is_some_and(|line| {
        let names = || line.text.split(|mark: char| mark.is_whitespace() || ",;\"".contains(mark));
        ["i", "j", "value"].into_iter().all(|wanted| names().any(|name| name.eq_ignore_ascii_case(wanted)))
    })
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
    let table = EdgeTable::of(text)?;
    if table.columns.as_ref().is_some_and(|columns| columns.weight.is_none() && !columns.is_plain) {
        return Err(DataError::new("its header names no column of values", "name the columns `i`, `j` and `value`"));
    }
    let format = EntryFormat { nodes: UNITS, first_node: 0, has_values: true, help: HELP };
    let mut listed = EdgeList { warnings: note.warnings, ..EdgeList::default() };
    for line in table.lines() {
        let (pair, value) = table.entry(line, format)?;
        listed.push(pair, value);
    }
    listed.warnings.extend(table.columns.and_then(|columns| columns.warning));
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
