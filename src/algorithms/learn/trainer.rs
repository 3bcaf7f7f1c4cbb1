//! Trains a generative model by gradient ascent on the log-likelihood, with the rules `exact`, `cd` and `pcd`.

use ebmc_core::graph::{GradientRule, UnitKind, WeightStorage};
use ebmc_core::model::{Failure, Model};
use ebmc_engine::SimdLevel;
use ebmc_engine::batch::{BatchContext, Matrix, StepSettings};

use super::ascent::Ascent;
use super::base_rates::start_from_base_rates;
use super::curve::{CurveEstimator, divergence};
use super::epoch::{Epoch, kept_point};
use super::formulas;
use super::gradient::Gradient;
use super::infinite::{Criterion, InfiniteEstimates};
use super::job::{CheckpointStore, Checkpointed, Learner, TrainingError, TrainingJob, Visitor};
use super::pairs::learning_pairs;
use super::preconditioner::Preconditioner;
use super::restarts::best_run;
use super::scales::Scales;
use super::standard_errors::standard_errors;
use super::trained::Trained;
use crate::learn::network::Network;

/// Under the default rate, the largest components of a layer of bits are treated as if they had a variance of 1. A model
/// with fewer visible slots than this has low barriers between its modes, and gets a higher ceiling in proportion.
const DAMPED_SLOTS: f32 = 100.0;
const DAMPED_COMPONENTS: usize = 8;

pub fn train<E>(
    job: &TrainingJob,
    model: &mut Model,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Trained, TrainingError<E>> {
    if model.graph().has_formulas_beyond_biases() {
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
    let graph = model.graph().clone();
    let resumed = checkpoints.begin(job.name, model, job.training).map_err(TrainingError::CheckpointStore)?;
    let undamped = job.training.undamped();
    let training = if resumed.as_ref().is_none_or(Preconditioner::is_in) { job.training } else { &undamped };
    let job = &TrainingJob { training, ..*job };
    start_from_base_rates(model, &training.data);
    let mut ascent = Ascent::new(job, &graph, model);
    ascent.optimizer.scales = Scales::of_learned_variances(&ascent.network, &training.data);
    if training.is_damped {
        ascent.optimizer.preconditioner = Some(Preconditioner::new(&ascent.network, DAMPED_COMPONENTS, ascent.context));
    }
    let estimator = CurveEstimator::choose(&ascent.network, training, ascent.context);
    let mut trainer = Trainer { job, ascent, model, estimator };
    let curve = job.run(&mut trainer, resumed, checkpoints)?;
    let Trainer { ascent: Ascent { network, .. }, estimator, model, .. } = trainer;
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

struct Trainer<'t> {
    job: &'t TrainingJob<'t>,
    ascent: Ascent<'t>,
    /// The weights in f64, for the exact rule and the learning curve. They are copied from the network before each use.
    model: &'t mut Model,
    estimator: CurveEstimator<'t>,
}

impl Trainer<'_> {
    fn follow_curvature(&mut self, update: usize) {
        let Ascent { network, optimizer, sampler, .. } = &mut self.ascent;
        let [positive, _] = sampler.statistics(network);
        optimizer.observe(&positive, update);
        let Some(preconditioner) = &mut optimizer.preconditioner else { return };
        let ceiling = (DAMPED_SLOTS / network.graph.visible_slots() as f32).max(1.0);
        for (id, layer) in network.graph.layers.iter().enumerate() {
            let span = if layer.kind == UnitKind::Gaussian { 2.0 } else { layer.kind.span() as f32 };
            preconditioner.set_ceiling(id, ceiling * span * span);
        }
    }
}

impl Checkpointed for Trainer<'_> {
    fn for_each_parameter(&mut self, visit: Visitor) {
        self.ascent.network.for_each_parameter(self.ascent.context, visit);
    }

    fn for_each_state(&mut self, visit: Visitor) {
        self.ascent.for_each_state(visit);
    }
}

impl Learner for Trainer<'_> {
    fn update(&mut self, rows: &[usize], update: usize) -> Result<bool, Failure> {
        let training = self.job.training;
        let ascent = &mut self.ascent;
        if training.rule == GradientRule::Exact {
            ascent.network.update_model(self.model);
            ascent.gradient = Gradient::exact(&ascent.network, learning_pairs(self.model), &training.data, rows);
        } else {
            ascent.estimate(rows, training.k, update);
        }
        let is_finite =
            ascent.optimizer.step(&mut ascent.network, &mut ascent.gradient, StepSettings::of(training, update));
        if ascent.optimizer.preconditioner.is_some() && Preconditioner::observes(update) {
            self.follow_curvature(update);
        }
        Ok(is_finite)
    }

    fn curve_points(&self) -> usize {
        self.estimator.points
    }

    fn score(&mut self, epoch: usize) -> Epoch {
        let Ascent { network, optimizer, sampler, .. } = &self.ascent;
        let estimator = &self.estimator;
        let agreement = estimator.agreement(network, &**sampler, self.job.key.child("draws"));
        Epoch {
            epoch,
            likelihood: estimator.likelihood(self.job, network, self.model),
            pseudolikelihood: estimator.pseudolikelihood(network, &optimizer.offsets),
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
    let context = BatchContext { simd: SimdLevel::best(), is_threaded: false };
    let mut network = Network::new(&graph, weights, context);
    // The spec that wrote the checkpoint may have had other formulas.
    network.fixed_biases = array(Network::FIXED_BIASES).map(|_| Matrix::zeros(1, graph.slots()));
    // A classifier's arrays have the same names, but no offsets.
    if array("offsets.0").is_none() || array(&format!("biases.{}", graph.layers.len())).is_some() {
        return None;
    }
    let mut is_whole = true;
    network.for_each_parameter(context, &mut |name, matrix| match array(&name)
        .filter(|values| values.len() == matrix.rows() * matrix.columns())
    {
        Some(values) => {
            *matrix = Matrix::from_values(matrix.rows(), matrix.columns(), values.iter().map(|&it| it as f32))
        }
        None => is_whole = false,
    });
    is_whole.then(|| network.update_model(model))
}
