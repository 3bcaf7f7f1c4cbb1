//! Gset and Biq Mac graphs: a line `nodes edges`, then `i j weight` for each edge, with nodes numbered from 1.

use super::entries::{Layout, content};
use crate::data::{DataError, EdgeList};

const FORM: &str = "a gset file has a line `nodes edges`, then one line `i j weight` for each edge";

pub fn read(text: &str) -> Result<EdgeList, DataError> {
    let mut lines = content(text, &[]);
    let header = lines.next().ok_or_else(|| DataError::new("it is empty", FORM))?;
    let [nodes, edges] = header.counts("`nodes edges`", FORM)?;
    header.admit(nodes, edges)?;
    let layout = Layout { nodes, first_node: 1, has_values: true, form: FORM };
    let list = layout.list(lines.clone())?;
    header.expect(edges, list.pairs.len() + list.diagonal.len(), "edge")?;
    layout.refuse_repeats(&list, lines).map(|()| list)
}
