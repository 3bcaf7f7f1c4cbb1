//! Ascends the mean log p of the rows' labels under a classifier.

use rayon::prelude::*;

use super::job::{CheckpointStore, Epoch, Learner, TrainingError, TrainingJob};
use super::trainer::Trained;
use super::unroll::first_classifier;
use crate::engine::batch::{Kernels, Matrix, Moments, Nonzero, RowRngs, Stride};
use crate::graph::{Backprop, Examples, argmax};
use crate::learn::network::{Dropout, Feedforward, Passage};
use crate::model::{Classifier, PairModel};
use crate::observer::Unobserved;
use crate::random::Key;

const CURVE_POINTS: usize = 20;
/// Without validation rows, the curve is of this many training rows.
const MOST_TRAINING_ROWS: usize = 2000;

/// Gives the model a new classifier, and leaves its weights as they were.
pub fn fine_tune<E>(
    job: &TrainingJob,
    backprop: &Backprop,
    model: &mut PairModel,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Trained, TrainingError<E>> {
    let resumed = checkpoints.begin(job.name, model, job.training).map_err(TrainingError::CheckpointStore)?;
    let (graph, kernels) = (model.graph.clone(), Kernels { simd: job.simd, is_threaded: true });
    let classifier = first_classifier(model, backprop, kernels, job.key.child("weights"));
    let mut tuner = Tuner::new(Feedforward::new(&graph, &classifier, kernels), backprop, kernels, job.key);
    let curve = job.run(&mut tuner, resumed, checkpoints)?;
    model.learned.classifier = Some(tuner.classifier());
    model.learned.scaling = job.training.data.scaling().or(model.learned.scaling.take());
    Ok(Trained { curve, ..Trained::default() })
}

pub struct Tuner<'t> {
    backprop: &'t Backprop,
    network: Feedforward<'t>,
    /// The weights of every layer but the first, which passes nothing back.
    transposed: Vec<Matrix>,
    /// Of each layer's weights, and then of each layer's biases.
    pub slopes: Vec<Matrix>,
    moments: Vec<Moments>,
    kernels: Kernels,
    key: Key,
}

impl<'t> Tuner<'t> {
    pub fn new(network: Feedforward<'t>, backprop: &'t Backprop, kernels: Kernels, key: Key) -> Self {
        let slopes: Vec<Matrix> = network.weights.iter().chain(&network.biases).cloned().collect();
        let moments = slopes.iter().map(|like| Moments::zeros(like, backprop.training.is_adam)).collect();
        let transposed =
            network.weights[1..].iter().map(|weights| Matrix::zeros(weights.columns(), weights.rows())).collect();
        let mut tuner = Self { backprop, network, transposed, slopes, moments, kernels, key };
        tuner.refresh();
        tuner
    }

    pub fn classifier(&self) -> Classifier {
        self.network.classifier()
    }

    fn refresh(&mut self) {
        let layers = self.network.weights[1..].iter().zip(&mut self.transposed);
        layers.for_each(|(weights, transposed)| self.kernels.transpose(weights, transposed));
    }

    pub fn find_slopes(&mut self, rows: &[usize], number: usize) {
        let (layers, share) = (self.network.weights.len(), 1.0 / rows.len() as f32);
        let cycles =
            self.network.weights.iter().map(|weights| (weights.rows() * weights.columns()) as f64 / 16.0).sum();
        let mut dropped = vec![self.backprop.dropout as f32; layers];
        dropped[0] = self.backprop.input_dropout as f32;
        let parts = self.kernels.shares([rows.len()], cycles).into_par_iter().map(|[own]| {
            let dropout = Dropout { shares: &dropped, rngs: RowRngs::new(self.key.stream(number), own.clone()) };
            let input = self.network.input(&self.backprop.training.data, &rows[own.clone()]);
            self.backward(self.network.forward(input, Some(dropout)), &rows[own], share)
        });
        let parts: Vec<Vec<(Nonzero, Matrix)>> = parts.collect();
        let (weights, biases) = self.slopes.split_at_mut(layers);
        for (layer, (weights, biases)) in weights.iter_mut().zip(biases).enumerate() {
            let terms: Vec<_> = parts.iter().map(|part| (&part[layer].0, &part[layer].1)).collect();
            self.kernels.sum_products(&terms, weights);
            biases.clear();
            terms.iter().for_each(|(_, errors)| self.kernels.add_rows(share, errors, biases));
        }
    }

