//! The `ebmc` command.

mod arguments;
mod axis;
mod checkpoints;
mod console;
mod folder;
mod import;
mod progress;
mod record;
mod replay;
mod scan;
mod single;
mod starter;
mod tools;

use std::process::ExitCode;

use serde_json::Value;

use crate::check::Selection;
use crate::diagnostic::{Code, Diagnostic};
use crate::report::{self, json};
use crate::run::{self, Compiled, Failure, Machine, Spec};
use crate::wording::counted;
use arguments::{Command, Wish};
use console::Console;
use progress::INTERRUPTED_STATUS;
use replay::Request;
use single::Single;

/// Runs the command with the process's arguments.
pub fn main() -> ExitCode {
    let console = Console { is_quiet: false };
    let done = match Wish::from_arguments() {
        Wish::Spec(command) => with_spec(*command),
        Wish::Tool(tool) => tool.run(&console).and_then(|text| console.print(&text)).map(|()| ExitCode::SUCCESS),
    };
    done.unwrap_or_else(|diagnostic| {
        console.diagnose(&Spec::default(), &[diagnostic]);
        ExitCode::FAILURE
    })
}

/// An error is one that came before there was a spec to point into.
fn with_spec(command: Command) -> Result<ExitCode, Diagnostic> {
    let console = Console { is_quiet: command.input().quiet };
    let is_recorded = command.out().is_some() || command.input().params.is_some();
    let read = Spec::open(&command.input().spec, is_recorded).and_then(|spec| Ok((spec, Request::new(&command)?)));
    if let (Err(diagnostic), Command::Check { input }) = (&read, &command)
        && input.json
    {
        console
            .print(&json::to_text(&report::diagnostics::json(&Spec::default(), std::slice::from_ref(diagnostic))))?;
    }
    let (spec, request) = read?;
    let invocation = Invocation { command, console, spec, request };
    Ok(invocation.execute().unwrap_or_else(|diagnostic| {
        invocation.console.diagnose(&invocation.spec, &[diagnostic]);
        ExitCode::FAILURE
    }))
}

struct Invocation {
    command: Command,
    console: Console,
    spec: Spec,
    request: Request,
}

impl Invocation {
    fn execute(&self) -> Result<ExitCode, Diagnostic> {
        match self.command {
            Command::Check { .. } => return self.check(),
            Command::Explain { .. } => return self.explain(),
            _ => progress::catch_interrupts(),
        }
        match if self.request.scan.is_empty() || matches!(self.command, Command::Export { .. }) {
            self.run()
        } else {
            self.scan()
        } {
            Ok(Some(summary)) => {
                if self.command.input().json {
                    self.console.print(&json::to_text(&summary))?;
                }
                Ok(if summary["passed"] == false { ExitCode::FAILURE } else { ExitCode::SUCCESS })
            }
            Ok(None) => Ok(ExitCode::FAILURE),
            Err(Failure::Refused(diagnostic)) => Err(diagnostic),
            Err(Failure::Interrupted { has_checkpoints }) => {
                let can_resume = has_checkpoints && self.command.out().is_some();
                self.console.complain(if can_resume {
                    "interrupted; add `--resume` to go on from here\n"
                } else {
                    "interrupted\n"
                });
                Ok(ExitCode::from(INTERRUPTED_STATUS))
            }
        }
    }

    fn compile(&self, request: &Request) -> (Option<Compiled>, Vec<Diagnostic>) {
        let input = self.command.input();
        let mut machine = Machine::detect(input.threads.map(usize::from));
        machine.simd = request.simd.unwrap_or(machine.simd);
        let is_training = matches!(self.command, Command::Train { .. });
        let only_learns = matches!(self.command, Command::Exact { .. } | Command::Export { .. });
        let selection = Selection {
            learn: is_training || request.choices.weights.is_none(),
            evaluate: !only_learns && !matches!(self.command, Command::Verify { .. }),
            simulate: !only_learns && !is_training,
            only: if only_learns { &[] } else { &request.only },
        };
        let (compiled, mut diagnostics) = run::compile(&self.spec, &request.choices, selection, machine);
        diagnostics.extend(request.differences(&self.spec));
        (compiled, diagnostics)
    }

