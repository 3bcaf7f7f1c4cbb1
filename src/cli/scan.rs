//! `--scan`: a run for each point of a grid.

use std::path::Path;

use super::console::Console;
use super::printer::Printer;
use crate::diagnostic::Diagnostic;
use crate::out::fingerprint::Fingerprint;
use crate::out::folder::Folder;
use crate::out::points;
use crate::report::page::Section;
use crate::report::scan::{self, ScanRun};
use crate::run::{Compiled, RunError};
use crate::task::{Grid, Invocation, Listener, Point};
use crate::wording::{counted, grouped};

/// One of the points that this process is to deliver.
struct Slot {
    index: usize,
    point: Point,
    run: Option<ScanRun>,
}

/// Returns whether every run succeeded.
pub fn run(invocation: Invocation, printer: Printer) -> Result<bool, RunError> {
    let (request, grid) = (invocation.request, Grid::new(invocation.request, invocation.spec, Path::new(""))?);
    let (first, step) = request.shard.map_or((0, 1), |shard| (shard.index, shard.count));
    let slots = (first..grid.len()).step_by(step).map(|index| Ok(Slot { index, point: grid.point(index)?, run: None }));
    let mut slots = slots.collect::<Result<Vec<_>, Diagnostic>>()?;
    let Some(fingerprints) = check_points(invocation, &slots, printer.console) else { return Ok(false) };
    let folder =
        request.out.as_deref().map(|root| open(invocation, root, &grid, &mut slots, &fingerprints)).transpose()?;
    let folder = folder.map(|folder| folder.ignored_by(invocation.spec.stamps()));
    // The scan's table is printed in place of each run's text.
    let each = Invocation { listener: &Printer { shows_text: false, ..printer }, ..invocation };
    let ran = slots.iter_mut().filter(|slot| slot.run.is_none()).try_for_each(|slot| {
        // A point that was cut short would not compare with the others, so only its own folder keeps it.
        let run =
            run_point(each, slot, folder.as_ref()).and_then(|run| Ok(run.summary.require_whole().map(|()| run)?));
        slot.run = Some(run.inspect_err(|_| printer.remark(&format!("the scan stopped at {}\n", slot.point.label())))?);
        Ok(())
    });
    let runs: Vec<ScanRun> = slots.into_iter().filter_map(|slot| slot.run).collect();
    // The finished runs are kept even if a later one failed.
    let saved = match &folder {
        Some(folder) if !runs.is_empty() && request.shard.is_none() => save(invocation, folder, &grid, &runs),
        _ => Ok(()),
    };
    printer.show(&|| match request.shard {
        Some(_) => format!(
            "shard {first}/{step}: {} of the scan's {} are done; `--resume` in place of `--shard` writes the tables\n",
            grouped(runs.len()),
            counted(grid.len(), "run")
        ),
        None => scan::text(&runs, grid.len()),
    })?;
    printer.print_json(|| scan::record(&runs, grid.len()))?;
    invocation.close(folder.as_ref(), ran.and(saved.map_err(RunError::from)))?;
    if let (Some(root), None, false) = (&request.out, request.shard, request.is_resuming) {
        points::forget_shards(root)?;
    }
    Ok(runs.iter().all(|run| run.summary.has_passed()))
}

/// Compiles every point before any runs, and shows each diagnostic once. `None` unless all can run.
fn check_points(invocation: Invocation, slots: &[Slot], console: Console) -> Option<Vec<Fingerprint>> {
    let (mut shown, mut fingerprints) = (Vec::new(), Vec::new());
    for Slot { point, .. } in slots {
        let (compiled, mut diagnostics) = Invocation { request: &point.request, ..invocation }.check();
        diagnostics.retain(|diagnostic| !shown.contains(diagnostic));
        console.diagnose(invocation.spec, &diagnostics);
        if diagnostics.iter().any(Diagnostic::is_error) {
            console.eprint(&format!("the scan is refused at {}\n", point.label()));
            return None;
        }
        shown.append(&mut diagnostics);
        let wanted = compiled.filter(|_| invocation.request.is_resuming);
        fingerprints.extend(wanted.map(|compiled| point.fingerprint(invocation.spec, &compiled)));
    }
    Some(fingerprints)
}

