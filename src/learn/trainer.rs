//! Gradient ascent on the log-likelihood.

use super::ascent::Ascent;
use super::contrast::Contrast;
use super::curve::{CurveEstimator, divergence};
use super::gradient::Gradient;
use super::job::{CheckpointStore, Epoch, Learner, TrainingError, TrainingJob};
use crate::engine::batch::{Kernels, Matrix};
use crate::graph::{Examples, GradientRule, Initializer, Method, Role, TermKind, Training};
use crate::learn::evaluate::variational::typical_means;
use crate::learn::network::Network;
use crate::model::PairModel;

#[derive(Default)]
pub struct Trained {
    pub curve: Vec<Epoch>,
    /// How the curve's log Z was found, if it needed one.
    pub method: Option<Method>,
    /// Whether the curve is of a lower bound.
    pub is_bound: bool,
    /// KL(data ‖ model), where it is exact and cheap.
    pub divergence: Option<f64>,
    /// What independent units score, if the curve ends far below that.
    pub unreached_baseline: Option<f64>,
}

pub fn train<E>(
    job: &TrainingJob,
    model: &mut PairModel,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Trained, TrainingError<E>> {
    let (training, graph) = (job.training, model.graph.clone());
    let resumed = checkpoints.begin(job.name, model, training).map_err(TrainingError::CheckpointStore)?;
    start_from_base_rates(model, &training.data);
    let kernels = Kernels { simd: job.simd, is_threaded: true };
    let network = Network::new(&graph, model, kernels);
    let mut trainer = Trainer {
        ascent: Ascent::new(&network, training, kernels),
        gradient: Gradient::zeros(&network),
        contrast: Contrast::new(&network, training, kernels, job.key.child("chains")),
        estimator: CurveEstimator::choose(&network, training),
        job,
        network,
        model,
        kernels,
    };
    if training.is_mean_field {
        trainer.ascent.offsets = typical_means(&trainer.network, &training.data, kernels);
    }
    let curve = job.run(&mut trainer, resumed, checkpoints)?;
    let Trainer { network, estimator, model, .. } = trainer;
    network.write_to(model);
    model.learned.is_plain_stack = false;
    if !model.is_bounded() {
        return Err(TrainingError::Unbounded);
    }
    let unreached_baseline = estimator
        .as_ref()
        .zip(curve.last())
        .and_then(|(estimator, last)| estimator.unreached_baseline(model, last.likelihood));
    let (method, is_bound) =
        (estimator.as_ref().map(|estimator| estimator.method), estimator.is_some_and(|estimator| estimator.is_bound()));
    Ok(Trained { curve, method, is_bound, unreached_baseline, divergence: divergence(job, model) })
}

/// Notes what the rows were like. In a model that has not learned yet, their base rates also set the visible biases that
/// have no values.
pub fn start_from_base_rates(model: &mut PairModel, data: &Examples) {
    let graph = model.graph.clone();
    for id in graph.layers_where(|layer| layer.role == Role::Visible) {
        let (layer, rates) = (&graph.layers[id], data.base_rates(&graph, id));
        let mut terms = graph.energy.terms.iter().filter(|term| term.kind == TermKind::Bias(id));
        if !model.learned.has_weights
            && graph.has_bias(id)
            && terms.all(|term| matches!(term.values, Initializer::Unset))
        {
            model.bias[layer.slots()]
                .iter_mut()
                .zip(&rates)
                .for_each(|(bias, &rate)| *bias += layer.kind.field_for(rate.into()));
        }
        model.learned.base_rates[id] = Some(rates);
    }
    (model.learned.scaling, model.learned.has_weights) = (data.scaling(), true);
}

struct Trainer<'t> {
    job: &'t TrainingJob<'t>,
    network: Network<'t>,
    /// Where the exact rule and the curve get the weights in f64.
    model: &'t mut PairModel,
    ascent: Ascent,
    gradient: Gradient,
    contrast: Contrast<'t>,
    estimator: Option<CurveEstimator>,
    kernels: Kernels,
}

impl Learner for Trainer<'_> {
    fn update(&mut self, rows: &[usize], number: usize) -> bool {
        let training: &Training = self.job.training;
        if training.rule == GradientRule::Exact {
            self.network.write_to(self.model);
            self.gradient = Gradient::exact(&self.network, self.model, &training.data, rows);
        } else {
            let key = self.job.key.child(&number.to_string());
            let (seen, dreamt) = self.contrast.phases(&self.network, rows, &self.ascent.offsets, key);
            self.gradient.estimate(&self.network, &seen, &dreamt, self.kernels);
            self.contrast.take_back(seen.into_iter().chain(dreamt));
        }
        self.ascent.step(&mut self.network, &mut self.gradient, training, number)
    }

    fn for_each_array(&mut self, visit: &mut dyn FnMut(String, &mut Matrix)) {
        for (index, link) in self.network.links.iter_mut().enumerate() {
            visit(format!("weights.{index}"), &mut link.weights);
            link.refresh(self.kernels);
        }
        for (layer, (biases, offsets)) in self.network.biases.iter_mut().zip(&mut self.ascent.offsets).enumerate() {
            visit(format!("biases.{layer}"), biases);
            visit(format!("offsets.{layer}"), offsets);
        }
        for layer in self.network.remembered_layers() {
            visit(format!("chains.{layer}"), &mut self.contrast.chains[layer]);
        }
        self.ascent.moments.iter_mut().enumerate().for_each(|(index, moments)| moments.for_each_array(index, visit));
    }

    fn points(&self) -> usize {
        self.estimator.as_ref().map_or(0, |estimator| estimator.points)
    }

    fn score(&mut self, epoch: usize) -> Epoch {
        self.network.write_to(self.model);
        let likelihood = self.estimator.as_ref().map_or(f64::NAN, |estimator| estimator.score(self.job, self.model));
        Epoch { epoch, likelihood, accuracy: None }
    }
}
