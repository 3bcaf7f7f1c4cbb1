//! Interval arithmetic: the values that a formula can take.

use super::operators::{Binary, Unary, log_sum_exp};
use crate::graph::domain::{Domain, Finite, Interval};
use crate::graph::layer::UnitKind;
use crate::precise::is_whole;

/// If both ends are finite, the value is never NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub low: f64,
    pub high: f64,
    pub is_whole: bool,
}

impl Bounds {
    pub const ANY: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY, is_whole: false };
    pub const BIT: Self = Self { low: 0.0, high: 1.0, is_whole: true };

    pub fn exactly(value: f64) -> Self {
        Self { low: value, high: value, is_whole: is_whole(value) }
    }

    pub fn of_unit(kind: UnitKind) -> Self {
        match kind.domain() {
            Domain::Finite(domain) => Self::of_finite(domain),
            Domain::Interval(Interval { low, high, is_whole }) => Self { low, high, is_whole },
            Domain::Real => Self::ANY,
        }
    }

    pub fn of_finite(domain: Finite) -> Self {
        let [low, high] = domain.ends();
        Self { low, high, is_whole: true }
    }

    pub fn covering(values: impl IntoIterator<Item = f64>, is_whole: bool) -> Self {
        let mut bounds = Self { low: f64::INFINITY, high: f64::NEG_INFINITY, is_whole };
        for value in values {
            if !value.is_finite() {
                return Self::ANY;
            }
            bounds.low = bounds.low.min(value);
            bounds.high = bounds.high.max(value);
        }
        bounds
    }

    pub fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    pub fn is_bit(self) -> bool {
        self.is_whole && self.low >= 0.0 && self.high <= 1.0
    }

    /// The whole numbers within bounds that are finite, and not negative.
    pub fn indices(self) -> std::ops::RangeInclusive<usize> {
        self.low as usize..=self.high as usize
    }

    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// A sum that is kept up to date may miss 0 by this much, and a `sqrt` or a `ln` of it would then be far out.
    #[inline]
    pub fn rounding_near_zero(self) -> f64 {
        if self.is_whole || !self.is_finite() { 0.0 } else { 64.0 * f64::EPSILON * self.magnitude() }
    }

    pub fn plus(self, other: Self) -> Self {
        Self::covering([self.low + other.low, self.high + other.high], self.is_whole && other.is_whole)
    }

    #[inline]
    pub fn times(self, other: Self) -> Self {
        if self == Self::BIT && other == Self::BIT {
            return self;
        }
        Self::covering(self.corners(other).map(|(a, b)| a * b), self.is_whole && other.is_whole)
    }

    /// Of ln Σ exp(term).
    pub fn log_sum_exp(terms: impl Iterator<Item = Self> + Clone) -> Self {
        let low = log_sum_exp(terms.clone().map(|term| term.low));
        let high = log_sum_exp(terms.map(|term| term.high));
        Self::covering([low, high], false)
    }

    fn corners(self, other: Self) -> [(f64, f64); 4] {
        [(self.low, other.low), (self.low, other.high), (self.high, other.low), (self.high, other.high)]
    }

    fn holds_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    pub fn unary(self, function: Unary) -> Self {
        let ends = [self.low, self.high].map(|end| function.apply(end));
        match function {
            _ if !self.is_finite() => Self::ANY,
            Unary::Abs => Self::covering(ends.into_iter().chain(self.holds_zero().then_some(0.0)), self.is_whole),
            Unary::Floor | Unary::Round => Self::covering(ends, true),
            Unary::Sqrt | Unary::Ln | Unary::Exp => Self::covering(ends, false),
            Unary::Sin | Unary::Cos => Self::covering([-1.0, 1.0], false),
        }
    }

    pub fn binary(self, function: Binary, other: Self) -> Self {
        let corners = self.corners(other).map(|(a, b)| function.apply(a, b));
        let is_whole = self.is_whole && other.is_whole;
        match function {
            _ if !(self.is_finite() && other.is_finite()) => Self::ANY,
            Binary::Divide | Binary::Modulo if other.holds_zero() => Self::ANY,
            Binary::Divide => Self::covering(corners, false),
            Binary::Modulo if self.low >= 0.0 && self.high < other.low => self,
            Binary::Modulo => {
                let divisor = if other.low > 0.0 { other.high } else { other.low };
                Self::covering([0.0, divisor - if is_whole { divisor.signum() } else { 0.0 }], is_whole)
            }
            Binary::Min | Binary::Max | Binary::Where => Self::covering(corners, is_whole),
            Binary::Power if self.low >= 0.0 => Self::covering(corners, is_whole && other.low >= 0.0),
            Binary::Power if !other.is_whole || other.low < 0.0 => Self::ANY,
            Binary::Power if other.low == other.high => {
                Self::covering(corners.into_iter().chain(self.holds_zero().then_some(0.0)), is_whole)
            }
            Binary::Power => {
                let largest = self.magnitude().powf(other.high).max(1.0);
                Self::covering([-largest, largest], is_whole)
            }
        }
    }
}
