//! The results of gradient learning and of `evaluate`, as text and JSON.

use serde_json::{Value, json};

use super::grid::{Align, grid, row};
use super::json::merged;
use super::schedule_text;
use super::steps::estimate;
use crate::evaluate::{Normaliser, Scores};
use crate::graph::{Evaluation, Graph, Method, Score, Training};
use crate::learn::Trained;
use crate::sample::Estimate;
use crate::wording::{counted, number, significant};

const CURVE_LINES: usize = 10;

fn method_name(method: Method) -> &'static str {
    if method == Method::Exact { "exact" } else { "ais" }
}

/// The settings, with their defaults worked out.
pub fn settings(training: &Training) -> String {
    let (epochs, rows) = (counted(training.epochs, "epoch"), counted(training.data.count(), "row"));
    let (optimizer, centred) =
        (if training.is_adam { "adam" } else { "sgd" }, if training.is_centered { ", centred" } else { "" });
    let rate = schedule_text(&training.rate);
    format!(
        "{epochs} over {rows} in batches of {}, {optimizer} at rate {rate}, momentum {}{centred}",
        training.batch,
        number(training.momentum)
    )
}

pub fn trained_text(training: &Training, trained: &Trained) -> String {
    let rows = if training.validation.is_some() { "validation" } else { "training" };
    let title = format!(
        "{rows} log p{}",
        if trained.method == Some(Method::Exact) { "" } else { " (a quick AIS, which may flatter)" }
    );
    let points = trained.curve.iter().rev().step_by(trained.curve.len().div_ceil(CURVE_LINES).max(1)).rev();
    let points: Vec<_> =
        points.map(|point| row([&point.epoch.to_string(), &format!("{:.3}", point.likelihood)])).collect();
    let curve = if points.is_empty() {
        String::new()
    } else {
        grid(&[Align::Right, Align::Left], [row(["epoch", &title])].into_iter().chain(points))
    };
    curve
        + &trained
            .divergence
            .map(|kl| format!("  KL divergence from the data: {} nats\n", significant(kl, 4)))
            .unwrap_or_default()
}

pub fn trained_json(training: &Training, trained: &Trained) -> Value {
    json!({
        "rows": training.data.count(),
        "epochs": training.epochs,
        "batch": training.batch,
        "rate": schedule_text(&training.rate),
        "kl": trained.divergence,
        "curve": trained.curve,
        "curve_rows": if training.validation.is_some() { "validation" } else { "training" },
        "curve_method": trained.method.map(method_name),
    })
}

/// The error of drawing the rows, with that of log Z.
fn whole_error(scores: &Scores) -> Estimate {
    let annealed = scores.normaliser.as_ref().and_then(|normaliser| normaliser.annealed);
    Estimate { stderr: scores.mean.stderr.hypot(annealed.map_or(0.0, |annealed| annealed.log_z.stderr)), ..scores.mean }
}

pub fn scores_text(graph: &Graph, evaluation: &Evaluation, scores: &Scores) -> String {
    let title = match evaluation.score {
        Score::Likelihood(_) => "mean log p, in nats",
        Score::Energy if graph.hidden_layers().is_empty() => "mean energy",
        Score::Energy => "mean free energy",
        Score::Features => return grid(&[Align::Left], [row(["mean of the hidden units", &number(scores.mean.mean)])]),
    };
    let mut lines = vec![row([title, &estimate(whole_error(scores))])];
    if let Some(Normaliser { log_z, annealed, baseline }) = &scores.normaliser {
        let how = annealed.map_or(format!("{}, exact", significant(*log_z, 10)), |annealed| {
            format!(
                "{}, by AIS with {} x {}",
                estimate(annealed.log_z),
                counted(annealed.chains, "chain"),
                counted(annealed.steps, "step")
            )
        });
        lines.extend([row(["independent units", &format!("{baseline:.3}")]), row(["log Z", &how])]);
    }
    grid(&[Align::Left], lines)
}

pub fn scores_json(evaluation: &Evaluation, scores: &Scores) -> Value {
    let stderr = (evaluation.score != Score::Features).then(|| whole_error(scores).stderr);
    let fields = json!({"rows": evaluation.data.count(), "mean": scores.mean.mean, "stderr": stderr});
    let (Score::Likelihood(method), Some(Normaliser { log_z, annealed, baseline })) =
        (evaluation.score, &scores.normaliser)
    else {
        return fields;
    };
    let ais = annealed.map(|annealed| json!({"chains": annealed.chains, "steps": annealed.steps, "effective_chains": annealed.effective_chains}));
    let log_z_stderr = annealed.map_or(0.0, |annealed| annealed.log_z.stderr);
    merged(
        fields,
        json!({"method": method_name(method), "log_z": log_z, "log_z_stderr": log_z_stderr, "baseline": baseline, "ais": ais}),
    )
}

pub fn warnings(scores: &Scores) -> Vec<String> {
    let collapsed = scores
        .normaliser
        .iter()
        .filter_map(|normaliser| normaliser.annealed)
        .filter(|annealed| annealed.has_collapsed());
    let warning = |annealed: crate::evaluate::Annealed| {
        let effective = significant(annealed.effective_chains, 2);
        format!(
            "the importance weights have collapsed onto {effective} of {} chains, so the likelihood may be too high by more than its error; raise `steps`",
            annealed.chains
        )
    };
    collapsed.map(warning).collect()
}
