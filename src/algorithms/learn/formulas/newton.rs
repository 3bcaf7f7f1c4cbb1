//! Newton's method on listed choices, damped as by Levenberg and Marquardt.

use ebmc_core::observer::{Interrupted, Observer};
use nalgebra::DVector;

use super::choices::{Choices, Derivatives};
use super::cholesky::{Cholesky, Dependent};

const MAX_ITERATIONS: usize = 500;
/// The damping that is tried first, and that beyond which no step is of use.
const MIN_DAMPING: f64 = 1e-3;
const MAX_DAMPING: f64 = 1e30;
/// The relative error of a value.
const ROUNDING: f64 = 1e-13;

pub struct Solution {
    pub point: DVector<f64>,
    /// The value at the start, and after each step.
    pub curve: Vec<f64>,
    pub is_converged: bool,
    /// The parameters that take no steps. Each is 0, unless it has no effect.
    pub held: Vec<Dependent>,
    /// Those that the steps were still carrying away, at no gain.
    pub infinite: Vec<usize>,
    /// At the last point.
    pub derivatives: Derivatives,
}

impl Solution {
    pub fn value(&self) -> f64 {
        self.curve[self.curve.len() - 1]
    }
}

impl Derivatives {
    /// Factors the Hessian plus a diagonal. If rows with free units leave it indefinite, less of their part is taken,
    /// which makes the step more like one of EM.
    pub fn factor(&self, order: &[usize], diagonal: &DVector<f64>) -> Cholesky {
        let with_share = |share: f64| {
            let of_rows = |i, j| self.rows.as_ref().map_or(0.0, |rows| share * rows[(i, j)]);
            Cholesky::new(|i, j| self.model[(i, j)] - of_rows(i, j) + if i == j { diagonal[i] } else { 0.0 }, order)
        };
        let shares = if self.rows.is_some() { &[1.0, 0.9, 0.5][..] } else { &[] };
        let definite = shares.iter().map(|&share| with_share(share)).find(|factor| factor.dependent.is_empty());
        definite.unwrap_or_else(|| with_share(0.0))
    }

    /// Factors the Hessian as it is. Its inverse is the covariance of the estimates.
    pub fn information(&self, order: &[usize]) -> Cholesky {
        Cholesky::new(|i, j| self.model[(i, j)] - self.rows.as_ref().map_or(0.0, |rows| rows[(i, j)]), order)
    }
}

impl Choices {
    /// The parameters in `order` that the alternatives tell apart, and the others.
    pub fn identify(&self, order: &[usize]) -> (Vec<usize>, Vec<Dependent>) {
        let covariance = self.derivatives(&self.uniform()).model;
        let factor = Cholesky::of_sums(|i, j| covariance[(i, j)], order, self.energies.len());
        (factor.independent(), factor.dependent)
    }
}

/// Changes the parameters in `order`, until twice what a step could gain is below `tolerance`.
pub fn minimise(
    choices: &Choices,
    mut point: DVector<f64>,
    order: &[usize],
    tolerance: f64,
    observer: &dyn Observer,
) -> Result<Solution, Interrupted> {
    let (order, held) = choices.identify(order);
    held.iter().filter(|held| !held.on.is_empty()).for_each(|held| point[held.parameter] = 0.0);
    let ranges = choices.ranges();
    let (mut value, mut probabilities) = choices.evaluate(&point);
    let mut curve = vec![value];
    let mut damping = 0.0;
    let mut was_near = false;
    loop {
        observer.advance(0)?;
        let derivatives = choices.derivatives(&probabilities);
        let gradient = &derivatives.gradient;
        let variances = derivatives.model.diagonal();
        let full_step = -derivatives.factor(&order, &(&variances * 1e-10)).solve(gradient);
        let rounding = ROUNDING * (value.abs() + choices.linear.abs().dot(&point.abs()));
        // A statistic whose variance has underflowed is not in that step, however large its gradient.
        let is_stranded = |&index: &usize| variances[index] == 0.0 && gradient[index].abs() > tolerance * ranges[index];
        let is_near = -gradient.dot(&full_step) <= tolerance.max(rounding) && !order.iter().any(is_stranded);
        // One more step tells a finite minimum, at which the next is tiny, from one that is infinitely far.
        let is_converged = is_near && was_near;
        was_near = is_near;
        // This keeps the step of a rare statistic to about 1 / damping in the log-odds, and vanishes at the minimum.
        let diagonal = gradient.abs().component_mul(&ranges) + &variances / 100.0;
        let mut next = None;
        while !is_converged && next.is_none() && damping < MAX_DAMPING && curve.len() <= MAX_ITERATIONS {
            let step = match damping {
                0.0 => full_step.clone(),
                _ => -derivatives.factor(&order, &(&diagonal * damping)).solve(gradient),
            };
            let trial = choices.evaluate(&(&point + &step));
            let slope = gradient.dot(&step);
            if trial.0 <= value + 0.1 * slope + rounding && (slope < -rounding || is_near) {
                next = Some((step, trial));
                damping = if damping > MIN_DAMPING { damping / 10.0 } else { 0.0 };
            } else {
                damping = (10.0 * damping).max(10.0 * MIN_DAMPING);
            }
        }
        // On the way to a minimum that is infinitely far, each step gains a fixed share of what is left.
        let decrement = -gradient.dot(&full_step);
        if let Some((step, trial)) = next.as_mut().filter(|_| damping == 0.0 && decrement > 20.0 * tolerance) {
            let longer = choices.evaluate(&(&point + &*step * 3.0));
            if longer.0 < trial.0 {
                (*step, *trial) = (&*step * 3.0, longer);
            }
        }
        let Some((step, trial)) = next else {
            let is_infinite = |&index: &usize| is_near && full_step[index].abs() * ranges[index] > 0.1;
            let mut infinite: Vec<usize> = order.iter().copied().filter(is_infinite).collect();
            infinite.sort_unstable();
            return Ok(Solution { point, curve, is_converged: is_near, held, infinite, derivatives });
        };
        point += step;
        (value, probabilities) = trial;
        curve.push(value);
    }
}
