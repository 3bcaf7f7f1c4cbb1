//! Turns a comparison with a number into a range for a sum that can be kept up to date without rounding.

use super::operators::Tolerance;
use super::polynomial::{Monomial, resolution_of};
use crate::graph::layer::Layer;

/// Weights with up to this many decimal places are scaled to whole numbers.
const MAX_PLACES: i32 = 9;

/// The lowest and the highest value allowed. `outcomes` says whether the sum may be below, at and above `limit`. The
/// weights are changed, so that no sum of them is rounded.
pub fn allowed_range(
    polynomial: &mut [Monomial],
    layers: &[Layer],
    [may_be_below, may_be_at, may_be_above]: [bool; 3],
    limit: f64,
    tolerance: Tolerance,
) -> [f64; 2] {
    // The values between these two count as equal to the limit.
    let [below, above] = match decimal_scale(polynomial, layers) {
        Some(scale) => {
            for term in polynomial.iter_mut() {
                term.weight = (term.weight * scale).round();
            }
            let limit = nearest_whole(limit * scale).unwrap_or(limit * scale);
            // Whole numbers are at least 1 apart.
            [limit.ceil() - 0.5, limit.floor() + 0.5]
        }
        None => {
            let moved = round_to_common_grain(polynomial, layers);
            let margin = if tolerance == Tolerance::Exact { 0.5 } else { tolerance.around(limit.abs()) + moved };
            let margin = margin.max(f64::EPSILON * limit.abs()).max(f64::MIN_POSITIVE);
            [limit - margin, limit + margin]
        }
    };
    let [low, high] = if may_be_at { [below, above] } else { [above, below] };
    [if may_be_below { f64::NEG_INFINITY } else { low }, if may_be_above { f64::INFINITY } else { high }]
}

/// The least power of ten that makes the weights whole, if their sum is then exact.
fn decimal_scale(polynomial: &[Monomial], layers: &[Layer]) -> Option<f64> {
    // Beyond this, any number is within rounding of a whole one.
    const MAX_TOTAL: f64 = 1e14;
    if polynomial.iter().any(|term| term.is_continuous(layers)) {
        return None;
    }
    let total = resolution_of(polynomial, layers).total();
    let is_whole = |weight: f64, scale: f64| {
        if total * scale <= MAX_TOTAL {
            nearest_whole(weight * scale).is_some()
        } else {
            scale == 1.0 && weight.fract() == 0.0
        }
    };
    let mut scales = (0..=MAX_PLACES).map(|places| 10f64.powi(places));
    scales.find(|&scale| polynomial.iter().all(|term| is_whole(term.weight, scale)))
}

/// `None` unless only rounding parts the number from a whole one.
fn nearest_whole(value: f64) -> Option<f64> {
    let distance = (value - value.round()).abs();
    (distance <= (4.0 * f64::EPSILON * value.abs()).min(0.1)).then(|| value.round())
}

/// Makes each weight a multiple of a power of two so large that every sum of them is exact. Returns how far that may
/// move a sum.
fn round_to_common_grain(polynomial: &mut [Monomial], layers: &[Layer]) -> f64 {
    let total = resolution_of(polynomial, layers).total();
    let grain = ((total.log2().ceil()).exp2() * f64::EPSILON).max(f64::MIN_POSITIVE);
    let mut moved = 0.0;
    for term in polynomial {
        let rounded = (term.weight / grain).round() * grain;
        moved += (rounded - term.weight).abs() * term.reach(layers);
        term.weight = rounded;
    }
    moved
}
