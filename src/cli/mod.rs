//! The `ebmc` command.

mod arguments;
mod axis;
mod checkpoints;
mod console;
mod fingerprint;
mod folder;
mod import;
mod invocation;
mod problem_file;
mod progress;
mod request;
mod run_file;
mod scan;
mod signals;
mod single;
mod solve;
mod template;
mod tools;
mod values;
mod write;

use std::process::ExitCode;

use crate::diagnostic::Diagnostic;
use crate::report;
use crate::run::{Compiled, RunError, Spec};
use crate::wording::counted;
use arguments::{AnyCommand, Command};
use console::Console;
use folder::Folder;
use invocation::Invocation;

use request::Request;
use signals::INTERRUPTED_STATUS;
use single::SingleRun;

/// Runs the command with the process's arguments.
pub fn main() -> ExitCode {
    signals::survive_file_size_limit();
    let console = Console { is_quiet: false };
    let done = match AnyCommand::from_arguments() {
        AnyCommand::Spec(command) => with_spec(*command, None),
        AnyCommand::Solve(solve) => solve.into_simulation().and_then(|(command, spec)| with_spec(command, Some(spec))),
        AnyCommand::Tool(tool) => {
            tools::run(&tool, &console).and_then(|text| console.print(&text)).map(|()| ExitCode::SUCCESS)
        }
    };
    done.unwrap_or_else(|diagnostic| {
        console.diagnose(&Spec::default(), &[diagnostic]);
        ExitCode::FAILURE
    })
}

/// Returns an error only if it came before there was a spec to point into.
fn with_spec(command: Command, generated: Option<Spec>) -> Result<ExitCode, Diagnostic> {
    let console = Console { is_quiet: command.input().flags.quiet };
    let is_recorded = command.out().is_some() || command.input().params.is_some();
    let spec = generated.map_or_else(|| Spec::open(&command.input().spec, is_recorded), Ok);
    let read = spec.and_then(|spec| Ok((spec, Request::new(&command)?)));
    if let (Err(diagnostic), Command::Check { input }) = (&read, &command)
        && input.flags.json
    {
        console.print(&report::diagnostics::record(&Spec::default(), std::slice::from_ref(diagnostic)).into_json())?;
    }
    let (spec, request) = read?;
    let invocation = Invocation { command, console, spec, request };
    let succeeded = match invocation.command {
        Command::Check { .. } => check(&invocation),
        Command::Explain { .. } => explain(&invocation),
        _ => run(&invocation),
    };
    Ok(match succeeded {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(RunError::Failed(diagnostic)) => {
            invocation.console.diagnose(&invocation.spec, &[diagnostic]);
            ExitCode::FAILURE
        }
        Err(RunError::Interrupted { has_checkpoints }) => {
            let can_resume = has_checkpoints && invocation.command.out().is_some();
            let advice = if can_resume { "; add `--resume` to go on from here" } else { "" };
            invocation.console.eprint(&format!("interrupted{advice}\n"));
            ExitCode::from(INTERRUPTED_STATUS)
        }
    })
}

fn check(invocation: &Invocation) -> Result<bool, RunError> {
    let Invocation { command, console, spec, request } = invocation;
    let (compiled, mut diagnostics) = invocation.compile(request);
    let fits = |compiled: Compiled| {
        compiled.require_memory()?;
        if request.options.weights.is_some() { compiled.model().map(drop) } else { Ok(()) }
    };
    diagnostics.extend(compiled.and_then(|compiled| fits(compiled).err()));
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    console.diagnose(spec, &diagnostics);
    if command.input().flags.json {
        console.print(&report::diagnostics::record(spec, &diagnostics).into_json())?;
    } else if !console.is_quiet {
        let counts = format!("{}, {}", counted(errors, "error"), counted(diagnostics.len() - errors, "warning"));
        let verdict = format!("{}: {}\n", spec.path.display(), if diagnostics.is_empty() { "ok" } else { &counts });
        if errors == 0 { console.print(&verdict)? } else { console.eprint(&verdict) }
    }
    Ok(errors == 0)
}

fn explain(invocation: &Invocation) -> Result<bool, RunError> {
    let Some(mut compiled) = invocation.compile_and_diagnose() else { return Ok(false) };
    compiled.plan_from_weights();
    let text = if invocation.command.input().flags.json {
        report::explain::record(&compiled).into_json()
    } else {
        report::explain::text(&compiled)
    };
    invocation.console.print(&text)?;
    Ok(true)
}

fn run(invocation: &Invocation) -> Result<bool, RunError> {
    let Invocation { command, request, .. } = invocation;
    signals::catch_interrupts();
    if !request.scan.is_empty() && !matches!(command, Command::Export { .. }) {
        return scan::run(invocation);
    }
    let Some(compiled) = invocation.compile_and_diagnose() else { return Ok(false) };
    invocation.require_runnable(&compiled, request)?;
    let folder = command.out().map(Folder::create).transpose()?;
    let summary = SingleRun { invocation, request, folder: folder.as_ref(), label: None }.run(compiled)?;
    invocation.print_json(|| summary.record())?;
    summary.require_whole()?;
    Ok(summary.has_passed())
}