    /// Shows the diagnostics. `None` if one is an error.
    fn compiled(&self) -> Option<Compiled> {
        let (compiled, diagnostics) = self.compile(&self.request);
        self.console.diagnose(&self.spec, &diagnostics);
        compiled
    }

    fn explain(&self) -> Result<ExitCode, Diagnostic> {
        let Some(mut compiled) = self.compiled() else { return Ok(ExitCode::FAILURE) };
        compiled.foresee();
        let is_json = self.command.input().json;
        let text =
            if is_json { json::to_text(&report::explain::json(&compiled)) } else { report::explain::text(&compiled) };
        self.console.print(&text).map(|()| ExitCode::SUCCESS)
    }

    fn check(&self) -> Result<ExitCode, Diagnostic> {
        let (compiled, mut diagnostics) = self.compile(&self.request);
        let fits_weights = |compiled: &Compiled| {
            if self.request.choices.weights.is_some() { compiled.model().map(drop) } else { Ok(()) }
        };
        diagnostics.extend(compiled.and_then(|compiled| compiled.admit().and_then(|()| fits_weights(&compiled)).err()));
        let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
        self.console.diagnose(&self.spec, &diagnostics);
        if self.command.input().json {
            self.console.print(&json::to_text(&report::diagnostics::json(&self.spec, &diagnostics)))?;
        } else if !self.console.is_quiet {
            let counts = format!("{}, {}", counted(errors, "error"), counted(diagnostics.len() - errors, "warning"));
            let verdict =
                format!("{}: {}\n", self.spec.path.display(), if diagnostics.is_empty() { "ok" } else { &counts });
            if errors == 0 { self.console.print(&verdict)? } else { self.console.complain(&verdict) }
        }
        Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// The summary, unless the spec has errors.
    fn run(&self) -> Result<Option<Value>, Failure> {
        let Some(compiled) = self.compiled() else { return Ok(None) };
        self.admit(&compiled, &self.request)?;
        Single { invocation: self, request: &self.request, out: self.command.out(), label: None }
            .run(compiled)
            .map(Some)
    }

    /// Refuses a run that has nothing to do, or is too large.
    fn admit(&self, compiled: &Compiled, request: &Request) -> Result<(), Diagnostic> {
        let simulates = compiled.steps.iter().any(|planned| planned.plan.is_some());
        let (message, help) = match self.command {
            Command::Exact { .. } => {
                return compiled.admit_exact(request.temperature.unwrap_or(1.0)).and(compiled.admit());
            }
            Command::Export { .. } if compiled.graph.is_two_valued() => {
                return compiled.admit_export().and(compiled.admit());
            }
            Command::Export { .. } => (
                "a coupling file holds only spins or bits, and some units are neither",
                "`--out` saves any learned model as weights.safetensors",
            ),
            Command::Train { .. } if compiled.steps.is_empty() => (
                "the spec has no `learn` or `evaluate` step",
                "add one, such as `learn pcd on rows`, or use `ebmc simulate`",
            ),
            Command::Verify { .. } if !simulates => {
                ("there is no `simulate` step to verify", "add one, or name one with `--only`")
            }
            _ if compiled.steps.is_empty() => {
                ("there is no step to run", "add one, such as `simulate gibbs`, with a `clamp` for any inputs")
            }
            _ => return compiled.admit(),
        };
        Err(Diagnostic::new(Code::Model, None, message, help))
    }

    /// Prints results as text, unless they are wanted in another form.
    fn show(&self, text: impl FnOnce() -> String) -> Result<(), Diagnostic> {
        let is_silent = self.command.input().json || self.console.is_quiet && self.command.out().is_some();
        if is_silent || matches!(self.command, Command::Export { .. }) { Ok(()) } else { self.console.print(&text()) }
    }
}
