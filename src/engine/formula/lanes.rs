//! One f64 for each of sixteen chains. The loops are inlined, and so vectorised at the caller's level.

use std::ops::{Add, AddAssign, Mul, Sub};

use ebmc_core::graph::UnitKind;
use ebmc_core::graph::formula::{Literal, Reading};

use crate::enumeration::exp2_of_negative;
use crate::{VALUE_LANES, Vector};

/// As a mask, it holds 0 and 1.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes(pub [f64; VALUE_LANES]);

impl Lanes {
    pub const ZERO: Self = Self::splat(0.0);
    pub const ONE: Self = Self::splat(1.0);

    #[inline(always)]
    pub const fn splat(value: f64) -> Self {
        Self([value; VALUE_LANES])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> f64) -> Self {
        let mut lanes = Self::ZERO;
        for lane in 0..VALUE_LANES {
            lanes.0[lane] = value(lane);
        }
        lanes
    }

    #[inline(always)]
    pub fn of(values: &Vector) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| values.0[lane].into(),
        )
    }

    #[inline(always)]
    pub fn narrowed(&self) -> Vector {
        let mut values = Vector::ZERO;
        for lane in 0..VALUE_LANES {
            values.0[lane] = self.0[lane] as f32;
        }
        values
    }

    /// The values of a unit that may be a large integer.
    #[inline(always)]
    pub fn decoded(kind: UnitKind, held: &Vector) -> Self {
        if kind.is_large() { Self::of_large(held) } else { Self::of(held) }
    }

    #[inline(always)]
    fn of_large(held: &Vector) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| UnitKind::decode_large(held.0[lane]),
        )
    }

    #[inline(always)]
    pub fn encoded(&self, kind: UnitKind) -> Vector {
        if kind.is_large() { Vector(self.0.map(UnitKind::encode_large)) } else { self.narrowed() }
    }

    #[inline(always)]
    pub fn of_bits(bits: u64) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| if bits & 1 << lane != 0 { 1.0 } else { 0.0 },
        )
    }

    pub fn bits(&self) -> u64 {
        self.0.iter().rev().fold(0, |bits, &lane| bits << 1 | u64::from(lane != 0.0))
    }

    /// The value of a literal, given its unit's.
    #[inline(always)]
    pub fn of_literal(literal: Literal, values: &Vector) -> Self {
        match literal.reading {
            Reading::Value => Self::of(values),
            Reading::LargeValue => Self::of_large(values),
            Reading::Equals(equals) => Self::of(values).test(
                #[inline(always)]
                |value| value == f64::from(equals),
            ),
        }
    }

    /// `weight` times the product of some literals.
    #[inline(always)]
    pub fn of_monomial(weight: f64, literals: &[Literal], values: &[Vector]) -> Self {
        let mut product = Self::splat(weight);
        for &literal in literals {
            product = product * Self::of_literal(literal, &values[literal.unit as usize]);
        }
        product
    }

    #[inline(always)]
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| function(self.0[lane]),
        )
    }

    #[inline(always)]
    pub fn zip(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| function(self.0[lane], other.0[lane]),
        )
    }

    #[inline(always)]
    pub fn test(self, condition: impl Fn(f64) -> bool) -> Self {
        self.map(
            #[inline(always)]
            |value| if condition(value) { 1.0 } else { 0.0 },
        )
    }

    #[inline(always)]
    pub fn test_with(self, other: Self, condition: impl Fn(f64, f64) -> bool) -> Self {
        self.zip(
            other,
            #[inline(always)]
            |a, b| if condition(a, b) { 1.0 } else { 0.0 },
        )
    }

    #[inline(always)]
    pub fn select(self, if_set: Self, otherwise: Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| if self.0[lane] != 0.0 { if_set.0[lane] } else { otherwise.0[lane] },
        )
    }

    /// Whether some lane is not zero. NaN counts, and so may -0.
    #[inline(always)]
    pub fn any(&self) -> bool {
        let mut bits = 0;
        for lane in 0..VALUE_LANES {
            bits |= self.0[lane].to_bits();
        }
        bits != 0
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.map(f64::abs)
    }

    /// Values within `rounding` of 0 become 0.
    #[inline(always)]
    pub fn snapped(self, rounding: f64) -> Self {
        self.map(
            #[inline(always)]
            |value| if value.abs() <= rounding { 0.0 } else { value },
        )
    }

    /// e^x for x ≤ 0. It stops at 2^-500.
    #[inline(always)]
    pub fn exp_of_negative(self) -> Self {
        self.map(
            #[inline(always)]
            |x| exp2_of_negative(x * std::f64::consts::LOG2_E),
        )
    }

    #[inline(always)]
    pub fn power(self, exponent: u32) -> Self {
        let mut power = self;
        for _ in 1..exponent {
            power = power * self;
        }
        power
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $symbol:tt) => {
        impl $trait for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, #[inline(always)] |a, b| a $symbol b)
            }
        }
    };
}

operator!(Add, add, +);
operator!(Sub, sub, -);
operator!(Mul, mul, *);

impl Mul<f64> for Lanes {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        self * Self::splat(factor)
    }
}

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
