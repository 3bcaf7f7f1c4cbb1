//! Edge lists, as NetworkX and SNAP write them: `i j` or `i j weight` on each line, with nodes numbered from 0.

use super::entries::{EntryFormat, Line, content_lines, fields, parse_count};
use crate::data::{DataError, EdgeList};
use crate::limits::UNITS;

const HELP: &str = "an edge list has `i j` on every line, or `i j weight` on every line, with nodes numbered from 0";

pub fn read(text: &str) -> Result<EdgeList, DataError> {
    let mut lines = content_lines(text, &['%']).peekable();
    lines.next_if(|line| is_header(line.text));
    let first = *lines.peek().ok_or_else(|| DataError::new("it holds no edge", HELP))?;
    let format = EntryFormat { nodes: UNITS, first_node: 0, has_values: fields::<2>(first.text).is_none(), help: HELP };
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

/// Such as `source,target,weight`.
fn is_header(line: &str) -> bool {
    let names = fields::<2>(line).or_else(|| fields(line).map(|[i, j, _]| [i, j]));
    let is_name = |word: &str| word.starts_with(char::is_alphabetic) && parse_count(word).is_none();
    names.is_some_and(|names| names.into_iter().all(is_name))
}

/// The weight in what follows a dict's `{`, which is 1 if the dict is empty.
fn weight_in(attributes: &str) -> Option<&str> {
    match attributes.strip_suffix('}')?.trim() {
        "" => Some("1"),
        entries => entries.split(',').find_map(|entry| entry.trim().strip_prefix("'weight':")),
    }
}
