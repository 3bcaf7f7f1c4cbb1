//! The statistic of each weight, f_k = ∂E / ∂θ_k, in sixteen states at once.

use ebmc_core::bits::low_bits;
use ebmc_core::graph::formula::{Literal, Monomial, WeightId, WeightedTerm, WeightedTerms};
use ebmc_core::graph::{Layer, Role};
use fearless_simd::{dispatch, f32x16, f64x8, prelude::*};

use super::evaluate::{Evaluator, all_nodes, operand, polynomial};
use super::lanes::Lanes;
use crate::{VALUE_LANES, Vector};

/// The most products of spins and bits whose sum f32 holds exactly.
const MAX_PRODUCTS: usize = 1 << 24;

/// The weighted terms, with the uses of each tied weight gathered.
pub struct Statistics<'t> {
    terms: &'t WeightedTerms,
    tied: Vec<TiedPairs>,
    monomials: Vec<&'t (WeightId, Monomial)>,
}

/// Products of two spins or bits, which have one weight and one factor.
struct TiedPairs {
    weight: WeightId,
    factor: f64,
    pairs: Vec<[u32; 2]>,
}

impl<'t> Statistics<'t> {
    pub fn new(terms: &'t WeightedTerms, layers: &[Layer]) -> Self {
        let whole_unit = |literal: Literal| {
            let layer = Layer::of_unit(layers, literal.unit as usize);
            (literal.equals().is_none() && layer.kind.is_two_valued() && layer.role != Role::Input)
                .then_some(literal.unit)
        };
        let pair_of = |(_, monomial): &(WeightId, Monomial)| match monomial.literals[..] {
            [first, second] => Some([whole_unit(first)?, whole_unit(second)?]),
            _ => None,
        };
        let mut statistics = Self { terms, tied: Vec::new(), monomials: Vec::new() };
        let alike = terms.polynomial.chunk_by(|a, b| a.0 == b.0 && a.1.weight == b.1.weight);
        for uses in alike.flat_map(|uses| uses.chunks(MAX_PRODUCTS)) {
            match uses.iter().map(pair_of).collect() {
                Some(pairs) if uses.len() > 1 => {
                    statistics.tied.push(TiedPairs { weight: uses[0].0, factor: uses[0].1.weight, pairs })
                }
                _ => statistics.monomials.extend(uses),
            }
        }
        statistics
    }
}

impl Evaluator {
    /// Overwrites `results`, which has an item for each weight. `values` has a vector for each unit.
    pub fn statistics(&mut self, statistics: &Statistics, values: &[Vector], results: &mut [Lanes]) {
        let Statistics { terms, tied, monomials } = statistics;
        let mut scratch = Vec::new();
        dispatch!(self.simd.level, simd => {
            results.fill(Lanes::ZERO);
            for TiedPairs { weight, factor, pairs } in tied {
                results[*weight as usize] += Lanes::of(&sum_of_products(simd, pairs, values)) * *factor;
            }
            // The uses of one weight mostly follow one another, and are added in registers.
            for uses in monomials.chunk_by(|a, b| a.0 == b.0) {
                let mut total = results[uses[0].0 as usize];
                for (_, monomial) in uses {
                    total += Lanes::of_monomial(monomial.weight, &monomial.literals, values);
                }
                results[uses[0].0 as usize] = total;
            }
            for sum in &terms.sums {
                let is_off = |gate| !Lanes::of_monomial(1.0, std::slice::from_ref(gate), values).any();
                if sum.gate.as_ref().is_some_and(is_off) {
                    continue;
                }
                let totals = polynomial(self.simd, &sum.polynomial, values);
                for lane in 0..VALUE_LANES {
                    let (weight, value) = sum.at(totals.0[lane], &mut scratch);
                    results[weight as usize].0[lane] += value;
                }
            }
            if !terms.outputs.is_empty() {
                all_nodes(self.simd, &terms.fixed.general, #[inline(always)] |unit, kind| Lanes::decoded(kind, &values[unit]), &mut self.nodes);
            }
            for &WeightedTerm { position, statistic } in &terms.outputs {
                let [weights, values] = [operand(position, &self.nodes), operand(statistic, &self.nodes)];
                for lane in 0..VALUE_LANES {
                    // A lane that holds no chain may point past the last weight.
                    results[(weights.0[lane] as usize).min(results.len() - 1)].0[lane] += values.0[lane];
                }
            }
        });
    }

    /// Adds each statistic's sum over the first `lanes`, and that of its square.
    pub fn add_moments(&self, statistics: &[Lanes], lanes: usize, sums: &mut [[f64; 2]]) {
        dispatch!(self.simd.level, simd => {
            let is_counted = Lanes::of_bits(low_bits(lanes));
            for (sums, &statistic) in sums.iter_mut().zip(statistics) {
                let counted = is_counted.select(statistic, Lanes::ZERO).0;
                let low = f64x8::from_slice(simd, &counted[..8]);
                let high = f64x8::from_slice(simd, &counted[8..]);
                sums[0] += (low + high).reduce_sum();
                sums[1] += (low * low + high * high).reduce_sum();
            }
        });
    }
}

#[inline(always)]
fn sum_of_products<S: Simd>(simd: S, pairs: &[[u32; 2]], values: &[Vector]) -> Vector {
    let mut sum = f32x16::splat(simd, 0.0);
    for &[first, second] in pairs {
        sum += values[first as usize].load(simd) * values[second as usize].load(simd);
    }
    Vector(*sum)
}
