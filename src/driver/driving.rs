//! What a single run and a scan share: compiling, and the files that describe them.

use ebmc_core::diagnostic::Diagnostic;

use super::listener::Listener;
use crate::out::{Folder, Root, names};
use crate::report::page::{Page, Section};
use crate::report::{JsonRecord, explain};
use crate::run::{Compiled, Request, RunError, Spec};

#[derive(Clone, Copy)]
pub struct Driver<'d> {
    pub spec: &'d Spec,
    pub request: &'d Request,
    pub listener: &'d dyn Listener,
}

impl Driver<'_> {
    /// The listener is shown the spec's errors and warnings.
    pub fn compile(self) -> Result<Compiled, RunError> {
        let (compiled, diagnostics) = self.request.compile(self.spec);
        self.listener.diagnose(self.spec, &diagnostics);
        compiled.ok_or(RunError::Refused(diagnostics))
    }

    /// Shows how each step would run, and returns the same as a summary.
    pub fn explain(self) -> Result<JsonRecord, RunError> {
        let mut compiled = self.compile()?;
        compiled.plan_from_weights();
        self.listener.show(&|| explain::text(&compiled))?;
        Ok(explain::record(&compiled))
    }

    /// Refuses a run that has nothing to do, or is too large together with what the listener keeps of it.
    pub(super) fn runnable(self, compiled: Compiled) -> Result<Compiled, Diagnostic> {
        let compiled = if self.listener.keeps_arrays() { compiled.holding_arrays() } else { compiled };
        self.request.require_runnable(&compiled)?;
        Ok(compiled)
    }

    /// The report of a run or a scan.
    pub(super) fn page(self, compiled: &Compiled, sections: &[Section]) -> String {
        let mut settings = vec![("seed".to_owned(), compiled.seed.to_string())];
        settings.extend(compiled.disorder.map(|disorder| ("disorder".into(), disorder.to_string())));
        for param in &compiled.params {
            settings.push((param.name.clone(), serde_json::json!(param.value).to_string()));
        }
        settings.retain(|(name, _)| self.request.scan.iter().all(|axis| axis.name != *name));
        Page { spec: self.spec, compiled, settings, is_scan: !self.request.scan.is_empty(), sections }.html()
    }

    /// Writes the files that describe a run or a scan. The summary comes last, so it is there only if the rest is.
    pub(super) fn save(
        self,
        folder: &Folder,
        compiled: &Compiled,
        summary: JsonRecord,
        page: String,
    ) -> Result<(), Diagnostic> {
        if let Some(name) = self.spec.generated_name() {
            folder.write_text(name, &self.spec.text)?;
        }
        folder.write_text(names::REPORT, &page)?;
        folder.write_text(names::RUN_FILE, &self.request.run_file(self.spec, compiled, folder.path()).to_text())?;
        folder.write_text(names::SUMMARY, &summary.into_json())
    }

    /// Commits the folder if the run ended, after that many steps. Otherwise it says what the folder now holds.
    pub(super) fn close(self, root: &Root, steps: Option<usize>) -> Result<(), Diagnostic> {
        let committed = match steps {
            Some(steps) => root.commit(steps),
            None => {
                self.listener.remark(&root.folder.abandon().unwrap_or_default());
                Ok(())
            }
        };
        for (path, backup) in root.folder.safeguards().take_renamed() {
            let warning = format!("the one that was there was not as ebmc wrote it, and is now {backup}");
            self.listener.warn(&path.display().to_string(), &warning);
        }
        committed
    }
}
