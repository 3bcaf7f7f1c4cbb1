//! Whether the energy has a floor. Only gaussian units can run away, and they cannot if I - W is positive definite
//! over them.

use rand::RngExt;

use super::PairModel;
use crate::graph::{Graph, Role, UnitKind};
use crate::random::Key;

/// Why a model is refused.
pub const UNBOUNDED: &str =
    "the energy is unbounded below: the couplings between gaussian units outweigh their x²/2, so they would run away";

/// A direction that curves less than this counts as flat.
const FLAT: f64 = 1e-10;

impl Graph {
    /// Whether any edge joins two gaussian units that are free to move.
    pub fn couples_gaussians(&self) -> bool {
        let is_free = |id: usize| self.layers[id].kind == UnitKind::Gaussian && self.layers[id].role != Role::Input;
        self.coupled_layers().into_iter().any(|(a, b)| is_free(a) && is_free(b))
    }
}

impl PairModel {
    /// Conjugate gradients solve (I - W) x = r for a random r, and meet a direction that does not curve upwards
    /// unless there is none.
    pub fn is_bounded(&self) -> bool {
        if !self.graph.couples_gaussians() {
            return true;
        }
        let (mut residual, mut stream) = (vec![0.0; self.slots()], Key::from_seed(0).stream(0));
        for layer in
            self.graph.layers.iter().filter(|layer| layer.kind == UnitKind::Gaussian && layer.role != Role::Input)
        {
            residual[layer.slots()]
                .fill_with(|| stream.random_range(0.5..1.5) * if stream.random() { 1.0 } else { -1.0 });
        }
        let mut edges = Vec::new();
        self.for_each_edge(|i, j, weight| edges.extend((residual[i] * residual[j] != 0.0).then_some((i, j, weight))));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let (mut direction, mut length) = (residual.clone(), dot(&residual, &residual));
        while length > FLAT * FLAT {
            let mut bent = direction.clone();
            for &(i, j, weight) in &edges {
                bent[i] -= weight * direction[j];
                bent[j] -= weight * direction[i];
            }
            let curvature = dot(&direction, &bent);
            if curvature.is_nan() || curvature <= FLAT * dot(&direction, &direction) {
                return false;
            }
            residual.iter_mut().zip(&bent).for_each(|(rest, bent)| *rest -= length / curvature * bent);
            let before = std::mem::replace(&mut length, dot(&residual, &residual));
            direction.iter_mut().zip(&residual).for_each(|(step, rest)| *step = rest + length / before * *step);
        }
        length.is_finite()
    }
}
