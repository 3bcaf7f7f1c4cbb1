//! Gset and Biq Mac graphs: a line `nodes edges`, then `i j weight` for each edge, with nodes numbered from 1.

use ebmc_core::data::{DataError, EdgeList};

use super::entries::{EntryFormat, content_lines};
use super::note;

const HELP: &str = "a gset file has a line `nodes edges`, then one line `i j weight` for each edge";

pub fn read(text: &str) -> Result<EdgeList, DataError> {
    let mut lines = content_lines(text, &[]);
    let header = lines.next().ok_or_else(|| DataError::new("it is empty", HELP))?;
    let [nodes, edges] = header.counts("`nodes edges`", HELP)?;
    header.check_limits(nodes, edges)?;
    let format = EntryFormat { nodes, first_node: 1, has_values: true, help: HELP };
    let list = format.list(lines.clone())?;
    header.check_count(edges, list.pairs.len() + list.diagonal.len(), "edge")?;
    format.refuse_repeats(&list, lines)?;
    Ok(note::read(text)?.added_to(list))
}
