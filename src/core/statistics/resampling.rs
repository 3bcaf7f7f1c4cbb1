//! Turns weighted items into unweighted ones.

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
