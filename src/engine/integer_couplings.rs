//! Couplings that are small multiples of one step, so that a gap is a count of bits.
//!
//! A coupling of m steps gives a unit |m| *input bits*. Each is the neighbour's state, inverted if m is negative. The
//! unit's gap is step x (the input bits that are set - offset / 2), for a whole number `offset` of its own.
//!
//! A bias may lie between the steps. The offset is then odd, and the gap has a *residual* of under half a step.

use ebmc_core::model::{BitForm, Coupling, PairModel};

/// A gap must be under this many half steps.
const MAX_OFFSET: f64 = 126.0;
/// The most steps in a coupling, on average.
const MAX_MEAN_MULTIPLE: f64 = 3.0;
/// The most sets of units whose gaps end in different fractions of a step.
pub const MAX_CLASSES: usize = 8;

pub struct IntegerCouplings {
    pub step: f64,
    pub offsets: Vec<i8>,
    /// For each unit: 0 if its offset is even, 1 if it is odd, and from 2 on if it has a residual.
    pub classes: Vec<u8>,
    /// For each class, in steps.
    pub residuals: Vec<f64>,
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
        let mut couplings =
            Self { step, offsets: Vec::new(), classes: Vec::new(), residuals: vec![0.0; 2], bits, count };
        for ([bits, negative], linear) in counts.into_iter().zip(&form.linear) {
            let (offset, class) = couplings.classify(2.0 * (f64::from(negative) - linear / step), bits.into())?;
            couplings.offsets.push(offset);
            couplings.classes.push(class);
        }
        Some(couplings)
    }

    /// A unit's offset and class, given its offset as a real number.
    #[inline]
    fn classify(&mut self, exact: f64, bits: f64) -> Option<(i8, u8)> {
        let is_narrow = |offset: f64| offset.abs() < MAX_OFFSET && (2.0 * bits - offset).abs() < MAX_OFFSET;
        let whole = (exact + 0.5f64.copysign(exact)) as i8;
        if (exact - f64::from(whole)).abs() <= tolerance(bits) {
            return is_narrow(exact).then_some((whole, whole as u8 % 2));
        }
        let odd = 2.0 * (exact / 2.0).floor() + 1.0;
        let residual = (odd - exact) / 2.0;
        let is_same = |&class: &usize| (self.residuals[class] - residual).abs() <= tolerance(bits);
        let class = (2..self.residuals.len()).find(is_same).unwrap_or_else(|| {
            self.residuals.push(residual);
            self.residuals.len() - 1
        });
        (is_narrow(odd) && class < MAX_CLASSES).then_some((odd as i8, class as u8))
    }

    /// How far off a gap may be.
    pub fn error(&self) -> f64 {
        let most_bits = self.bits.iter().copied().max().unwrap_or(0);
        if self.has_residuals() { tolerance(most_bits.into()) * self.step } else { 0.0 }
    }

    pub fn has_residuals(&self) -> bool {
        self.residuals.len() > 2
    }

    /// For each class with a residual, the number of its units.
    pub fn units_with_residuals(&self) -> impl Iterator<Item = f64> {
        (2..self.residuals.len() as u8).map(|class| self.classes.iter().filter(|&&own| own == class).count() as f64)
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

/// In steps. It allows for the rounding of f64 in one product, and in a sum of `bits` terms.
fn tolerance(bits: f64) -> f64 {
    1e-15 * (1.0 + bits).powi(2)
}
