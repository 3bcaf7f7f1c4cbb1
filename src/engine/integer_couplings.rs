//! Couplings that are small multiples of one step, so that a gap is a count of bits.
//!
//! A coupling of m steps gives a unit |m| *input bits*. Each is the neighbour's state, inverted if m is negative. The
//! unit's gap is step x (the input bits that are set - offset / 2), for a whole number `offset` of its own.

use ebmc_core::model::{BitForm, Coupling, PairModel};

/// The most steps that a gap may span.
const MAX_MARGIN: i32 = 63;
/// The most steps in a coupling, on average.
const MAX_MEAN_MULTIPLE: f64 = 3.0;

pub struct IntegerCouplings {
    pub step: f64,
    pub offsets: Vec<i8>,
    /// Each unit's number of input bits.
    pub bits: Vec<u8>,
    /// The number of input bits, over all the units.
    pub count: usize,
}

impl IntegerCouplings {
    /// A quick test, which allows for the factor of up to 4 between the couplings of spins and of bits.
    pub fn are_possible(model: &PairModel) -> bool {
        let sizes =
            model.couplings.iter().flat_map(Coupling::values).map(|weight| weight.abs()).filter(|&size| size > 0.0);
        let (min, sum, count) =
            sizes.fold((f64::INFINITY, 0.0, 0.0), |(min, sum, count), size| (size.min(min), sum + size, count + 1.0));
        sum <= 4.0 * MAX_MEAN_MULTIPLE * min * count
    }

    pub fn of(form: &BitForm) -> Option<Self> {
        let mut step = f64::INFINITY;
        let mut edges = 0usize;
        form.for_each_edge(|_, _, coupling| {
            if coupling.abs() < step {
                step = coupling.abs();
            }
            edges += 1;
        });
        // For each unit: its input bits, and those of them that are inverted. A count that saturates is far too wide.
        let mut counts = vec![[0u8; 2]; form.units()];
        let mut is_integer = edges > 0;
        form.for_each_edge(|i, j, coupling| {
            let multiple = if coupling.abs() == step { 1 } else { (coupling.abs() / step + 0.5) as u8 };
            is_integer &= (coupling.abs() - f64::from(multiple) * step).abs() <= 1e-15 * coupling.abs();
            for unit in [i, j] {
                let [bits, negative] = counts[unit];
                counts[unit] =
                    [bits.saturating_add(multiple), negative.saturating_add(multiple * u8::from(coupling < 0.0))];
            }
        });
        let bits: Vec<u8> = counts.iter().map(|&[bits, _]| bits).collect();
        let count: usize = bits.iter().map(|&bits| usize::from(bits)).sum();
        if !is_integer || count as f64 > 2.0 * MAX_MEAN_MULTIPLE * edges as f64 {
            return None;
        }
        let counts = counts.into_iter().map(|counts| counts.map(f64::from));
        // The tolerances allow for the rounding of f64 in one product, and in a sum of `bits` terms.
        let offset = |([bits, negative], linear): ([f64; 2], &f64)| {
            let exact = 2.0 * (negative - linear / step);
            let is_narrow = exact.abs().max((2.0 * bits - exact).abs()) < f64::from(2 * MAX_MARGIN);
            let whole = (exact + 0.5f64.copysign(exact)) as i8;
            (is_narrow && (exact - f64::from(whole)).abs() <= 1e-15 * (1.0 + bits).powi(2)).then_some(whole)
        };
        let offsets = counts.zip(&form.linear).map(offset).collect::<Option<_>>()?;
        Some(Self { step, offsets, bits, count })
    }

    /// One more than the most whole steps that a unit's gap can have.
    pub fn levels(&self, unit: usize) -> u8 {
        let offset = i32::from(self.offsets[unit]);
        1 + (offset.abs().max((2 * i32::from(self.bits[unit]) - offset).abs()) / 2) as u8
    }

    /// Visits each pair of units once for each step of their coupling, and says whether it is negative.
    pub fn for_each(&self, form: &BitForm, mut visit: impl FnMut(usize, usize, bool)) {
        form.for_each_edge(
            #[inline(always)]
            |i, j, coupling| {
                let mut left = coupling.abs();
                while left > self.step / 2.0 {
                    visit(i, j, coupling < 0.0);
                    left -= self.step;
                }
            },
        );
    }
}
