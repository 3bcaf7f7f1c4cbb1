//! Greedy pretraining: each level of a stack as an RBM, on what the levels below make of the rows.
//!
//! In a DBM a middle layer's field is the mean of those that its two RBMs gave it. An RBM with a doubled end layer
//! gives it twice the weights already, and the weights of an RBM between two middle layers are halved.

use std::sync::Arc;

use rayon::prelude::*;

use super::job::{CheckpointStore, TrainingError, TrainingJob};
use super::trainer::{Trained, start_from_base_rates, train};
use crate::engine::batch::{Kernels, RowRngs};
use crate::graph::{Examples, LayerData, Layerwise, Role, Stage, Training};
use crate::learn::network::{Network, Particles};
use crate::model::PairModel;
use crate::random::Key;

/// Gives what came of each stage.
pub fn pretrain<E>(
    job: &TrainingJob,
    layerwise: &Layerwise,
    model: &mut PairModel,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Vec<Trained>, TrainingError<E>> {
    let Layerwise { stages, is_dbm } = layerwise;
    start_from_base_rates(model, &job.training.data);
    let (mut results, mut lifted) = (Vec::new(), [None, None]);
    for (level, stage) in stages.iter().enumerate() {
        let is_top = level + 1 == stages.len();
        let halves = Halves { below: *is_dbm && level > 0, above: *is_dbm && !is_top };
        let (name, key) = (format!("{}/{}", job.name, stage.name()), job.key.child(stage.name()));
        let training = Training {
            data: rows_of(stage, &stage.training.data, lifted[0].take(), true),
            validation: stage.training.validation.as_ref().map(|rows| rows_of(stage, rows, lifted[1].take(), false)),
            ..stage.training.clone()
        };
        let mut rbm = take_rbm(model, stage, &training.data, halves);
        results.push(train(&TrainingJob { name: &name, training: &training, key, ..*job }, &mut rbm, checkpoints)?);
        put_back(model, stage, &rbm, halves);
        if !is_top {
            let kernels = Kernels { simd: job.simd, is_threaded: false };
            let drawn =
                training.validation.as_ref().map(|rows| lift(&rbm, rows, kernels, Some(key.child("validation"))));
            lifted = [Some(lift(&rbm, &training.data, kernels, None)), drawn];
        }
    }
    (model.patterns, model.learned.is_plain_stack) = (None, !is_dbm && stages.len() > 1);
    if model.is_bounded() { Ok(results) } else { Err(TrainingError::Unbounded) }
}

/// Whether the stage gives half the field of its lower layer, and of its upper one.
#[derive(Clone, Copy)]
struct Halves {
    below: bool,
    above: bool,
}

impl Halves {
    /// The share of the RBM's weights that the whole model takes.
    fn weight_share(self) -> f64 {
        if self.below && self.above { 0.5 } else { 1.0 }
    }
}

fn rows_of(stage: &Stage, whole: &Examples, lifted: Option<LayerData>, are_means: bool) -> Examples {
    let mut layer_data: Vec<Option<LayerData>> =
        stage.layers.iter().map(|&layer| whole.layer_data[layer].clone()).collect();
    let is_mean = |layer: usize| match &layer_data[layer] {
        Some(LayerData::Columns { rows, first }) if stage.rbm.layers[layer].kind.is_two_valued() => {
            rows.coding_of(*first..first + stage.rbm.layers[layer].size()).is_err()
        }
        _ => false,
    };
    let has_means = lifted.is_some() && are_means || (0..layer_data.len()).any(is_mean);
    layer_data[0] = lifted.or(layer_data[0].take());
    Examples { count: whole.count, layer_data, classes: None, has_means }
}

/// The stage's RBM, with the weights that the model has so far.
fn take_rbm(model: &PairModel, stage: &Stage, data: &Examples, halves: Halves) -> PairModel {
    let (mut rbm, top) = (PairModel::lower(stage.rbm.clone(), Key::from_seed(0)), stage.layers.len() - 1);
    // A layer that is visible only here has no biases of its own for that part yet.
    start_from_base_rates(&mut rbm, data);
    for (id, (&origin, layer)) in stage.layers.iter().zip(&stage.rbm.layers).enumerate() {
        if id == top || model.graph.layers[origin].role == Role::Visible {
            rbm.bias[layer.slots()].copy_from_slice(model.biases(origin));
        }
        if let Some(block) = model.block(origin, stage.layers[top]) {
            rbm.set_block(id, top, &(block / halves.weight_share()));
        }
    }
    rbm
}

fn put_back(model: &mut PairModel, stage: &Stage, rbm: &PairModel, halves: Halves) {
    let (graph, top) = (model.graph.clone(), stage.layers.len() - 1);
    for (id, &origin) in stage.layers.iter().enumerate() {
        let layer = &graph.layers[origin];
        let (kept, share) = match layer.role {
            _ if id == top => (0.0, if halves.above { 0.5 } else { 1.0 }),
            Role::Visible => (0.0, 1.0),
            Role::Hidden if halves.below => (1.0, 0.5),
            _ => (1.0, 0.0),
        };
        let biases = model.bias[layer.slots()].iter_mut().zip(rbm.biases(id));
        biases.for_each(|(bias, learned)| *bias = f64::from((kept * *bias + share * learned) as f32));
        if let Some(block) = rbm.block(id, top) {
            model.set_block(origin, stage.layers[top], &(block * halves.weight_share()));
        }
    }
}

/// The means of an RBM's hidden layer given each row or, with a key, a draw from them.
fn lift(rbm: &PairModel, data: &Examples, kernels: Kernels, key: Option<Key>) -> LayerData {
    const BATCH: usize = 100;
    let (network, hidden) = (Network::new(&rbm.graph, rbm, kernels), rbm.graph.layers.len() - 1);
    let layer = &rbm.graph.layers[hidden];
    let mut values: Arc<[f32]> = std::iter::repeat_n(0.0, data.count * layer.width()).collect();
    let cells = Arc::get_mut(&mut values).expect("nothing shares it yet");
    cells.par_chunks_mut(BATCH * layer.width()).enumerate().for_each(|(batch, cells)| {
        let rows = batch * BATCH..data.count.min((batch + 1) * BATCH);
        let mut particles = Particles::showing(&rbm.graph, data, &rows.clone().collect::<Vec<_>>(), kernels);
        particles.update(&network, hidden, &mut RowRngs::new(key.unwrap_or(Key::from_seed(0)).stream(0), rows));
        let result = if key.is_some() { particles.values(hidden) } else { &particles.scratch[hidden] };
        cells.iter_mut().zip(result.values()).for_each(|(cell, value)| *cell = value);
    });
    LayerData::Means(values)
}
