//! qbsolv's format: `c` comments, a line `p qubo 0 maxNodes nDiagonals nCouplers`, then `i j value` from node 0.

use ebmc_core::data::{DataError, EdgeList, Vartype};

use super::entries::{EntryFormat, content_lines, fields, parse_count, write_entries};
use super::note;

const HELP: &str = "a qubo file has a line `p qubo 0 maxNodes nDiagonals nCouplers`, then lines `i j value`";

pub fn read(text: &str) -> Result<EdgeList, DataError> {
    let mut lines = content_lines(text, &['c', 'C']);
    let header = lines.next().ok_or_else(|| DataError::new("it is empty", HELP))?;
    let counts = fields(header.text).and_then(|[p, qubo, _topology, nodes, diagonals, couplers]| {
        let counts = [parse_count(nodes)?, parse_count(diagonals)?, parse_count(couplers)?];
        (p.eq_ignore_ascii_case("p") && qubo.eq_ignore_ascii_case("qubo")).then_some(counts)
    });
    let [nodes, diagonals, couplers] = counts.ok_or_else(|| header.unexpected("`p qubo ...`", HELP))?;
    header.check_limits(nodes, couplers)?;
    let format = EntryFormat { nodes, first_node: 0, has_values: true, help: HELP };
    let list = format.list(lines.clone())?;
    header.check_count(couplers, list.pairs.len(), "coupler")?;
    header.check_count(diagonals, list.diagonal.len(), "diagonal value")?;
    format.refuse_repeats(&list, lines)?;
    Ok(note::read(text)?.added_to(EdgeList { vartype: Some(Vartype::Binary), ..list }))
}

pub fn write(list: &EdgeList) -> String {
    let comment = note::write(list);
    let mut text = format!("c {comment}\np qubo 0 {} {} {}\n", list.nodes, list.diagonal.len(), list.pairs.len());
    write_entries(list, ' ', &mut text);
    text
}
