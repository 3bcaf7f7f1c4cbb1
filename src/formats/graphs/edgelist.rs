//! Edge lists, as NetworkX and SNAP write them: `i j` or `i j weight` on each line, with nodes numbered from 0.

use super::entries::{EntryFormat, Line, content_lines, fields};
use crate::data::{DataError, EdgeList};
use crate::limits::UNITS;

const HELP: &str = "an edge list has `i j` on every line, or `i j weight` on every line, with nodes numbered from 0";

pub fn read(text: &str) -> Result<EdgeList, DataError> {
    let mut lines = content_lines(text, &['%']).peekable();
    let header =
        lines.next_if(|line| line.text.starts_with(char::is_alphabetic) && !column_names(line.text).is_empty());
    let names = header.map_or_else(Vec::new, |line| column_names(line.text));
    if let Some(line) = header.filter(|_| names.iter().take(2).any(|name| name.to_lowercase().contains("weight"))) {
        return Err(line.unexpected("the names of the two ends, and then of the weight", HELP));
    }
    let first = *lines.peek().ok_or_else(|| DataError::new("it holds no edge", HELP))?;
    let format = EntryFormat {
        nodes: UNITS,
        first_node: 0,
        has_values: names.len() > 2 || fields::<2>(first.text).is_none(),
        help: HELP,
    };
    let entry = |line: Line| match line.text.split_once('{') {
        // NetworkX writes an edge's attributes as a Python dict.
        Some((ends, attributes)) => {
            let text = &format!(
                "{ends} {}",
                weight_in(attributes).ok_or_else(|| line.unexpected("`i j {'weight': w}`", HELP))?
            );
            EntryFormat { has_values: true, ..format }.entry(Line { text, ..line })
        }
        None => format.entry(line),
    };
    let entries: Vec<_> = lines.clone().map(entry).collect::<Result<_, _>>()?;
    let nodes = entries.iter().flat_map(|(pair, _)| pair).max().map_or(0, |&highest| highest as usize + 1);
    EntryFormat { nodes, ..format }.without_repeats(entries, lines)
}

/// Those of a header such as `source,target,weight`. A line with a number in it has none.
fn column_names(line: &str) -> Vec<&str> {
    let marks: &[char] = if line.contains([',', ';', '\t']) { &[',', ';', '\t'] } else { &[' '] };
    let names = line.split(marks).map(|name| name.trim_matches([' ', '"'])).filter(|name| !name.is_empty());
    names.map(|name| name.starts_with(char::is_alphabetic).then_some(name)).collect::<Option<_>>().unwrap_or_default()
}

/// The weight in what follows a dict's `{`, which is 1 if the dict is empty.
fn weight_in(attributes: &str) -> Option<&str> {
    match attributes.strip_suffix('}')?.trim() {
        "" => Some("1"),
        entries => entries.split(',').find_map(|entry| entry.trim().strip_prefix("'weight':")),
    }
}
