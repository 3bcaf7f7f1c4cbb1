//! The results of `evaluate`, as text and JSON.

use serde_json::{Value, json};

use super::class_name;
use super::estimate;
use super::grid::{Align, grid, row};
use super::json::merged;
use crate::graph::{Evaluation, Graph, Method, Score};
use crate::learn::evaluate::{Confusion, PartitionFunction, Predictor, Scores};
use crate::statistics::Estimate;
use crate::wording::{counted, fixed, grouped, number, significant};

/// The most classes whose confusion matrix is printed.
const MOST_CLASSES: usize = 20;

pub fn method_name(method: Method) -> &'static str {
    if method == Method::Exact { "exact" } else { "ais" }
}

/// The error of drawing the rows, with that of log Z.
fn whole_error(scores: &Scores) -> Estimate {
    let ais_estimate =
        scores.partition_function.as_ref().and_then(|partition_function| partition_function.ais_estimate);
    Estimate {
        stderr: scores.mean.stderr.hypot(ais_estimate.map_or(0.0, |ais_estimate| ais_estimate.log_z.stderr)),
        ..scores.mean
    }
}

pub fn scores_text(graph: &Graph, evaluation: &Evaluation, scores: &Scores) -> String {
    let given = if graph.is_conditional() { " given the inputs" } else { "" };
    let title = match (evaluation.score, evaluation.is_variational, &scores.confusion) {
        (.., Some(confusion)) => return accuracy_text(graph, scores.mean, confusion),
        (Score::Likelihood(_), false, _) => format!("mean log p{given}, in nats"),
        (Score::Likelihood(_), true, _) => format!("variational lower bound on mean log p{given}, in nats"),
        (Score::Energy, ..) if graph.hidden_layers().is_empty() => "mean energy".into(),
        (Score::Energy, false, _) => "mean free energy".into(),
        (Score::Energy, true, _) => "variational upper bound on mean free energy".into(),
        (_, is_variational, _) => {
            let title =
                if is_variational { "mean of the hidden units, by mean field" } else { "mean of the hidden units" };
            return grid(&[Align::Left], [row([title, &number(scores.mean.mean)])]);
        }
    };
    let mut lines = vec![row([&title, &estimate(whole_error(scores))])];
    if let Some(PartitionFunction { log_z, ais_estimate, baseline }) = &scores.partition_function {
        let how = ais_estimate.map_or(format!("{}, exact", significant(*log_z, 10)), |ais_estimate| {
            format!(
                "{}, by AIS with {} x {}",
                estimate(ais_estimate.log_z),
                counted(ais_estimate.chains, "chain"),
                counted(ais_estimate.steps, "step")
            )
        });
        lines.extend([
            row(["independent units", &fixed(*baseline, 3)]),
            row([if graph.is_conditional() { "mean log Z" } else { "log Z" }, &how]),
        ]);
    }
    grid(&[Align::Left], lines)
}

fn accuracy_text(
    graph: &Graph,
    Estimate { mean, stderr }: Estimate,
    Confusion { predictor, counts }: &Confusion,
) -> String {
    let wrong =
        counts.iter().flatten().sum::<usize>() - (0..counts.len()).map(|class| counts[class][class]).sum::<usize>();
    let by = match predictor {
        Predictor::Classifier => "the classifier",
        Predictor::Exact => "p(label given the rest)",
        Predictor::MeanField => "p(label given the rest), by mean field",
    };
    let error = if stderr > 0.0 { format!(" ± {:.2}%", 100.0 * stderr) } else { String::new() };
    let figure = format!("{:.2}%{error}, with {} wrong", 100.0 * mean, grouped(wrong));
    let text = grid(&[Align::Left], [row(["accuracy", &figure]), row(["predicted by", by])]);
    if counts.len() > MOST_CLASSES {
        return text;
    }
    let titles =
        ["true \\ predicted".into()].into_iter().chain((0..counts.len()).map(|class| class_name(graph, class)));
    let count = |&count: &usize| if count == 0 { ".".into() } else { count.to_string() };
    let lines = counts
        .iter()
        .enumerate()
        .map(|(class, counts)| [class_name(graph, class)].into_iter().chain(counts.iter().map(count)).collect());
    text + "\n" + &grid(&[Align::Right], [titles.collect()].into_iter().chain(lines))
}

pub fn scores_json(graph: &Graph, evaluation: &Evaluation, scores: &Scores) -> Value {
    let stderr = (evaluation.score != Score::Features).then(|| whole_error(scores).stderr);
    let fields = json!({"rows": evaluation.data.count, "mean": scores.mean.mean, "stderr": stderr});
    if let Some(Confusion { predictor, counts }) = &scores.confusion {
        let method = match predictor {
            Predictor::Classifier => "classifier",
            Predictor::Exact => "exact",
            Predictor::MeanField => "mean_field",
        };
        let labels: Vec<String> =
            (0..counts.len()).map(|class| graph.labels.get(class).cloned().unwrap_or(class.to_string())).collect();
        return merged(
            fields,
            json!({"accuracy": scores.mean.mean, "method": method, "labels": labels, "confusion": counts}),
        );
    }
    let fields = merged(fields, json!({"bound": evaluation.is_variational}));
    let (Score::Likelihood(method), Some(PartitionFunction { log_z, ais_estimate, baseline })) =
        (evaluation.score, &scores.partition_function)
    else {
        return fields;
    };
    let ais = ais_estimate.map(|ais_estimate| json!({"chains": ais_estimate.chains, "steps": ais_estimate.steps, "effective_chains": ais_estimate.effective_chains}));
    let log_z_stderr = ais_estimate.map_or(0.0, |ais_estimate| ais_estimate.log_z.stderr);
    merged(
        fields,
        json!({"method": method_name(method), "log_z": log_z, "log_z_stderr": log_z_stderr, "baseline": baseline, "ais": ais}),
    )
}

pub fn warnings(scores: &Scores) -> Vec<String> {
    let collapsed = scores
        .partition_function
        .iter()
        .filter_map(|partition_function| partition_function.ais_estimate)
        .filter(|ais_estimate| ais_estimate.has_collapsed());
    let warning = |ais_estimate: crate::learn::evaluate::AisEstimate| {
        let effective = significant(ais_estimate.effective_chains, 2);
        let remedy = if ais_estimate.effective_chains > 0.5 * ais_estimate.chains as f64 { "chains" } else { "steps" };
        format!(
            "the importance weights have collapsed onto {effective} of {} chains, so the likelihood may be too high by more than its error; raise `{remedy}`",
            ais_estimate.chains
        )
    };
    collapsed.map(warning).collect()
}
