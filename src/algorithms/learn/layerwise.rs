//! Greedy layer-wise pretraining: each level of a stack learns as an RBM, on the hidden means of the level below.
//!
//! In a DBM (Salakhutdinov and Hinton 2009), a middle layer's field is the mean of the fields that its two RBMs gave
//! it. So the weights of an RBM between two middle layers are halved. An RBM at either end learns with its outer layer
//! doubled, and its weights are kept as they are.

use std::sync::Arc;

use ebmc_core::graph::{Examples, LayerData, Layerwise, Role, Stage, Training};
use ebmc_core::model::{Model, PairModel, PairWeights};
use ebmc_core::random::Key;
use ebmc_engine::batch::{BatchContext, RowRngs};
use rayon::prelude::*;

use super::base_rates::start_from_base_rates;
use super::job::{CheckpointStore, TrainingError, TrainingJob};
use super::pairs::learning_pairs;
use super::phases::MIN_INFERENCE_SWEEPS;
use super::trained::Trained;
use super::trainer::train;
use crate::learn::network::{Gibbs, Network, Particles, RowBatch};

/// Returns the result of each stage.
pub fn pretrain<E>(
    job: &TrainingJob,
    layerwise: &Layerwise,
    model: &mut Model,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Vec<Trained>, TrainingError<E>> {
    let Layerwise { stages, is_dbm } = layerwise;
    start_from_base_rates(model, &job.training.data);
    let mut results = Vec::new();
    let mut data_below = None;
    let mut validation_below = None;
    for (level, stage) in stages.iter().enumerate() {
        let is_top = level + 1 == stages.len();
        let halving = Halving { below: *is_dbm && level > 0, above: *is_dbm && !is_top };
        let name = format!("{}/{}", job.name, stage.name());
        let key = job.key.child(stage.name());
        let validation =
            stage.training.validation.as_ref().map(|rows| stage_rows(stage, rows, validation_below.take(), false));
        let training = Training {
            data: stage_rows(stage, &stage.training.data, data_below.take(), true),
            validation,
            ..stage.training.clone()
        };
        let mut rbm = extract_rbm(learning_pairs(model), stage, &training.data, halving);
        results.push(train(&TrainingJob { name: &name, training: &training, key, ..*job }, &mut rbm, checkpoints)?);
        let rbm = learning_pairs(&rbm);
        insert_rbm(model.parameters_mut().weights_mut(), stage, rbm, halving);
        if !is_top {
            let context = BatchContext { simd: job.simd, is_threaded: false };
            data_below = Some(propagate_up(rbm, &training.data, context, None));
            validation_below = training
                .validation
                .as_ref()
                .map(|rows| propagate_up(rbm, rows, context, Some(key.child("validation"))));
        }
    }
    model.learned.is_plain_stack = !is_dbm && stages.len() > 1;
    if learning_pairs(model).is_bounded() { Ok(results) } else { Err(TrainingError::Unbounded) }
}

/// Whether an RBM supplies only half the field of its lower layer, and of its upper layer.
#[derive(Clone, Copy)]
struct Halving {
    below: bool,
    above: bool,
}

impl Halving {
    /// The whole model's weights are the RBM's times this.
    fn weight_scale(self) -> f64 {
        if self.below && self.above { 0.5 } else { 1.0 }
    }
}

/// The rows for a stage's RBM. Above the first level, `from_below` fills its visible layer.
fn stage_rows(stage: &Stage, whole: &Examples, from_below: Option<LayerData>, are_means: bool) -> Examples {
    let mut sources: Vec<Option<LayerData>> =
        stage.layers.iter().map(|&layer| whole.layer_data[layer].clone()).collect();
    let is_mean = |layer: usize| match &sources[layer] {
        Some(LayerData::Columns { rows, first }) if stage.rbm.layers[layer].kind.is_two_valued() => {
            rows.coding_of(*first..first + stage.rbm.layers[layer].size()).is_err()
        }
        Some(LayerData::Columns { .. } | LayerData::Classes(_) | LayerData::Means(_)) | None => false,
    };
    let has_means = from_below.is_some() && are_means || (0..sources.len()).any(is_mean);
    sources[0] = from_below.or(sources[0].take());
    let mut rows = Examples { layer_data: sources, classes: None, has_means, ..whole.clone() };
    rows.has_unknown &= (0..rows.count).any(|row| !rows.unknown_units(&stage.rbm, row).is_empty());
    rows
}

/// The stage's RBM, with the weights that the model has so far.
fn extract_rbm(model: &PairModel, stage: &Stage, data: &Examples, halving: Halving) -> Model {
    let mut rbm = Model::lower(stage.rbm.clone(), Key::from_seed(0));
    let top = stage.layers.len() - 1;
    // A hidden layer of the model has no biases yet for its role as the visible layer of this RBM.
    start_from_base_rates(&mut rbm, data);
    let weights = rbm.parameters_mut().weights_mut();
    for (id, (&model_layer, layer)) in stage.layers.iter().zip(&stage.rbm.layers).enumerate() {
        if id == top || model.graph.layers[model_layer].role == Role::Visible {
            weights.bias[layer.slots()].copy_from_slice(model.biases(model_layer));
        }
        if layer.has_learned_variance {
            weights.precisions[layer.slots()]
                .copy_from_slice(&model.precisions[model.graph.layers[model_layer].slots()]);
        }
        if let Some(block) = model.block(model_layer, stage.layers[top]) {
            weights.set_block(id, top, &(block / halving.weight_scale()));
        }
    }
    rbm
}

/// Copies a trained RBM into the model.
fn insert_rbm(model: &mut PairWeights, stage: &Stage, rbm: &PairModel, halving: Halving) {
    let graph = model.graph.clone();
    let top = stage.layers.len() - 1;
    for (id, &model_layer) in stage.layers.iter().enumerate() {
        let layer = &graph.layers[model_layer];
        let (old_factor, new_factor) = match layer.role {
            _ if id == top => (0.0, if halving.above { 0.5 } else { 1.0 }),
            Role::Visible => (0.0, 1.0),
            Role::Hidden if halving.below => (1.0, 0.5),
            Role::Hidden | Role::Input => (1.0, 0.0),
        };
        let biases = model.bias[layer.slots()].iter_mut().zip(rbm.biases(id));
        for (bias, learned) in biases {
            *bias = f64::from((old_factor * *bias + new_factor * learned) as f32);
        }
        if layer.has_learned_variance {
            model.precisions[layer.slots()].copy_from_slice(&rbm.precisions[stage.rbm.layers[id].slots()]);
        }
        if let Some(block) = rbm.block(id, top) {
            model.set_block(model_layer, stage.layers[top], &(block * halving.weight_scale()));
        }
    }
}

/// The means of an RBM's hidden layer given each row or, with a key, states drawn from them.
fn propagate_up(rbm: &PairModel, data: &Examples, context: BatchContext, key: Option<Key>) -> LayerData {
    const BATCH: usize = 100;
    let network = Network::new(&rbm.graph, rbm, context);
    let hidden = rbm.graph.layers.len() - 1;
    let layer = &rbm.graph.layers[hidden];
    let mut values: Arc<[f32]> = std::iter::repeat_n(0.0, data.count * layer.width()).collect();
    let cells = Arc::get_mut(&mut values).expect("nothing shares it yet");
    cells.par_chunks_mut(BATCH * layer.width()).enumerate().for_each(|(batch, cells)| {
        let range = batch * BATCH..data.count.min((batch + 1) * BATCH);
        let rows = range.clone().collect::<Vec<_>>();
        let stream = key.unwrap_or(Key::from_seed(0)).stream(0);
        let mut particles = Particles::clamped(&rbm.graph, data, &rows, context);
        let mut rngs = RowRngs::new(stream, range);
        let clamped_to = RowBatch::new(&rbm.graph, data, &rows);
        Gibbs::by_products(&network).sample_unknown(&mut particles, &clamped_to, MIN_INFERENCE_SWEEPS, &mut rngs);
        particles.gibbs_update(&network, hidden, 1, &mut rngs);
        let result = if key.is_some() { particles.values(hidden) } else { &particles.scratch[hidden] };
        cells.iter_mut().zip(result.values()).for_each(|(cell, value)| *cell = value);
    });
    LayerData::Means(values)
}
