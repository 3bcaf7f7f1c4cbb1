//! Turns weighted items into unweighted ones.

use crate::random::golden_fraction;

/// Items at equal steps of the cumulative weight, whose plain mean estimates the weighted mean of all. It is unbiased if
/// `offset` is uniform from 0 to 1.
pub fn systematic_sample(weights: impl Iterator<Item = f64> + Clone, count: usize, offset: f64) -> Vec<usize> {
    let total: f64 = weights.clone().sum();
    let mut items = Vec::new();
    let mut cumulative = 0.0;
    for (item, weight) in weights.enumerate() {
        cumulative += weight;
        items.resize(count.min((cumulative / total * count as f64 + offset) as usize), item);
    }
    items
}

/// An item from each of `count` equal parts of the cumulative weight. Its place in the part varies, since equal steps
/// would miss some kinds of item if those come in a cycle.
pub fn stratified_sample(weights: impl Iterator<Item = f64> + Clone, count: usize) -> Vec<usize> {
    let total: f64 = weights.clone().sum();
    let position = |part: usize| (part as f64 + golden_fraction(part + 1)) * total / count as f64;
    let mut items = Vec::new();
    let mut cumulative = 0.0;
    for (item, weight) in weights.enumerate() {
        cumulative += weight;
        while items.len() < count && position(items.len()) < cumulative {
            items.push(item);
        }
    }
    items
}

/// (Σ w)² / Σ w²
pub fn effective_count(weights: &[f64]) -> f64 {
    weights.iter().sum::<f64>().powi(2) / weights.iter().map(|weight| weight * weight).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use std::iter::repeat_n;

    use super::stratified_sample;

    #[test]
    fn a_stratified_sample_has_its_share_of_each_class_of_a_cycle() {
        for period in 1..=12 {
            for step in 1..=12 {
                let items = stratified_sample(repeat_n(1.0, 1200 * step), 1200);
                assert_eq!(items.len(), 1200);
                for class in 0..period {
                    let found = items.iter().filter(|&item| item % period == class).count() as f64;
                    // Four standard deviations of a random sample's count.
                    let expected = 1200.0 / period as f64;
                    assert!(
                        (found - expected).abs() < 4.0 * expected.sqrt(),
                        "class {class} of {period}, one in {step}"
                    );
                }
            }
        }
    }
}
