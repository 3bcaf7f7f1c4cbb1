//! Units on their own, given the fields or the means of their slots.

use std::f64::consts::TAU;

use super::PairWeights;
use crate::graph::formula::{Literal, Monomial, Terms};
use crate::graph::{Conditional, Finite, Layer, UnitKind};

/// ln Σ exp(field · value) over the unit's states, or the integral for a gaussian. Replaces the fields with the means.
pub fn sum_out(kind: UnitKind, slots: &mut [f64]) -> f64 {
    match kind.conditional() {
        Conditional::Normal => sum_out_gaussian(1.0, &mut slots[0]),
        Conditional::Categorical => {
            let largest = slots.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            for slot in slots.iter_mut() {
                *slot = (*slot - largest).exp();
            }
            let total: f64 = slots.iter().sum();
            for slot in slots.iter_mut() {
                *slot /= total;
            }
            largest + total.ln()
        }
        Conditional::Bernoulli => {
            let (larger, total) = sum_out_two_valued(kind.expect_finite(), &mut slots[0]);
            larger + total.ln()
        }
    }
}

/// The same for a gaussian of any precision.
pub fn sum_out_gaussian(precision: f64, slot: &mut f64) -> f64 {
    let field = *slot;
    *slot /= precision;
    (field * *slot + (TAU / precision).ln()) / 2.0
}

/// The same for a spin or a bit, as a + ln b with b in (1, 2], so that many units can share one logarithm.
#[inline]
pub fn sum_out_two_valued(domain: Finite, slot: &mut f64) -> (f64, f64) {
    let field = *slot;
    let low = domain.value_of(0);
    let odds = (-domain.step() * field.abs()).exp();
    *slot = low + domain.step() * if field > 0.0 { 1.0 } else { odds } / (1.0 + odds);
    (field.max(low * field), 1.0 + odds)
}

/// The entropy of a unit with these means. A gaussian's omits ½, which cancels the T/2 that its variance adds to E.
pub fn mean_field_entropy(kind: UnitKind, means: &[f64], temperature: f64) -> f64 {
    let entropy_term = |probability: f64| if probability > 0.0 { -probability * probability.ln() } else { 0.0 };
    match kind.conditional() {
        Conditional::Normal => (TAU * temperature).ln() / 2.0,
        Conditional::Categorical => means.iter().copied().map(entropy_term).sum(),
        Conditional::Bernoulli => {
            entropy_term((means[0] - kind.low()) / kind.span()) + entropy_term((1.0 - means[0]) / kind.span())
        }
    }
}

/// The mean of a polynomial over independent units with these means for their slots, as under mean field. A gaussian's
/// variance is T over its precision. NaN for other terms, and for a gaussian's higher powers.
pub fn independent_mean(weights: &PairWeights, terms: &Terms, means: &[f64], temperature: f64) -> f64 {
    let of_unit = |literals: &[Literal]| {
        let unit = literals[0].unit as usize;
        let layer = Layer::of_unit(&weights.graph.layers, unit);
        let slots = layer.slots_of(unit);
        let kind = layer.kind;
        match (kind, &means[slots.clone()], literals) {
            (UnitKind::Gaussian, [mean], [_]) => *mean,
            (UnitKind::Gaussian, [mean], [_, _]) => mean * mean + temperature / weights.precision(slots.start),
            (UnitKind::Spin | UnitKind::Binary, [mean], [literal]) => {
                let on = (mean - kind.low()) / kind.span();
                on * literal.at(1.0) + (1.0 - on) * literal.at(kind.low())
            }
            (UnitKind::Categorical(_), classes, [literal]) => {
                classes.iter().zip(0..).map(|(p, class)| p * literal.at(class.into())).sum()
            }
            _ => f64::NAN,
        }
    };
    let of_monomial =
        |term: &Monomial| term.weight * term.literals.chunk_by(|a, b| a.unit == b.unit).map(of_unit).product::<f64>();
    if terms.is_polynomial() { terms.polynomial.iter().map(of_monomial).sum() } else { f64::NAN }
}
