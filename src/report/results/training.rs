//! The results of the gradient rules, and of layerwise pretraining.

use ebmc_algorithms::learn::{Parameter, Trained};
use ebmc_core::graph::{GradientRule, Graph, Layerwise, Stage, Training};
use ebmc_core::model::Model;
use ebmc_core::statistics::Estimate;
use ebmc_core::wording::{counted, number, significant};

use super::coefficients::Coefficients;
use super::curve::LearningCurve;
use super::{Report, infinite};
use crate::report::body::{Body, BodyItem, row};
use crate::report::figures::{Figure, network, weights};
use crate::report::quantities::{Finding, Quantities};
use crate::report::record::record;
use crate::report::text::{rows_text, schedule_text, slot_name, weight_table, with_error};

const MAX_PARAMETERS_PRINTED: usize = 55;

pub struct TrainingReport<'r> {
    pub model: &'r Model,
    pub training: &'r Training,
    pub trained: &'r Trained,
    pub seconds: f64,
}

impl TrainingReport<'_> {
    fn curve(&self) -> LearningCurve<'_> {
        LearningCurve { training: self.training, trained: self.trained }
    }

    fn coefficients(&self) -> Coefficients<'_> {
        Coefficients { model: self.model, stderrs: &self.trained.stderrs }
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

    fn quantities(&self) -> Quantities {
        let mut all = self.curve().quantities();
        if !self.trained.parameters.is_empty() {
            let entry = |Parameter { slot, other, value, stderr }: &Parameter| {
                record! {"i": slot, "j": other, "value": value, "stderr": stderr}
            };
            all.field("parameters", Vec::from_iter(self.trained.parameters.iter().map(entry)));
        }
        self.coefficients().declare(&mut all);
        all
    }

    fn body(&self) -> Body {
        let weights = if self.changes_weights() { weight_table(self.model) } else { Body::default() };
        self.curve().body("")
            + self.quantities().to_table()
            + weights
            + self.coefficients().table()
            + error_table(self.model.graph(), &self.trained.parameters)
    }

    fn warnings(&self) -> Vec<String> {
        warnings(self.model.graph(), self.curve())
    }

    fn figures(&self) -> Vec<Figure> {
        let mut figures = Vec::new();
        figures.extend(self.curve().plot().map(|svg| Figure::new("curve.svg", "The learning curve.", svg)));
        if self.changes_weights() {
            figures.extend(network::figure(self.model));
            figures.extend(weights::filters(self.model).or_else(|| weights::matrix(self.model)));
        }
        figures.extend(self.coefficients().figures());
        figures
    }
}

pub struct LayerwiseReport<'r> {
    pub model: &'r Model,
    pub layerwise: &'r Layerwise,
    pub stages: &'r [Trained],
    pub seconds: f64,
}

impl LayerwiseReport<'_> {
    fn stages(&self) -> impl Iterator<Item = (&Stage, LearningCurve<'_>)> {
        let stages = self.layerwise.stages.iter().zip(self.stages);
        stages.map(|(stage, trained)| (stage, LearningCurve { training: &stage.training, trained }))
    }
}

impl Report for LayerwiseReport<'_> {
    fn title(&self) -> String {
        format!("{}, {} s", purpose(self.layerwise), significant(self.seconds, 2))
    }

    fn quantities(&self) -> Quantities {
        let stages = self.stages().map(|(stage, curve)| {
            record! {"layer": stage.name(), "rule": stage.training.rule.name()}.and(curve.quantities().into_record())
        });
        let mut all = Quantities::default();
        all.field("model", if self.layerwise.is_dbm { "dbm" } else { "stack" });
        all.field("stages", Vec::from_iter(stages));
        all.findings([Finding::new("RBMs pretrained", self.stages.len().to_string())]);
        all
    }

    fn body(&self) -> Body {
        let stages = self.stages().map(|(stage, curve)| {
            let suffix = if stage.rbm.layers[0].copies > 1 { " of two copies of each row" } else { "" };
            BodyItem::Part(stage_title(stage), curve.body(suffix)).into()
        });
        Body::from_iter(stages) + self.quantities().to_table() + weight_table(self.model)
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
    let epochs = counted(training.epochs, "epoch");
    let rows = rows_text(&training.data);
    let optimizer = if training.is_adam { "adam" } else { "sgd" };
    let centred = if training.is_centered { ", centred" } else { "" };
    let positive = if training.is_mean_field { ", with mean field" } else { "" };
    let rate = schedule_text(&training.rate);
    format!(
        "{limit}{epochs} over {rows} in batches of {}, {optimizer} at rate {rate}, momentum {}{centred}{positive}",
        training.batch,
        number(training.momentum)
    )
}

fn warnings(graph: &Graph, curve: LearningCurve) -> Vec<String> {
    let infinite =
        infinite::warnings(graph, &curve.trained.infinite, "weight_decay", curve.training.weight_decay > 0.0);
    [curve.warnings(), infinite].concat()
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
