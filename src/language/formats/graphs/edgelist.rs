//! Edge lists, as NetworkX, SNAP and pandas write them: an edge on each line, with nodes numbered from 0.

use ebmc_core::data::{DataError, Direction, EdgeList};
use ebmc_core::limits::UNITS;

use super::columns::{EdgeTable, is_description};
use super::entries::{EntryFormat, Line, fields};

const HELP: &str = "an edge list has `i j` on every line, or `i j weight` on every line, with nodes numbered from 0; \
                    other columns need a header, such as `id,source,target,weight`";

pub fn read(text: &str) -> Result<EdgeList, DataError> {
    let table = EdgeTable::of(text)?;
    let is_named_pair = table.columns.as_ref().is_none_or(|columns| columns.weight.is_none());
    let is_pair = is_named_pair && table.lines().next().is_some_and(|line| fields::<2>(line.content().text).is_some());
    let format = EntryFormat { nodes: UNITS, first_node: 0, has_values: !is_pair, help: HELP };
    let may_have_dicts = table.columns.as_ref().is_none_or(|columns| columns.is_plain);
    let entry = |line: Line| match line.text.split_once('{').filter(|(ends, _)| may_have_dicts && !ends.contains('#')) {
        // NetworkX writes an edge's attributes as a Python dict.
        Some((ends, attributes)) => {
            let ends = fields(Line { text: ends, ..line }.content().text);
            let ([i, j], weight) =
                ends.zip(weight_in(attributes)).ok_or_else(|| line.unexpected("`i j {'weight': w}`", HELP))?;
            format.entry_of([i, j, weight], line)
        }
        None => table.entry(line, format),
    };
    let entries: Vec<_> = table.lines().map(entry).collect::<Result<_, _>>()?;
    let nodes = entries.iter().flat_map(|(pair, _)| pair).max().map_or(0, |&highest| highest as usize + 1);
    let mut arcs: Vec<[u32; 2]> = entries.iter().map(|&(pair, _)| pair).filter(|[i, j]| i != j).collect();
    arcs.sort_unstable();
    arcs.dedup();
    let list = EntryFormat { nodes, ..format }.without_repeats(entries, table.lines())?;
    let direction = Direction::of(list.pairs.len(), arcs.len() - list.pairs.len());
    Ok(EdgeList {
        direction,
        warnings: table.columns.and_then(|columns| columns.warning).into_iter().collect(),
        ..list
    })
}

/// The weight in what follows a dict's `{`. Without one it is 1, unless another attribute may be meant.
fn weight_in(attributes: &str) -> Option<&str> {
    let entries = attributes.rsplit_once('}')?.0.split(',').filter_map(|entry| entry.split_once(':'));
    let mut entries = entries.map(|(key, value)| (key.trim().trim_matches(['\'', '"']), value.trim()));
    if let Some((_, value)) = entries.clone().find(|(key, _)| *key == "weight") {
        // NumPy 2 writes its numbers as `np.float64(1.5)`.
        let wrapped = value.strip_prefix("np.").and_then(|call| call.split_once('(')?.1.strip_suffix(')'));
        return Some(wrapped.unwrap_or(value));
    }
    entries.all(|(key, value)| is_description(key) || value.starts_with(['\'', '"'])).then_some("1")
}
