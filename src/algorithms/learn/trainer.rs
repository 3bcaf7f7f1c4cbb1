//! Trains a generative model by gradient ascent on the log-likelihood, with the rules `exact`, `cd` and `pcd`.

use ebmc_core::graph::{GradientRule, Training, WeightStorage};
use ebmc_core::model::{Failure, Model, PairModel};
use ebmc_core::random::Key;
use ebmc_engine::SimdLevel;
use ebmc_engine::batch::{BatchContext, Matrix};

use super::base_rates::start_from_base_rates;
use super::curve::{CurveEstimator, divergence};
use super::epoch::{Epoch, kept_point};
use super::formulas;
use super::gradient::{Gradient, Sampler};
use super::infinite::{Criterion, InfiniteEstimates};
use super::job::{CheckpointStore, Learner, TrainingError, TrainingJob, Visitor};
use super::optimizer::Optimizer;
use super::pairs::learning_pairs;
use super::phases::PhaseSampler;
use super::potts::{PottsSampler, potts_cells};
use super::restarts::best_run;
use super::standard_errors::standard_errors;
use super::trained::Trained;
use crate::learn::evaluate::variational::initial_means;
use crate::learn::network::{GibbsMethod, Network};

pub fn train<E>(
    job: &TrainingJob,
    model: &mut Model,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Trained, TrainingError<E>> {
    if model.graph().has_formulas() {
        return best_run(job, model, |job, model| formulas::train(job, model, checkpoints));
    }
    let trained = best_run(job, model, |job, model| train_once(job, model, checkpoints))?;
    let is_penalised = job.training.weight_decay > 0.0;
    Ok(Trained {
        divergence: divergence(job, model),
        parameters: standard_errors(job, model)?,
        infinite: InfiniteEstimates::find(
            learning_pairs(model),
            &job.training.data,
            Criterion::Likelihood,
            is_penalised,
            job.observer,
        )?,
        ..trained
    })
}

fn train_once<E>(
    job: &TrainingJob,
    model: &mut Model,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Trained, TrainingError<E>> {
    let training = job.training;
    let graph = model.graph().clone();
    let resumed = checkpoints.begin(job.name, model, training).map_err(TrainingError::CheckpointStore)?;
    start_from_base_rates(model, &training.data);
    let context = BatchContext { simd: job.simd, is_threaded: true };
    let key = job.key.child("chains");
    let network = Network::new(&graph, learning_pairs(model), context);
    let gibbs_method = GibbsMethod::cheapest(&graph, training.negative_chains(&graph), training.k);
    let mut trainer = Trainer {
        optimizer: Optimizer::new(&network, training, context),
        gradient: Gradient::zeros(&network),
        sampler: sampler_for(&network, learning_pairs(model), training, gibbs_method, context, key),
        estimator: CurveEstimator::choose(&network, training, context),
        job,
        network,
        model,
        context,
    };
    if training.is_mean_field {
        trainer.optimizer.offsets = initial_means(&trainer.network, &training.data, context);
    }
    let curve = job.run(&mut trainer, resumed, checkpoints)?;
    let Trainer { network, estimator, model, .. } = trainer;
    network.update_model(model);
    model.learned.is_plain_stack = false;
    if !learning_pairs(model).is_bounded() {
        return Err(TrainingError::Unbounded);
    }
    let last = kept_point(&curve, training).and_then(|point| point.likelihood);
    let unreached_baseline = last.and_then(|last| estimator.unreached_baseline(model, last));
    let method = estimator.method();
    let is_bound = estimator.is_bound();
    Ok(Trained { curve, method, is_bound, unreached_baseline, ..Trained::default() })
}

pub fn sampler_for<'t>(
    network: &Network,
    model: &PairModel,
    training: &'t Training,
    method: GibbsMethod,
    context: BatchContext,
    key: Key,
) -> Box<dyn Sampler + 't> {
    match potts_cells(model, &training.data).filter(|_| training.rule != GradientRule::Exact) {
        Some(cells) => Box::new(PottsSampler::new(network, training, cells, context, key)),
        None => Box::new(PhaseSampler::new(network, model, training, method, context, key)),
    }
}

