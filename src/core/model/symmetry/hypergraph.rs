//! Coloured literals, joined by labelled products.

use std::ops::Range;

use crate::graph::{Finite, Graph, UnitKind};
use crate::rows::Rows;

/// The model's units come first. Each later one is a sum, whose two literals are its two directions.
pub struct Hypergraph<'h> {
    pub graph: &'h Graph,
    pub clamp: &'h [Option<f64>],
    /// Where each unit's literals begin, and then where the last one's end.
    starts: Vec<u32>,
    /// For each literal.
    pub owners: Vec<u32>,
    pub colours: Vec<u64>,
    /// The literals of each product, in the order of their units.
    pub products: Rows<u32>,
    pub labels: Vec<u64>,
}

/// What a colour or a label stands for, so that equal numbers of different meanings differ.
#[derive(Clone, Copy)]
pub enum Meaning {
    Clamped,
    Discrete,
    Gaussian,
    Energy,
    Constraint,
    Sum,
    State,
}

impl Meaning {
    pub fn label(self, value: f64) -> u64 {
        let bits = if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() };
        combine(self as u64, bits)
    }
}

impl<'h> Hypergraph<'h> {
    pub fn new(graph: &'h Graph, clamp: &'h [Option<f64>]) -> Self {
        let mut hypergraph = Self {
            graph,
            clamp,
            starts: vec![0],
            owners: Vec::new(),
            colours: Vec::new(),
            products: Rows::default(),
            labels: Vec::new(),
        };
        for (kind, clamped) in graph.kinds().zip(clamp) {
            let meaning = match kind {
                _ if clamped.is_some() => Meaning::Clamped,
                UnitKind::Gaussian => Meaning::Gaussian,
                _ => Meaning::Discrete,
            };
            let states = literal_domain(kind).states();
            hypergraph.add_unit(std::iter::repeat_n(meaning.label(states as f64), states));
        }
        hypergraph
    }

    pub fn add_unit(&mut self, colours: impl IntoIterator<Item = u64>) -> u32 {
        let unit = self.units();
        self.colours.extend(colours);
        self.owners.resize(self.colours.len(), unit);
        self.starts.push(self.colours.len() as u32);
        unit
    }

    pub fn units(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    pub fn literals(&self, unit: u32) -> Range<usize> {
        self.starts[unit as usize] as usize..self.starts[unit as usize + 1] as usize
    }

    /// Whether it is one of the model's units, and is not clamped.
    pub fn is_free(&self, unit: u32) -> bool {
        self.clamp.get(unit as usize) == Some(&None)
    }

    /// `labels` has one for each joint state of the units, with the last unit's state changing fastest. The commonest
    /// label needs no products, since the others tell where it is.
    pub fn add_table(&mut self, scope: &[u32], labels: &[u64]) {
        if let [unit] = *scope {
            let literals = self.literals(unit);
            for (colour, &label) in self.colours[literals].iter_mut().zip(labels) {
                *colour = combine(*colour, label);
            }
            return;
        }
        let mut sorted = labels.to_vec();
        sorted.sort_unstable();
        let commonest = sorted.chunk_by(|a, b| a == b).max_by_key(|equals| equals.len()).map(|equals| equals[0]);
        let mut product = vec![0; scope.len()];
        for (mut entry, &label) in labels.iter().enumerate().filter(|&(_, &label)| Some(label) != commonest) {
            for (literal, &unit) in product.iter_mut().zip(scope).rev() {
                let literals = self.literals(unit);
                *literal = (literals.start + entry % literals.len()) as u32;
                entry /= literals.len();
            }
            self.products.push(product.iter().copied());
            self.labels.push(label);
        }
    }

    /// The hash of a product's label and of the set of its colours.
    pub fn colour_of_product(&self, product: usize) -> u64 {
        let colours = self.products.row(product).iter().map(|&literal| self.colours[literal as usize]);
        combine(self.labels[product], colours.fold(0, u64::wrapping_add))
    }

    /// The literals of the free units, each with its colour, sorted by colour.
    pub fn free_literals(&self) -> Vec<(u64, u32)> {
        let literals = self.colours.iter().copied().zip(0..);
        let mut literals: Vec<_> = literals.filter(|&(_, index)| self.is_free(self.owners[index as usize])).collect();
        literals.sort_unstable();
        literals
    }

    /// Whether every free literal has a colour of its own, so that there is no symmetry.
    pub fn has_distinct_colours(&self) -> bool {
        self.free_literals().windows(2).all(|pair| pair[0].0 != pair[1].0)
    }
}

/// The values that a unit's literals stand for. A gaussian's two are its signs.
pub fn literal_domain(kind: UnitKind) -> Finite {
    kind.finite().unwrap_or(Finite::SPIN)
}

/// A hash of two words, by SplitMix64's finaliser. A sum of such hashes is the hash of a multiset.
pub fn combine(first: u64, second: u64) -> u64 {
    let mix = |word: u64| {
        let word = word.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let word = (word ^ word >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let word = (word ^ word >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        word ^ word >> 31
    };
    mix(mix(first) ^ second)
}
