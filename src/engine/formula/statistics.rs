//! The statistic of each weight, f_k = ∂E / ∂θ_k, in sixteen states at once.

use ebmc_core::graph::formula::{WeightedTerm, WeightedTerms};
use fearless_simd::dispatch;

use super::evaluate::{Evaluator, all_nodes, operand, polynomial};
use super::lanes::Lanes;
use crate::{VALUE_LANES, Vector};

impl Evaluator {
    /// Overwrites `statistics`, which has an item for each weight. `values` has a vector for each unit.
    pub fn statistics(&mut self, terms: &WeightedTerms, values: &[Vector], statistics: &mut [Lanes]) {
        let mut scratch = Vec::new();
        dispatch!(self.simd.level, _ => {
            statistics.fill(Lanes::ZERO);
            // The uses of one weight mostly follow one another, and are added in registers.
            for uses in terms.polynomial.chunk_by(|a, b| a.0 == b.0) {
                let mut total = statistics[uses[0].0 as usize];
                for (_, monomial) in uses {
                    total += Lanes::of_monomial(monomial.weight, &monomial.literals, values);
                }
                statistics[uses[0].0 as usize] = total;
            }
            for sum in &terms.sums {
                let is_off = |gate| !Lanes::of_monomial(1.0, std::slice::from_ref(gate), values).any();
                if sum.gate.as_ref().is_some_and(is_off) {
                    continue;
                }
                let totals = polynomial(&sum.polynomial, values);
                for lane in 0..VALUE_LANES {
                    let (weight, value) = sum.at(totals.0[lane], &mut scratch);
                    statistics[weight as usize].0[lane] += value;
                }
            }
            if !terms.outputs.is_empty() {
                all_nodes(self.simd, &terms.fixed.general, #[inline(always)] |unit| Lanes::of(&values[unit]), &mut self.nodes);
            }
            for &WeightedTerm { position, statistic } in &terms.outputs {
                let [weights, values] = [operand(position, &self.nodes), operand(statistic, &self.nodes)];
                for lane in 0..VALUE_LANES {
                    statistics[weights.0[lane] as usize].0[lane] += values.0[lane];
                }
            }
        });
    }
}
