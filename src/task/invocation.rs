//! A request on a spec: whether it can run, and the files that describe it.

use super::listener::Listener;
use super::request::{Request, Task};
use crate::diagnostic::{Code, Diagnostic};
use crate::graph::Action;
use crate::out::folder::{self, Folder};
use crate::report::Record;
use crate::report::page::{self, Page, Section};
use crate::run::{Compiled, RunError, Spec};

#[derive(Clone, Copy)]
pub struct Invocation<'i> {
    pub spec: &'i Spec,
    pub request: &'i Request,
    pub listener: &'i dyn Listener,
}

impl Invocation<'_> {
    /// The spec's errors and warnings, and any reason why the request cannot run.
    pub fn check(self) -> (Option<Compiled>, Vec<Diagnostic>) {
        let (compiled, mut diagnostics) = self.request.compile(self.spec);
        diagnostics.extend(compiled.as_ref().and_then(|compiled| self.require_runnable(compiled).err()));
        (compiled, diagnostics)
    }

    /// Refuses a run that has nothing to do, or is too large.
    pub fn require_runnable(self, compiled: &Compiled) -> Result<(), Diagnostic> {
        let simulates = compiled.steps.iter().any(|planned| planned.plan.is_some());
        let minimizes = compiled.steps.iter().any(|planned| matches!(planned.step.action, Action::Minimize(_)));
        let (message, help) = match self.request.task {
            Task::Exact => {
                let temperature = self.request.temperature.unwrap_or(1.0);
                return compiled.require_tractable(temperature).and(compiled.require_memory());
            }
            Task::Export(..) if compiled.graph.is_two_valued() => {
                return compiled.require_export_memory().and(compiled.require_memory());
            }
            Task::Export(..) => (
                "a coupling file holds only spins or bits, and some units are neither",
                "`--out` saves any learned model as weights.safetensors",
            ),
            Task::Train if compiled.steps.is_empty() => (
                "the spec has no `learn` or `evaluate` step",
                "add one, such as `learn pcd on rows`, or use `ebmc simulate`",
            ),
            Task::Verify if !simulates && minimizes => (
                "`minimize` draws no samples to verify",
                "it checks each state that it reports; to test the samplers on this model, add `simulate metropolis`",
            ),
            Task::Verify if !simulates => {
                ("there is no `simulate` step to verify", "add one, or name one with `--only`")
            }
            _ if compiled.steps.is_empty() => {
                ("there is no step to run", "add one, such as `simulate gibbs`, with a `clamp` for any inputs")
            }
            _ => return compiled.require_memory(),
        };
        Err(Diagnostic::new(Code::Model, None, message, help))
    }

    /// The report of a run or a scan.
    pub fn page(self, compiled: &Compiled, sections: &[Section]) -> String {
        let params =
            compiled.params.iter().map(|param| (param.name.clone(), serde_json::json!(param.value).to_string()));
        let seeds = [("seed", Some(compiled.seed)), ("disorder", compiled.disorder)].into_iter();
        let mut settings: Vec<_> =
            seeds.filter_map(|(name, seed)| Some((name.into(), seed?.to_string()))).chain(params).collect();
        settings.retain(|(name, _)| self.request.scan.iter().all(|axis| axis.name != *name));
        Page { spec: self.spec, compiled, settings, is_scan: !self.request.scan.is_empty(), sections }.html()
    }

    /// Writes the files that describe a run or a scan. The summary comes last, so it is there only if the rest is.
    pub fn save(self, folder: &Folder, compiled: &Compiled, summary: Record, page: String) -> Result<(), Diagnostic> {
        let Self { spec, request, .. } = self;
        if let (Some(signature), Some(name)) = (spec.signature, spec.path.file_name().and_then(|name| name.to_str())) {
            self.save_file(folder, name, signature, &spec.text)?;
        }
        let files = [
            (folder::REPORT, page::SIGNATURE, page),
            (folder::RUN_FILE, "format = ", request.run_file(spec, compiled, &folder.path("")).to_text()),
            (folder::SUMMARY, folder::SUMMARY_SIGNATURE, summary.into_json()),
        ];
        files.iter().try_for_each(|(name, signature, text)| self.save_file(folder, name, signature, text))
    }

    fn save_file(self, folder: &Folder, name: &str, signature: &str, text: &str) -> Result<(), Diagnostic> {
        if let Some(backup) = folder.back_up_unless_signed(name, signature)? {
            self.listener.warn(name, &format!("ebmc did not write the one that was there, which is now {backup}"));
        }
        folder.write_text(name, text)
    }

    /// Commits the folder if the run succeeded, and otherwise says what it now holds.
    pub fn close<T>(self, folder: Option<&Folder>, ran: Result<T, RunError>) -> Result<T, RunError> {
        match (folder, &ran) {
            (Some(folder), Ok(_)) => folder.commit()?,
            (Some(folder), Err(_)) => self.listener.remark(&folder.abandon().unwrap_or_default()),
            (None, _) => {}
        }
        ran
    }
}
