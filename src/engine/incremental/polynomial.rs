//! The energy's monomials of two or more literals, by literal.

use std::ops::Range;

use ebmc_core::graph::formula::Monomial;
use ebmc_core::rows::Rows;

use super::literals::{Literals, Steps};

pub struct Polynomial {
    /// For each literal, those that it is paired with, in order, and the weights.
    pairs: Rows<(u32, f64)>,
    /// For each literal, its monomials of a higher degree: the weight, and the other literals' place in `cofactors`.
    factors: Rows<(f64, Range<u32>)>,
    cofactors: Vec<u32>,
}

impl Polynomial {
    pub fn new(monomials: &[Monomial], literals: &Literals) -> Self {
        let mut pairs = Rows::new(literals.count(), |rows| {
            for term in monomials.iter().filter(|term| term.degree() == 2) {
                let [a, b] = [0, 1].map(|end| literals.number(term.literals[end]));
                rows.add(a as usize, (b, term.weight));
                rows.add(b as usize, (a, term.weight));
            }
        });
        for literal in 0..literals.count() {
            pairs.row_mut(literal).sort_by_key(|&(other, _)| other);
        }
        let mut cofactors = Vec::new();
        let mut entries = Vec::new();
        for term in monomials.iter().filter(|term| term.degree() > 2) {
            // With the literals written twice, those after any one of them are all the others.
            let start = cofactors.len() as u32;
            let degree = term.degree() as u32;
            cofactors.extend(term.literals.iter().chain(&term.literals).map(|&literal| literals.number(literal)));
            entries.extend((start..start + degree).map(|own| (own, term.weight, own + 1..own + degree)));
        }
        let factors = Rows::new(literals.count(), |rows| {
            for (own, weight, others) in &entries {
                rows.add(cofactors[*own as usize] as usize, (*weight, others.clone()));
            }
        });
        Self { pairs, factors, cofactors }
    }

    #[inline]
    pub fn has_factors(&self) -> bool {
        !self.cofactors.is_empty()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.has_factors() && self.pairs.entries().is_empty()
    }

    #[inline(always)]
    fn others(&self, place: &Range<u32>) -> &[u32] {
        &self.cofactors[place.start as usize..place.end as usize]
    }

    /// Brings the other literals' slopes up to date with a change of this one. Returns the cycles taken.
    #[inline(always)]
    pub fn spread(&self, literal: u32, change: f64, values: &[f32], slopes: &mut [f64]) -> usize {
        let pairs = self.pairs.row(literal as usize);
        let factors = self.factors.row(literal as usize);
        for &(other, weight) in pairs {
            slopes[other as usize] += weight * change;
        }
        for (weight, place) in factors {
            let mut product = 1.0;
            let mut zeros = 0;
            let mut last_zero = 0;
            for &other in self.others(place) {
                let value = values[other as usize];
                product *= if value == 0.0 { 1.0 } else { f64::from(value) };
                (zeros, last_zero) = if value == 0.0 { (zeros + 1, other) } else { (zeros, last_zero) };
            }
            match zeros {
                0 => self.others(place).iter().for_each(|&other| {
                    slopes[other as usize] += weight * change * (product / f64::from(values[other as usize]))
                }),
                1 => slopes[last_zero as usize] += weight * change * product,
                _ => {}
            }
        }
        2 * pairs.len() + 30 * factors.len()
    }

    /// A literal's slope, summed afresh, and the cycles taken.
    #[inline(always)]
    pub fn slope(&self, literal: u32, values: &[f32]) -> (f64, usize) {
        let pairs = self.pairs.row(literal as usize);
        let factors = self.factors.row(literal as usize);
        let value = |&other: &u32| f64::from(values[other as usize]);
        let of_pairs: f64 = pairs.iter().map(|(other, weight)| weight * value(other)).sum();
        let of_factors =
            factors.iter().map(|(weight, place)| weight * self.others(place).iter().map(value).product::<f64>());
        (of_pairs + of_factors.sum::<f64>(), 3 * pairs.len() + 10 * factors.len())
    }

    /// What the pairs add to the sum of two units' separate moves, if both are made.
    #[inline(always)]
    pub fn interaction(&self, first: &Steps, second: &Steps) -> f64 {
        let lowest = second[0].0.min(second[1].0);
        let mut total = 0.0;
        for &(literal, change) in first {
            let row = self.pairs.row(literal as usize);
            let later = &row[row.partition_point(|&(other, _)| other < lowest)..];
            for &(other, weight) in later.iter().take_while(|&&(other, _)| other <= second[2].0) {
                total += second.iter().find(|step| step.0 == other).map_or(0.0, |step| weight * change * step.1);
            }
        }
        total
    }
}