/// Under `--resume`, it also fills the slots whose runs the folder holds.
fn open(
    invocation: Invocation,
    root: &Path,
    grid: &Grid,
    slots: &mut [Slot],
    fingerprints: &[Fingerprint],
) -> Result<Folder, Diagnostic> {
    let request = invocation.request;
    if request.shard.is_some() || request.is_resuming {
        let first = grid.point(0)?;
        let mut whole = first.fingerprint(invocation.spec, &compile(invocation, &first)?);
        whole.insert("the scan".into(), grid.description());
        request.shard.map_or_else(|| points::require_same_scan(root, &whole), |shard| shard.join(root, &whole))?;
    }
    let (folder, mut unusable) = (Folder::in_place(root)?, Vec::new());
    for (slot, fingerprint) in slots.iter_mut().zip(fingerprints) {
        let name = points::folder_name(slot.index);
        if let Ok(Some(_)) = points::load(&folder.staged_path(&name), fingerprint) {
            folder.take_staged(&name)?;
        }
        let loaded = points::load(&folder.path(&name), fingerprint);
        slot.run = loaded.unwrap_or_else(|reason| {
            unusable.push(format!("{name} cannot be used, as {reason}"));
            None
        });
    }
    if let Some(first) = unusable.first() {
        invocation
            .listener
            .warn("scan", &format!("{} will run again: {first}", counted(unusable.len(), "finished point")));
    }
    let is_continued = request.shard.is_some() || slots.iter().any(|slot| slot.run.is_some());
    if is_continued && request.shard.is_none() {
        folder.reopen()?;
    }
    if is_continued { Ok(folder) } else { Folder::create(root) }
}

fn compile(invocation: Invocation, point: &Point) -> Result<Compiled, Diagnostic> {
    let (compiled, mut diagnostics) = point.request.compile(invocation.spec);
    compiled.ok_or_else(|| diagnostics.swap_remove(diagnostics.iter().position(Diagnostic::is_error).unwrap_or(0)))
}

fn run_point(scan: Invocation, Slot { index, point, .. }: &Slot, folder: Option<&Folder>) -> Result<ScanRun, RunError> {
    let (compiled, invocation) = (compile(scan, point)?, Invocation { request: &point.request, ..scan });
    let folder = folder.map(|folder| folder.subfolder(&points::folder_name(*index))).transpose()?;
    let (params, fingerprint) = (point.params(&compiled), point.fingerprint(scan.spec, &compiled));
    let ran = invocation.run(compiled, folder.as_ref(), Some(&point.label())).and_then(|summary| {
        let run = ScanRun { params, summary };
        folder.iter().try_for_each(|folder| points::save(folder, &fingerprint, &run))?;
        Ok(run)
    });
    invocation.close(folder.as_ref(), ran)
}

fn save(invocation: Invocation, folder: &Folder, grid: &Grid, runs: &[ScanRun]) -> Result<(), Diagnostic> {
    let (tables, section) = (scan::tables(runs), Section::of_scan(runs, grid.len()));
    let unwritten = scan::TABLES.into_iter().filter(|name| tables.iter().all(|(written, _)| written != name));
    let unwritten = unwritten.map(|name| format!("{name}.csv")).chain([points::folder_name(grid.len())]);
    for name in unwritten.filter(|name| folder.path(name).exists()) {
        invocation.listener.warn("scan", &format!("{name} is not a result of this scan"));
    }
    tables.iter().try_for_each(|(name, table)| folder.write_text(&format!("{name}.csv"), &table.to_csv()))?;
    folder.write_figures("", &section.figures)?;
    let compiled = compile(invocation, &grid.point(0)?)?;
    let page = invocation.page(&compiled, &[section, Section::of_model(invocation.spec, &compiled)]);
    invocation.save(folder, &compiled, scan::record(runs, grid.len()), page)
}
