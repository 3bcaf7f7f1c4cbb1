//! Fits a model without hidden units by its pseudo-likelihood (Besag 1975), with one weight for each edge.
//!
//! The optimiser's variables are centred, as c_i = b_i + Σ_j w_ij μ_j for the rows' means μ, and are scaled by the
//! curvature that independent units would have. That removes most of the ill conditioning.

use nalgebra::DVector;

use super::job::TrainingError;
use super::lbfgs::Minimiser;
use super::parameters::{flatten, learned_biases, unflatten};
use super::trainer::start_from_base_rates;
use crate::engine::SimdLevel;
use crate::engine::batch::{BatchContext, Matrix};
use crate::graph::{Examples, Pseudolikelihood, Role, UnitKind};
use crate::learn::network::{Layout, Network, Particles};
use crate::model::PairModel;
use crate::observer::{Interrupted, Observer};
use crate::wording::fixed;

const MAX_ITERATIONS: usize = 1000;
/// It has converged when a typical parameter's gradient is this fraction of its sampling noise, in at least `MIN_ROWS`.
const TOLERANCE: f64 = 0.002;
const MIN_ROWS: f64 = 1e4;
/// Where the weights have a penalty, the biases have a prior of this variance, so that a class no row has stays possible.
const BIAS_VARIANCE: f64 = 50.0;
const BATCH: usize = 512;

pub struct Fitted {
    /// The mean pseudo-likelihood of the rows, at the start and after each iteration.
    pub curve: Vec<f64>,
    pub is_converged: bool,
}

pub fn fit<E>(
    settings: &Pseudolikelihood,
    model: &mut PairModel,
    simd: SimdLevel,
    observer: &dyn Observer,
) -> Result<Fitted, TrainingError<E>> {
    start_from_base_rates(model, &settings.data);
    let mut objective = Objective::new(settings, model, BatchContext { simd, is_threaded: true }, observer);
    let (point, edges) = (objective.variables(), objective.edges.len());
    let penalties = (settings.l1 > 0.0).then(|| {
        objective.scales.map_with_location(|index, _, scale| if index < edges { settings.l1 * scale } else { 0.0 })
    });
    observer.begin("pseudolikelihood", MAX_ITERATIONS as u64);
    let mut minimiser = Minimiser::new(point.clone(), objective.at(&point)?, penalties);
    let (mut curve, tolerance) =
        (vec![objective.latest], TOLERANCE / settings.data.effective_rows().max(MIN_ROWS).sqrt());
    while minimiser.residual() > tolerance
        && curve.len() <= MAX_ITERATIONS
        && minimiser.step(|point| objective.at(point))?
    {
        curve.push(objective.latest);
        observer.describe(&format!("pseudolikelihood: {}", fixed(objective.latest, 3)));
        observer.advance(1)?;
    }
    objective.set_parameters(&minimiser.point);
    let (graph, kernels) = (objective.model.graph.clone(), objective.kernels);
    // Every rule leaves weights that f32 holds, as the file of weights does.
    Network::new(&graph, model, kernels).write_to(model);
    model.learned.is_plain_stack = false;
    if !minimiser.value.is_finite() {
        return Err(TrainingError::Diverged { epoch: curve.len() });
    } else if !model.is_bounded() {
        return Err(TrainingError::Unbounded);
    }
    Ok(Fitted { curve, is_converged: minimiser.residual() <= tolerance })
}

/// The negative mean pseudo-likelihood, with the smooth penalties.
struct Objective<'o> {
    settings: &'o Pseudolikelihood,
    model: &'o mut PairModel,
    edges: Vec<[u32; 2]>,
    /// The mean of each slot in the rows.
    means: Vec<f64>,
    /// A centred parameter is its variable times this.
    scales: DVector<f64>,
    bias_penalty: f64,
    /// The mean pseudo-likelihood at the last point.
    latest: f64,
    kernels: BatchContext,
    observer: &'o dyn Observer,
}

