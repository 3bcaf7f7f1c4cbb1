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
mod signals;
mod solve;
mod spec_commands;
mod status;
mod template;
mod tools;
mod values;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;

use ebmc_core::diagnostic::Diagnostic;
use ebmc_language::formats::Files;

use crate::lsp;
use crate::run::Spec;
use arguments::{AnyCommand, Command};
use console::Console;
use status::{FAILURE, SUCCESS};

/// Runs the command with the process's arguments.
pub fn main() -> ExitCode {
    main_with(std::env::args_os()).into()
}

/// Runs the command with these arguments, of which the first is its name, and returns its exit status. It takes over
/// the process's signals, and ends the process after bad usage or `--help`.
pub fn main_with(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    signals::survive_file_size_limit();
    let console = Console { is_quiet: false };
    conclude(match AnyCommand::from_arguments(arguments.into_iter().collect()) {
        AnyCommand::Spec(command) => open_and_run(&command),
        AnyCommand::Solve(solve) => {
            solve.into_simulation().and_then(|(command, spec)| spec_commands::run(&command, Ok(spec), false))
        }
        AnyCommand::Fmt(formatting) => formatting.run(console).map(status::of),
        AnyCommand::Lsp { .. } => lsp::serve().map(status::of),
        AnyCommand::Tool(tool) => tools::run(&tool, &console).and_then(|text| console.print(&text)).map(|()| SUCCESS),
    })
}

/// Once or, under `--watch`, after each change.
fn open_and_run(command: &Command) -> Result<u8, Diagnostic> {
    let input = command.input();
    let files = || Files::new(command.out().is_some() || input.params.is_some());
    let run = |files, discards| spec_commands::run(command, Spec::open(&input.spec, files), discards);
    if !input.watch {
        return run(files(), false);
    }
    Ok(watch::repeat(command, |stamps, discards| conclude(run(files().stamping(stamps), discards)) == SUCCESS))
}

/// Shows any error, and returns the exit status.
fn conclude(done: Result<u8, Diagnostic>) -> u8 {
    done.unwrap_or_else(|diagnostic| {
        Console { is_quiet: false }.diagnose(&Spec::default(), &[diagnostic]);
        FAILURE
    })
}
