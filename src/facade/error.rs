//! Diagnostics as the library gives them.

use std::fmt;

use ebmc_core::data::DataError;
use ebmc_core::diagnostic::{Code, Diagnostic};

use crate::report;
use crate::run::{RunError, Spec};

/// A bad spec, bad data, or a run that was refused or cancelled. It displays as the command's diagnostics do.
#[derive(Clone)]
pub struct Error {
    text: String,
    is_cancelled: bool,
}

impl Error {
    /// Whether [`Monitor::cancel`](super::Monitor::cancel) ended the run.
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled
    }

    pub(super) fn new(spec: &Spec, diagnostics: &[Diagnostic]) -> Self {
        Self { text: report::diagnostics::text(spec, diagnostics, false), is_cancelled: false }
    }

    pub(super) fn outside_spec(diagnostic: Diagnostic) -> Self {
        Self::new(&Spec::default(), &[diagnostic])
    }

    pub(super) fn of_data(error: DataError) -> Self {
        Self::outside_spec(Diagnostic::new(Code::Data, None, error.message, error.help))
    }

    pub(super) fn of_run(spec: &Spec, error: RunError) -> Self {
        match error {
            RunError::Refused(diagnostics) => Self::new(spec, &diagnostics),
            RunError::Failed(diagnostic) => Self::new(spec, &[diagnostic]),
            RunError::Interrupted { .. } => Self { text: "the run was cancelled".into(), is_cancelled: true },
        }
    }

    /// Adds a line at the end.
    pub(super) fn and(self, remark: &str) -> Self {
        Self { text: format!("{self}\n{remark}"), ..self }
    }
}

/// A warning of the checker, without the word that the command puts before it.
pub fn warning_text(spec: &Spec, warning: &Diagnostic) -> String {
    let text = report::diagnostics::text(spec, std::slice::from_ref(warning), false);
    text.trim_start_matches("warning: ").trim_end().into()
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.text.trim_end())
    }
}

/// The same as `Display`, so that `unwrap` and `?` in `main` show readable diagnostics.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "\n{self}")
    }
}

impl std::error::Error for Error {}