impl<'o> Objective<'o> {
    fn new(
        settings: &'o Pseudolikelihood,
        model: &'o mut PairModel,
        kernels: BatchContext,
        observer: &'o dyn Observer,
    ) -> Self {
        let (graph, data, edges) = (&*model.graph, &settings.data, model.edges());
        let layers = graph.layers.iter().enumerate();
        let rates = layers
            .flat_map(|(id, layer)| data.base_rates(graph, id).into_iter().map(|rate| (layer.kind, f64::from(rate))));
        let (means, variances): (Vec<f64>, Vec<f64>) = rates
            .map(|(kind, rate)| match kind {
                UnitKind::Gaussian => (rate, 1.0),
                _ => (kind.low() + kind.span() * rate, kind.span().powi(2) * rate * (1.0 - rate)),
            })
            .unzip();
        let has_penalty = settings.l1 + settings.l2 > 0.0;
        let bias_penalty = if has_penalty { 1.0 / (BIAS_VARIANCE * data.effective_rows()) } else { 0.0 };
        let of_weights = edges.iter().map(|&[i, j]| 2.0 * variances[i as usize] * variances[j as usize] + settings.l2);
        let curvatures = of_weights.chain(learned_biases(graph).map(|slot| variances[slot] + bias_penalty));
        let scales = curvatures.map(|curvature| 1.0 / curvature.sqrt()).collect::<Vec<_>>().into();
        Self { settings, model, edges, means, scales, bias_penalty, latest: f64::NAN, kernels, observer }
    }

    /// Adds `sign` x Σ_j w_ij μ_j to each bias.
    fn shift_biases(&self, parameters: &mut DVector<f64>, sign: f64) {
        let (mut shifts, (weights, biases)) =
            (vec![0.0; self.means.len()], parameters.as_mut_slice().split_at_mut(self.edges.len()));
        for (&[i, j], weight) in self.edges.iter().zip(&*weights) {
            shifts[i as usize] += weight * self.means[j as usize];
            shifts[j as usize] += weight * self.means[i as usize];
        }
        biases.iter_mut().zip(learned_biases(&self.model.graph)).for_each(|(bias, slot)| *bias += sign * shifts[slot]);
    }

    fn variables(&self) -> DVector<f64> {
        let mut parameters = flatten(&self.model.graph, &self.model.couplings, &self.model.bias);
        self.shift_biases(&mut parameters, 1.0);
        parameters.component_div(&self.scales)
    }

    fn set_parameters(&mut self, variables: &DVector<f64>) -> DVector<f64> {
        let mut parameters = variables.component_mul(&self.scales);
        self.shift_biases(&mut parameters, -1.0);
        unflatten(&parameters, self.model);
        parameters
    }

    /// The value and the gradient.
    fn at(&mut self, variables: &DVector<f64>) -> Result<(f64, DVector<f64>), Interrupted> {
        let (parameters, graph, data) = (self.set_parameters(variables), &*self.model.graph, &self.settings.data);
        let network = Network::new(graph, self.model, self.kernels);
        let mut sums = Sums::zeros(&network);
        for rows in (0..data.count).collect::<Vec<_>>().chunks(BATCH) {
            self.observer.advance(0)?;
            sums.add_rows(&network, data, rows, self.kernels);
        }
        let (weights, biases) = parameters.as_slice().split_at(self.edges.len());
        let (mut bias_slopes, mut penalty) = (vec![0.0; graph.slots()], 0.0);
        let of_biases: Vec<f32> = sums.biases.iter().flat_map(Matrix::values).collect();
        for (slot, bias) in learned_biases(graph).zip(biases) {
            bias_slopes[slot] = self.bias_penalty * bias - f64::from(of_biases[slot]);
            penalty += self.bias_penalty * bias * bias / 2.0;
        }
        let (mut gradient, l2) = (Vec::with_capacity(parameters.len()), self.settings.l2);
        for ((coupling, block), [forward, backward]) in
            self.model.couplings.iter().zip(&network.blocks).zip(&sums.weights)
        {
            let first = gradient.len();
            coupling.for_each_edge(graph, &mut |i, j, weight| {
                let (row, column) = block.position_of(graph, i, j, gradient.len() - first);
                let other = match block.layout {
                    Layout::Bipartite { .. } => backward.get(column, row),
                    Layout::Lateral => forward.get(column, row),
                    Layout::Edges { .. } => 0.0,
                };
                let through_biases = bias_slopes[i] * self.means[j] + bias_slopes[j] * self.means[i];
                gradient.push(l2 * weight - f64::from(forward.get(row, column) + other) - through_biases);
            });
        }
        gradient.extend(learned_biases(graph).map(|slot| bias_slopes[slot]));
        penalty += l2 * weights.iter().map(|weight| weight * weight).sum::<f64>() / 2.0;
        self.latest = sums.value;
        Ok((penalty - sums.value, DVector::from(gradient).component_mul(&self.scales)))
    }
}

