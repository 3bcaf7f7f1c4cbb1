//! `--scan`: a run for each point of a grid.

use std::path::Path;

use super::console::Console;
use super::printer::Printer;
use crate::diagnostic::Diagnostic;
use crate::out::folder::Folder;
use crate::report::page::Section;
use crate::report::scan::{self, ScanRun};
use crate::run::RunError;
use crate::task::{Grid, Invocation, Listener, Point};

/// Returns whether every run succeeded.
pub fn run(invocation: Invocation, printer: Printer) -> Result<bool, RunError> {
    let grid = Grid::new(invocation.request, Path::new(""))?;
    let points = (0..grid.len()).map(|index| grid.point(index)).collect::<Result<Vec<_>, _>>()?;
    if !check_points(invocation, &points, printer.console) {
        return Ok(false);
    }
    let (folder, mut runs) = (invocation.request.out.as_deref().map(Folder::create).transpose()?, Vec::new());
    // The scan's table is printed in place of each run's text.
    let each = Invocation { listener: &Printer { shows_text: false, ..printer }, ..invocation };
    let ran = points.iter().try_for_each(|point| {
        let run = run_point(each, point, folder.as_ref(), runs.len());
        // A point that was cut short would not compare with the others, so only its own folder keeps it.
        run.and_then(|run| Ok(run.summary.require_whole().map(|()| runs.push(run))?))
            .inspect_err(|_| printer.remark(&format!("the scan stopped at {}\n", point.label())))
    });
    // The finished runs are kept even if a later one failed.
    let saved = match &folder {
        Some(folder) if !runs.is_empty() => save(invocation, folder, &points, &runs),
        _ => Ok(()),
    };
    printer.show(&|| scan::text(&runs, points.len()))?;
    printer.print_json(|| scan::record(&runs, points.len()))?;
    invocation.close(folder.as_ref(), ran.and(saved.map_err(RunError::from)))?;
    Ok(runs.iter().all(|run| run.summary.has_passed()))
}

/// Compiles every point before any runs, and shows each diagnostic once. Returns whether all can run.
fn check_points(invocation: Invocation, points: &[Point], console: Console) -> bool {
    let mut shown = Vec::new();
    for point in points {
        let mut diagnostics = Invocation { request: &point.request, ..invocation }.check();
        diagnostics.retain(|diagnostic| !shown.contains(diagnostic));
        console.diagnose(invocation.spec, &diagnostics);
        if diagnostics.iter().any(Diagnostic::is_error) {
            console.eprint(&format!("the scan is refused at {}\n", point.label()));
            return false;
        }
        shown.append(&mut diagnostics);
    }
    true
}

fn run_point(scan: Invocation, point: &Point, folder: Option<&Folder>, index: usize) -> Result<ScanRun, RunError> {
    let (compiled, mut diagnostics) = point.request.compile(scan.spec);
    let compiled = compiled
        .ok_or_else(|| diagnostics.swap_remove(diagnostics.iter().position(Diagnostic::is_error).unwrap_or(0)))?;
    let folder = folder.map(|folder| folder.subfolder(&format!("scan/{index}"))).transpose()?;
    let (params, invocation) = (point.params(&compiled), Invocation { request: &point.request, ..scan });
    Ok(ScanRun { params, summary: invocation.run(compiled, folder.as_ref(), Some(&point.label()))? })
}

fn save(invocation: Invocation, folder: &Folder, points: &[Point], runs: &[ScanRun]) -> Result<(), Diagnostic> {
    let (tables, section) = (scan::tables(runs), Section::of_scan(runs, points.len()));
    let unwritten =
        [format!("scan/{}", runs.len())].into_iter().chain((tables.len() == 1).then(|| "scan-means.csv".into()));
    for name in unwritten.filter(|name| folder.path(name).exists()) {
        invocation.listener.warn("scan", &format!("{name} is not a result of this scan"));
    }
    tables.iter().try_for_each(|(name, table)| folder.write_text(&format!("{name}.csv"), &table.to_csv()))?;
    folder.write_figures("", &section.figures)?;
    let Some(compiled) = points[0].request.compile(invocation.spec).0 else { return Ok(()) };
    let page = invocation.page(&compiled, &[Section::of_model(&compiled), section]);
    invocation.save(folder, &compiled, scan::record(runs, points.len()), page)
}
