//! The probability of an uphill flip at each level, as 24 binary digits.

use std::collections::BTreeMap;

use ebmc_core::bits::{ones, transpose};
use ebmc_core::graph::Dynamics;

use crate::flip_probability;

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
    /// For even offsets, and for odd ones.
    pub tables: [DigitTable; 2],
    /// Whether a downhill flip fails as often as an uphill one is made. Otherwise it never fails.
    pub is_symmetric: bool,
}

impl FlipProbabilities {
    fn new(dynamics: Dynamics, temperature: f64, step: f64, levels: usize) -> Self {
        let table = |half: f64| {
            let probability = |level| flip_probability(dynamics, (level as f64 + half) * step, temperature);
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
        Self { tables: [0.0, 0.5].map(table), is_symmetric }
    }

    #[inline(always)]
    pub fn levels(&self) -> usize {
        self.tables[0].levels.max(self.tables[1].levels)
    }

    /// Gives each lane of a word its own probabilities, which must be Gibbs's.
    fn of_lanes(lanes: &[&Self]) -> Self {
        let levels = lanes.iter().map(|lane| lane.levels()).max().unwrap_or(0);
        let mut tables = [0, 1].map(|_| DigitTable {
            levels,
            lanes: vec![[[0; 4]; DIGITS]; levels.div_ceil(4)],
            ..DigitTable::default()
        });
        for level in 0..levels {
            // Each half of a word holds the probability for one parity.
            let mut square = [0; 64];
            for (word, lane) in square.iter_mut().zip(lanes) {
                let [even, odd] = lane.tables.each_ref().map(|table| *table.probabilities.get(level).unwrap_or(&0));
                *word = u64::from(odd) << 32 | u64::from(even);
            }
            transpose(&mut square);
            for (table, bits) in tables.iter_mut().zip(square.chunks(32)) {
                for (digit, &lanes) in table.lanes[level / 4].iter_mut().zip(bits[..DIGITS].iter().rev()) {
                    digit[level % 4] = lanes;
                }
            }
        }
        Self { tables, is_symmetric: true }
    }
}

/// The probabilities of one rule, at each multiple of its temperature that has been asked for.
#[derive(Default)]
pub struct ProbabilityCache {
    /// With the step, and the number of levels.
    rule: Option<(Dynamics, f64, f64, usize)>,
    by_ratio: BTreeMap<u32, FlipProbabilities>,
    /// With the ratios that they are for.
    of_lanes: Option<(Vec<f32>, FlipProbabilities)>,
}

impl ProbabilityCache {
    pub fn set_rule(&mut self, dynamics: Dynamics, temperature: f64, step: f64, levels: usize) {
        let rule = Some((dynamics, temperature, step, levels));
        if self.rule != rule {
            *self = Self { rule, ..Self::default() };
        }
    }

    pub fn at(&mut self, ratio: f32) -> &FlipProbabilities {
        let (dynamics, temperature, step, levels) = self.rule.expect("the rule is set first");
        let new = || FlipProbabilities::new(dynamics, temperature * f64::from(ratio), step, levels);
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
        let FlipProbabilities { tables: [even, odd], .. } = FlipProbabilities::new(Dynamics::Metropolis, 1.3, 0.7, 64);
        let probability = |table: &DigitTable, level: usize| {
            table.digits.iter().rev().fold(0.0, |rest, digits| (rest + (digits >> level & 1) as f64) / 2.0)
        };
        assert!((probability(&even, 0) - 0.9).abs() < 1e-7);
        for (table, half, level) in (1..64).flat_map(|level| [(&even, 0.0, level), (&odd, 0.5, level)]) {
            assert!((probability(table, level) - (-(level as f64 + half) * 0.7 / 1.3).exp()).abs() < 1e-7);
        }
    }
}
