//! Sums of products of literals.

use smallvec::SmallVec;

use super::bounds::Bounds;
use super::resolution::Resolution;
use crate::graph::layer::{Layer, UnitKind};
use crate::precise::CompensatedSum;

/// A unit's value, or whether it has some value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Literal {
    pub unit: u32,
    pub reading: Reading,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    #[default]
    Value,
    /// The value of a [large](UnitKind::is_large) integer, which a kernel must decode.
    LargeValue,
    Equals(i16),
}

impl Literal {
    #[inline]
    pub fn value_of(unit: u32, kind: UnitKind) -> Self {
        Self { unit, reading: if kind.is_large() { Reading::LargeValue } else { Reading::Value } }
    }

    /// A bit is its own test for 1.
    #[inline]
    pub fn test(unit: u32, kind: UnitKind, value: f64) -> Self {
        let is_own_test = kind == UnitKind::Binary && value == 1.0;
        Self { unit, reading: if is_own_test { Reading::Value } else { Reading::Equals(value as i16) } }
    }

    /// The value that it tests for, if it is a test.
    #[inline(always)]
    pub fn equals(self) -> Option<i16> {
        if let Reading::Equals(value) = self.reading { Some(value) } else { None }
    }

    /// Its value, given the unit's.
    #[inline]
    pub fn at(self, value: f64) -> f64 {
        self.equals().map_or(value, |equals| f64::from(f64::from(equals) == value))
    }
}

/// The literals are in order, and only a gaussian unit may have more than one.
#[derive(Clone, Debug)]
pub struct Monomial {
    pub weight: f64,
    pub literals: SmallVec<[Literal; 3]>,
}

impl Monomial {
    #[inline]
    pub fn pair(weight: f64, a: Literal, b: Literal) -> Self {
        Self { weight, literals: SmallVec::from_buf_and_len([a.min(b), a.max(b), Literal::default()], 2) }
    }

    pub fn new(weight: f64, literals: impl IntoIterator<Item = Literal>) -> Self {
        let mut literals: SmallVec<_> = literals.into_iter().collect();
        literals.sort_unstable();
        Self { weight, literals }
    }

    #[inline]
    pub fn degree(&self) -> usize {
        self.literals.len()
    }

    /// The largest size that the product of its literals can have. An unbounded value counts as 1.
    pub fn reach(&self, layers: &[Layer]) -> f64 {
        let values = self.literals.iter().filter(|literal| literal.equals().is_none());
        values.map(|literal| Layer::of_unit(layers, literal.unit as usize).kind.reach()).product()
    }

    pub fn bounds(&self, layers: &[Layer]) -> Bounds {
        let of_literal = |literal: &Literal| match literal.equals() {
            Some(_) => Bounds::BIT,
            None => Bounds::of_unit(Layer::of_unit(layers, literal.unit as usize).kind),
        };
        self.literals.iter().map(of_literal).fold(Bounds::exactly(self.weight), Bounds::times)
    }

    /// Whether a real unit or an angle is in it.
    pub fn is_continuous(&self, layers: &[Layer]) -> bool {
        self.literals.iter().any(|literal| Layer::of_unit(layers, literal.unit as usize).kind.is_continuous())
    }

    /// How much a monomial of one spin or bit rises when that turns on.
    pub fn rise(&self, kind: UnitKind) -> f64 {
        self.weight * (self.literals[0].at(1.0) - self.literals[0].at(kind.low()))
    }

    /// `None` if it would hold the square of a class or of a number, which is no literal.
    pub fn times(&self, other: &Self, kind_of: impl Fn(u32) -> UnitKind) -> Option<Self> {
        if let (&[a], &[b]) = (&self.literals[..], &other.literals[..])
            && a.unit != b.unit
        {
            return Some(Self::pair(self.weight * other.weight, a, b));
        }
        let mut product = Self { weight: self.weight * other.weight, literals: SmallVec::from_slice(&self.literals) };
        for &new in &other.literals {
            let index = product.literals.partition_point(|literal| literal.unit < new.unit);
            let Some(old) = product.literals.get_mut(index).filter(|old| old.unit == new.unit) else {
                product.literals.insert(index, new);
                continue;
            };
            match (old.equals(), new.equals(), kind_of(new.unit)) {
                (Some(value), ..) => product.weight *= new.at(value.into()),
                (None, Some(value), _) => {
                    product.weight *= f64::from(value);
                    *old = new;
                }
                (None, None, UnitKind::Binary) => {}
                (None, None, UnitKind::Spin) => _ = product.literals.remove(index),
                (None, None, UnitKind::Gaussian) => product.literals.insert(index, new),
                (None, None, _) => return None,
            }
        }
        Some(product)
    }
}

/// Adds up the monomials that have the same literals, and drops those that come to zero. What a huge weight would
/// swallow of a small one stays beside it, as a second monomial.
pub fn merge(monomials: &mut Vec<Monomial>) {
    /// Up to this, only the last digits of real numbers are lost.
    const MAX_LOSS: f64 = 1e-6;
    monomials.sort_by(|a, b| a.literals.cmp(&b.literals));
    for same in monomials.chunk_by_mut(|a, b| a.literals == b.literals).filter(|same| same.len() > 1) {
        let weights = same.iter().map(|monomial| monomial.weight);
        let plain: f64 = weights.clone().sum();
        let [sum, remainder] = CompensatedSum::of(weights).parts();
        for monomial in same.iter_mut() {
            monomial.weight = 0.0;
        }
        if (sum - plain + remainder).abs() > MAX_LOSS {
            same[0].weight = sum;
            same[1].weight = remainder;
        } else {
            same[0].weight = plain;
        }
    }
    monomials.retain(|monomial| monomial.weight != 0.0);
}

/// That of a polynomial's monomials, with its constant.
pub fn resolution_of(polynomial: &[Monomial], layers: &[Layer]) -> Resolution {
    let of_term = |term: &Monomial| match term.is_continuous(layers) {
        true => Resolution::of_real(term.weight.abs() * term.reach(layers)),
        false => Resolution::of_term(term.weight, term.reach(layers)),
    };
    polynomial.iter().map(of_term).fold(Resolution::default(), Resolution::plus)
}
