//! Turns a comparison with a number into a range for a sum that can be kept up to date without rounding.

use super::operators::Tolerance;
use super::polynomial::{Monomial, resolution_of};
use crate::graph::layer::Layer;

/// Weights with up to this many decimal places are scaled to whole numbers.
const MAX_PLACES: i32 = 9;
/// So are fractions whose common denominator is up to this, if they cannot be rounded.
const MAX_DENOMINATOR: u32 = 5040;

/// The lowest and the highest value allowed. `outcomes` says whether the sum may be below, at and above `limit`. The
/// weights are changed, so that no sum of them is rounded. `None` if that would move the sum too far.
pub fn allowed_range(
    polynomial: &mut [Monomial],
    layers: &[Layer],
    [may_be_below, may_be_at, may_be_above]: [bool; 3],
    limit: f64,
    tolerance: Tolerance,
) -> Option<[f64; 2]> {
    let mut scale = whole_scale(polynomial, layers, (0..=MAX_PLACES).map(|places| 10f64.powi(places)));
    if scale.is_none() && !bears_common_grain(polynomial, layers) {
        scale = Some(whole_scale(polynomial, layers, (3..=MAX_DENOMINATOR).map(f64::from))?);
    }
    // The values between these two count as equal to the limit.
    let [below, above] = match scale {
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
    Some([if may_be_below { f64::NEG_INFINITY } else { low }, if may_be_above { f64::INFINITY } else { high }])
}

/// The first of `scales` that makes the weights whole, if their sum is then exact.
fn whole_scale(polynomial: &[Monomial], layers: &[Layer], mut scales: impl Iterator<Item = f64>) -> Option<f64> {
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
    scales.find(|&scale| polynomial.iter().all(|term| is_whole(term.weight, scale)))
}

/// `None` unless only rounding parts the number from a whole one.
fn nearest_whole(value: f64) -> Option<f64> {
    let distance = (value - value.round()).abs();
    (distance <= (4.0 * f64::EPSILON * value.abs()).min(0.1)).then(|| value.round())
}

/// A power of two so large that, if the weights are multiples of it, every sum of them is exact.
fn common_grain(polynomial: &[Monomial], layers: &[Layer]) -> f64 {
    let total = resolution_of(polynomial, layers).total();
    ((total.log2().ceil()).exp2() * f64::EPSILON).max(f64::MIN_POSITIVE)
}

/// A unit's value multiplies the rounding of its weight, so that of a large one may come to whole steps.
fn bears_common_grain(polynomial: &[Monomial], layers: &[Layer]) -> bool {
    const MAX_FRACTION_OF_STEP: f64 = 1e-6;
    let reach = polynomial.iter().map(|term| term.reach(layers)).fold(0.0, f64::max);
    let step =
        polynomial.iter().filter(|term| term.degree() > 0).map(|term| term.weight.abs()).fold(f64::INFINITY, f64::min);
    reach <= 1.0 || reach * common_grain(polynomial, layers) <= MAX_FRACTION_OF_STEP * step
}

/// Returns how far that may move a sum.
fn round_to_common_grain(polynomial: &mut [Monomial], layers: &[Layer]) -> f64 {
    let grain = common_grain(polynomial, layers);
    let mut moved = 0.0;
    for term in polynomial {
        let rounded = (term.weight / grain).round() * grain;
        moved += (rounded - term.weight).abs() * term.reach(layers);
        term.weight = rounded;
    }
    moved
}
