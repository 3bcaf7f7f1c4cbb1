//! Where a run's progress, text and warnings go.

use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::model::Model;
use ebmc_core::observer::Observer;

use crate::report::StepReport;
use crate::run::Spec;

pub trait Listener: Sync {
    /// `label` is the run's point in a scan.
    fn observer(&self, label: Option<&str>) -> Box<dyn Observer>;

    /// Takes the errors and warnings of the checker.
    fn diagnose(&self, spec: &Spec, diagnostics: &[Diagnostic]);

    /// Takes a part of the results, as text.
    fn show(&self, text: &dyn Fn() -> String) -> Result<(), Diagnostic>;

    /// `place` is a step or a file.
    fn warn(&self, place: &str, warning: &str);

    /// Takes a line about a failure: where a scan stopped, or what is left in the folder.
    fn remark(&self, text: &str);

    /// Takes each finished step, and the model as the step left it.
    fn step(&self, _step: &StepReport, _model: &Model) {}

    /// Whether `step` keeps the arrays, so that they count towards the run's memory.
    fn keeps_arrays(&self) -> bool {
        false
    }

    /// Takes the report, if one is drawn.
    fn page(&self, _html: &str) {}
}
