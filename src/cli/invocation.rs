//! A command with its spec: how to compile it, and where its results go.

use super::arguments::Command;
use super::console::Console;
use super::folder::{self, Folder};
use super::request::Request;
use super::solve;
use crate::check::Selection;
use crate::diagnostic::{Code, Diagnostic};
use crate::graph::Action;
use crate::report::Record;
use crate::report::page::{self, Section};
use crate::run::{self, Compiled, Machine, RunError, Spec};

pub struct Invocation {
    pub command: Command,
    pub console: Console,
    pub spec: Spec,
    pub request: Request,
}

impl Invocation {
    pub fn compile(&self, request: &Request) -> (Option<Compiled>, Vec<Diagnostic>) {
        let input = self.command.input();
        let mut machine = Machine::detect(input.flags.threads.map(usize::from));
        machine.simd = request.simd.unwrap_or(machine.simd);
        let is_training = matches!(self.command, Command::Train { .. });
        let only_learns = matches!(self.command, Command::Exact { .. } | Command::Export { .. });
        let selection = Selection {
            learn: is_training || request.options.weights.is_none(),
            evaluate: !only_learns && !matches!(self.command, Command::Verify { .. }),
            simulate: !only_learns && !is_training,
            only: if only_learns { &[] } else { &request.only },
        };
        let (compiled, mut diagnostics) = run::compile(&self.spec, &request.options, selection, machine);
        diagnostics.extend(request.differences(&self.spec));
        (compiled, diagnostics)
    }

    /// `None` if there is an error.
    pub fn compile_and_diagnose(&self) -> Option<Compiled> {
        let (compiled, diagnostics) = self.compile(&self.request);
        self.console.diagnose(&self.spec, &diagnostics);
        compiled
    }

    /// Refuses a run that has nothing to do, or is too large.
    pub fn require_runnable(&self, compiled: &Compiled, request: &Request) -> Result<(), Diagnostic> {
        let simulates = compiled.steps.iter().any(|planned| planned.plan.is_some());
        let minimizes = compiled.steps.iter().any(|planned| matches!(planned.step.action, Action::Minimize(_)));
        let (message, help) = match self.command {
            Command::Exact { .. } => {
                return compiled.require_tractable(request.temperature.unwrap_or(1.0)).and(compiled.require_memory());
            }
            Command::Export { .. } if compiled.graph.is_two_valued() => {
                return compiled.require_export_memory().and(compiled.require_memory());
            }
            Command::Export { .. } => (
                "a coupling file holds only spins or bits, and some units are neither",
                "`--out` saves any learned model as weights.safetensors",
            ),
            Command::Train { .. } if compiled.steps.is_empty() => (
                "the spec has no `learn` or `evaluate` step",
                "add one, such as `learn pcd on rows`, or use `ebmc simulate`",
            ),
            Command::Verify { .. } if !simulates && minimizes => (
                "`minimize` draws no samples to verify",
                "it checks each state that it reports; to test the samplers on this model, add `simulate metropolis`",
            ),
            Command::Verify { .. } if !simulates => {
                ("there is no `simulate` step to verify", "add one, or name one with `--only`")
            }
            _ if compiled.steps.is_empty() => {
                ("there is no step to run", "add one, such as `simulate gibbs`, with a `clamp` for any inputs")
            }
            _ => return compiled.require_memory(),
        };
        Err(Diagnostic::new(Code::Model, None, message, help))
    }

    /// Prints results as text, unless they are wanted in another form.
    pub fn show(&self, text: impl FnOnce() -> String) -> Result<(), Diagnostic> {
        let is_silent = self.command.input().flags.json || self.console.is_quiet && self.command.out().is_some();
        if is_silent || matches!(self.command, Command::Export { .. }) { Ok(()) } else { self.console.print(&text()) }
    }

    pub fn print_json(&self, summary: impl FnOnce() -> Record) -> Result<(), Diagnostic> {
        if self.command.input().flags.json { self.console.print(&summary().into_json()) } else { Ok(()) }
    }

    /// Writes the files that describe a run or a scan. The summary comes last, so it is there only if the rest is.
    pub fn save(
        &self,
        folder: &Folder,
        request: &Request,
        compiled: &Compiled,
        summary: Record,
        sections: &[Section],
    ) -> Result<(), Diagnostic> {
        let params =
            compiled.params.iter().map(|param| (param.name.clone(), serde_json::json!(param.value).to_string()));
        let mut settings: Vec<_> = [("seed".into(), compiled.seed.to_string())].into_iter().chain(params).collect();
        settings.retain(|(name, _)| request.scan.iter().all(|axis| axis.name != *name));
        if let (true, Some(name)) = (self.spec.is_generated, self.spec.path.file_name().and_then(|name| name.to_str()))
        {
            self.save_file(folder, name, solve::SIGNATURE, &self.spec.text)?;
        }
        let files = [
            (folder::REPORT, page::SIGNATURE, page::html(&self.spec, compiled, &settings, sections)),
            (folder::RUN_FILE, "format = ", request.run_file(&self.spec, compiled, &folder.path("")).to_text()),
            (folder::SUMMARY, "\"version\": ", summary.into_json()),
        ];
        files.iter().try_for_each(|(name, signature, text)| self.save_file(folder, name, signature, text))
    }

    fn save_file(&self, folder: &Folder, name: &str, signature: &str, text: &str) -> Result<(), Diagnostic> {
        if let Some(backup) = folder.back_up_unless_signed(name, signature)? {
            self.console.warn(name, &format!("ebmc did not write the one that was there, which is now {backup}"));
        }
        folder.write_text(name, text)
    }

    /// Commits the folder if the run succeeded, and otherwise says what it now holds.
    pub fn close<T>(&self, folder: Option<&Folder>, ran: Result<T, RunError>) -> Result<T, RunError> {
        match (folder, &ran) {
            (Some(folder), Ok(_)) => folder.commit()?,
            (Some(folder), Err(_)) => self.console.eprint(&folder.abandon().unwrap_or_default()),
            (None, _) => {}
        }
        ran
    }
}
