//! The commands that take a spec. Each returns whether it has succeeded.

use std::path::Path;

use ebmc_core::data::Vartype;
use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::wording::{counted, grouped};

use super::arguments::Command;
use super::printer::Printer;
use super::status::{self, FAILURE, INTERRUPTED};
use super::{request, signals};
use crate::driver::{Driver, Finished, Listener, ScanPoints};
use crate::report::{self, Analysis, Export, ExportFormat};
use crate::run::{Compiled, Request, RunError, Shard, Spec, Task, pairs};

/// Returns the exit status, or an error that came before there was a spec to point into. `discards` stands for
/// `--discard`.
pub fn run(command: &Command, spec: Result<Spec, Diagnostic>, discards: bool) -> Result<u8, Diagnostic> {
    let printer = Printer::new(command);
    let read = spec.and_then(|spec| Ok((spec, request::of_command(command)?)));
    if let Err(diagnostic) = &read
        && command.task() == Task::Check
    {
        printer.print_json(|| report::diagnostics::record(&Spec::default(), std::slice::from_ref(diagnostic)))?;
    }
    let (spec, mut request) = read?;
    request.is_discarding |= discards;
    let driver = Driver { spec: &spec, request: &request, listener: &printer };
    let outcome = match command {
        Command::Check { .. } => check(driver, printer),
        Command::Explain { .. } => explain(driver, printer),
        &Command::Export { format, vartype, .. } => export(driver, printer, format, vartype),
        _ if request.scan.is_empty() => run_once(driver, printer),
        _ => scan(driver, printer),
    };
    Ok(match outcome {
        Ok(has_succeeded) => status::of(has_succeeded),
        Err(RunError::Refused(_)) => FAILURE,
        Err(RunError::Failed(diagnostic)) => {
            printer.diagnose(&spec, &[diagnostic]);
            FAILURE
        }
        Err(RunError::Interrupted { .. }) if signals::is_outdated() => INTERRUPTED,
        Err(RunError::Interrupted { has_checkpoints }) => {
            let can_resume = (has_checkpoints || !request.scan.is_empty()) && request.out.is_some();
            let advice = if can_resume { "; add `--resume` to go on from here" } else { "" };
            printer.console.eprint(&format!("interrupted{advice}\n"));
            INTERRUPTED
        }
    })
}

fn check(Driver { spec, request, .. }: Driver, printer: Printer) -> Result<bool, RunError> {
    let console = printer.console;
    let (compiled, mut diagnostics) = request.compile(spec);
    if let Some(compiled) = compiled {
        diagnostics.extend(require_fit(request, &compiled).err());
    }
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

/// The steps must fit in memory, and any given weights must fit the model.
fn require_fit(request: &Request, compiled: &Compiled) -> Result<(), Diagnostic> {
    compiled.require_memory()?;
    if request.weights.is_some() {
        compiled.model()?;
    }
    Ok(())
}

fn explain(driver: Driver, printer: Printer) -> Result<bool, RunError> {
    let record = driver.explain()?;
    printer.print_json(|| record)?;
    Ok(true)
}

fn export(driver: Driver, printer: Printer, format: ExportFormat, vartype: Option<Vartype>) -> Result<bool, RunError> {
    signals::catch_interrupts();
    let Finished { mut summary, model } = driver.run(driver.compile()?)?;
    let export = Export::new(pairs(&model, None)?, format, vartype);
    let console = printer.console;
    if !printer.is_json {
        if !console.is_quiet || export.constant != 0.0 {
            console.eprint(&format!("{}\n", export.note));
        }
        console.print(&export.content)?;
    }
    summary.analysis = Some(Analysis::Export(export));
    printer.print_json(|| summary.record())?;
    Ok(true)
}

fn run_once(driver: Driver, printer: Printer) -> Result<bool, RunError> {
    signals::catch_interrupts();
    let summary = driver.run(driver.compile()?)?.summary;
    printer.print_json(|| summary.record())?;
    summary.require_whole()?;
    Ok(summary.has_passed())
}

fn scan(driver: Driver, printer: Printer) -> Result<bool, RunError> {
    signals::catch_interrupts();
    let points = ScanPoints::new(driver.request, driver.spec, Path::new(""))?;
    // The scan's table is printed in place of each run's text.
    let listener = &Printer { shows_text: false, ..printer };
    Driver { listener, ..driver }.run_scan(&points, |runs| {
        printer.show(&|| match driver.request.shard {
            Some(Shard { index, count }) => format!(
                "shard {index}/{count}: {} of the scan's {} are done; `--resume` in place of `--shard` writes the tables\n",
                grouped(runs.len()),
                counted(points.len(), "run")
            ),
            None => report::scan::text(runs, points.len()),
        })?;
        printer.print_json(|| report::scan::record(runs, points.len()))
    })
}
