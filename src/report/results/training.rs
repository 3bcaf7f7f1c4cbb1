//! The results of the gradient rules, and of layerwise pretraining.

use super::scores::method_name;
use super::{Metric, Report};
use crate::graph::{GradientRule, Layerwise, Method, Stage, Training};
use crate::learn::{Epoch, Trained};
use crate::model::Model;
use crate::report::figures::plot::{self, Mark, Series};
use crate::report::figures::{Figure, weights};
use crate::report::grid::{Align, grid, row};
use crate::report::record::{Record, record};
use crate::report::text::{schedule_text, weight_table};
use crate::wording::{counted, fixed, number, significant};

const MAX_CURVE_LINES: usize = 10;

pub struct TrainingReport<'r> {
    pub model: &'r Model,
    pub training: &'r Training,
    pub trained: &'r Trained,
    pub seconds: f64,
}

impl TrainingReport<'_> {
    /// Backpropagation trains a separate classifier.
    fn changes_weights(&self) -> bool {
        self.training.rule != GradientRule::Backprop
    }
}

impl Report for TrainingReport<'_> {
    fn title(&self) -> String {
        format!("{}, {} s", settings(self.training), significant(self.seconds, 2))
    }

    fn text(&self) -> String {
        let weights = if self.changes_weights() { weight_table(self.model) } else { String::new() };
        curve_table(self.training, self.trained, "") + &weights
    }

    fn record(&self) -> Record {
        training_record(self.training, self.trained)
    }

    fn metrics(&self) -> Vec<Metric> {
        vec![Metric::without_error("KL", self.trained.divergence)]
    }

    fn warnings(&self) -> Vec<String> {
        Vec::from_iter(warning(self.trained))
    }

    fn figures(&self) -> Vec<Figure> {
        let curve =
            curve_plot(self.training, self.trained).map(|svg| Figure::new("curve.svg", "The learning curve.", svg));
        let weights =
            self.changes_weights().then(|| weights::filters(self.model).or_else(|| weights::matrix(self.model)));
        curve.into_iter().chain(weights.flatten()).collect()
    }
}

pub struct LayerwiseReport<'r> {
    pub model: &'r Model,
    pub layerwise: &'r Layerwise,
    pub stages: &'r [Trained],
    pub seconds: f64,
}

impl LayerwiseReport<'_> {
    fn stages(&self) -> impl Iterator<Item = (&Stage, &Trained)> {
        self.layerwise.stages.iter().zip(self.stages)
    }
}

impl Report for LayerwiseReport<'_> {
    fn title(&self) -> String {
        format!("{}, {} s", purpose(self.layerwise), significant(self.seconds, 2))
    }

    fn text(&self) -> String {
        let stages = self.stages().map(|(stage, trained)| {
            let suffix = if stage.rbm.layers[0].copies > 1 { " of two copies of each row" } else { "" };
            let curve = curve_table(&stage.training, trained, suffix);
            format!("  {}\n{}", stage_title(stage), curve.lines().map(|line| format!("  {line}\n")).collect::<String>())
        });
        stages.chain([weight_table(self.model)]).collect()
    }

    fn record(&self) -> Record {
        let stages = self.stages().map(|(stage, trained)| {
            record! {"layer": stage.name(), "rule": stage.training.rule.name()}
                .and(training_record(&stage.training, trained))
        });
        record! {"model": if self.layerwise.is_dbm { "dbm" } else { "stack" }, "stages": stages.collect::<Vec<_>>()}
    }

    fn warnings(&self) -> Vec<String> {
        self.stages.iter().filter_map(warning).collect()
    }

    fn figures(&self) -> Vec<Figure> {
        let curves = self.stages().zip(1..).filter_map(|((stage, trained), number)| {
            let caption = format!("The learning curve of the RBM for {}.", stage.name());
            Some(Figure::new(format!("curve-{number}.svg"), caption, curve_plot(&stage.training, trained)?))
        });
        curves.chain(weights::filters(self.model)).collect()
    }
}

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

fn curve_title(training: &Training, trained: &Trained) -> String {
    let rows = curve_rows(training);
    match (training.rule, trained.is_bound) {
        (GradientRule::Backprop, _) => format!("{rows} log p(label)"),
        (_, true) => format!("bound on {rows} log p"),
        _ => format!("{rows} log p"),
    }
}

fn curve_table(training: &Training, trained: &Trained, title_suffix: &str) -> String {
    let (figure, is_classifier) =
        (curve_title(training, trained) + title_suffix, training.rule == GradientRule::Backprop);
    let caveat =
        if matches!(trained.method, Some(Method::Ais { .. })) { " (a quick AIS, which may flatter)" } else { "" };
    let titles = row(["epoch", &(figure + caveat), if is_classifier { "accuracy" } else { "" }]);
    let line = |point: &Epoch| {
        let accuracy = point.accuracy.map(|accuracy| format!("{:.2}%", 100.0 * accuracy)).unwrap_or_default();
        row([&point.epoch.to_string(), &fixed(point.likelihood, 3), &accuracy])
    };
    let points = trained.curve.iter().rev().step_by(trained.curve.len().div_ceil(MAX_CURVE_LINES).max(1)).rev();
    let curve =
        (points.len() > 0).then(|| grid(&[Align::Right, Align::Left], [titles].into_iter().chain(points.map(line))));
    let divergence =
        trained.divergence.map(|kl| format!("  KL divergence from the data: {} nats\n", significant(kl, 4)));
    curve.into_iter().chain(divergence).collect()
}

fn curve_plot(training: &Training, trained: &Trained) -> Option<String> {
    let likelihood = trained.curve.iter().map(|point| (point.epoch as f64, point.likelihood));
    let accuracy = trained.curve.iter().filter_map(|point| Some((point.epoch as f64, 100.0 * point.accuracy?)));
    let likelihood = Series::new(&curve_title(training, trained), Mark::Line, likelihood);
    plot::draw(["epoch", "nats for each row"], &[likelihood], Some(Series::new("accuracy, %", Mark::Line, accuracy)))
}

fn warning(trained: &Trained) -> Option<String> {
    Some(format!(
        "the curve ends far below the {} of independent units; lower `rate` or, if it rose and then fell, raise `weight_decay`",
        fixed(trained.unreached_baseline?, 3)
    ))
}

fn training_record(training: &Training, trained: &Trained) -> Record {
    record! {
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
    }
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
