//! What one sample says of the parameters: Newton's step, and how much of that is noise.

use ebmc_engine::VALUE_LANES;
use nalgebra::DVector;

use super::boundary::Boundary;
use super::problem::Problem;
use super::sampler::Sample;
use crate::learn::formulas::{Cholesky, Dependent};

pub struct Analysis {
    pub sample: Sample,
    pub free: Vec<usize>,
    pub held: Vec<Dependent>,
    /// The free parameters whose statistics the chains never change, and yet differ from the rows'.
    pub stranded: Vec<usize>,
    pub step: DVector<f64>,
    /// The step's squared length, in standard errors.
    pub decrement: f64,
    /// The Monte Carlo variance of the estimates over their statistical variance.
    pub noise: f64,
    /// In draws.
    pub autocorrelation: f64,
}

impl Analysis {
    /// The sample was drawn at `point`. Its noise would be `ideal_noise` if its draws were independent.
    pub fn new(problem: &Problem, boundary: &Boundary, point: &DVector<f64>, sample: Sample, ideal_noise: f64) -> Self {
        let order = &problem.order;
        let derivatives = &sample.derivatives;
        let gradient = &derivatives.gradient;
        // A statistic that the chains seldom change says little of its curvature. This limits its step to about 2.
        let damping = DVector::from_fn(gradient.len(), |index, _| {
            let step = Some(problem.profiles[index].step).filter(|step| step.is_finite()).unwrap_or(0.0);
            let size = gradient[index].abs() * step;
            let is_rounding =
                size < 1e-9 * step * (step * problem.conditions.total()).max(problem.listed.linear[index].abs());
            if is_rounding { 0.0 } else { ((size - derivatives.model[(index, index)]) / 2.0).max(0.0) }
        });
        let mut held = Cholesky::of_sums(|i, j| derivatives.model[(i, j)], order, sample.states).dependent;
        held.retain(|held| !held.on.is_empty() || damping[held.parameter] == 0.0);
        let is_held = |&index: &usize| held.iter().any(|held| held.parameter == index) || boundary.is_outer(index);
        let free: Vec<usize> = order.iter().copied().filter(|index| !is_held(index)).collect();
        let stranded = free.iter().copied().filter(|&index| derivatives.model[(index, index)] == 0.0).collect();
        let factor = derivatives.factor(&free, &damping);
        let step = -factor.solve(gradient);
        let deviations = sample.replicates.iter().map(|replicate| replicate - gradient);
        let degrees = (VALUE_LANES * (VALUE_LANES - 1)) as f64;
        let noise =
            deviations.clone().map(|it| it.dot(&factor.solve(&it))).sum::<f64>() / degrees / free.len().max(1) as f64;
        // The mean over many parameters would hide one slow direction, and the energy is the likeliest to be slow.
        let of_energy = deviations.map(|it| it.dot(point).powi(2)).sum::<f64>()
            / degrees
            / point.dot(&(&derivatives.model * point));
        let autocorrelation = noise.max(of_energy) / ideal_noise;
        Self { decrement: -gradient.dot(&step), sample, free, held, stranded, step, noise, autocorrelation }
    }

    /// With unknown cells, the free parameters that the rows do not fix here.
    pub fn unfixed(&self) -> Vec<Dependent> {
        let derivatives = &self.sample.derivatives;
        if derivatives.rows.is_some() { derivatives.information(&self.free).dependent } else { Vec::new() }
    }

    /// They include the Monte Carlo error.
    pub fn standard_errors(&self) -> Vec<f64> {
        let Sample { replicates, derivatives, .. } = &self.sample;
        let information = derivatives.information(&self.free);
        let mut variances = DVector::from_vec(information.variances(self.step.len()));
        for replicate in replicates {
            let error = information.solve(&(replicate - &derivatives.gradient));
            variances += error.component_mul(&error) / (VALUE_LANES * (VALUE_LANES - 1)) as f64;
        }
        variances.iter().map(|variance| variance.sqrt()).collect()
    }
}
