//! The summary of one run, which `--json` prints and a scan collects.

use ebmc_core::observer::Interrupted;
use serde::{Deserialize, Serialize};

use super::metric::Metric;
use super::record::{JsonRecord, record};
use super::results::{ExactSummary, Export, VerificationSummary};
use super::step::StepSummary;
use crate::run::Compiled;

#[derive(Serialize, Deserialize)]
pub struct RunSummary {
    pub seed: u64,
    pub disorder: Option<u64>,
    pub units: usize,
    model: JsonRecord,
    pub steps: Vec<StepSummary>,
    pub analysis: Option<Analysis>,
    /// Whether its last step was cut short, and gave what it had found.
    pub is_interrupted: bool,
}

/// What a command finds out about the model after the steps have run.
#[derive(Serialize, Deserialize)]
pub enum Analysis {
    Exact(ExactSummary),
    Verification(VerificationSummary),
    /// It is never scanned.
    #[serde(skip)]
    Export(Export),
}

impl RunSummary {
    pub fn new(compiled: &Compiled) -> Self {
        Self {
            seed: compiled.seed,
            disorder: compiled.disorder,
            units: compiled.graph.units(),
            model: model_record(compiled),
            steps: Vec::new(),
            analysis: None,
            is_interrupted: false,
        }
    }

    /// The same run, with this as its only result.
    pub(super) fn of_step(run: &Self, step: StepSummary) -> Self {
        Self { model: JsonRecord::default(), steps: vec![step], analysis: None, ..*run }
    }

    pub fn record(&self) -> JsonRecord {
        let steps: Vec<&JsonRecord> = self.steps.iter().map(|step| &step.record).collect();
        let analysis = self.analysis.as_ref().map(|analysis| match analysis {
            Analysis::Exact(exact) => exact.record.clone(),
            Analysis::Verification(verification) => verification.record.clone(),
            Analysis::Export(export) => export.record(),
        });
        let disorder = self.disorder.map(|disorder| record! {"disorder": disorder});
        record! {"seed": self.seed}.and(disorder).and(record! {"model": self.model, "steps": steps}).and(analysis)
    }

    /// The metrics of each step, and then those of `exact`, each list after its name.
    pub fn metrics(&self) -> impl Iterator<Item = (&str, &[Metric])> {
        let steps = self.steps.iter().map(|step| (&*step.name, &*step.metrics));
        steps.chain(self.exact().map(|exact| ("exact", &*exact.metrics)))
    }

    pub fn exact(&self) -> Option<&ExactSummary> {
        if let Some(Analysis::Exact(exact)) = &self.analysis { Some(exact) } else { None }
    }

    pub fn verification(&self) -> Option<&VerificationSummary> {
        if let Some(Analysis::Verification(verification)) = &self.analysis { Some(verification) } else { None }
    }

    pub fn require_whole(&self) -> Result<(), Interrupted> {
        if self.is_interrupted { Err(Interrupted) } else { Ok(()) }
    }

    /// False only if a check of `verify` failed.
    pub fn has_passed(&self) -> bool {
        self.verification().is_none_or(|verification| verification.first_failure.is_none())
    }
}

pub fn model_record(compiled: &Compiled) -> JsonRecord {
    record! {"family": compiled.family, "units": compiled.graph.units(), "edges": compiled.graph.edges()}
}
