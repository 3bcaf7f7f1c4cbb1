//! The `ebmc` command.

mod arguments;
mod console;
mod formatting;
mod help;
mod import;
mod printer;
mod problem_file;
mod progress;
mod request;
mod scan;
mod signals;
mod solve;
mod template;
mod tools;
mod values;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;

use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::wording::counted;
use ebmc_language::formats::Files;

use crate::lsp;
use crate::report::{self, Analysis, Export};
use crate::run::{Compiled, RunError, Spec};
use crate::task::{Invocation, Task};
use arguments::{AnyCommand, Command};
use console::Console;
use printer::Printer;
use signals::INTERRUPTED_STATUS;

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;

/// Runs the command with the process's arguments.
pub fn main() -> ExitCode {
    main_with(std::env::args_os()).into()
}

/// Runs the command with these arguments, of which the first is its name, and returns its exit status. It takes over
/// the process's signals, and ends the process after bad usage or `--help`.
pub fn main_with(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    signals::survive_file_size_limit();
    let console = Console { is_quiet: false };
    let status = |has_succeeded| if has_succeeded { SUCCESS } else { FAILURE };
    conclude(match AnyCommand::from_arguments(arguments.into_iter().collect()) {
        AnyCommand::Spec(command) => {
            let files = || Files::new(command.out().is_some() || command.input().params.is_some());
            let run = |files, discards| with_spec(&command, Spec::open(&command.input().spec, files), discards);
            match command.input().watch {
                true => Ok(watch::repeat(&command, |stamps, discards| {
                    conclude(run(files().stamping(stamps), discards)) == SUCCESS
                })),
                false => run(files(), false),
            }
        }
        AnyCommand::Solve(solve) => {
            solve.into_simulation().and_then(|(command, spec)| with_spec(&command, Ok(spec), false))
        }
        AnyCommand::Fmt(formatting) => formatting.run(console).map(status),
        AnyCommand::Lsp { .. } => lsp::serve().map(status),
        AnyCommand::Tool(tool) => tools::run(&tool, &console).and_then(|text| console.print(&text)).map(|()| SUCCESS),
    })
}

/// Shows any error, and returns the exit status.
fn conclude(done: Result<u8, Diagnostic>) -> u8 {
    done.unwrap_or_else(|diagnostic| {
        Console { is_quiet: false }.diagnose(&Spec::default(), &[diagnostic]);
        FAILURE
    })
}

/// Returns an error only if it came before there was a spec to point into. `discards` stands for `--discard`.
fn with_spec(command: &Command, spec: Result<Spec, Diagnostic>, discards: bool) -> Result<u8, Diagnostic> {
    let printer = Printer::new(command);
    let mut read = spec.and_then(|spec| Ok((spec, request::of_command(command)?)));
    if let Ok((_, request)) = &mut read {
        request.is_discarding |= discards;
    }
    if let (Err(diagnostic), Task::Check) = (&read, command.task()) {
        printer.print_json(|| report::diagnostics::record(&Spec::default(), std::slice::from_ref(diagnostic)))?;
    }
    let (spec, request) = &read?;
    let invocation = Invocation { spec, request, listener: &printer };
    let succeeded = match request.task {
        Task::Check => check(invocation, printer),
        Task::Explain => explain(invocation, printer),
        _ => run(invocation, printer),
    };
    Ok(match succeeded {
        Ok(true) => SUCCESS,
        Ok(false) => FAILURE,
        Err(RunError::Failed(diagnostic)) => {
            printer.console.diagnose(spec, &[diagnostic]);
            FAILURE
        }
        Err(RunError::Interrupted { .. }) if signals::is_outdated() => INTERRUPTED_STATUS,
        Err(RunError::Interrupted { has_checkpoints }) => {
            let can_resume = (has_checkpoints || !request.scan.is_empty()) && request.out.is_some();
            let advice = if can_resume { "; add `--resume` to go on from here" } else { "" };
            printer.console.eprint(&format!("interrupted{advice}\n"));
            INTERRUPTED_STATUS
        }
    })
}

fn check(Invocation { spec, request, .. }: Invocation, printer: Printer) -> Result<bool, RunError> {
    let (console, (compiled, mut diagnostics)) = (printer.console, request.compile(spec));
    let fits = |compiled: Compiled| {
        compiled.require_memory()?;
        if request.options.weights.is_some() { compiled.model().map(drop) } else { Ok(()) }
    };
    diagnostics.extend(compiled.and_then(|compiled| fits(compiled).err()));
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    console.diagnose(spec, &diagnostics);
    printer.print_json(|| report::diagnostics::record(spec, &diagnostics))?;
    if !printer.is_json && !console.is_quiet {
        let counts = format!("{}, {}", counted(errors, "error"), counted(diagnostics.len() - errors, "warning"));
        let verdict = format!("{}: {}\n", spec.path.display(), if diagnostics.is_empty() { "ok" } else { &counts });
        if errors == 0 { console.print(&verdict)? } else { console.eprint(&verdict) }
    }
    Ok(errors == 0)
}

/// `None` if there is an error.
fn compile_and_diagnose(Invocation { spec, request, .. }: Invocation, console: Console) -> Option<Compiled> {
    let (compiled, diagnostics) = request.compile(spec);
    console.diagnose(spec, &diagnostics);
    compiled
}

fn explain(invocation: Invocation, printer: Printer) -> Result<bool, RunError> {
    let Some(mut compiled) = compile_and_diagnose(invocation, printer.console) else { return Ok(false) };
    compiled.plan_from_weights();
    invocation.listener.show(&|| report::explain::text(&compiled))?;
    printer.print_json(|| report::explain::record(&compiled))?;
    Ok(true)
}

fn run(invocation: Invocation, printer: Printer) -> Result<bool, RunError> {
    let request = invocation.request;
    signals::catch_interrupts();
    if !request.scan.is_empty() && !matches!(request.task, Task::Export(..)) {
        return scan::run(invocation, printer);
    }
    let Some(compiled) = compile_and_diagnose(invocation, printer.console) else { return Ok(false) };
    invocation.require_runnable(&compiled)?;
    let summary = invocation.run(compiled, None)?;
    if let (Some(Analysis::Export(export)), false) = (&summary.analysis, printer.is_json) {
        print_export(export, printer.console)?;
    }
    printer.print_json(|| summary.record())?;
    summary.require_whole()?;
    Ok(summary.has_passed())
}

fn print_export(export: &Export, console: Console) -> Result<(), Diagnostic> {
    if !console.is_quiet || export.constant != 0.0 {
        console.eprint(&format!("{}\n", export.note));
    }
    console.print(&export.content)
}
