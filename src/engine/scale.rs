//! The unit in which a kernel holds the weights as f32.
//!
//! Integer, decimal and Hebbian weights are whole multiples of some step. Held as counts of that step they add without
//! rounding, so a zero field is exactly zero and cached fields never drift.

use ebmc_core::model::BitForm;

/// f32 holds every integer up to this.
const MAX_EXACT_INTEGER: f64 = (1u32 << 24) as f64;

/// A ratio counts as an integer if it is this close to one, relatively: a few roundings of f64.
const TOLERANCE: f64 = 16.0 * f64::EPSILON;

/// Cached fields that are not exact are recomputed after this many passes.
pub const REFRESH_INTERVAL: usize = 100;

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// The energy that 1.0 stands for.
    pub step: f64,
    /// How far off a gap may be, in steps. `None` if gaps are exact.
    pub rounding: Option<f32>,
    /// Whether every gap is a whole number of steps that fits an `i8`.
    pub fits_i8: bool,
    /// Whether every gap and coupling is a whole number of steps that fits an `i16`.
    pub fits_i16: bool,
    /// The error of one gap, in energy, without the safety margin of `rounding`.
    pub likely_error: f64,
}

/// The sizes of one unit's gap, which is a constant plus terms that are each on or off.
#[derive(Clone, Copy)]
pub struct GapRange {
    lowest: f64,
    highest: f64,
    constant: f32,
    terms: f32,
    squares: f64,
}

impl GapRange {
    pub fn of(constant: f64) -> Self {
        Self { lowest: constant, highest: constant, constant: constant as f32, terms: 1.0, squares: 0.0 }
    }

    #[inline(always)]
    pub fn add(&mut self, term: f64) {
        self.lowest += if term < 0.0 { term } else { 0.0 };
        self.highest += if term > 0.0 { term } else { 0.0 };
        self.terms += 1.0;
        self.squares += term * term;
    }

    /// Each addition errs by 2^-24 of the partial sum, and n such errors add like a random walk.
    fn likely_error(&self) -> f64 {
        let all_off = f64::from(self.constant);
        let all_on = self.lowest + self.highest - all_off;
        f64::from(self.terms).sqrt() * (all_off.abs().max(all_on.abs()) + self.squares.sqrt()) / MAX_EXACT_INTEGER
    }
}

impl Scale {
    pub fn of(form: &BitForm) -> Self {
        let mut units: Vec<GapRange> = form.linear.iter().copied().map(GapRange::of).collect();
        form.for_each_edge(|i, j, coupling| {
            units[i].add(coupling);
            units[j].add(coupling);
        });
        // The gaps of spins are twice their fields.
        let span = form.model.graph.layers.iter().map(|layer| layer.kind.span()).fold(f64::INFINITY, f64::min);
        Self::of_gaps(&units, span, |common| {
            form.model.for_each_edge(|_, _, weight| common.include(weight));
            for &bias in &form.model.bias {
                common.include(bias);
            }
        })
    }

    /// The terms of the gaps are whole multiples of `span` times the values that `values` includes.
    pub fn of_gaps(units: &[GapRange], span: f64, values: impl FnOnce(&mut CommonStep)) -> Self {
        let max_gap = max_gap(units);
        // Every partial sum is a gap, and every coupling is the difference of two.
        let max_range = 2.0 * max_gap;
        let mut common = CommonStep { first: 0.0, parts: 1.0, min_step: max_range / span / MAX_EXACT_INTEGER };
        values(&mut common);
        if let Some(step) = common.step().map(|step| step * span) {
            let fits_i8 = (max_gap / step).round() <= i8::MAX.into();
            let fits_i16 = (max_range / step).round() <= i16::MAX.into();
            return Self { fits_i8, fits_i16, ..Self::exact(step) };
        }
        Self::rounded(units)
    }

