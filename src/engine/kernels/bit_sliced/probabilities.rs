//! The probability of an uphill flip at each level, as 24 binary digits.

use ebmc_core::bits::ones;
use ebmc_core::graph::Dynamics;

use crate::flip_probability;

pub const DIGITS: usize = 24;

pub struct DigitTable {
    /// For each digit from the top, the levels whose probability has a 1 there.
    pub digits: [u64; DIGITS],
    /// From this level on, the probability is 0.
    pub levels: usize,
}

pub struct FlipProbabilities {
    pub rule: (Dynamics, f64),
    /// For even offsets, and for odd ones.
    pub tables: [DigitTable; 2],
    /// Whether a downhill flip fails as often as an uphill one is made. Otherwise it never fails.
    pub is_symmetric: bool,
}

impl FlipProbabilities {
    pub fn new(dynamics: Dynamics, temperature: f64, step: f64, levels: usize) -> Self {
        let table = |half: f64| {
            let probability = |level| flip_probability(dynamics, (level as f64 + half) * step, temperature);
            let rounded = (0..levels)
                .map(|level| ((probability(level) * f64::from(1 << DIGITS)).round() as u64).min((1 << DIGITS) - 1));
            let mut table = DigitTable { digits: [0; DIGITS], levels: 0 };
            for probability in rounded.take_while(|&probability| probability > 0) {
                for bit in ones(probability) {
                    table.digits[DIGITS - 1 - bit] |= 1 << table.levels;
                }
                table.levels += 1;
            }
            table
        };
        let is_symmetric = dynamics == Dynamics::Gibbs || temperature == f64::INFINITY;
        Self { rule: (dynamics, temperature), tables: [0.0, 0.5].map(table), is_symmetric }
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
