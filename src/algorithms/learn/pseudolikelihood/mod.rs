//! Fits a model without hidden units by its pseudo-likelihood (Besag 1975), with one weight for each edge.
//!
//! The optimiser's variables are centred, as c_i = b_i + Σ_j w_ij μ_j for the rows' means μ, and are scaled by the
//! curvature that independent units would have. That removes most of the ill conditioning.

mod general;
mod potts;
mod slopes;

use ebmc_core::graph::{Examples, Pseudolikelihood, UnitKind};
use ebmc_core::model::{Model, Parameters};
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_core::wording::fixed;
use ebmc_engine::SimdLevel;
use ebmc_engine::batch::BatchContext;
use nalgebra::DVector;

use self::potts::PottsRows;
use super::base_rates::start_from_base_rates;
use super::formulas;
use super::infinite::{self, InfiniteEstimates};
use super::job::TrainingError;
use super::lbfgs::Minimiser;
use super::pairs::learning_pairs;
use super::potts::potts_cells;
use crate::learn::network::Network;

const MAX_ITERATIONS: usize = 1000;
/// Where the weights have a penalty, the biases have a prior of this variance, so that a class no row has stays possible.
const BIAS_VARIANCE: f64 = 50.0;

pub struct Fitted {
    /// The mean pseudo-likelihood of the rows, at the start and after each iteration.
    pub curve: Vec<f64>,
    pub is_converged: bool,
    pub infinite: InfiniteEstimates,
}

pub fn fit_pseudolikelihood<E>(
    settings: &Pseudolikelihood,
    model: &mut Model,
    simd: SimdLevel,
    observer: &dyn Observer,
) -> Result<Fitted, TrainingError<E>> {
    start_from_base_rates(model, &settings.data);
    if model.graph().has_formulas_beyond_biases() {
        let (curve, is_converged) = formulas::fit_pseudolikelihood(settings, bias_penalty(settings), model, observer)?;
        return Ok(Fitted { curve, is_converged, infinite: InfiniteEstimates::default() });
    }
    let mut loss = PenalisedLoss::new(settings, model, BatchContext { simd, is_threaded: true }, observer);
    let point = loss.variables();
    let edges = loss.edges.len();
    let mut penalties = None;
    if settings.l1 > 0.0 {
        let penalty = |index, _, scale: f64| if index < edges { settings.l1 * scale } else { 0.0 };
        penalties = Some(loss.scales.map_with_location(penalty));
    }
    observer.begin("pseudolikelihood", MAX_ITERATIONS as u64);
    let mut minimiser = Minimiser::new(point.clone(), loss.at(&point)?, penalties);
    let mut curve = vec![loss.latest];
    let tolerance = tolerance(point.len(), &settings.data);
    while minimiser.residual() > tolerance && curve.len() <= MAX_ITERATIONS && minimiser.step(|point| loss.at(point))? {
        curve.push(loss.latest);
        observer.describe(&format!("pseudolikelihood: {}", fixed(loss.latest, 3)));
        observer.advance(1)?;
    }
    let learned = loss.parameters(&minimiser.point);
    let context = loss.context;
    let graph = model.graph().clone();
    model.parameters_mut().set_vector(&learned);
    // Every rule leaves weights that f32 holds, as the file of weights does.
    Network::new(&graph, learning_pairs(model), context).update_model(model);
    model.learned.is_plain_stack = false;
    let model = learning_pairs(model);
    if !minimiser.value.is_finite() {
        return Err(TrainingError::Diverged { epoch: curve.len() });
    } else if !model.is_bounded() {
        return Err(TrainingError::Unbounded);
    }
    let is_penalised = settings.l1 + settings.l2 > 0.0;
    let infinite =
        InfiniteEstimates::find(model, &settings.data, infinite::Criterion::Pseudolikelihood, is_penalised, observer)?;
    Ok(Fitted { curve, is_converged: minimiser.residual() <= tolerance, infinite })
}

fn bias_penalty(Pseudolikelihood { data, l2, l1 }: &Pseudolikelihood) -> f64 {
    if l1 + l2 > 0.0 { 1.0 / (BIAS_VARIANCE * data.effective_rows()) } else { 0.0 }
}

/// It has converged when a typical variable's gradient is 0.5% of its sampling noise. A small problem is cheap to take on
/// to near the rounding of f32.
fn tolerance(parameters: usize, data: &Examples) -> f64 {
    let statistical = 0.005 / data.effective_rows().sqrt();
    if parameters as f64 * (data.count as f64).max(1e3) < 1e8 { statistical.min(1e-5) } else { statistical }
}

/// The negative mean pseudo-likelihood, with the smooth penalties.
struct PenalisedLoss<'o> {
    settings: &'o Pseudolikelihood,
    model: &'o mut Model,
    edges: Vec<[u32; 2]>,
    /// The rows, if it is a Potts model.
    potts: Option<PottsRows<'o>>,
    /// The mean of each slot in the rows.
    means: Vec<f64>,
    /// A centred parameter is its variable times this.
    scales: DVector<f64>,
    bias_penalty: f64,
    /// The mean pseudo-likelihood at the last point.
    latest: f64,
    context: BatchContext,
    observer: &'o dyn Observer,
}