    /// For gaps whose terms have no common step.
    pub fn rounded(units: &[GapRange]) -> Self {
        let max_gap = max_gap(units).max(f64::MIN_POSITIVE);
        let terms = units.iter().fold(0f64, |max, unit| max.max(unit.terms.into()));
        // Each addition errs by at most 2^-24 of the widest gap. n such errors add like a random walk,
        // so 8 √n of them is a safe bound.
        let step = (2.0 * max_gap).log2().ceil().exp2();
        let additions = terms * (REFRESH_INTERVAL + 1) as f64;
        let rounding = 8.0 * additions.sqrt() * max_gap / step / MAX_EXACT_INTEGER;
        let likely_error = units.iter().map(GapRange::likely_error).fold(0.0, f64::max);
        Self { rounding: Some(rounding as f32), likely_error, ..Self::exact(step) }
    }

    /// For gaps that are exact integer multiples of `step`.
    pub fn exact(step: f64) -> Self {
        Self { step, rounding: None, fits_i8: false, fits_i16: false, likely_error: 0.0 }
    }

    #[inline]
    pub fn apply(&self, energy: f64) -> f32 {
        let steps = energy / self.step;
        if self.rounding.is_none() { (steps + 0.5f64.copysign(steps)) as i64 as f32 } else { steps as f32 }
    }
}

fn max_gap(units: &[GapRange]) -> f64 {
    units.iter().fold(0.0, |max_gap, unit| max_gap.max(-unit.lowest).max(unit.highest))
}

/// Whether the kernels sum this model's gaps without rounding, and so find every tie.
pub fn has_exact_gaps(form: &BitForm) -> bool {
    Scale::of(form).rounding.is_none()
}

/// The largest step, `first / parts`, that divides every value so far.
pub struct CommonStep {
    first: f64,
    parts: f64,
    /// A step finer than this would not keep the sums exact.
    min_step: f64,
}

impl CommonStep {
    fn step(&self) -> Option<f64> {
        if self.first == 0.0 {
            return Some(1.0);
        }
        let step = self.first / self.parts;
        (step >= self.min_step && step > 0.0).then_some(step)
    }

    #[inline]
    pub fn include(&mut self, value: f64) {
        if self.first == 0.0 {
            self.first = value.abs();
        } else if self.parts.is_finite() && value != 0.0 && value.abs() != self.first {
            self.parts *= denominator(value.abs() / self.first * self.parts);
            if self.step().is_none() {
                self.parts = f64::INFINITY;
            }
        }
    }
}

/// The denominator of `ratio` as a reduced fraction, by continued fractions; ∞ if it is too large to use.
fn denominator(ratio: f64) -> f64 {
    let mut previous = 0.0;
    let mut current = 1.0;
    let mut rest = ratio;
    while current <= MAX_EXACT_INTEGER {
        let product = ratio * current;
        if (product - (product + 0.5) as u64 as f64).abs() <= TOLERANCE * product {
            return current;
        }
        rest = rest.fract().recip();
        (previous, current) = (current, rest.floor() * current + previous);
    }
    f64::INFINITY
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step_of(values: &[f64]) -> Option<f64> {
        let mut common = CommonStep { first: 0.0, parts: 1.0, min_step: 1e-6 };
        for &value in values {
            common.include(value);
        }
        common.step()
    }

    #[test]
    fn finds_the_step_of_integer_decimal_and_hebbian_weights() {
        assert_eq!(step_of(&[6.0, -9.0, 0.0, 21.0]), Some(3.0));
        // A step is one value divided by an integer, so it is within two roundings.
        let is_near = |step: Option<f64>, exact: f64| (step.unwrap() / exact - 1.0).abs() <= 2.0 * f64::EPSILON;
        assert!(is_near(step_of(&[0.3, 0.25, -1.1]), 0.05));
        assert!(is_near(step_of(&[35.0 / 777.0, -14.0 / 777.0, 5.0 / 777.0]), 1.0 / 777.0));
        assert_eq!(step_of(&[1.0, 2f64.sqrt()]), None);
        assert_eq!(step_of(&[1.0, 1e-9]), None);
    }
}
