//! The `ebmc` command.

mod arguments;
mod checkpoints;
mod console;
mod folder;
mod progress;
mod replay;

use std::process::ExitCode;

use clap::Parser;
use serde_json::Value;

use crate::check::Selection;
use crate::diagnostic::{Code, Diagnostic};
use crate::learn::Vault;
use crate::model::Model;
use crate::report::{self, json};
use crate::run::{self, Compiled, Failure, Finished, Machine, NoVault, Outcome, Spec};
use crate::wording::counted;
use arguments::{Command, CommandLine};
use checkpoints::Checkpoints;
use console::Console;
use folder::Folder;
use progress::{INTERRUPTED_STATUS, Progress};
use replay::Request;

const WEIGHTS: &str = "weights.safetensors";

/// Runs the command with the process's arguments.
pub fn main() -> ExitCode {
    let command = CommandLine::parse().command;
    let console = Console { is_quiet: command.input().quiet };
    let is_recorded = command.out().is_some() || command.input().params.is_some();
    let (spec, request) =
        match Spec::open(&command.input().spec, is_recorded).and_then(|spec| Ok((spec, Request::new(&command)?))) {
            Ok(read) => read,
            Err(diagnostic) => {
                console.diagnose(&Spec::default(), &[diagnostic]);
                return ExitCode::FAILURE;
            }
        };
    let invocation = Invocation { command, console, spec, request };
    invocation.execute().unwrap_or_else(|diagnostic| {
        invocation.console.diagnose(&invocation.spec, &[diagnostic]);
        ExitCode::FAILURE
    })
}

struct Invocation {
    command: Command,
    console: Console,
    spec: Spec,
    request: Request,
}

impl Invocation {
    fn execute(&self) -> Result<ExitCode, Diagnostic> {
        let (compiled, mut diagnostics) = self.compile();
        let is_json = self.command.input().json;
        if let Command::Check { .. } = self.command {
            let fits_weights = |compiled: &Compiled| {
                if self.request.choices.weights.is_some() { compiled.model().map(drop) } else { Ok(()) }
            };
            diagnostics
                .extend(compiled.and_then(|compiled| compiled.admit().and_then(|()| fits_weights(&compiled)).err()));
            return self.check(&diagnostics);
        }
        self.console.diagnose(&self.spec, &diagnostics);
        let Some(compiled) = compiled else { return Ok(ExitCode::FAILURE) };
        match self.command {
            Command::Explain { .. } if is_json => {
                self.console.print(&json::to_text(&report::explain::json(&compiled)))?
            }
            Command::Explain { .. } => self.console.print(&report::explain::text(&compiled))?,
            _ => match self.run(&compiled) {
                Ok(()) => {}
                Err(Failure::Refused(diagnostic)) => return Err(diagnostic),
                Err(Failure::Interrupted) => {
                    let has_checkpoints = self.command.out().is_some()
                        && compiled.steps.iter().any(|planned| planned.step.action.training().is_some());
                    let hint = if has_checkpoints { "; add `--resume` to go on from here" } else { "" };
                    console::complain(&format!("interrupted{hint}\n"));
                    return Ok(ExitCode::from(INTERRUPTED_STATUS));
                }
            },
        }
        Ok(ExitCode::SUCCESS)
    }

    fn compile(&self) -> (Option<Compiled>, Vec<Diagnostic>) {
        let input = self.command.input();
        let mut machine = Machine::detect(input.threads.map(usize::from));
        machine.simd = input.simd.unwrap_or(machine.simd);
        let (is_training, is_exact) =
            (matches!(self.command, Command::Train { .. }), matches!(self.command, Command::Exact { .. }));
        let selection = Selection {
            learn: is_training || self.request.choices.weights.is_none(),
            evaluate: !is_exact,
            simulate: !is_exact && !is_training,
            only: if is_exact { &[] } else { &self.request.only },
        };
        let (compiled, mut diagnostics) = run::compile(&self.spec, &self.request.choices, selection, machine);
        diagnostics.extend(self.request.differences(&self.spec));
        (compiled, diagnostics)
    }

