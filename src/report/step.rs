//! The report of a finished step, whatever its kind.

use ebmc_algorithms::draw::Projection;
use ebmc_core::graph::Step;
use serde::{Deserialize, Serialize};

use super::metric::Metric;
use super::record::{JsonRecord, record};
use super::results::{
    CouplingsReport, FitReport, FreeEnergyReport, LayerwiseReport, MinimizationReport, MomentsReport,
    PseudolikelihoodReport, Report, ScoresReport, SimulationReport, StorageReport, TrainingReport,
};
use crate::run::{Output, StepResult};

pub struct StepReport<'r> {
    pub step: &'r Step,
    pub report: Box<dyn Report + 'r>,
    pub projection: Option<&'r Projection>,
    seconds: f64,
}

/// What is kept of a step once its arrays are gone. A scan saves it, so a change needs a new format in `out/points.rs`.
#[derive(Default, Serialize, Deserialize)]
pub struct StepSummary {
    pub name: String,
    pub record: JsonRecord,
    pub metrics: Vec<Metric>,
    pub ladder: Vec<(f64, Vec<Metric>)>,
    pub columns: Vec<(String, f64)>,
}

impl<'r> StepReport<'r> {
    pub fn new(result: &'r StepResult) -> Self {
        let &StepResult { step, model, seconds, ref output, ref projection } = result;
        let report: Box<dyn Report> = match output {
            Output::Stored(storage) => Box::new(StorageReport { model, storage }),
            Output::Trained(training, trained) => Box::new(TrainingReport { model, training, trained, seconds }),
            Output::Estimated(fit, estimated) => Box::new(FitReport { model, fit, estimated, seconds }),
            Output::Pretrained(layerwise, stages) => Box::new(LayerwiseReport { model, layerwise, stages, seconds }),
            Output::Scored(evaluation, scores) => Box::new(ScoresReport {
                graph: model.graph(),
                learned: &model.learned,
                has_learned_weights: model.parameters().are_learned,
                evaluation,
                scores,
            }),
            Output::Fitted(settings, fitted) => Box::new(PseudolikelihoodReport { model, settings, fitted, seconds }),
            Output::Moments(comparison, moments) => Box::new(MomentsReport { comparison, moments }),
            Output::Couplings(ranking, scores) => {
                Box::new(CouplingsReport { graph: model.graph(), ranking: *ranking, scores })
            }
            Output::Summed(rows) => Box::new(FreeEnergyReport { graph: model.graph(), rows, seconds }),
            Output::Stability(stability) => Box::new(stability),
            Output::Simulated(simulated) => Box::new(SimulationReport { model, simulated, seconds }),
            Output::Minimized(minimization, minimized) => {
                Box::new(MinimizationReport { model, minimization, minimized, seconds })
            }
        };
        Self { step, report, projection: projection.as_ref(), seconds }
    }

    pub fn text(&self) -> String {
        let name = &self.step.name;
        let (_, rule) = self.step.action.names();
        let rule = if name.starts_with(rule) { String::new() } else { format!(" ({rule})") };
        format!("\n{name}{rule}: {}\n{}", self.report.title(), self.report.body().text())
    }

    pub fn summary(&self) -> StepSummary {
        let quantities = self.report.quantities();
        let ladder = self.report.ladder().into_iter().map(|(temperature, level)| (temperature, level.to_metrics()));
        StepSummary {
            name: self.step.name.clone(),
            metrics: quantities.to_metrics(),
            ladder: ladder.collect(),
            columns: quantities.columns.clone(),
            record: step_record(self.step)
                .with("seconds", self.seconds)
                .and(quantities.into_record())
                .with("warnings", self.report.warnings()),
        }
    }
}

/// The fields that identify a step.
pub fn step_record(step: &Step) -> JsonRecord {
    let (statement, rule) = step.action.names();
    record! {"name": step.name, "step": statement, "rule": rule}
}
