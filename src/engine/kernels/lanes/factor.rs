//! A monomial of spins and bits, as bit operations on all the chains at once.
//!
//! A product of spins is a parity, and a product of tests is a conjunction.

use ebmc_core::graph::formula::{Literal, Monomial};
use ebmc_core::graph::{Graph, UnitKind};
use smallvec::SmallVec;

/// A unit's bit, or its negation: twice the unit's number, plus 1 if it is negated.
pub type Bit = u32;

/// The bit that is set where a literal is 1.
#[inline(always)]
pub fn bit_of(test: &Literal) -> Bit {
    2 * test.unit + u32::from(test.at(1.0) == 0.0)
}

/// The lanes in which a bit is set, given those in which its unit is on.
#[inline(always)]
pub fn lanes_of(bit: Bit, is_on: u64) -> u64 {
    is_on ^ u64::from(bit % 2).wrapping_neg()
}

/// A weight that counts where every bit of `all` is set, and an odd number of those of `odd` if it has any.
#[derive(Clone, Default)]
pub struct Factor<W> {
    pub weight: W,
    pub all: SmallVec<[Bit; 4]>,
    pub odd: SmallVec<[Bit; 4]>,
}

impl<W> Factor<W> {
    /// The lanes in which it counts.
    #[inline(always)]
    pub fn mask(&self, lanes: impl Fn(Bit) -> u64) -> u64 {
        let mut mask = if self.odd.is_empty() { u64::MAX } else { 0 };
        for &bit in &self.odd {
            mask ^= lanes(bit);
        }
        for &bit in &self.all {
            mask &= lanes(bit);
        }
        mask
    }
}

/// What a monomial adds to the gap of the unit of one of its literals. The constant part is returned.
pub fn add_gap(graph: &Graph, monomial: &Monomial, own: &Literal, factors: &mut Vec<Factor<f64>>) -> f64 {
    let is_sign =
        |literal: &&Literal| literal.equals().is_none() && graph.kind_of(literal.unit as usize) == UnitKind::Spin;
    let others = monomial.literals.iter().filter(|&other| other != own);
    let weight = monomial.weight * (own.at(graph.kind_of(own.unit as usize).low()) - own.at(1.0));
    let all: SmallVec<_> = others.clone().filter(|other| !is_sign(other)).map(bit_of).collect();
    // A product of spins is 1, less 2 if an odd number of them are off.
    let odd: SmallVec<_> = others.filter(is_sign).map(|spin| 2 * spin.unit + 1).collect();
    if !odd.is_empty() {
        factors.push(Factor { weight: -2.0 * weight, all: all.clone(), odd });
    }
    if all.is_empty() {
        return weight;
    }
    factors.push(Factor { weight, all, odd: SmallVec::new() });
    0.0
}
