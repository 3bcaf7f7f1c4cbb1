//! qbsolv's format: `c` comments, a line `p qubo 0 maxNodes nDiagonals nCouplers`, then `i j value` from node 0.

use std::fmt::Write;

use super::entries::{Layout, content, fields, whole};
use crate::data::{DataError, EdgeList, Vartype};

const FORM: &str = "a qubo file has a line `p qubo 0 maxNodes nDiagonals nCouplers`, then lines `i j value`";

pub fn read(text: &str) -> Result<EdgeList, DataError> {
    let mut lines = content(text, &['c', 'C']);
    let header = lines.next().ok_or_else(|| DataError::new("it is empty", FORM))?;
    let counts = fields(header.text).and_then(|[p, qubo, _topology, nodes, diagonals, couplers]| {
        let counts = [whole(nodes)?, whole(diagonals)?, whole(couplers)?];
        (p.eq_ignore_ascii_case("p") && qubo.eq_ignore_ascii_case("qubo")).then_some(counts)
    });
    let [nodes, diagonals, couplers] = counts.ok_or_else(|| header.misread("`p qubo ...`", FORM))?;
    header.admit(nodes, couplers)?;
    let layout = Layout { nodes, first_node: 0, has_values: true, form: FORM };
    let list = layout.list(lines.clone())?;
    header.expect(couplers, list.pairs.len(), "coupler")?;
    header.expect(diagonals, list.diagonal.len(), "diagonal value")?;
    layout.refuse_repeats(&list, lines)?;
    Ok(EdgeList { vartype: Some(Vartype::Binary), ..list })
}

pub fn write(list: &EdgeList, comment: &str) -> String {
    let mut text = format!("c {comment}\np qubo 0 {} {} {}\n", list.nodes, list.diagonal.len(), list.pairs.len());
    list.entries().for_each(|([i, j], value)| writeln!(text, "{i} {j} {value}").expect("memory takes it"));
    text
}
