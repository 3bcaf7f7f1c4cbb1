//! Gathers what a run delivers into [`Results`].

use std::cell::RefCell;

use super::array::Array;
use super::monitor::Monitor;
use super::results::Results;
use super::weights::Weights;
use crate::diagnostic::Diagnostic;
use crate::model::Model;
use crate::observer::Observer;
use crate::report::StepReport;
use crate::run::weights::NamedWeights;
use crate::task::Listener;

pub struct Collector<'c> {
    monitor: &'c Monitor,
    pub results: RefCell<Results>,
    pub remarks: RefCell<String>,
}

impl<'c> Collector<'c> {
    pub fn new(monitor: &'c Monitor) -> Self {
        Self { monitor, results: Results::new(String::new(), String::new()).into(), remarks: RefCell::default() }
    }
}

impl Listener for Collector<'_> {
    fn observer(&self, _: Option<&str>) -> Box<dyn Observer> {
        Box::new(self.monitor.clone())
    }

    fn show(&self, text: &dyn Fn() -> String) -> Result<(), Diagnostic> {
        self.results.borrow_mut().text += &text();
        Ok(())
    }

    fn warn(&self, place: &str, warning: &str) {
        self.results.borrow_mut().warnings.push(format!("{place}: {warning}"));
    }

    fn remark(&self, text: &str) {
        *self.remarks.borrow_mut() += text;
    }

    fn step(&self, StepReport { step, report, .. }: &StepReport, model: &Model) {
        let mut results = self.results.borrow_mut();
        let arrays = report.arrays().into_iter();
        results.arrays.extend(arrays.map(|array| (format!("{}/{}", step.name, array.name), Array::collect(array))));
        if step.action.is_learning() {
            results.weights = Some(Weights::new(NamedWeights::of(model)));
        }
    }

    fn page(&self, html: &str) {
        self.results.borrow_mut().report = Some(html.into());
    }
}
