//! Arithmetic with about twice the digits of f64, so that a huge term does not swallow a small one.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};

/// f64 holds every whole number up to this.
pub const MAX_WHOLE: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Whether it is a whole number within the range of `i64`. At the lowest vector level, `fract` would be a call.
#[inline(always)]
pub fn is_whole(value: f64) -> bool {
    value == (value as i64) as f64
}

/// a + b as f64 rounds it, and what that leaves out (Knuth's two-sum).
#[inline(always)]
pub fn two_sum<T: Copy + Add<Output = T> + Sub<Output = T>>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    let added = sum - a;
    (sum, (a - (sum - added)) + (b - added))
}

/// A sum that keeps what its additions round away. A sum of whole numbers is exact.
#[derive(Clone, Copy, Debug, Default)]
pub struct CompensatedSum {
    sum: f64,
    remainder: f64,
}

impl CompensatedSum {
    pub fn of(terms: impl IntoIterator<Item = f64>) -> Self {
        let mut total = Self::default();
        terms.into_iter().for_each(|term| total.add(term));
        total
    }

    #[inline(always)]
    pub fn add(&mut self, term: f64) {
        let (sum, remainder) = two_sum(self.sum, term);
        self.sum = sum;
        self.remainder += remainder;
    }

    #[inline(always)]
    pub fn value(self) -> f64 {
        if self.sum.is_finite() { self.sum + self.remainder } else { self.sum }
    }

    /// The nearest f64, and what is left.
    #[inline]
    pub fn parts(self) -> [f64; 2] {
        let precise = Precise::new(self.sum, self.remainder, 0.0);
        [precise.high, precise.low]
    }
}

/// The number `high + low`, which is within `error` of the true one.
#[derive(Clone, Copy, Debug)]
pub struct Precise {
    high: f64,
    low: f64,
    pub error: f64,
}

impl Precise {
    #[inline]
    pub const fn exactly(value: f64) -> Self {
        Self { high: value, low: 0.0, error: 0.0 }
    }

    /// A coefficient, which may have been rounded unless it is a whole number below 2^53.
    #[inline]
    pub fn coefficient(value: f64) -> Self {
        Self::within(value, Self::error_of_coefficient(value))
    }

    #[inline(always)]
    pub fn error_of_coefficient(value: f64) -> f64 {
        let is_exact = value.abs() < MAX_WHOLE && is_whole(value);
        if is_exact { 0.0 } else { f64::EPSILON * value.abs() }
    }

    #[inline]
    pub const fn within(value: f64, error: f64) -> Self {
        Self { high: value, low: 0.0, error }
    }

    #[inline]
    pub fn of_sum(sum: CompensatedSum, error: f64) -> Self {
        Self::new(sum.sum, sum.remainder, error)
    }

    fn new(high: f64, low: f64, error: f64) -> Self {
        if !high.is_finite() {
            return Self::exactly(high);
        }
        let (high, low) = two_sum(high, low);
        Self { high, low, error }
    }

    /// The nearest f64.
    #[inline]
    pub fn value(self) -> f64 {
        self.high
    }

    /// How far [`value`](Self::value) may be from the true number.
    #[inline]
    pub fn error_of_value(self) -> f64 {
        self.error + self.low.abs()
    }

    #[inline]
    pub fn abs(self) -> Self {
        if self.high < 0.0 { -self } else { self }
    }
}

impl Add for Precise {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (high, carried) = two_sum(self.high, other.high);
        let (low, first_lost) = two_sum(self.low, other.low);
        let (low, second_lost) = two_sum(low, carried);
        Self::new(high, low, self.error + other.error + first_lost.abs() + second_lost.abs())
    }
}

impl Neg for Precise {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low, ..self }
    }
}

impl Sub for Precise {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Precise {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let high = self.high * other.high;
        let cross_terms = [self.high * other.low, self.low * other.high];
        let low = self.high.mul_add(other.high, -high) + (cross_terms[0] + cross_terms[1]);
        let own_error = 4.0 * f64::EPSILON * (cross_terms[0].abs() + cross_terms[1].abs());
        let inherited = self.error * (other.high.abs() + other.error) + other.error * self.high.abs();
        Self::new(high, low, own_error + inherited)
    }
}

/// The errors take no part.
impl PartialEq for Precise {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Precise {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self.high, self.low).partial_cmp(&(other.high, other.low))
    }
}

/// A sum whose largest term has this size. If the terms cancel, it becomes any decimal that is within their rounding,
/// so that 100.1 - 100 is 0.1.
#[inline]
pub fn as_decimal(sum: f64, largest: f64) -> f64 {
    if is_whole(sum) || !(sum.abs() < largest / 2.0 && largest < 1e12) {
        return sum;
    }
    // Only one number in a hundred is that near to a multiple of 1 / scale by chance.
    let rounding = f64::EPSILON * largest;
    let scale = 10f64.powi((0.005 / rounding).log10().floor().min(22.0) as i32);
    let decimal = (sum * scale).round() / scale;
    if (decimal - sum).abs() <= rounding && decimal != 0.0 { decimal } else { sum }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_numbers_beyond_f64_add_and_multiply_exactly() {
        let large = Precise::coefficient(MAX_WHOLE - 1.0);
        let one = Precise::exactly(1.0);
        let difference = large * large - (large + one) * (large - one);
        assert_eq!((difference.value(), difference.error), (1.0, 0.0));
        assert!(large + large + one > large + large);
        assert_eq!(CompensatedSum::of([1e17, 3.0, -1e17]).value(), 3.0);
    }

    #[test]
    fn decimals_that_cancel_leave_a_decimal() {
        assert_eq!([as_decimal(100.1 - 100.0, 100.1), as_decimal(50000000.04 - 5e7, 5e7)], [0.1, 0.04]);
        assert_eq!(as_decimal(1.0 - 2.0 / 3.0, 1.0), 1.0 - 2.0 / 3.0);
        assert_eq!(as_decimal(f64::EPSILON, 1.0), f64::EPSILON);
    }
}
