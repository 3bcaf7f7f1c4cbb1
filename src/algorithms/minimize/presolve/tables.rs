//! Turns the monomials between two units of a permutation into a look-up. Pairs whose weights are multiples of each
//! other share a table.

use std::collections::BTreeMap;
use std::sync::Arc;

use ebmc_core::data::Dataset;
use ebmc_core::graph::Graph;
use ebmc_core::graph::formula::{Bounds, Index, Literal, Lookup, Monomial, Reading, Resolution, Terms};

/// A table may have this many cells for each monomial that it replaces.
const MAX_CELLS_PER_MONOMIAL: usize = 8;

/// The weights between two units, each at its row and column, in order.
struct Block {
    units: [u32; 2],
    cells: Vec<([i16; 2], f64)>,
}

pub fn tabulate(graph: &Graph, terms: &mut Terms) {
    let mut by_units = BTreeMap::<[u32; 2], Vec<([i16; 2], f64)>>::new();
    terms.polynomial.retain(|term| {
        let [Literal { unit: a, reading: Reading::Equals(row) }, Literal { unit: b, reading: Reading::Equals(column) }] = term.literals[..]
        else {
            return true;
        };
        let layer = &graph.layers[graph.layer_of(a as usize)];
        let is_within_permutation = layer.kind.is_permutation() && layer.units().contains(&(b as usize));
        // Two units of a permutation never hold the same number.
        if is_within_permutation && row != column {
            by_units.entry([a, b]).or_default().push(([row, column], term.weight));
        }
        !is_within_permutation
    });
    let mut by_pattern = BTreeMap::<_, Vec<Block>>::new();
    for (units, cells) in by_units {
        let size = graph.kind_of(units[0] as usize).expect_finite().states();
        let upright = Block { units, cells };
        let [transposed, upright] = [upright.transposed(), upright].map(|block| (block.pattern(), block));
        let (pattern, block) = if transposed.0 < upright.0 { transposed } else { upright };
        by_pattern.entry((size, pattern)).or_default().push(block);
    }
    for ((size, pattern), blocks) in by_pattern {
        // What a huge weight would swallow is a second monomial, which a cell cannot hold.
        let has_remainders = pattern.windows(2).any(|pair| pair[0].0 == pair[1].0);
        let is_dense = size * size <= MAX_CELLS_PER_MONOMIAL * blocks.len() * pattern.len();
        let table = (is_dense && !has_remainders).then(|| blocks[0].table(size));
        for block in blocks {
            match table.as_ref().and_then(|(data, bounds)| block.lookup_in(data, *bounds)) {
                Some(lookup) => terms.lookups.push(lookup),
                None => terms.polynomial.extend(block.monomials()),
            }
        }
    }
}

impl Block {
    fn transposed(&self) -> Self {
        let mut cells: Vec<_> = self.cells.iter().map(|&([row, column], weight)| ([column, row], weight)).collect();
        cells.sort_by_key(|&(place, _)| place);
        Self { units: [self.units[1], self.units[0]], cells }
    }

    /// What its multiples have in common: the ratios of the weights, without the digits that rounding may change.
    fn pattern(&self) -> Vec<([i16; 2], u32)> {
        self.cells.iter().map(|&(place, weight)| (place, ((weight / self.cells[0].1) as f32).to_bits())).collect()
    }

    /// Whole weights lose their common divisor, so that every multiple of the table is whole.
    fn table(&self, size: usize) -> (Arc<Dataset>, Bounds) {
        let resolution = Resolution::of(self.cells.iter().map(|&(_, weight)| weight));
        let divisor = if resolution.is_whole() { resolution.step() } else { 1.0 };
        let mut cells = vec![0.0; size * size];
        for &([row, column], weight) in &self.cells {
            cells[row as usize * size + column as usize] = weight / divisor;
        }
        let bounds = Bounds::covering(cells.iter().copied(), resolution.is_whole());
        (Arc::new(Dataset::new(cells.into_iter().collect(), size)), bounds)
    }

    /// `None` unless it is a multiple of the table, to within rounding.
    fn lookup_in(&self, data: &Arc<Dataset>, bounds: Bounds) -> Option<Lookup> {
        let cell = |[row, column]: [i16; 2]| data.cell(row as usize, column as usize);
        let weight = self.cells[0].1 / cell(self.cells[0].0);
        let agrees = |&(place, own): &(_, f64)| (weight * cell(place) - own).abs() <= 4.0 * f64::EPSILON * own.abs();
        self.cells.iter().all(agrees).then(|| Lookup {
            weight,
            data: data.clone(),
            indices: self.units.map(Index::Unit),
            bounds: bounds.times(Bounds::exactly(weight)),
        })
    }

    fn monomials(&self) -> impl Iterator<Item = Monomial> {
        self.cells.iter().map(|&(place, weight)| {
            Monomial::new(
                weight,
                [0, 1].map(|end| Literal { unit: self.units[end], reading: Reading::Equals(place[end]) }),
            )
        })
    }
}
