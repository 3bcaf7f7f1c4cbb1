//! Compares final states with the stored patterns.

use rayon::prelude::*;

use super::{Ending, Rest, Sampled};
use crate::bits::{BitRows, spin_product};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Pattern,
    Inverse,
    /// A fixed point that is no stored pattern.
    Spurious,
    /// A fixed point of a network that stores no patterns.
    FixedPoint,
    Cycle,
    Unsettled,
}

#[derive(Clone, Copy, Debug)]
pub struct Recall {
    /// The pattern whose overlap is largest in size, and that overlap, (1/d) Σ x_i ξ_i.
    pub nearest: Option<(usize, f64)>,
    /// Only Hopfield dynamics come to rest.
    pub verdict: Option<Verdict>,
}

/// One for each chain.
pub fn recall(sampled: &Sampled, patterns: Option<&BitRows>) -> Vec<Recall> {
    let judge = |chain| {
        let nearest = patterns.and_then(|patterns| nearest(sampled.states.row(chain), patterns));
        Recall { nearest, verdict: sampled.endings.get(chain).map(|ending| verdict(ending, nearest)) }
    };
    (0..sampled.states.rows()).into_par_iter().map(judge).collect()
}

/// Of equal sizes, a positive overlap wins, and then the earlier pattern.
fn nearest(state: &[u64], patterns: &BitRows) -> Option<(usize, f64)> {
    let products = patterns.iter().map(|pattern| spin_product(state, pattern, patterns.width()));
    let (index, product) = products.enumerate().min_by_key(|&(_, product)| (-product.abs(), -product))?;
    Some((index, product as f64 / patterns.width() as f64))
}

fn verdict(ending: &Ending, nearest: Option<(usize, f64)>) -> Verdict {
    match (ending.rest, nearest) {
        (Rest::Cycle, _) => Verdict::Cycle,
        (Rest::Unsettled, _) => Verdict::Unsettled,
        (Rest::FixedPoint, None) => Verdict::FixedPoint,
        (Rest::FixedPoint, Some((_, 1.0))) => Verdict::Pattern,
        (Rest::FixedPoint, Some((_, -1.0))) => Verdict::Inverse,
        (Rest::FixedPoint, Some(_)) => Verdict::Spurious,
    }
}
