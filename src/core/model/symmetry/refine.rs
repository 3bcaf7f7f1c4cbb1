//! Colour refinement (Weisfeiler and Leman 1968): a literal's new colour is its old one with those of its products and
//! of its unit's other literals.

use super::hypergraph::{Hypergraph, combine};
use crate::rows::Rows;

/// For one literal of a product, or one step of a walk.
const STEP_CYCLES: f64 = 12.0;
const MIN_ROUNDS: usize = 2;
/// Two walks of this length meet on a cycle of twice that.
const MAX_WALK: i32 = 3;

pub fn refine(hypergraph: &mut Hypergraph, cycles: f64) {
    if hypergraph.labels.is_empty() {
        colour_by_neighbours(hypergraph);
        return;
    }
    until_stable(hypergraph, cycles / 4.0);
    if colour_by_walks(hypergraph, cycles / 2.0) {
        until_stable(hypergraph, cycles / 4.0);
    }
}

fn until_stable(hypergraph: &mut Hypergraph, cycles: f64) {
    let steps = hypergraph.products.entries().len() + 4 * hypergraph.colours.len();
    let mut count = count_colours(hypergraph);
    for _ in 0..MIN_ROUNDS.max((cycles / STEP_CYCLES) as usize / steps) {
        colour_by_neighbours(hypergraph);
        let previous = std::mem::replace(&mut count, count_colours(hypergraph));
        if count == previous {
            return;
        }
    }
}

fn count_colours(hypergraph: &Hypergraph) -> usize {
    let mut colours = hypergraph.colours.clone();
    colours.sort_unstable();
    colours.dedup();
    colours.len()
}

fn colour_by_neighbours(hypergraph: &mut Hypergraph) {
    let mut sums = vec![0u64; hypergraph.colours.len()];
    for product in 0..hypergraph.labels.len() {
        let colour = hypergraph.colour_of_product(product);
        for &literal in hypergraph.products.row(product) {
            sums[literal as usize] = sums[literal as usize].wrapping_add(colour);
        }
    }
    for unit in 0..hypergraph.units() {
        let literals = hypergraph.literals(unit);
        let colours = &mut hypergraph.colours[literals.clone()];
        let of_unit = colours.iter().copied().fold(0, u64::wrapping_add);
        for (colour, &sum) in colours.iter_mut().zip(&sums[literals]) {
            *colour = combine(*colour ^ of_unit >> 1, sum);
        }
    }
}

/// Neighbours alone cannot tell the units of a ±J glass apart, or those of a regular graph: only their cycles differ.
/// So a literal that shares its colour with another unit's is coloured by where the short walks from it end. Returns
/// whether that has split a colour.
fn colour_by_walks(hypergraph: &mut Hypergraph, cycles: f64) -> bool {
    let free = hypergraph.free_literals();
    let owner = |&(_, literal): &(u64, u32)| hypergraph.owners[literal as usize];
    let shared = free.chunk_by(|a, b| a.0 == b.0).filter(|cell| owner(&cell[0]) != owner(&cell[cell.len() - 1]));
    let starts: Vec<u32> = shared.flatten().map(|&(_, literal)| literal).collect();
    let neighbours = Rows::new(hypergraph.colours.len(), |rows| {
        for (product, &label) in hypergraph.labels.iter().enumerate() {
            let literals = hypergraph.products.row(product);
            for &literal in literals {
                for &other in literals.iter().filter(|&&other| other != literal) {
                    rows.add(literal as usize, (other, label | 1));
                }
            }
        }
    });
    // A walk reaches a literal in proportion to its degree.
    let all = neighbours.entries().len() as f64;
    let degree = (0..neighbours.count()).map(|literal| neighbours.row(literal).len().pow(2) as f64).sum::<f64>() / all;
    let steps = |length: i32| starts.len() as f64 * (1..=length).map(|step| degree.powi(step).min(all)).sum::<f64>();
    let Some(length) = (2..=MAX_WALK).rfind(|&length| STEP_CYCLES * steps(length) < cycles) else { return false };
    let before = count_colours(hypergraph);
    let mut walker =
        Walker { neighbours, sums: vec![0; hypergraph.colours.len()], seen: vec![0; hypergraph.colours.len()] };
    for start in starts {
        let colour = &mut hypergraph.colours[start as usize];
        *colour = combine(*colour, walker.hash_of_walks(start, length));
    }
    count_colours(hypergraph) > before
}

struct Walker {
    /// For each literal, the others in its products, each with the product's label.
    neighbours: Rows<(u32, u64)>,
    /// For each literal, the hash of the walks of the present length that end there, and that of the shorter ones.
    /// Both are 0 between calls.
    sums: Vec<u64>,
    seen: Vec<u64>,
}

impl Walker {
    fn hash_of_walks(&mut self, start: u32, length: i32) -> u64 {
        let mut reached = vec![start];
        let mut frontier = 0..1;
        self.seen[start as usize] = 1;
        let mut hash = 0u64;
        for _ in 0..length {
            for index in frontier.clone() {
                let from = reached[index] as usize;
                for &(to, label) in self.neighbours.row(from) {
                    let sum = &mut self.sums[to as usize];
                    if *sum == 0 {
                        reached.push(to);
                    }
                    *sum = sum.wrapping_add(self.seen[from].wrapping_mul(label));
                }
            }
            frontier = frontier.end..reached.len();
            for &literal in &reached[frontier.clone()] {
                let seen = &mut self.seen[literal as usize];
                *seen = combine(*seen, std::mem::take(&mut self.sums[literal as usize]));
                hash = hash.wrapping_add(*seen);
            }
        }
        for literal in reached {
            self.seen[literal as usize] = 0;
        }
        hash
    }
}
