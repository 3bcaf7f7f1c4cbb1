//! Splits a graph into sets of nodes with no edge among them.

use crate::rows::Rows;

/// Each node in turn takes the lowest colour that none of its earlier neighbours has. `edges` is called twice.
pub fn greedy_colours(nodes: usize, edges: impl Fn(&mut dyn FnMut(usize, usize))) -> Vec<u32> {
    let earlier = Rows::new(nodes, |rows| edges(&mut |i, j| rows.add(i.max(j), i.min(j) as u32)));
    let mut colours: Vec<u32> = Vec::with_capacity(nodes);
    // For each colour, the last node that found it taken.
    let mut taken_for = vec![usize::MAX];
    for node in 0..nodes {
        for colour in earlier.row(node).iter().filter_map(|&other| colours.get(other as usize)) {
            taken_for[*colour as usize] = node;
        }
        let colour = taken_for.iter().position(|&last| last != node).expect("one colour is always spare");
        if colour + 1 == taken_for.len() {
            taken_for.push(usize::MAX);
        }
        colours.push(colour as u32);
    }
    colours
}
