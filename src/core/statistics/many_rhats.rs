//! The split R-hat of each of many quantities, less what chance gives the highest of so many.

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

/// How often chance may raise the highest R-hat above its true value.
const FALSE_ALARMS: f64 = 1e-3;
/// Half a chain whose R-hat is 1.05 has this many effective draws. Those that are passed have at least as many.
const EFFECTIVE_DRAWS: f64 = 10.0;

/// The sums of one quantity over the halves of some chains.
#[derive(Clone, Copy, Default)]
pub struct HalfSums {
    pub total: f64,
    /// Of the square of each half's total.
    pub squared_totals: f64,
    pub squares: f64,
    /// The highest value less the lowest.
    pub range: f64,
}

pub struct ManyRhats {
    halves: f64,
    length: f64,
    /// The factor by which the variance between the halves may exceed its expectation.
    quantile: f64,
    /// The longest stay at a rare value, as a fraction of a half.
    excursion: f64,
}

impl ManyRhats {
    /// Each half has `length` draws, which must be at least two.
    pub fn new(quantities: usize, halves: usize, length: usize) -> Self {
        let level = FALSE_ALARMS / quantities.max(1) as f64;
        let halves = halves as f64;
        let length = length as f64;
        let within = halves * (length.min(EFFECTIVE_DRAWS) - 1.0);
        let ratio = FisherSnedecor::new(halves - 1.0, within).expect("both degrees of freedom are positive");
        let mut low = 1.0;
        let mut high = 1e20;
        for _ in 0..20 {
            let middle = f64::sqrt(low * high);
            if ratio.sf(middle) > level {
                low = middle;
            } else {
                high = middle;
            }
        }
        // Stays are exponential, with half the autocorrelation time as their mean.
        let excursion = (-level.ln() / (2.0 * EFFECTIVE_DRAWS) + 1.0 / length).min(1.0);
        Self { halves, length, quantile: high, excursion }
    }

    /// It is at least 1. The F distribution does not hold for a quantity that is nearly always the same, so what one
    /// excursion adds to the variance between the halves is left out too.
    pub fn rhat(&self, sums: HalfSums) -> f64 {
        let Self { halves, length, quantile, excursion } = *self;
        let between = (sums.squared_totals - sums.total.powi(2) / halves) / (halves - 1.0) / length.powi(2);
        let within = (sums.squares - sums.squared_totals / length) / (length - 1.0) / halves;
        let excess = between - (excursion * sums.range).powi(2) / halves;
        if excess > 0.0 { (1.0 - 1.0 / length + excess / within.max(0.0) / quantile).max(1.0).sqrt() } else { 1.0 }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::Key;

    fn sums(halves: impl Iterator<Item = f64>) -> HalfSums {
        halves.fold(HalfSums { range: 1.0, ..HalfSums::default() }, |sums, on| HalfSums {
            total: sums.total + on,
            squared_totals: sums.squared_totals + on * on,
            squares: sums.squares + on,
            ..sums
        })
    }

    /// Each shape may fail once in a thousand tries.
    #[test]
    fn the_highest_of_many_fair_or_rare_bits_is_not_high_by_chance() {
        const BITS: usize = 1000;
        let mut rng = Key::from_seed(1).stream(0);
        for (halves, length) in [(2, 16), (8, 4), (8, 16), (128, 2), (128, 16)] {
            let rhats = ManyRhats::new(BITS, halves, length);
            for bit in 0..BITS {
                let rate = 0.5f64.powi(1 + bit as i32 % 10);
                let on = (0..halves).map(|_| (0..length).filter(|_| rng.random_bool(rate)).count() as f64);
                let rhat = rhats.rhat(sums(on));
                assert!(rhat <= 1.01, "{halves} x {length} at {rate}: {rhat}");
            }
        }
    }

    #[test]
    fn one_chain_that_is_stuck_apart_shows_among_a_million_bits() {
        for halves in [4, 128, 512] {
            let on = (0..halves).map(|half| if half < 2 { 16.0 } else { 0.0 });
            assert_eq!(ManyRhats::new(1_000_000, halves, 16).rhat(sums(on)), f64::INFINITY);
        }
    }
}