struct Trainer<'t> {
    job: &'t TrainingJob<'t>,
    network: Network<'t>,
    /// The weights in f64, for the exact rule and the learning curve. They are copied from `network` before each use.
    model: &'t mut Model,
    optimizer: Optimizer,
    gradient: Gradient,
    sampler: Box<dyn Sampler + 't>,
    estimator: CurveEstimator<'t>,
    context: BatchContext,
}

impl Learner for Trainer<'_> {
    fn update(&mut self, rows: &[usize], update: usize) -> Result<bool, Failure> {
        let training = self.job.training;
        if training.rule == GradientRule::Exact {
            self.network.update_model(self.model);
            self.gradient = Gradient::exact(&self.network, learning_pairs(self.model), &training.data, rows);
        } else {
            let key = self.job.key.child(&update.to_string());
            self.sampler.estimate(&self.network, rows, &self.optimizer.offsets, key, &mut self.gradient);
        }
        Ok(self.optimizer.step(&mut self.network, &mut self.gradient, training, update))
    }

    fn for_each_parameter(&mut self, visit: Visitor) {
        for (index, block) in self.network.blocks.iter_mut().enumerate() {
            visit(format!("weights.{index}"), &mut block.weights);
            block.refresh_transpose(self.context);
        }
        for (biases, layer) in self.network.biases.iter_mut().zip(0..) {
            visit(format!("biases.{layer}"), biases);
        }
    }

    fn for_each_state(&mut self, visit: Visitor) {
        let Optimizer { offsets, moments, .. } = &mut self.optimizer;
        for (offsets, layer) in offsets.iter_mut().zip(0..) {
            visit(format!("offsets.{layer}"), offsets);
        }
        self.sampler.for_each_layer(&self.network, &mut |layer, chains| visit(format!("chains.{layer}"), chains));
        for (index, moments) in moments.iter_mut().enumerate() {
            moments.for_each_array(index, visit);
        }
    }

    fn curve_points(&self) -> usize {
        self.estimator.points
    }

    fn score(&mut self, epoch: usize) -> Epoch {
        let network = &self.network;
        let estimator = &self.estimator;
        let agreement = estimator.agreement(network, &*self.sampler, self.job.key.child("draws"));
        Epoch {
            epoch,
            likelihood: estimator.likelihood(self.job, network, self.model),
            pseudolikelihood: estimator.pseudolikelihood(network, &self.optimizer.offsets),
            pearson: agreement.map(|agreement| agreement.pearson),
            slope: agreement.map(|agreement| agreement.slope),
            accuracy: None,
        }
    }
}

/// Gives the model the weights and biases among a checkpoint's arrays. `None` if one is missing or has another size.
pub fn load_weights<'a>(model: &mut Model, array: impl Fn(&str) -> Option<&'a Vec<f64>>) -> Option<()> {
    let graph = model.graph().clone();
    if graph.storage != WeightStorage::Explicit {
        return None;
    }
    if let Some(values) = array(formulas::PARAMETERS) {
        let fits = values.len() as f64 == graph.parameter_count();
        return fits.then(|| model.parameters_mut().set_vector(&values.clone().into()));
    }
    let weights = model.parameters().weights();
    let mut network = Network::new(&graph, weights, BatchContext { simd: SimdLevel::best(), is_threaded: false });
    // A classifier's arrays have the same names, but no offsets.
    if array("offsets.0").is_none() || array(&format!("biases.{}", graph.layers.len())).is_some() {
        return None;
    }
    let weights =
        network.blocks.iter_mut().zip(0..).map(|(block, index)| (format!("weights.{index}"), &mut block.weights));
    let biases = network.biases.iter_mut().zip(0..).map(|(biases, layer)| (format!("biases.{layer}"), biases));
    for (name, matrix) in weights.chain(biases) {
        let values = array(&name).filter(|values| values.len() == matrix.rows() * matrix.columns())?;
        *matrix = Matrix::from_values(matrix.rows(), matrix.columns(), values.iter().map(|&value| value as f32));
    }
    network.update_model(model);
    Some(())
}
