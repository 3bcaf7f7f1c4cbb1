//! The results of the gradient rules, as text and JSON.

use serde_json::{Value, json};

use super::grid::{Align, grid, row};
use super::json::merged;
use super::schedule_text;
use super::scores::method_name;
use crate::graph::{GradientRule, Layerwise, Method, Stage, Training};
use crate::learn::{Epoch, Trained};
use crate::wording::{counted, fixed, number, significant};

const CURVE_LINES: usize = 10;

/// The settings, with their defaults worked out.
pub fn settings(training: &Training) -> String {
    let (epochs, rows) = (counted(training.epochs, "epoch"), counted(training.data.count, "row"));
    let (optimizer, centred) =
        (if training.is_adam { "adam" } else { "sgd" }, if training.is_centered { ", centred" } else { "" });
    let positive = if training.is_mean_field { ", with mean field" } else { "" };
    let rate = schedule_text(&training.rate);
    format!(
        "{epochs} over {rows} in batches of {}, {optimizer} at rate {rate}, momentum {}{centred}{positive}",
        training.batch,
        number(training.momentum)
    )
}

fn curve_rows(training: &Training) -> &'static str {
    if training.validation.is_some() { "validation" } else { "training" }
}

pub fn text(training: &Training, trained: &Trained) -> String {
    curve(training, trained, "")
}

pub fn curve_title(training: &Training, trained: &Trained) -> String {
    let rows = curve_rows(training);
    match (training.rule, trained.is_bound) {
        (GradientRule::Backprop, _) => format!("{rows} log p(label)"),
        (_, true) => format!("bound on {rows} log p"),
        _ => format!("{rows} log p"),
    }
}

fn curve(training: &Training, trained: &Trained, of: &str) -> String {
    let (figure, is_classifier) = (curve_title(training, trained) + of, training.rule == GradientRule::Backprop);
    let caveat =
        if matches!(trained.method, Some(Method::Ais { .. })) { " (a quick AIS, which may flatter)" } else { "" };
    let titles = row(["epoch", &(figure + caveat), if is_classifier { "accuracy" } else { "" }]);
    let line = |point: &Epoch| {
        let accuracy = point.accuracy.map(|accuracy| format!("{:.2}%", 100.0 * accuracy)).unwrap_or_default();
        row([&point.epoch.to_string(), &fixed(point.likelihood, 3), &accuracy])
    };
    let points = trained.curve.iter().rev().step_by(trained.curve.len().div_ceil(CURVE_LINES).max(1)).rev();
    let curve =
        (points.len() > 0).then(|| grid(&[Align::Right, Align::Left], [titles].into_iter().chain(points.map(line))));
    let divergence =
        trained.divergence.map(|kl| format!("  KL divergence from the data: {} nats\n", significant(kl, 4)));
    curve.into_iter().chain(divergence).collect()
}

pub fn warning(trained: &Trained) -> Option<String> {
    Some(format!(
        "the curve ends far below the {} of independent units; lower `rate` or, if it rose and then fell, raise `weight_decay`",
        fixed(trained.unreached_baseline?, 3)
    ))
}

pub fn json(training: &Training, trained: &Trained) -> Value {
    json!({
        "rows": training.data.count,
        "epochs": training.epochs,
        "batch": training.batch,
        "rate": schedule_text(&training.rate),
        "weight_decay": training.weight_decay,
        "kl": trained.divergence,
        "curve": trained.curve,
        "curve_rows": curve_rows(training),
        "curve_method": trained.method.map(method_name),
        "curve_bound": trained.is_bound,
    })
}

pub fn purpose(layerwise: &Layerwise) -> String {
    format!("{} for a {}", counted(layerwise.stages.len(), "RBM"), if layerwise.is_dbm { "DBM" } else { "plain stack" })
}

/// "h1 on v: pcd, 30 epochs ..."
pub fn stage_title(stage: &Stage) -> String {
    let below = &stage.rbm.layers[..stage.layers.len() - 1];
    let below = below.iter().map(|layer| layer.name.as_str()).collect::<Vec<_>>().join(" and ");
    format!("{} on {below}: {}, {}", stage.name(), stage.training.rule.name(), settings(&stage.training))
}

pub fn stages_text(layerwise: &Layerwise, stages: &[Trained]) -> String {
    let part = |(stage, trained): (&Stage, &Trained)| {
        let of = if stage.rbm.layers[0].copies > 1 { " of two copies of each row" } else { "" };
        let curve: String = curve(&stage.training, trained, of).lines().map(|line| format!("  {line}\n")).collect();
        format!("  {}\n{curve}", stage_title(stage))
    };
    layerwise.stages.iter().zip(stages).map(part).collect()
}

pub fn stages_json(layerwise: &Layerwise, stages: &[Trained]) -> Value {
    let part = |(stage, trained): (&Stage, &Trained)| {
        merged(json!({"layer": stage.name(), "rule": stage.training.rule.name()}), json(&stage.training, trained))
    };
    let stages: Value = layerwise.stages.iter().zip(stages).map(part).collect();
    json!({"model": if layerwise.is_dbm { "dbm" } else { "stack" }, "stages": stages})
}
