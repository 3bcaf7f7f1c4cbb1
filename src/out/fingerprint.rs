//! What a run or a training job depends on. A checkpoint is resumed only if all of it is unchanged.

use std::collections::BTreeMap;

use ebmc_core::graph::{Backprop, Examples, Graph, Initializer, Schedule, TermKind, Training};
use ebmc_core::model::Model;
use ebmc_language::check::ParamValue;
use ebmc_language::formats::hex;
use sha2::{Digest, Sha256};

use crate::run::{Compiled, Spec, weights};

/// Each key is how an error message names that part. Keys and values are stored, so they must not change.
pub type Fingerprint = BTreeMap<String, String>;

/// What every format records.
pub fn of_inputs(seed: u64, model: &Model, training: &Training) -> Fingerprint {
    let validation = training.validation.as_ref().map(|rows| digest(model.graph(), rows));
    Fingerprint::from([
        ("the seed".into(), seed.to_string()),
        ("the training data".into(), digest(model.graph(), &training.data)),
        ("the validation data".into(), validation.unwrap_or_default()),
        ("the weights that the step starts from".into(), weights::digest(model.parameters().weights())),
    ])
}

/// Format 1 records the whole spec in place of the settings.
pub fn of_spec(spec: &Spec, compiled: &Compiled) -> Fingerprint {
    // Strings are paths, which may move. The data that they lead to is compared instead.
    let params = compiled.params.iter().filter(|param| !matches!(param.value, ParamValue::Text(_)));
    let params =
        params.map(|param| (format!("the parameter `{}`", param.name), serde_json::json!(param.value).to_string()));
    params.chain([("the spec's text".into(), hex(Sha256::digest(&spec.text)))]).collect()
}

pub fn of_settings(model: &Model, training: &Training, backprop: Option<&Backprop>) -> Fingerprint {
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
        until,
        patience,
        keeps_best,
        // Each run is a job of its own.
        restarts: _,
    } = training;
    let mut parts = vec![
        ("the rule", rule.name().into()),
        ("`k`", k.to_string()),
        ("`chains`", chains.to_string()),
        ("the positive phase", hash((is_sampled, is_mean_field))),
        ("`epochs`", epochs.to_string()),
        ("`batch`", batch.to_string()),
        ("`rate`", schedule_digest(rate)),
        ("`momentum`", momentum.to_string()),
        ("`weight_decay`", format!("{weight_decay:.9e}")),
        ("`optimizer`", if *is_adam { "adam" } else { "sgd" }.into()),
        ("the centring", is_centered.to_string()),
        ("`until`", until.map(|until| until.to_string()).unwrap_or_default()),
        ("`patience`", patience.map(|patience| patience.to_string()).unwrap_or_default()),
        ("`keep`", if *keeps_best { "best" } else { "" }.into()),
        ("the model's layers and edges", weights::structure_digest(model.parameters().weights())),
        ("the model's biases", bias_digest(model)),
    ];
    if let Some(Backprop { training: _, stack: _, activation, is_pretrained, dropout, input_dropout }) = backprop {
        parts.push(("the classifier", hash((activation.name(), is_pretrained, model.learned.is_plain_stack))));
        parts.extend([("`dropout`", dropout.to_string()), ("`input_dropout`", input_dropout.to_string())]);
    }
    parts.into_iter().map(|(part, value)| (part.into(), value)).collect()
}

/// The parts of `now` that were not the same `then`, with both values if they are short. An empty part is a setting
/// that is not used, and matches a checkpoint from before that setting existed.
pub fn differences(then: &Fingerprint, now: &Fingerprint) -> Vec<String> {
    let difference = |(part, now): (&String, &String)| match then.get(part) {
        Some(then) if then == now => None,
        None if now.is_empty() => None,
        Some(then) if [then, now].iter().all(|value| (1..32).contains(&value.len())) => {
            Some(format!("{part} (then {then}, now {now})"))
        }
        _ => Some(part.clone()),
    };
    now.iter().filter_map(difference).collect()
}

/// Why what was saved `then` cannot be used `now`, if it cannot.
pub fn mismatch(then: &Fingerprint, now: &Fingerprint) -> Option<String> {
    let parts = differences(then, now);
    (!parts.is_empty()).then(|| format!("it is from a run that differs in {}", parts.join(", ")))
}

fn hash(value: impl serde::Serialize) -> String {
    hex(Sha256::digest(serde_json::json!(value).to_string()))
}

/// Three points tell the smooth schedules apart. They are rounded, since `powf` may differ between machines.
fn schedule_digest(schedule: &Schedule) -> String {
    let points = if let Schedule::Steps(values) = schedule { values.len() } else { 3 };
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

fn digest(graph: &Graph, data: &Examples) -> String {
    let (mut hash, mut cells) = (Sha256::new(), vec![0.0; graph.slots()]);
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
