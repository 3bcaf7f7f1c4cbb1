//! The quantities that a coloured hypergraph shows to be the same in a state and in its images.

use std::ops::Range;

use super::hypergraph::Hypergraph;
use crate::rows::Rows;

/// Literals are numbered unit by unit, and by state within a unit.
#[derive(Default)]
pub struct Invariants {
    /// The literals of each product.
    pub products: Rows<u32>,
    pub all: Vec<Invariant>,
    /// Whether no symmetry can change the magnetisation.
    pub has_magnetization: bool,
}

/// How many of some products hold.
pub struct Invariant {
    pub products: Range<usize>,
    /// Whether they are all of the same units, so that at most one holds.
    pub is_exclusive: bool,
}

impl Invariants {
    pub(super) fn of(hypergraph: &Hypergraph) -> Self {
        let mut invariants = Self { has_magnetization: true, ..Self::default() };
        let mut is_alone = vec![false; hypergraph.colours.len()];
        for cell in hypergraph.free_literals().chunk_by(|a, b| a.0 == b.0) {
            let owner = |&(_, literal): &(u64, u32)| hypergraph.owners[literal as usize];
            let state = |member: &(u64, u32)| member.1 as usize - hypergraph.literals(owner(member)).start;
            let is_magnetic = cell.iter().any(|member| hypergraph.graph.kind_of(owner(member) as usize).is_magnetic());
            invariants.has_magnetization &= !is_magnetic || cell.iter().all(|member| state(member) == state(&cell[0]));
            is_alone[cell[0].1 as usize] = cell.len() == 1;
            // With all the states of its units, the count is constant.
            let is_whole = |members: &[(u64, u32)]| members.len() == hypergraph.literals(owner(&members[0])).len();
            if !cell.chunk_by(|a, b| owner(a) == owner(b)).all(is_whole) {
                invariants.add(hypergraph, cell.iter().map(|(_, literal)| std::slice::from_ref(literal)));
            }
        }
        // The products tell modes apart where a symmetry hides the means of their units.
        let is_wanted = |&product: &usize| {
            let literals = hypergraph.products.row(product);
            literals.iter().all(|&literal| hypergraph.is_free(hypergraph.owners[literal as usize]))
                && literals.iter().any(|&literal| !is_alone[literal as usize])
        };
        let wanted = (0..hypergraph.labels.len()).filter(is_wanted);
        let mut products: Vec<_> = wanted.map(|product| (hypergraph.colour_of_product(product), product)).collect();
        products.sort_unstable();
        // If they are all alike, their count is only the energy.
        if products.first().map(|first| first.0) != products.last().map(|last| last.0) || !invariants.all.is_empty() {
            for class in products.chunk_by(|a, b| a.0 == b.0) {
                invariants.add(hypergraph, class.iter().map(|&(_, product)| hypergraph.products.row(product)));
            }
        }
        invariants
    }

    fn add<'p>(&mut self, hypergraph: &Hypergraph, products: impl Iterator<Item = &'p [u32]>) {
        let first = self.products.count();
        for literals in products {
            self.products.push(literals.iter().copied());
        }
        let units = |product| self.products.row(product).iter().map(|&literal| hypergraph.owners[literal as usize]);
        let products = first..self.products.count();
        let is_exclusive = products.clone().all(|product| units(product).eq(units(first)));
        self.all.push(Invariant { products, is_exclusive });
    }
}
