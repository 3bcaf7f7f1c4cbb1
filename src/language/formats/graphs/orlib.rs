//! OR-Library's binary quadratic problems: their count, then for each a line `n entries`, and `i j value` from node 1.
//! An entry off the diagonal stands for both halves of a symmetric matrix, and so counts twice.

use ebmc_core::data::{DataError, EdgeList, Vartype};
use ebmc_core::wording::counted;

use super::entries::{EntryFormat, content_lines};

const HELP: &str =
    "an orlib file has the number of problems, then for each a line `n entries` and that many lines `i j value`";

pub fn read(text: &str, problem: usize) -> Result<EdgeList, DataError> {
    let mut lines = content_lines(text, &[]);
    let first = lines.next().ok_or_else(|| DataError::new("it is empty", HELP))?;
    let [problems] = first.counts("the number of problems", HELP)?;
    let mut found = 0;
    let mut wanted = None;
    while let Some(header) = lines.next() {
        let [nodes, entries] = header.counts("`n entries`", HELP)?;
        header.check_limits(nodes, entries)?;
        let format = EntryFormat { nodes, first_node: 1, has_values: true, help: HELP };
        let entry_lines = lines.clone().take(entries);
        let list = format.list(lines.by_ref().take(entries))?;
        header.check_count(entries, list.pairs.len() + list.diagonal.len(), "value")?;
        found += 1;
        if found == problem {
            format.refuse_repeats(&list, entry_lines)?;
            wanted = Some(list);
        }
    }
    first.check_count(problems, found, "problem")?;
    let missing = || {
        DataError::new(
            format!("it has {}, and no problem {problem}", counted(found, "problem")),
            "they are numbered from 1",
        )
    };
    let list = wanted.ok_or_else(missing)?.counting(true)?;
    Ok(EdgeList { vartype: Some(Vartype::Binary), other_problems: found - 1, ..list })
}
