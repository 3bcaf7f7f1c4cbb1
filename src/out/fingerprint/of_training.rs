//! All that decides what a training job learns.

use ebmc_core::graph::formula::WeightedTerms;
use ebmc_core::graph::{Backprop, Examples, Graph, Initializer, Schedule, TermKind, Training, UnitKind};
use ebmc_core::model::Model;
use ebmc_core::random::Key;
use ebmc_language::check::ParamValue;
use ebmc_language::formats::hex;
use sha2::{Digest, Sha256};

use super::{Fingerprint, Part};
use crate::run::{Compiled, Spec, weights};

impl Fingerprint {
    /// What every format of checkpoint records.
    pub fn of_training_inputs(seed: u64, model: &Model, training: &Training) -> Self {
        let validation = training.validation.as_ref().map(|rows| digest(model.graph(), rows));
        Self::default()
            .with(Part::Seed, seed)
            .with(Part::TrainingData, digest(model.graph(), &training.data))
            .with(Part::ValidationData, validation.unwrap_or_default())
            .with(Part::StartingWeights, weights::digest(model.parameters()))
    }

    /// Format 1 records the whole spec in place of the settings.
    pub fn and_spec(mut self, spec: &Spec, compiled: &Compiled) -> Self {
        // Strings are paths, which may move. The data that they lead to is compared instead.
        for param in compiled.params.iter().filter(|param| !matches!(param.value, ParamValue::Text(_))) {
            self = self.with_param(&param.name, serde_json::json!(param.value));
        }
        self.with(Part::SpecText, hex(Sha256::digest(&spec.text)))
    }

    pub fn and_settings(self, model: &Model, training: &Training, backprop: Option<&Backprop>) -> Self {
        // Without `..`, a new setting cannot be forgotten here.
        let Training {
            rule,
            data: _,
            validation: _,
            k,
            chains,
            is_sampled,
            is_mean_field,
            epochs,
            batch,
            rate,
            momentum,
            weight_decay,
            is_adam,
            is_centered,
            is_damped,
            undamped_decay: _,
            until,
            patience,
            keeps_best,
            // Each run is a job of its own.
            restarts: _,
        } = training;
        let fingerprint = self
            .with(Part::Rule, rule.name())
            .with(Part::PositivePhase, hash((is_sampled, is_mean_field)))
            .with(Part::Centring, is_centered)
            .with(Part::Damping, if *is_damped { "on" } else { "" })
            .with(Part::Structure, weights::structure_digest(model.parameters().weights()))
            .with(Part::Biases, bias_digest(model))
            .with_argument("k", k)
            .with_argument("chains", chains)
            .with_argument("epochs", epochs)
            .with_argument("batch", batch)
            .with_argument("rate", schedule_digest(rate))
            .with_argument("momentum", momentum)
            .with_argument("weight_decay", format!("{weight_decay:.9e}"))
            .with_argument("optimizer", if *is_adam { "adam" } else { "sgd" })
            .with_argument("until", until.map(|until| until.to_string()).unwrap_or_default())
            .with_argument("patience", patience.map(|patience| patience.to_string()).unwrap_or_default())
            .with_argument("keep", if *keeps_best { "best" } else { "" });
        let fingerprint = match model.graph().has_formulas() {
            true => fingerprint.with(Part::Formulas, formula_digest(model)),
            false => fingerprint,
        };
        let Some(Backprop { training: _, stack: _, activation, is_pretrained, dropout, input_dropout }) = backprop
        else {
            return fingerprint;
        };
        fingerprint
            .with(Part::Classifier, hash((activation.name(), is_pretrained, model.learned.is_plain_stack)))
            .with_argument("dropout", dropout)
            .with_argument("input_dropout", input_dropout)
    }
}

fn hash(value: impl serde::Serialize) -> String {
    hex(Sha256::digest(serde_json::json!(value).to_string()))
}

/// Three points tell the smooth schedules apart. They are rounded, since `powf` may differ between machines.
fn schedule_digest(schedule: &Schedule) -> String {
    let points = schedule.turning_points(2).len();
    let points = if matches!(schedule, Schedule::Steps(_)) { points } else { points.max(3) };
    let values: Vec<String> = (0..points).map(|time| format!("{:.9e}", schedule.at(time, points))).collect();
    hash((matches!(schedule, Schedule::Steps(_)), values))
}

/// Which layers have biases, and which of those start from the base rates of the data.
fn bias_digest(model: &Model) -> String {
    let graph = model.graph();
    let is_unset = |layer| {
        let mut terms = graph.energy.terms.iter().filter(|term| term.kind == TermKind::Bias(layer));
        !model.parameters().are_learned && terms.all(|term| matches!(term.values, Initializer::Unset))
    };
    hash((0..graph.layers.len()).map(|layer| (graph.has_bias(layer), is_unset(layer))).collect::<Vec<_>>())
}

/// The formulas are known by what they make of a few random states, under weights that leave no term out.
fn formula_digest(model: &Model) -> String {
    let graph = model.graph();
    let mut model = model.clone();
    model.parameters_mut().declared = WeightedTerms::generic_weights(graph.declared_count()).into();
    let mut rng = Key::from_seed(0).stream(0);
    let probes = (0..4).map(|_| {
        let mut value = |kind: UnitKind| {
            let share = Initializer::Uniform { low: 0.0, high: 1.0 }.value(0, &mut rng);
            kind.finite().map_or(share, |domain| domain.value_of((share * domain.states() as f64) as usize))
        };
        let state = graph.by_slot(Vec::from_iter(graph.kinds().map(&mut value)));
        let broken = model.broken_constraints(&state).iter().fold(0.0, |sum, broken| sum + broken.amount);
        format!("{:.9e} {broken:.9e}", model.energy_of(&state))
    });
    hash(Vec::from_iter(probes))
}

fn digest(graph: &Graph, data: &Examples) -> String {
    let mut hash = Sha256::new();
    let mut cells = vec![0.0; graph.slots()];
    for row in 0..data.count {
        for layer in data.filled_layers() {
            let cells = &mut cells[..graph.layers[layer].width()];
            data.read(graph, layer, row, cells);
            hash.update(cells.iter().map(|cell| cell.to_le_bytes()).collect::<Vec<_>>().as_flattened());
        }
        data.unknown_units(graph, row).into_iter().for_each(|unit| hash.update((unit as u64).to_le_bytes()));
    }
    data.weights.iter().flat_map(|weights| weights.iter()).for_each(|weight| hash.update(weight.to_le_bytes()));
    data.classes.iter().flat_map(|classes| classes.iter()).for_each(|class| hash.update(class.to_le_bytes()));
    hex(hash.finalize())
}
