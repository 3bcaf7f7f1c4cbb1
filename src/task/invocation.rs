//! A request on a spec: whether it can run, and the files that describe it.

use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::graph::Action;

use super::listener::Listener;
use super::request::{Request, Task};
use crate::out::{Folder, Root, names};
use crate::report::Record;
use crate::report::page::{Page, Section};
use crate::run::{Compiled, Spec};

#[derive(Clone, Copy)]
pub struct Invocation<'i> {
    pub spec: &'i Spec,
    pub request: &'i Request,
    pub listener: &'i dyn Listener,
}

impl<'i> Invocation<'i> {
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
        if let Some(name) = self.generated_spec() {
            folder.write_text(name, &self.spec.text)?;
        }
        folder.write_text(names::REPORT, &page)?;
        folder.write_text(names::RUN_FILE, &self.request.run_file(self.spec, compiled, folder.path()).to_text())?;
        folder.write_text(names::SUMMARY, &summary.into_json())
    }

    /// The name under which the spec is saved, if ebmc wrote it.
    pub(super) fn generated_spec(self) -> Option<&'i str> {
        self.spec.signature.and(self.spec.path.file_name()?.to_str())
    }

    /// Commits the folder if the run ended, after that many steps. Otherwise it says what the folder now holds.
    pub fn close(self, root: &Root, steps: Option<usize>) -> Result<(), Diagnostic> {
        let committed = steps.map_or(Ok(()), |steps| root.commit(steps));
        if steps.is_none() {
            self.listener.remark(&root.folder.abandon().unwrap_or_default());
        }
        for (path, backup) in root.folder.context().take_renamed() {
            let warning = format!("the one that was there was not as ebmc wrote it, and is now {backup}");
            self.listener.warn(&path.display().to_string(), &warning);
        }
        committed
    }
}
