//! Trains a classifier by backpropagation, to maximise the mean log p of the labels.

use ebmc_core::graph::{Backprop, Examples, Training, argmax};
use ebmc_core::model::{Classifier, Failure, Model};
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_engine::batch::{BatchContext, Matrix, OptimizerState, RowRngs, SparseMatrix, StepSettings};
use rayon::prelude::*;

use super::epoch::Epoch;
use super::job::{CheckpointStore, Checkpointed, Learner, TrainingError, TrainingJob, Visitor};
use super::restarts::best_run;
use super::trained::Trained;
use super::unroll::initial_classifier;
use crate::learn::network::{Dropout, Feedforward, LayerActivations};

const CURVE_POINTS: usize = 20;
/// Without validation rows, the learning curve scores this many training rows.
const MAX_CURVE_ROWS: usize = 2000;

/// Gives the model a new classifier, and leaves its weights as they were.
pub fn fine_tune<E>(
    job: &TrainingJob,
    backprop: &Backprop,
    model: &mut Model,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Trained, TrainingError<E>> {
    best_run(job, model, |job, model| fine_tune_once(job, backprop, model, checkpoints))
}

fn fine_tune_once<E>(
    job: &TrainingJob,
    backprop: &Backprop,
    model: &mut Model,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Trained, TrainingError<E>> {
    let resumed = checkpoints.begin(job.name, model, job.training).map_err(TrainingError::CheckpointStore)?;
    let graph = model.graph().clone();
    let context = BatchContext { simd: job.simd, is_threaded: true };
    let classifier = initial_classifier(model, backprop, context, job.key.child("weights"));
    let mut trainer = BackpropTrainer::new(Feedforward::new(&graph, &classifier, context), backprop, context, job.key);
    let curve = job.run(&mut trainer, resumed, checkpoints)?;
    model.learned.classifier = Some(trainer.classifier());
    model.learned.scaling = job.training.data.scaling().or(model.learned.scaling.take());
    Ok(Trained { curve, ..Trained::default() })
}

pub struct BackpropTrainer<'t> {
    backprop: &'t Backprop,
    network: Feedforward<'t>,
    /// The transposed weights of each layer after the first. No error is propagated through the first.
    transposed: Vec<Matrix>,
    /// The gradient of each layer's weights, and then of each layer's biases.
    pub gradients: Vec<Matrix>,
    moments: Vec<OptimizerState>,
    context: BatchContext,
    key: Key,
}

impl<'t> BackpropTrainer<'t> {
    pub fn new(network: Feedforward<'t>, backprop: &'t Backprop, context: BatchContext, key: Key) -> Self {
        let gradients: Vec<Matrix> = network.weights.iter().chain(&network.biases).cloned().collect();
        let moments = gradients.iter().map(|like| OptimizerState::zeros(like, backprop.training.is_adam)).collect();
        let transposed =
            network.weights[1..].iter().map(|weights| Matrix::zeros(weights.columns(), weights.rows())).collect();
        let mut trainer = Self { backprop, network, transposed, gradients, moments, context, key };
        trainer.refresh_transposes();
        trainer
    }

    pub fn classifier(&self) -> Classifier {
        self.network.classifier()
    }

    fn refresh_transposes(&mut self) {
        let layers = self.network.weights[1..].iter().zip(&mut self.transposed);
        for (weights, transposed) in layers {
            self.context.transpose(weights, transposed);
        }
    }

    pub fn compute_gradients(&mut self, rows: &[usize], update: usize) {
        let layers = self.network.weights.len();
        let scale = 1.0 / rows.len() as f32;
        let cycles =
            self.network.weights.iter().map(|weights| (weights.rows() * weights.columns()) as f64 / 16.0).sum();
        let mut dropout_rates = vec![self.backprop.dropout as f32; layers];
        dropout_rates[0] = self.backprop.input_dropout as f32;
        let parts = self.context.split_rows([rows.len()], cycles).into_par_iter().map(|[part_rows]| {
            let dropout =
                Dropout { rates: &dropout_rates, rngs: RowRngs::new(self.key.stream(update), part_rows.clone()) };
            let input = self.network.input(&self.backprop.training.data, &rows[part_rows.clone()]);
            self.backward(self.network.forward(input, Some(dropout)), &rows[part_rows], scale)
        });
        let parts: Vec<Vec<(SparseMatrix, Matrix)>> = parts.collect();
        let (weights, biases) = self.gradients.split_at_mut(layers);
        for (layer, (weights, biases)) in weights.iter_mut().zip(biases).enumerate() {
            let terms: Vec<_> = parts.iter().map(|part| (&part[layer].0, &part[layer].1)).collect();
            self.context.sum_products(&terms, weights);
            biases.clear();
            for (_, errors) in &terms {
                self.context.add_rows(scale, errors, biases);
            }
        }
    }

    /// For each layer, `scale` x the transpose of its input, and its errors: the derivatives of log p with respect to
    /// its fields. Their product is the gradient of its weights.
    fn backward(&self, activations: Vec<LayerActivations>, rows: &[usize], scale: f32) -> Vec<(SparseMatrix, Matrix)> {
        let context = self.context.single_threaded();
        let last = &activations[activations.len() - 1].output;
        let mut errors = Matrix::from_values(rows.len(), last.columns(), last.values().map(|probability| -probability));
        for (position, &row) in rows.iter().enumerate() {
            *errors.get_mut(position, class_of(&self.backprop.training.data, row)) += 1.0;
        }
        let mut terms = Vec::new();
        for (layer, LayerActivations { input, mask, .. }) in activations.iter().enumerate().rev() {
            let width = self.network.weights[layer].rows();
            let mut input_errors = Matrix::zeros(rows.len(), if layer > 0 { width } else { 0 });
            if layer > 0 {
                context.add_product(&context.to_sparse(&errors), &self.transposed[layer - 1], &mut input_errors);
                if let Some(mask) = mask {
                    context.multiply(&mut input_errors, mask);
                }
                let means = &activations[layer - 1].output;
                context.multiply_by_derivative(self.network.activation, means, &mut input_errors);
            }
            terms.insert(0, (input.transposed(scale), std::mem::replace(&mut errors, input_errors)));
        }
        terms
    }
}

fn class_of(data: &Examples, row: usize) -> usize {
    data.classes.as_ref().expect("the checker gives labels to a classifier's rows")[row].into()
}

impl Checkpointed for BackpropTrainer<'_> {
    fn for_each_parameter(&mut self, visit: Visitor) {
        for (layer, (weights, biases)) in self.network.weights.iter_mut().zip(&mut self.network.biases).enumerate() {
            visit(format!("weights.{layer}"), weights);
            visit(format!("biases.{layer}"), biases);
        }
        self.refresh_transposes();
    }

    fn for_each_state(&mut self, visit: Visitor) {
        for (index, moments) in self.moments.iter_mut().enumerate() {
            moments.for_each_array(index, visit);
        }
    }
}