impl<'o> PenalisedLoss<'o> {
    fn new(
        settings: &'o Pseudolikelihood,
        model: &'o mut Model,
        context: BatchContext,
        observer: &'o dyn Observer,
    ) -> Self {
        let graph = &**model.graph();
        let data = &settings.data;
        let edges = learning_pairs(model).edges();
        let layers = graph.layers.iter().enumerate();
        let rates = layers
            .flat_map(|(id, layer)| data.base_rates(graph, id).into_iter().map(|rate| (layer.kind, f64::from(rate))));
        let (means, variances): (Vec<f64>, Vec<f64>) = rates
            .map(|(kind, rate)| match kind {
                UnitKind::Gaussian => (rate, 1.0),
                _ => (kind.low() + kind.span() * rate, kind.span().powi(2) * rate * (1.0 - rate)),
            })
            .unzip();
        let bias_penalty = bias_penalty(settings);
        let of_weights = edges.iter().map(|&[i, j]| 2.0 * variances[i as usize] * variances[j as usize] + settings.l2);
        let curvatures = of_weights.chain(Parameters::learned_biases(graph).map(|slot| variances[slot] + bias_penalty));
        let scales = curvatures.map(|curvature| 1.0 / curvature.sqrt()).collect::<Vec<_>>().into();
        let potts = potts_cells(learning_pairs(model), data).map(|cells| PottsRows::new(graph, data, cells, context));
        Self { settings, model, edges, potts, means, scales, bias_penalty, latest: f64::NAN, context, observer }
    }

    /// Adds `sign` x Σ_j w_ij μ_j to each bias.
    fn shift_biases(&self, parameters: &mut DVector<f64>, sign: f64) {
        let mut shifts = vec![0.0; self.means.len()];
        let (weights, biases) = parameters.as_mut_slice().split_at_mut(self.edges.len());
        for (&[i, j], weight) in self.edges.iter().zip(&*weights) {
            shifts[i as usize] += weight * self.means[j as usize];
            shifts[j as usize] += weight * self.means[i as usize];
        }
        for (bias, slot) in biases.iter_mut().zip(Parameters::learned_biases(self.model.graph())) {
            *bias += sign * shifts[slot];
        }
    }

    fn variables(&self) -> DVector<f64> {
        let mut parameters = self.model.parameters().to_vector();
        self.shift_biases(&mut parameters, 1.0);
        parameters.component_div(&self.scales)
    }

    fn parameters(&self, variables: &DVector<f64>) -> DVector<f64> {
        let mut parameters = variables.component_mul(&self.scales);
        self.shift_biases(&mut parameters, -1.0);
        parameters
    }

    /// The value and the gradient.
    fn at(&mut self, variables: &DVector<f64>) -> Result<(f64, DVector<f64>), Interrupted> {
        let parameters = self.parameters(variables);
        let l2 = self.settings.l2;
        let (weights, biases) = parameters.as_slice().split_at(self.edges.len());
        let slopes = match &self.potts {
            Some(rows) => {
                let mut of_slots = self.model.parameters().weights().bias.clone();
                for (slot, &bias) in Parameters::learned_biases(self.model.graph()).zip(biases) {
                    of_slots[slot] = bias;
                }
                for (bias, fixed) in of_slots.iter_mut().zip(self.model.graph().fixed_biases()) {
                    *bias += fixed;
                }
                rows.slopes(weights, &of_slots, self.observer)?
            }
            None => {
                self.model.parameters_mut().set_vector(&parameters);
                general::slopes(learning_pairs(self.model), &self.settings.data, self.context, self.observer)?
            }
        };
        let graph = self.model.graph();
        let mut gradient = slopes.weights;
        let mut bias_slopes = vec![0.0; graph.slots()];
        let mut penalty = 0.0;
        for (slot, bias) in Parameters::learned_biases(graph).zip(biases) {
            bias_slopes[slot] = self.bias_penalty * bias - slopes.biases[slot];
            penalty += self.bias_penalty * bias * bias / 2.0;
        }
        for ((slope, weight), edge) in gradient.iter_mut().zip(weights).zip(&self.edges) {
            let [i, j] = edge.map(|slot| slot as usize);
            *slope = l2 * weight - *slope - bias_slopes[i] * self.means[j] - bias_slopes[j] * self.means[i];
            penalty += l2 * weight * weight / 2.0;
        }
        gradient.extend(Parameters::learned_biases(graph).map(|slot| bias_slopes[slot]));
        gradient.iter_mut().zip(self.scales.as_slice()).for_each(|(slope, scale)| *slope *= scale);
        self.latest = slopes.value;
        Ok((penalty - slopes.value, gradient.into()))
    }
}
