//! Sends a run's results to the console, in the form that the flags ask for.

use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::observer::Observer;

use super::arguments::Command;
use super::console::Console;
use super::progress::Progress;
use crate::driver::Listener;
use crate::report::JsonRecord;
use crate::run::Spec;

#[derive(Clone, Copy)]
pub struct Printer {
    pub console: Console,
    pub is_json: bool,
    pub shows_text: bool,
}

impl Printer {
    pub fn new(command: &Command) -> Self {
        let flags = &command.input().flags;
        let is_silent = flags.json || flags.quiet && command.out().is_some();
        let shows_text = !is_silent && !matches!(command, Command::Export { .. });
        Self { console: Console { is_quiet: flags.quiet }, is_json: flags.json, shows_text }
    }

    pub fn print_json(&self, summary: impl FnOnce() -> JsonRecord) -> Result<(), Diagnostic> {
        if self.is_json { self.console.print(&summary().into_json()) } else { Ok(()) }
    }
}

impl Listener for Printer {
    fn observer(&self, label: Option<&str>) -> Box<dyn Observer> {
        Box::new(Progress::new(self.console.shows_progress(), label))
    }

    fn diagnose(&self, spec: &Spec, diagnostics: &[Diagnostic]) {
        self.console.diagnose(spec, diagnostics);
    }

    fn show(&self, text: &dyn Fn() -> String) -> Result<(), Diagnostic> {
        if self.shows_text { self.console.print(&text()) } else { Ok(()) }
    }

    fn warn(&self, place: &str, warning: &str) {
        self.console.warn(place, warning);
    }

    fn remark(&self, text: &str) {
        self.console.eprint(text);
    }
}