    /// For each layer, `share` x the transpose of its input, and the slope of log p for its fields.
    fn backward(&self, passages: Vec<Passage>, rows: &[usize], share: f32) -> Vec<(Nonzero, Matrix)> {
        let (kernels, last) = (self.kernels.alone(), &passages[passages.len() - 1].output);
        let mut errors = Matrix::from_values(rows.len(), last.columns(), last.values().map(|chance| -chance));
        for (position, &row) in rows.iter().enumerate() {
            *errors.at(position, class_of(&self.backprop.training.data, row)) += 1.0;
        }
        let mut terms = Vec::new();
        for (layer, Passage { input, mask, .. }) in passages.iter().enumerate().rev() {
            let width = self.network.weights[layer].rows();
            let mut earlier = Matrix::zeros(rows.len(), if layer > 0 { width } else { 0 });
            if layer > 0 {
                kernels.add_product(&kernels.nonzero(&errors), &self.transposed[layer - 1], &mut earlier);
                mask.iter().for_each(|mask| kernels.multiply(&mut earlier, mask));
                kernels.through_slope(self.network.activation, &passages[layer - 1].output, &mut earlier);
            }
            terms.insert(0, (input.transposed(share), std::mem::replace(&mut errors, earlier)));
        }
        terms
    }
}

fn class_of(data: &Examples, row: usize) -> usize {
    data.classes.as_ref().expect("the checker gives labels to a classifier's rows")[row].into()
}

impl Learner for Tuner<'_> {
    fn update(&mut self, rows: &[usize], number: usize) -> bool {
        self.find_slopes(rows, number);
        let (stride, layers) = (Stride::of(&self.backprop.training, number), self.network.weights.len());
        let parameters = self.network.weights.iter_mut().chain(&mut self.network.biases);
        // The first layer has no transpose, and nor have the biases.
        let (mut is_finite, mut transposes) = (true, self.transposed.iter_mut());
        for (index, ((parameters, slopes), moments)) in
            parameters.zip(&mut self.slopes).zip(&mut self.moments).enumerate()
        {
            let transposed = if index > 0 { transposes.next() } else { None };
            let decay = if index < layers { stride.decay } else { 0.0 };
            is_finite &= self.kernels.ascend(Stride { decay, ..stride }, parameters, transposed, slopes, moments);
        }
        is_finite
    }

    fn for_each_array(&mut self, visit: &mut dyn FnMut(String, &mut Matrix)) {
        for (layer, (weights, biases)) in self.network.weights.iter_mut().zip(&mut self.network.biases).enumerate() {
            visit(format!("weights.{layer}"), weights);
            visit(format!("biases.{layer}"), biases);
        }
        self.moments.iter_mut().enumerate().for_each(|(index, moments)| moments.for_each_array(index, visit));
        self.refresh();
    }

    fn points(&self) -> usize {
        CURVE_POINTS
    }

    fn score(&mut self, epoch: usize) -> Epoch {
        let training = &self.backprop.training;
        let some_rows = || Examples { count: training.data.count.min(MOST_TRAINING_ROWS), ..training.data.clone() };
        let data = training.validation.clone().unwrap_or_else(some_rows);
        let chances = self.network.chances(&data, &Unobserved).unwrap_or_default();
        let (mut likelihood, mut right) = (0.0, 0.0);
        for (row, chances) in chances.chunks(chances.len() / data.count).enumerate() {
            likelihood += chances[class_of(&data, row)].ln();
            right += f64::from(argmax(chances) == class_of(&data, row));
        }
        Epoch { epoch, likelihood: likelihood / data.count as f64, accuracy: Some(right / data.count as f64) }
    }
}
