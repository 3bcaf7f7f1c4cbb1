//! Hebb's rule.

use std::sync::Arc;

use crate::bits::{BitRows, spin_product};
use crate::model::Model;

/// Sets w_ij = (1/d) Σ_k x_i x_j on every edge, and b = 0.
pub fn store_hebbian(model: &mut Model, patterns: Arc<BitRows>) {
    let by_unit = patterns.transposed();
    let (count, units) = (patterns.rows(), model.units() as f64);
    for coupling in &mut model.couplings {
        coupling.update(&model.graph, |i, j, _| spin_product(by_unit.row(i), by_unit.row(j), count) as f64 / units);
    }
    model.bias.fill(0.0);
    model.constant = model.graph.energy.constant;
    (model.patterns, model.has_learned) = (Some(patterns), true);
}