impl Learner for BackpropTrainer<'_> {
    fn update(&mut self, rows: &[usize], update: usize) -> Result<bool, Failure> {
        self.compute_gradients(rows, update);
        let settings = StepSettings::of(&self.backprop.training, update);
        let layers = self.network.weights.len();
        let parameters = self.network.weights.iter_mut().chain(&mut self.network.biases);
        // The first layer has no transpose, and nor have the biases.
        let mut is_finite = true;
        let mut transposes = self.transposed.iter_mut();
        for (index, (parameters, moments)) in parameters.zip(&mut self.moments).enumerate() {
            let transposed = if index > 0 { transposes.next() } else { None };
            let weight_decay = if index < layers { settings.weight_decay } else { 0.0 };
            let settings = StepSettings { weight_decay, ..settings };
            is_finite &=
                self.context.optimizer_step(settings, parameters, transposed, &mut self.gradients[index], moments);
        }
        Ok(is_finite)
    }

    fn curve_points(&self) -> usize {
        if self.backprop.training.follows_curve() { Training::FOLLOWED_POINTS } else { CURVE_POINTS }
    }

    fn score(&mut self, epoch: usize) -> Epoch {
        let training = &self.backprop.training;
        let data = training.validation.clone().unwrap_or_else(|| training.data.thinned(MAX_CURVE_ROWS));
        let probabilities = self.network.probabilities(&data, &Unobserved).unwrap_or_default();
        let of_row = |(row, probabilities): (usize, &[f64])| {
            (probabilities[class_of(&data, row)].ln(), f64::from(argmax(probabilities) == class_of(&data, row)))
        };
        let (log_ps, hits): (Vec<f64>, Vec<f64>) =
            probabilities.chunks(probabilities.len() / data.count).enumerate().map(of_row).unzip();
        let [likelihood, accuracy] =
            [log_ps, hits].map(|values| Some(data.mean_of(&values).mean).filter(|mean| mean.is_finite()));
        Epoch { epoch, likelihood, accuracy, ..Epoch::default() }
    }
}
