//! The gaps of a polynomial of spins and bits. Each factor is a few bit operations for all the chains at once, and gives
//! the mask for one add.

use ebmc_core::graph::Graph;
use ebmc_core::graph::formula::{Literal, Terms};
use ebmc_core::rows::Rows;
use fearless_simd::{f32x16, prelude::*};

use super::chains::{GapSource, Word, join, split};
use super::factor::{Bit, Factor, add_gap, lanes_of};
use super::weight::Weight;
use super::weight_rows::{WeightRows, WeightRowsView};
use crate::SimdLevel;
use crate::scale::{GapRange, Scale};

/// Each unit's gap, as a constant, a weight on the bits of some others, and longer factors.
pub struct GapTerms {
    constants: Vec<f64>,
    neighbours: Rows<(u32, f64)>,
    factors: Vec<Vec<Factor<f64>>>,
}

impl GapTerms {
    pub fn of(graph: &Graph, terms: &Terms) -> Self {
        let lows: Vec<f64> = graph.kinds().map(|kind| kind.low()).collect();
        let off = |literal: Literal| literal.at(lows[literal.unit as usize]);
        let rise = |literal: Literal| literal.at(1.0) - off(literal);
        let mut constants = vec![0.0; lows.len()];
        let mut factors = vec![Vec::new(); lows.len()];
        for monomial in &terms.polynomial {
            if let [a, b] = monomial.literals[..] {
                constants[a.unit as usize] -= monomial.weight * rise(a) * off(b);
                constants[b.unit as usize] -= monomial.weight * rise(b) * off(a);
                continue;
            }
            for own in &monomial.literals {
                constants[own.unit as usize] += add_gap(graph, monomial, own, &mut factors[own.unit as usize]);
            }
        }
        let neighbours = Rows::new(lows.len(), |rows| {
            for monomial in &terms.polynomial {
                if let [a, b] = monomial.literals[..] {
                    let weight = -monomial.weight * rise(a) * rise(b);
                    rows.add(a.unit as usize, (b.unit, weight));
                    rows.add(b.unit as usize, (a.unit, weight));
                }
            }
        });
        Self { constants, neighbours, factors }
    }

    fn weights(&self, unit: usize) -> impl Iterator<Item = f64> {
        let of_neighbours = self.neighbours.row(unit).iter().map(|&(_, weight)| weight);
        of_neighbours.chain(self.factors[unit].iter().map(|factor| factor.weight))
    }

    pub fn ranges(&self) -> Vec<GapRange> {
        let mut ranges: Vec<GapRange> = self.constants.iter().copied().map(GapRange::of).collect();
        for (unit, range) in ranges.iter_mut().enumerate() {
            self.weights(unit).for_each(|weight| range.add(weight));
        }
        ranges
    }

    /// Every gap is a sum of some of these.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        (0..self.constants.len()).flat_map(|unit| self.weights(unit)).chain(self.constants.iter().copied())
    }

    pub fn scale(&self) -> Scale {
        Scale::of_gaps(&self.ranges(), 1.0, |common| self.values().for_each(|value| common.include(value)))
    }

    pub fn rows<W: Weight>(&self, scale: &Scale) -> FactorRows<W> {
        let mut products =
            ProductRows { parities: Rows::default(), conjunctions: Rows::default(), long: Rows::default() };
        for factors in &self.factors {
            let mut parities = Vec::new();
            let mut conjunctions = Vec::new();
            let mut long = Vec::new();
            for Factor { weight, all, odd } in factors {
                let weight = W::of(scale.apply(*weight));
                match (&all[..], &odd[..]) {
                    (&[a], []) => conjunctions.push(([a, a], weight)),
                    ([], &[a, b]) => parities.push(([a, b], weight)),
                    (&[a, b], []) | (&[a], &[b]) => conjunctions.push(([a, b], weight)),
                    _ => long.push(Factor { weight, all: all.clone(), odd: odd.clone() }),
                }
            }
            products.parities.push(parities);
            products.conjunctions.push(conjunctions);
            products.long.push(long);
        }
        let has_products = self.factors.iter().any(|factors| !factors.is_empty());
        let scaled = |&(neighbour, weight): &(u32, f64)| (neighbour, W::of(scale.apply(weight)));
        let neighbours = (0..self.constants.len()).map(|unit| self.neighbours.row(unit).iter().map(scaled)).collect();
        let constants = self.constants.iter().map(|&constant| W::of(scale.apply(constant))).collect();
        FactorRows { pairs: WeightRows::of_rows(constants, neighbours), products: has_products.then_some(products) }
    }
}

pub struct FactorRows<W> {
    pairs: WeightRows<W>,
    products: Option<ProductRows<W>>,
}

/// Factors of two other units have rows of their own, whose loops have no inner loop.
struct ProductRows<W> {
    parities: Rows<([Bit; 2], W)>,
    conjunctions: Rows<([Bit; 2], W)>,
    long: Rows<Factor<W>>,
}

impl<W: Weight> FactorRows<W> {
    pub fn view(&self) -> FactorRowsView<'_, W> {
        FactorRowsView { pairs: self.pairs.view(), products: self.products.as_ref() }
    }
}

pub struct FactorRowsView<'r, W> {
    pairs: WeightRowsView<'r, W>,
    products: Option<&'r ProductRows<W>>,
}

impl<W: Weight, const V: usize> GapSource<V> for FactorRowsView<'_, W> {
    #[inline(always)]
    fn gaps<S: Simd>(&mut self, simd: S, unit: usize, states: &[Word<V>]) -> [f32x16<S>; V] {
        let lanes = |bit: Bit| lanes_of(bit, join(states[bit as usize / 2]));
        let mut sums = self.pairs.sums(simd, unit, states);
        if let Some(ProductRows { parities, conjunctions, long }) = self.products {
            for &([a, b], weight) in parities.row(unit) {
                // Both are negated, which leaves their parity as it is.
                weight.add_to(simd, &mut sums, &split(join(states[a as usize / 2]) ^ join(states[b as usize / 2])));
            }
            for &([a, b], weight) in conjunctions.row(unit) {
                weight.add_to(simd, &mut sums, &split(lanes(a) & lanes(b)));
            }
            for factor in long.row(unit) {
                factor.weight.add_to(simd, &mut sums, &split(factor.mask(lanes)));
            }
        }
        W::gaps(simd, sums)
    }
}

/// Each unit's gap in each of 64 chains, as the kernel sums it, and a bound on its rounding.
pub fn factor_gaps(graph: &Graph, terms: &Terms, simd: SimdLevel, states: &[u64]) -> (Vec<Vec<f64>>, f64) {
    fn gaps<W: Weight>(rows: &FactorRows<W>, simd: SimdLevel, states: &[Word<4>], unit: usize) -> Vec<f32> {
        fearless_simd::dispatch!(simd.level, simd => rows.view().gaps(simd, unit, states).map(|gaps| *gaps).concat())
    }
    let exact = GapTerms::of(graph, terms);
    let states = states.iter().copied().map(split).collect::<Vec<_>>();
    let scale = exact.scale();
    let narrow = exact.rows::<i8>(&scale);
    let wide = exact.rows::<f32>(&scale);
    let of_unit =
        |unit| if scale.fits_i8 { gaps(&narrow, simd, &states, unit) } else { gaps(&wide, simd, &states, unit) };
    let scaled =
        (0..graph.units()).map(|unit| of_unit(unit).into_iter().map(|gap| f64::from(gap) * scale.step).collect());
    (scaled.collect(), f64::from(scale.rounding.unwrap_or(0.0)) * scale.step)
}