/// The mean pseudo-likelihood and its gradient. A slot's residual r is its value less its mean given the rest.
struct Sums {
    value: f64,
    /// For each block, the means of x_first r_second and, between two layers, of x_second r_first.
    weights: Vec<[Matrix; 2]>,
    /// For each layer, the mean of r.
    biases: Vec<Matrix>,
}

impl Sums {
    fn zeros(network: &Network) -> Self {
        let zeros = |like: &Matrix| Matrix::zeros(like.rows(), like.columns());
        let weights = network.blocks.iter().map(|block| match &block.layout {
            Layout::Bipartite { transposed } => [zeros(&block.weights), zeros(transposed)],
            Layout::Lateral | Layout::Edges { .. } => [zeros(&block.weights), Matrix::zeros(0, 0)],
        });
        Self { value: 0.0, weights: weights.collect(), biases: network.biases.iter().map(zeros).collect() }
    }

    fn add_rows(&mut self, network: &Network, data: &Examples, rows: &[usize], kernels: BatchContext) {
        let (graph, total) = (network.graph, data.effective_rows());
        let shares: Vec<f64> = rows.iter().map(|&row| data.weight(row) / total).collect();
        let mut particles = Particles::clamped(graph, data, rows, kernels);
        for layer in graph.layers_where(|layer| layer.role == Role::Visible) {
            let kind = graph.layers[layer].kind;
            particles.set_fields(network, layer, &network.biases[layer], |_| true);
            let mut residuals = std::mem::replace(&mut particles.scratch[layer], Matrix::zeros(0, 0));
            let values = particles.values(layer);
            let mut log_ps = kernels.row_dots(values, &residuals);
            if kind == UnitKind::Gaussian {
                log_ps
                    .iter_mut()
                    .zip(kernels.row_dots(values, values))
                    .for_each(|(log_p, squares)| *log_p -= squares / 2.0);
            }
            let log_zs = kernels.normalise(kind, &mut residuals);
            self.value += log_ps
                .iter()
                .zip(log_zs)
                .zip(&shares)
                .map(|((log_p, log_z), share)| share * (log_p - log_z))
                .sum::<f64>();
            kernels.add_scaled(&mut residuals, -1.0, values);
            kernels.scale_rows(&mut residuals, &shares.iter().map(|&share| -share as f32).collect::<Vec<_>>());
            kernels.add_rows(1.0, &residuals, &mut self.biases[layer]);
            for (block, sums) in network.blocks.iter().zip(&mut self.weights) {
                let Some(side) = [1, 0].into_iter().position(|end| block.layers[end] == layer) else { continue };
                let Layout::Edges { pairs, .. } = &block.layout else {
                    let source = particles.sparse(block.layers[side]).transposed(1.0);
                    kernels.add_product(&source, &residuals, &mut sums[side]);
                    continue;
                };
                let values = particles.values(layer);
                for (pair, &[i, j]) in pairs.iter().enumerate() {
                    let term =
                        |row| values.get(row, i) * residuals.get(row, j) + values.get(row, j) * residuals.get(row, i);
                    *sums[0].get_mut(0, pair) += (0..rows.len()).map(term).sum::<f32>();
                }
            }
        }
    }
}
