//! The probability of an uphill flip at each level, as 24 binary digits.

use std::collections::BTreeMap;

use ebmc_core::bits::{ones, transpose};
use ebmc_core::graph::Dynamics;

use crate::flip_probability;
use crate::integer_couplings::IntegerCouplings;

pub const DIGITS: usize = 24;

#[derive(Default)]
pub struct DigitTable {
    /// From this level on, the probability is 0.
    pub levels: usize,
    /// For each level, in units of 2^-24.
    probabilities: Vec<u32>,
    /// For each digit from the top, the levels whose probability has a 1 there.
    pub digits: [u64; DIGITS],
    /// Takes the place of `digits` if the lanes of a word differ. For each four levels and each digit, it has the lanes
    /// with a 1 there.
    pub lanes: Vec<[[u64; 4]; DIGITS]>,
}

pub struct FlipProbabilities {
    /// For even offsets, and for odd ones. Each class with a residual then has one for positive gaps and one for negative.
    pub tables: Vec<DigitTable>,
    /// The most that any table has.
    pub levels: usize,
    /// Whether a downhill flip fails as often as an uphill one is made. Otherwise it never fails.
    pub is_symmetric: bool,
}

impl FlipProbabilities {
    fn new(dynamics: Dynamics, temperature: f64, Steps { size, residuals, levels }: Steps) -> Self {
        let table = |fraction: f64| {
            let probability = |level| flip_probability(dynamics, (level as f64 + fraction) * size, temperature);
            let rounded = (0..levels)
                .map(|level| ((probability(level) * f64::from(1 << DIGITS)).round() as u32).min((1 << DIGITS) - 1));
            let probabilities: Vec<u32> = rounded.take_while(|&probability| probability > 0).collect();
            let mut digits = [0; DIGITS];
            for (level, &probability) in probabilities.iter().enumerate() {
                for bit in ones(probability.into()) {
                    digits[DIGITS - 1 - bit] |= 1 << level;
                }
            }
            DigitTable { levels: probabilities.len(), probabilities, digits, lanes: Vec::new() }
        };
        let is_symmetric = dynamics == Dynamics::Gibbs || temperature == f64::INFINITY;
        let uneven = residuals[2..].iter().flat_map(|residual| [0.5 + residual, 0.5 - residual]);
        let tables: Vec<DigitTable> = [0.0, 0.5].into_iter().chain(uneven).map(table).collect();
        Self { levels: tables.iter().map(|table| table.levels).max().unwrap_or(0), tables, is_symmetric }
    }

    /// Gives each lane of a word its own probabilities, which must be Gibbs's.
    fn of_lanes(lanes: &[&Self]) -> Self {
        let levels = lanes.iter().map(|lane| lane.levels).max().unwrap_or(0);
        let empty =
            |_| DigitTable { levels, lanes: vec![[[0; 4]; DIGITS]; levels.div_ceil(4)], ..DigitTable::default() };
        let mut tables: Vec<DigitTable> = lanes[0].tables.iter().map(empty).collect();
        for (pair, first) in tables.chunks_mut(2).zip((0..).step_by(2)) {
            for level in 0..levels {
                // Each half of a word holds the probability for one table.
                let mut square = [0; 64];
                for (word, lane) in square.iter_mut().zip(lanes) {
                    let of_table = |table: usize| u64::from(*lane.tables[table].probabilities.get(level).unwrap_or(&0));
                    *word = of_table(first + 1) << 32 | of_table(first);
                }
                transpose(&mut square);
                for (table, bits) in pair.iter_mut().zip(square.chunks(32)) {
                    for (digit, &lanes) in table.lanes[level / 4].iter_mut().zip(bits[..DIGITS].iter().rev()) {
                        digit[level % 4] = lanes;
                    }
                }
            }
        }
        Self { tables, levels, is_symmetric: true }
    }
}

/// The sizes that a gap can have.
#[derive(Clone, Copy, PartialEq)]
struct Steps<'c> {
    size: f64,
    /// For each class.
    residuals: &'c [f64],
    levels: usize,
}

/// The probabilities of one rule, at each multiple of its temperature that has been asked for.
#[derive(Default)]
pub struct ProbabilityCache<'c> {
    rule: Option<(Dynamics, f64, Steps<'c>)>,
    by_ratio: BTreeMap<u32, FlipProbabilities>,
    /// With the ratios that they are for.
    of_lanes: Option<(Vec<f32>, FlipProbabilities)>,
}

impl<'c> ProbabilityCache<'c> {
    pub fn set_rule(&mut self, dynamics: Dynamics, temperature: f64, couplings: &'c IntegerCouplings, levels: usize) {
        let rule =
            Some((dynamics, temperature, Steps { size: couplings.step, residuals: &couplings.residuals, levels }));
        if self.rule != rule {
            *self = Self { rule, ..Self::default() };
        }
    }

    pub fn at(&mut self, ratio: f32) -> &FlipProbabilities {
        let (dynamics, temperature, steps) = self.rule.expect("the rule is set first");
        let new = || FlipProbabilities::new(dynamics, temperature * f64::from(ratio), steps);
        self.by_ratio.entry(ratio.to_bits()).or_insert_with(new)
    }

    pub fn at_each(&mut self, ratios: &[f32]) -> &FlipProbabilities {
        if self.of_lanes.as_ref().is_none_or(|(known, _)| known != ratios) {
            for &ratio in ratios {
                self.at(ratio);
            }
            let lanes: Vec<_> = ratios.iter().map(|ratio| &self.by_ratio[&ratio.to_bits()]).collect();
            self.of_lanes = Some((ratios.into(), FlipProbabilities::of_lanes(&lanes)));
        }
        &self.of_lanes.as_ref().expect("they have just been found").1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rounding to 24 digits moves a probability by at most 2^-24, which is 6e-8.
    #[test]
    fn the_digits_of_each_probability_are_within_a_ten_millionth() {
        let steps = Steps { size: 0.7, residuals: &[0.0, 0.0, 0.2], levels: 64 };
        let tables = FlipProbabilities::new(Dynamics::Metropolis, 1.3, steps).tables;
        let probability = |table: &DigitTable, level: usize| {
            table.digits.iter().rev().fold(0.0, |rest, digits| (rest + (digits >> level & 1) as f64) / 2.0)
        };
        assert!((probability(&tables[0], 0) - 0.9).abs() < 1e-7);
        for (table, fraction) in tables.iter().zip([0.0, 0.5, 0.7, 0.3]) {
            for level in 1..64 {
                assert!((probability(table, level) - (-(level as f64 + fraction) * 0.7 / 1.3).exp()).abs() < 1e-7);
            }
        }
    }
}
