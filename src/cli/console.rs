//! Results go to standard output, and everything else to standard error.

use std::io::{self, ErrorKind, IsTerminal, Write};

use ebmc_core::diagnostic::{Code, Diagnostic};

use crate::report;
use crate::run::Spec;

#[derive(Clone, Copy)]
pub struct Console {
    pub is_quiet: bool,
}

impl Console {
    /// A reader that has gone away, as `head` does, is no error: files may still be wanted.
    pub fn print(&self, text: &str) -> Result<(), Diagnostic> {
        let mut out = io::stdout().lock();
        match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Diagnostic::new(
                Code::File,
                None,
                format!("cannot print the results: {error}"),
                "send them to a disk with room",
            )),
            _ => Ok(()),
        }
    }

    pub fn diagnose(&self, spec: &Spec, diagnostics: &[Diagnostic]) {
        let shown: Vec<Diagnostic> =
            diagnostics.iter().filter(|diagnostic| diagnostic.is_error() || !self.is_quiet).cloned().collect();
        let is_coloured =
            io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        self.eprint(&report::diagnostics::text(spec, &shown, is_coloured));
    }

    pub fn warn(&self, step: &str, warning: &str) {
        if !self.is_quiet {
            self.eprint(&format!("warning: {step}: {warning}\n"));
        }
    }

    pub fn shows_progress(&self) -> bool {
        !self.is_quiet && io::stderr().is_terminal()
    }

    pub fn eprint(&self, text: &str) {
        // There is nowhere left to report a failure of standard error.
        let _ = io::stderr().write_all(text.as_bytes());
    }
}
