//! `--scan`: a run for each point of a grid.

use std::collections::BTreeMap;
use std::path::Path;

use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::wording::{counted, grouped};

use super::console::Console;
use super::printer::Printer;
use crate::out::fingerprint::Fingerprint;
use crate::out::{Claim, Folder, Root, ScanClaim, points};
use crate::report::page::Section;
use crate::report::scan::{self, ScanRun};
use crate::run::{Compiled, RunError};
use crate::task::{Grid, Invocation, Listener, Point};

/// One of the points that this process is to deliver.
struct Slot {
    index: usize,
    point: Point,
    run: Option<ScanRun>,
}

/// What each point asks of the folder, and the fingerprint of its record.
type Claims = BTreeMap<usize, (Claim, Fingerprint)>;

/// Returns whether every run succeeded.
pub fn run(invocation: Invocation, printer: Printer) -> Result<bool, RunError> {
    let (request, grid) = (invocation.request, Grid::new(invocation.request, invocation.spec, Path::new(""))?);
    let (first, step) = request.shard.map_or((0, 1), |shard| (shard.index, shard.count));
    let slots = (first..grid.len()).step_by(step).map(|index| Ok(Slot { index, point: grid.point(index)?, run: None }));
    let mut slots = slots.collect::<Result<Vec<_>, Diagnostic>>()?;
    let Some(claims) = check_points(invocation, &slots, printer.console) else { return Ok(false) };
    let mut root = request.out.as_deref().map(|path| open(invocation, path, &grid, &mut slots, claims)).transpose()?;
    // The scan's table is printed in place of each run's text.
    let each = Invocation { listener: &Printer { shows_text: false, ..printer }, ..invocation };
    let ran = slots.iter_mut().filter(|slot| slot.run.is_none()).try_for_each(|slot| {
        // A point that was cut short would not compare with the others, so only its own folder keeps it.
        let run = run_point(each, slot, root.as_mut()).and_then(|run| Ok(run.summary.require_whole().map(|()| run)?));
        slot.run = Some(run.inspect_err(|_| printer.remark(&format!("the scan stopped at {}\n", slot.point.label())))?);
        Ok(())
    });
    let runs: Vec<ScanRun> = slots.into_iter().filter_map(|slot| slot.run).collect();
    // The finished runs are kept even if a later one failed.
    let saved = match &root {
        Some(root) if !runs.is_empty() && request.shard.is_none() => save(invocation, &root.folder, &grid, &runs),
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
    let ended = ran.and(saved.map_err(RunError::from));
    if let Some(root) = &root {
        invocation.close(root, ended.is_ok().then_some(0))?;
    }
    ended?;
    Ok(runs.iter().all(|run| run.summary.has_passed()))
}

/// Compiles every point before any runs, and shows each diagnostic once. `None` unless all can run.
fn check_points(invocation: Invocation, slots: &[Slot], console: Console) -> Option<Claims> {
    let mut shown = Vec::new();
    let mut claims = Claims::new();
    for Slot { index, point, .. } in slots {
        let (compiled, mut diagnostics) = Invocation { request: &point.request, ..invocation }.check();
        diagnostics.retain(|diagnostic| !shown.contains(diagnostic));
        console.diagnose(invocation.spec, &diagnostics);
        if diagnostics.iter().any(Diagnostic::is_error) {
            console.eprint(&format!("the scan is refused at {}\n", point.label()));
            return None;
        }
        shown.append(&mut diagnostics);
        if let (Some(compiled), Some(_)) = (compiled, &invocation.request.out) {
            claims.insert(*index, claim(invocation, point, &compiled));
        }
    }
    Some(claims)
}

fn claim(scan: Invocation, point: &Point, compiled: &Compiled) -> (Claim, Fingerprint) {
    (Invocation { request: &point.request, ..scan }.claim(compiled), point.fingerprint(scan.spec, compiled))
}

/// Under `--resume`, it also fills the slots whose runs the folder holds.
fn open(
    invocation: Invocation,
    path: &Path,
    grid: &Grid,
    slots: &mut [Slot],
    points: Claims,
) -> Result<Root, Diagnostic> {
    let (first, mut fingerprint) = match points.get(&0) {
        Some(first) => first.clone(),
        None => {
            let point = grid.point(0)?;
            claim(invocation, &point, &compile(invocation, &point)?)
        }
    };
    fingerprint.insert("the scan".into(), grid.description());
    let own = Claim::new(first.outputs.of_scan(), fingerprint.clone(), invocation.request.machine().simd.name);
    let scan = ScanClaim { fingerprint, shard: invocation.request.shard, points };
    let (root, mut resumed) = Root::open_for_scan(path, own, invocation.context(), scan)?;
    for slot in slots {
        slot.run = resumed.runs.remove(&slot.index);
    }
    if let Some(first) = resumed.unusable.first() {
        let count = counted(resumed.unusable.len(), "finished point");
        invocation.listener.warn("scan", &format!("{count} will run again: {first}"));
    }
    Ok(root)
}

fn compile(invocation: Invocation, point: &Point) -> Result<Compiled, Diagnostic> {
    let (compiled, mut diagnostics) = point.request.compile(invocation.spec);
    compiled.ok_or_else(|| diagnostics.swap_remove(diagnostics.iter().position(Diagnostic::is_error).unwrap_or(0)))
}

fn run_point(scan: Invocation, Slot { index, point, .. }: &Slot, root: Option<&mut Root>) -> Result<ScanRun, RunError> {
    let (compiled, invocation) = (compile(scan, point)?, Invocation { request: &point.request, ..scan });
    let (params, label) = (point.params(&compiled), point.label());
    let Some(root) = root else {
        return Ok(ScanRun { params, summary: invocation.run_in(compiled, None, Some(&label))? });
    };
    let (claim, fingerprint) = claim(scan, point, &compiled);
    let folder = root.point(*index, claim)?;
    let ran = invocation.run_in(compiled, Some(&folder), Some(&label)).and_then(|summary| {
        let run = ScanRun { params, summary };
        points::save(&folder, &fingerprint, &run)?;
        Ok(run)
    });
    match &ran {
        Ok(run) => root.commit_point(folder, run.summary.steps.len())?,
        Err(_) => scan.listener.remark(&root.abandon_point(&folder).unwrap_or_default()),
    }
    ran
}

fn save(invocation: Invocation, folder: &Folder, grid: &Grid, runs: &[ScanRun]) -> Result<(), Diagnostic> {
    let (tables, section) = (scan::tables(runs), Section::of_scan(runs, grid.len()));
    tables.iter().try_for_each(|(name, table)| folder.write_text(&format!("{name}.csv"), &table.to_csv()))?;
    folder.write_figures(&section.figures)?;
    let compiled = compile(invocation, &grid.point(0)?)?;
    let page = invocation.page(&compiled, &[section, Section::of_model(invocation.spec, &compiled)]);
    invocation.save(folder, &compiled, scan::record(runs, grid.len()), page)
}
