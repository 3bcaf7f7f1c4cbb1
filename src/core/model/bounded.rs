//! Whether the energy is bounded below. Only gaussian units can diverge, and they cannot if I - W is positive definite
//! over them.

use rand::RngExt;

use super::PairModel;
use crate::graph::{Graph, Layer, Role, UnitKind};
use crate::random::Key;

pub const UNBOUNDED: &str =
    "the energy is unbounded below: the terms of the gaussian units outweigh their x²/2, so they would run away";

/// A curvature or a residual below this counts as zero. It is far above the rounding of f64, for weights of order 1.
const MIN_CURVATURE: f64 = 1e-10;

fn is_free_gaussian(layer: &Layer) -> bool {
    layer.kind == UnitKind::Gaussian && layer.role != Role::Input
}

impl Graph {
    /// Whether any edge joins two gaussian units that are free to move, or a formula joins one to itself.
    pub fn couples_gaussians(&self) -> bool {
        let is_free = |id: usize| is_free_gaussian(&self.layers[id]);
        self.formulas.has_squares() || self.coupled_layers().into_iter().any(|(a, b)| is_free(a) && is_free(b))
    }
}

impl PairModel {
    /// Runs conjugate gradients on (I - W) x = r for a random r. If the matrix is not positive definite, some search
    /// direction has a curvature that is not positive.
    pub fn is_bounded(&self) -> bool {
        if !self.graph.couples_gaussians() {
            return true;
        }
        let mut residual = vec![0.0; self.slots()];
        let mut rng = Key::from_seed(0).stream(0);
        for layer in self.graph.layers.iter().filter(|layer| is_free_gaussian(layer)) {
            residual[layer.slots()].fill_with(|| rng.random_range(0.5..1.5) * if rng.random() { 1.0 } else { -1.0 });
        }
        // Each unit is measured in its own standard deviations.
        let own_precision = |slot: usize| self.precisions.get(slot).copied().unwrap_or(1.0);
        let mut edges = Vec::new();
        self.for_each_edge(|i, j, weight| {
            if residual[i] * residual[j] != 0.0 {
                edges.push((i, j, weight / (own_precision(i) * own_precision(j)).sqrt()));
            }
        });
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let mut direction = residual.clone();
        let mut squared_norm = dot(&residual, &residual);
        while squared_norm > MIN_CURVATURE * MIN_CURVATURE {
            let mut product: Vec<f64> =
                direction.iter().zip(0..).map(|(x, slot)| self.precision(slot) / own_precision(slot) * x).collect();
            for &(i, j, weight) in &edges {
                product[i] -= weight * direction[j];
                product[j] -= weight * direction[i];
            }
            let curvature = dot(&direction, &product);
            if curvature.is_nan() || curvature <= MIN_CURVATURE * dot(&direction, &direction) {
                return false;
            }
            let step = squared_norm / curvature;
            for (residual, product) in residual.iter_mut().zip(&product) {
                *residual -= step * product;
            }
            let previous = std::mem::replace(&mut squared_norm, dot(&residual, &residual));
            let beta = squared_norm / previous;
            for (direction, residual) in direction.iter_mut().zip(&residual) {
                *direction = residual + beta * *direction;
            }
        }
        squared_norm.is_finite()
    }
}
