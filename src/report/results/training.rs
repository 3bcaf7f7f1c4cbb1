//! The results of the gradient rules, and of layerwise pretraining.

use ebmc_algorithms::learn::{Parameter, Trained};
use ebmc_core::graph::{GradientRule, Graph, Layerwise, Stage, Training};
use ebmc_core::model::Model;
use ebmc_core::statistics::Estimate;
use ebmc_core::wording::{counted, number, significant};

use super::curve::Curve;
use super::{Finding, Metric, Report, infinite};
use crate::report::body::{Block, Body};
use crate::report::figures::{Figure, weights};
use crate::report::grid::row;
use crate::report::record::{Record, record};
use crate::report::text::{rows_record, rows_text, schedule_text, slot_name, weight_table, with_error};

const MAX_PARAMETERS_PRINTED: usize = 55;

pub struct TrainingReport<'r> {
    pub model: &'r Model,
    pub training: &'r Training,
    pub trained: &'r Trained,
    pub seconds: f64,
}

impl TrainingReport<'_> {
    fn curve(&self) -> Curve<'_> {
        Curve { training: self.training, trained: self.trained }
    }

    /// Backpropagation trains a separate classifier.
    fn changes_weights(&self) -> bool {
        self.training.rule != GradientRule::Backprop
    }
}

impl Report for TrainingReport<'_> {
    fn title(&self) -> String {
        format!("{}, {} s", settings(self.training), significant(self.seconds, 2))
    }

    fn body(&self) -> Body {
        let weights = if self.changes_weights() { weight_table(self.model) } else { Body::default() };
        self.curve().body("") + weights + error_table(self.model.graph(), &self.trained.parameters)
    }

    fn findings(&self) -> Vec<Finding> {
        self.curve().findings()
    }

    fn record(&self) -> Record {
        let parameters = self.trained.parameters.iter().map(|Parameter { slot, other, value, stderr }| {
            record! {"i": slot, "j": other, "value": value, "stderr": stderr}
        });
        let parameters = (parameters.len() > 0).then(|| record! {"parameters": Vec::from_iter(parameters)});
        training_record(self.curve()).and(parameters)
    }

    fn metrics(&self) -> Vec<Metric> {
        vec![Metric::without_error("KL", self.trained.divergence)]
    }

    fn warnings(&self) -> Vec<String> {
        warnings(self.model.graph(), self.curve())
    }

    fn figures(&self) -> Vec<Figure> {
        let curve = self.curve().plot().map(|svg| Figure::new("curve.svg", "The learning curve.", svg));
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
    fn stages(&self) -> impl Iterator<Item = (&Stage, Curve<'_>)> {
        let stages = self.layerwise.stages.iter().zip(self.stages);
        stages.map(|(stage, trained)| (stage, Curve { training: &stage.training, trained }))
    }
}

impl Report for LayerwiseReport<'_> {
    fn title(&self) -> String {
        format!("{}, {} s", purpose(self.layerwise), significant(self.seconds, 2))
    }

    fn body(&self) -> Body {
        let stages = self.stages().map(|(stage, curve)| {
            let suffix = if stage.rbm.layers[0].copies > 1 { " of two copies of each row" } else { "" };
            Block::Part(stage_title(stage), curve.body(suffix)).into()
        });
        stages.chain([weight_table(self.model)]).collect()
    }

    fn findings(&self) -> Vec<Finding> {
        vec![Finding::new("RBMs pretrained", self.stages.len().to_string())]
    }

    fn record(&self) -> Record {
        let stages = self.stages().map(|(stage, curve)| {
            record! {"layer": stage.name(), "rule": stage.training.rule.name()}.and(training_record(curve))
        });
        record! {"model": if self.layerwise.is_dbm { "dbm" } else { "stack" }, "stages": stages.collect::<Vec<_>>()}
    }

    fn warnings(&self) -> Vec<String> {
        self.stages().flat_map(|(stage, curve)| warnings(&stage.rbm, curve)).collect()
    }

    fn figures(&self) -> Vec<Figure> {
        let curves = self.stages().zip(1..).filter_map(|((stage, curve), number)| {
            let caption = format!("The learning curve of the RBM for {}.", stage.name());
            Some(Figure::new(format!("curve-{number}.svg"), caption, curve.plot()?))
        });
        curves.chain(weights::filters(self.model)).collect()
    }
}

/// The settings, with their defaults worked out.
pub fn settings(training: &Training) -> String {
    let limit = if training.until.is_some() || training.patience.is_some() { "at most " } else { "" };
    let (epochs, rows) = (counted(training.epochs, "epoch"), rows_text(&training.data));
    let (optimizer, centred) =
        (if training.is_adam { "adam" } else { "sgd" }, if training.is_centered { ", centred" } else { "" });
    let positive = if training.is_mean_field { ", with mean field" } else { "" };
    let rate = schedule_text(&training.rate);
    format!(
        "{limit}{epochs} over {rows} in batches of {}, {optimizer} at rate {rate}, momentum {}{centred}{positive}",
        training.batch,
        number(training.momentum)
    )
}

fn warnings(graph: &Graph, curve: Curve) -> Vec<String> {
    let infinite =
        infinite::warnings(graph, &curve.trained.infinite, "weight_decay", curve.training.weight_decay > 0.0);
    [curve.warnings(), infinite].concat()
}

fn training_record(curve: Curve) -> Record {
    let training = curve.training;
    let settings = record! {
        "epochs": training.epochs,
        "batch": training.batch,
        "rate": schedule_text(&training.rate),
        "weight_decay": training.weight_decay,
    };
    rows_record(&training.data).and(settings).and(curve.record())
}

/// Each parameter with its standard error, if they are few.
fn error_table(graph: &Graph, parameters: &[Parameter]) -> Body {
    if parameters.len() > MAX_PARAMETERS_PRINTED || parameters.iter().all(|parameter| parameter.stderr.is_nan()) {
        return Body::default();
    }
    let line = |&Parameter { slot, other, value, stderr }: &Parameter| {
        let estimate = with_error(Estimate { mean: value, stderr });
        let estimate = estimate.unwrap_or_else(|| format!("{}, which the rows do not fix", significant(value, 4)));
        row([&slot_name(graph, slot), &other.map_or("bias".into(), |other| slot_name(graph, other)), &estimate])
    };
    let gauge = if graph.slots() > graph.units() { ", in the zero-sum gauge" } else { "" };
    Body::blank_line() + Body::note(format!("with standard errors{gauge}")) + Body::facts(parameters.iter().map(line))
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
