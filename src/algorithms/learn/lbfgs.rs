//! Minimises a smooth convex function plus Σ c_i |x_i|, by L-BFGS in its orthant-wise form (OWL-QN; Andrew and Gao
//! 2007). The variables should be scaled so that the Hessian's diagonal is near 1.

use std::collections::VecDeque;

use nalgebra::{DVector, Scalar};

/// The steps that are remembered.
const MEMORY: usize = 6;
const MAX_HALVINGS: usize = 30;
/// The relative error of a value that is computed in f32.
const ROUNDING: f64 = 1e-6;

pub struct Minimiser {
    pub point: DVector<f64>,
    /// With the penalty.
    pub value: f64,
    /// Of the smooth part.
    gradient: DVector<f64>,
    /// The subgradient of least norm. It is 0 at the minimum.
    steepest: DVector<f64>,
    /// The c_i, unless all are 0.
    penalties: Option<DVector<f64>>,
    /// Each step s, the change y of the gradient, and s · y. The newest is last. They only choose a direction, so f32 is enough.
    history: VecDeque<(DVector<f32>, DVector<f32>, f32)>,
}

impl Minimiser {
    /// `smooth` is the value and the gradient of the smooth part at `point`.
    pub fn new(point: DVector<f64>, smooth: (f64, DVector<f64>), penalties: Option<DVector<f64>>) -> Self {
        let (value, steepest) = penalised(&point, &smooth, penalties.as_ref());
        Self { point, value, gradient: smooth.1, steepest, penalties, history: VecDeque::new() }
    }

    /// The root mean square of the subgradient.
    pub fn residual(&self) -> f64 {
        self.steepest.norm() / (self.steepest.len() as f64).sqrt()
    }

    /// Returns false if no step lowers the value.
    pub fn step<E>(
        &mut self,
        mut smooth: impl FnMut(&DVector<f64>) -> Result<(f64, DVector<f64>), E>,
    ) -> Result<bool, E> {
        let direction = self.direction();
        for halvings in 0..MAX_HALVINGS {
            let length = 0.5f64.powi(halvings as i32);
            let mut point = combined(&self.point, &direction, |old, step| old + length * f64::from(step));
            if let Some(penalties) = &self.penalties {
                // A penalised variable stops at 0, and leaves it only downhill.
                for (index, new) in point.iter_mut().enumerate().filter(|&(index, _)| penalties[index] > 0.0) {
                    let orthant = if self.point[index] == 0.0 { -self.steepest[index] } else { self.point[index] };
                    *new = if *new * orthant > 0.0 { *new } else { 0.0 };
                }
            }
            let found = smooth(&point)?;
            let step = combined(&point, &self.point, |new, old| (new - old) as f32);
            let (value, steepest) = penalised(&point, &found, self.penalties.as_ref());
            let slope = slope_along(&self.steepest, &step);
            let rise = value - self.value;
            // Armijo's condition or, where rounding hides the decrease, Hager and Zhang's (2005) on the slopes.
            let is_within_rounding =
                || rise <= ROUNDING * self.value.abs() && slope_along(&steepest, &step) <= -0.8 * slope;
            if slope < 0.0 && (rise <= 1e-4 * slope || is_within_rounding()) {
                let change = combined(&found.1, &self.gradient, |new, old| (new - old) as f32);
                let curvature = step.dot(&change);
                if curvature > 0.0 {
                    self.history.drain(..self.history.len().saturating_sub(MEMORY - 1));
                    self.history.push_back((step, change, curvature));
                }
                self.point = point;
                self.value = value;
                self.gradient = found.1;
                self.steepest = steepest;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The two-loop recursion.
    fn direction(&self) -> DVector<f32> {
        let mut direction = self.steepest.map(|slope| -slope as f32);
        let mut factors = Vec::new();
        for (step, change, curvature) in self.history.iter().rev() {
            factors.push(step.dot(&direction) / curvature);
            direction.axpy(-factors[factors.len() - 1], change, 1.0);
        }
        direction *= self.history.back().map_or(0.1, |(_, change, curvature)| curvature / change.norm_squared());
        for ((step, change, curvature), factor) in self.history.iter().zip(factors.into_iter().rev()) {
            direction.axpy(factor - change.dot(&direction) / curvature, step, 1.0);
        }
        direction
    }
}

fn combined<A: Scalar + Copy, B: Scalar + Copy, C: Scalar>(
    a: &DVector<A>,
    b: &DVector<B>,
    combine: impl Fn(A, B) -> C,
) -> DVector<C> {
    a.as_slice().iter().zip(b.as_slice()).map(|(&a, &b)| combine(a, b)).collect::<Vec<_>>().into()
}

fn slope_along(gradient: &DVector<f64>, step: &DVector<f32>) -> f64 {
    gradient.as_slice().iter().zip(step.as_slice()).map(|(slope, &step)| slope * f64::from(step)).sum()
}

/// The value with the penalty, and the subgradient of least norm.
fn penalised(
    point: &DVector<f64>,
    (value, gradient): &(f64, DVector<f64>),
    penalties: Option<&DVector<f64>>,
) -> (f64, DVector<f64>) {
    let Some(penalties) = penalties else { return (*value, gradient.clone()) };
    let steepest = gradient.zip_zip_map(point, penalties, |slope, x, penalty| {
        if x == 0.0 { slope - slope.clamp(-penalty, penalty) } else { slope + penalty.copysign(x) }
    });
    (value + point.abs().dot(penalties), steepest)
}
