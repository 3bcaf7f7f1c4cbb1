//! Gathers what a run delivers into [`Results`].

use std::sync::{Mutex, MutexGuard, PoisonError};

use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::model::Model;
use ebmc_core::observer::Observer;

use super::array::Array;
use super::error::{Error, warning_text};
use super::monitor::Monitor;
use super::results::Results;
use super::weights::Weights;
use crate::driver::Listener;
use crate::report::StepReport;
use crate::run::weights::NamedWeights;
use crate::run::{RunError, Spec};

pub struct Collector<'c> {
    monitor: &'c Monitor,
    /// The warnings that the program already has.
    known: &'c [Diagnostic],
    results: Mutex<Results>,
    remarks: Mutex<String>,
}

impl<'c> Collector<'c> {
    pub fn new(monitor: &'c Monitor, known: &'c [Diagnostic]) -> Self {
        Self { monitor, known, results: Results::new(String::new(), String::new()).into(), remarks: Mutex::default() }
    }

    /// With what the run has said about it.
    pub fn error(&self, spec: &Spec, error: RunError) -> Error {
        Error::of_run(spec, error).and(&locked(&self.remarks))
    }

    pub fn into_results(self) -> Results {
        self.results.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

fn locked<T>(value: &Mutex<T>) -> MutexGuard<'_, T> {
    value.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Listener for Collector<'_> {
    fn observer(&self, _: Option<&str>) -> Box<dyn Observer> {
        Box::new(self.monitor.clone())
    }

    fn diagnose(&self, spec: &Spec, diagnostics: &[Diagnostic]) {
        let new = diagnostics.iter().filter(|diagnostic| !self.known.contains(diagnostic));
        locked(&self.results).warnings.extend(new.map(|warning| warning_text(spec, warning)));
    }

    fn show(&self, text: &dyn Fn() -> String) -> Result<(), Diagnostic> {
        locked(&self.results).text += &text();
        Ok(())
    }

    fn warn(&self, place: &str, warning: &str) {
        locked(&self.results).warnings.push(format!("{place}: {warning}"));
    }

    fn remark(&self, text: &str) {
        *locked(&self.remarks) += text;
    }

    fn step(&self, StepReport { step, report, .. }: &StepReport, model: &Model) {
        let mut results = locked(&self.results);
        let arrays = report.arrays().into_iter();
        results.arrays.extend(arrays.map(|array| (format!("{}/{}", step.name, array.name), Array::collect(array))));
        if step.action.is_learning() {
            results.weights = Some(Weights::new(NamedWeights::of(model)));
        }
    }

    fn keeps_arrays(&self) -> bool {
        true
    }

    fn page(&self, html: &str) {
        locked(&self.results).report = Some(html.into());
    }
}