    fn check(&self, diagnostics: &[Diagnostic]) -> Result<ExitCode, Diagnostic> {
        let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
        self.console.diagnose(&self.spec, diagnostics);
        if self.command.input().json {
            self.console.print(&json::to_text(&report::diagnostics::json(&self.spec, diagnostics)))?;
        } else if !self.console.is_quiet {
            let counts = format!("{}, {}", counted(errors, "error"), counted(diagnostics.len() - errors, "warning"));
            let verdict =
                format!("{}: {}\n", self.spec.path.display(), if diagnostics.is_empty() { "ok" } else { &counts });
            if errors == 0 { self.console.print(&verdict)? } else { console::complain(&verdict) }
        }
        Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// `simulate`, `train` and `exact`.
    fn run(&self, compiled: &Compiled) -> Result<(), Failure> {
        let is_exact = matches!(self.command, Command::Exact { .. });
        if is_exact {
            compiled.admit_exact()?;
        }
        if !is_exact && compiled.steps.is_empty() {
            let (message, help) = match self.command {
                Command::Train { .. } => (
                    "the spec has no `learn` or `evaluate` step",
                    "add one, such as `learn pcd on rows`, or use `ebmc simulate`",
                ),
                _ => ("there is no step to run", "add one, such as `simulate gibbs`, with a `clamp` for any inputs"),
            };
            return Err(Diagnostic::new(Code::Model, None, message, help).into());
        }
        compiled.admit()?;
        let folder = self.command.out().map(|path| Folder::create(path)).transpose()?;
        self.refuse_replacing_weights(compiled, folder.as_ref())?;
        let progress = Progress::new(self.console.shows_progress());
        progress::catch_interrupts();

        self.show(|| report::headline(compiled))?;
        let mut steps = Vec::new();
        let mut checkpoints =
            folder.as_ref().map(|folder| Checkpoints::new(folder, &self.spec, compiled, self.command.is_resuming()));
        let vault: &mut dyn Vault<Diagnostic> = match &mut checkpoints {
            Some(checkpoints) => checkpoints,
            None => &mut NoVault,
        };
        let model = compiled.run(&progress, vault, |finished| {
            self.report_step(&finished, steps.is_empty(), folder.as_ref())?;
            steps.push(json::step(&finished));
            Ok(())
        })?;
        let mut summary = json::summary(compiled, steps);
        if is_exact {
            summary = json::merged(summary, self.exact(compiled, &model, &progress)?);
        }
        let summary = json::to_text(&summary);
        if let Some(folder) = folder {
            folder.write_text("run.toml", &self.request.record(&self.spec, compiled).to_text())?;
            folder.write_text("summary.json", &summary)?;
        }
        Ok(if self.command.input().json { self.console.print(&summary) } else { Ok(()) }?)
    }

    /// A run that had replaced its own starting weights could be neither resumed nor replayed.
    fn refuse_replacing_weights(&self, compiled: &Compiled, folder: Option<&Folder>) -> Result<(), Diagnostic> {
        let (Some(weights), Some(folder)) = (&self.request.choices.weights, folder) else { return Ok(()) };
        let is_same = folder
            .path(WEIGHTS)
            .canonicalize()
            .is_ok_and(|written| weights.canonicalize().is_ok_and(|read| read == written));
        if is_same && compiled.learns() {
            let message = format!("learning would replace {}, which it starts from", weights.display());
            return Err(Diagnostic::new(Code::File, None, message, "give `--out` another folder"));
        }
        Ok(())
    }

    fn report_step(&self, finished: &Finished, is_first: bool, folder: Option<&Folder>) -> Result<(), Diagnostic> {
        self.show(|| report::steps::text(finished, is_first))?;
        report::warnings(finished.model, &finished.outcome)
            .iter()
            .for_each(|warning| self.console.warn(finished.name, warning));
        let Some(folder) = folder else { return Ok(()) };
        match &finished.outcome {
            Outcome::Stored(_) | Outcome::Trained(..) | Outcome::Pretrained(..) => {
                folder.write(WEIGHTS, |out| out.write_all(&run::weights::to_bytes(finished.model)))?
            }
            Outcome::Simulated(simulated)
                if simulated.simulation.samples == 0 && folder.path(finished.name).join("samples.npy").exists() =>
            {
                self.console.warn(finished.name, "the samples.npy in its folder is left from an earlier run")
            }
            _ => {}
        }
        let mut files = report::arrays::files(&finished.model.graph, &finished.outcome).into_iter();
        files.try_for_each(|(name, content)| folder.subfolder(finished.name)?.write(name, content))
    }

    fn exact(&self, compiled: &Compiled, model: &Model, progress: &Progress) -> Result<Value, Failure> {
        if compiled.steps.is_empty() {
            self.show(|| report::steps::weights(model))?;
        }
        let exact = compiled.exact(model, self.request.temperature.unwrap_or(1.0), progress)?;
        self.show(|| report::exact::text(model, &exact))?;
        Ok(report::exact::json(model, &exact))
    }

    /// Prints results as text, unless they are wanted in another form.
    fn show(&self, text: impl FnOnce() -> String) -> Result<(), Diagnostic> {
        let is_silent = self.command.input().json || self.console.is_quiet && self.command.out().is_some();
        if is_silent { Ok(()) } else { self.console.print(&text()) }
    }
}
