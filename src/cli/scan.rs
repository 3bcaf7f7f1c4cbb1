//! `--scan`: a run for each point of a grid.

use super::arguments;
use super::axis::Axis;
use super::folder::Folder;
use super::invocation::Invocation;
use super::request::Request;
use super::single::SingleRun;
use crate::check::{Override, ParamValue};
use crate::diagnostic::{Code, Diagnostic};
use crate::limits::SCAN_POINTS;
use crate::report::page::Section;
use crate::report::scan::{self, ScanRun};
use crate::run::{Compiled, RunError};
use crate::wording::grouped;

/// Returns whether every run succeeded.
pub fn run(invocation: &Invocation) -> Result<bool, RunError> {
    let points = grid(invocation)?;
    if !check_points(invocation, &points) {
        return Ok(false);
    }
    let (folder, mut runs) = (invocation.command.out().map(Folder::create).transpose()?, Vec::new());
    let ran = points.iter().try_for_each(|point| {
        let run = point.run(invocation, folder.as_ref(), runs.len());
        // A point that was cut short would not compare with the others, so only its own folder keeps it.
        run.and_then(|run| Ok(run.summary.require_whole().map(|()| runs.push(run))?))
            .inspect_err(|_| invocation.console.eprint(&format!("the scan stopped at {}\n", point.label())))
    });
    // The finished runs are kept even if a later one failed.
    let saved = match &folder {
        Some(folder) if !runs.is_empty() => save(invocation, folder, &points, &runs),
        _ => Ok(()),
    };
    invocation.show(|| scan::text(&runs, points.len()))?;
    invocation.print_json(|| scan::record(&runs, points.len()))?;
    invocation.close(folder.as_ref(), ran.and(saved.map_err(RunError::from)))?;
    Ok(runs.iter().all(|run| run.summary.has_passed()))
}

/// Compiles every point before any runs, and shows each diagnostic once. Returns whether all can run.
fn check_points(invocation: &Invocation, points: &[Point]) -> bool {
    let mut shown = Vec::new();
    for point in points {
        let (compiled, mut diagnostics) = invocation.compile(&point.request);
        diagnostics.extend(compiled.and_then(|compiled| invocation.require_runnable(&compiled, &point.request).err()));
        diagnostics.retain(|diagnostic| !shown.contains(diagnostic));
        invocation.console.diagnose(&invocation.spec, &diagnostics);
        if diagnostics.iter().any(Diagnostic::is_error) {
            invocation.console.eprint(&format!("the scan is refused at {}\n", point.label()));
            return false;
        }
        shown.append(&mut diagnostics);
    }
    true
}

fn save(invocation: &Invocation, folder: &Folder, points: &[Point], runs: &[ScanRun]) -> Result<(), Diagnostic> {
    let (tables, section) = (scan::csv_files(runs), Section::of_scan(runs, points.len()));
    let unwritten =
        [format!("scan/{}", runs.len())].into_iter().chain((tables.len() == 1).then(|| "scan-means.csv".into()));
    for name in unwritten.filter(|name| folder.path(name).exists()) {
        invocation.console.warn("scan", &format!("{name} is not a result of this scan"));
    }
    tables.iter().try_for_each(|(name, text)| folder.write_text(name, text))?;
    folder.write_figures("", &section.figures)?;
    let Some(compiled) = invocation.compile(&points[0].request).0 else { return Ok(()) };
    let sections = [Section::of_model(&compiled), section];
    invocation.save(folder, &invocation.request, &compiled, scan::record(runs, points.len()), &sections)
}

/// The seed changes fastest, and then the last axis.
fn grid(invocation: &Invocation) -> Result<Vec<Point<'_>>, Diagnostic> {
    let mut axes: Vec<&Axis> = invocation.request.scan.iter().collect();
    axes.sort_by_key(|axis| axis.name == "seed");
    let count: f64 = axes.iter().map(|axis| axis.values.len() as f64).product();
    if count > SCAN_POINTS as f64 {
        let message = format!("the scan has {} points, and the limit is {}", grouped(count), grouped(SCAN_POINTS));
        return Err(Diagnostic::new(Code::Limit, None, message, "scan fewer values"));
    }
    let mut grid = vec![Vec::new()];
    for axis in axes {
        let longer = |settings: Vec<_>| {
            axis.values.iter().map(move |value| [&settings[..], &[(&*axis.name, &**value)]].concat())
        };
        grid = grid.into_iter().flat_map(longer).collect();
    }
    grid.into_iter().map(|settings| Point::new(invocation, settings)).collect()
}

struct Point<'p> {
    request: Request,
    /// The name and value of each axis, as typed.
    settings: Vec<(&'p str, &'p str)>,
}

impl<'p> Point<'p> {
    fn new(invocation: &Invocation, settings: Vec<(&'p str, &'p str)>) -> Result<Self, Diagnostic> {
        let mut request = invocation.request.clone();
        request.scan.clear();
        for &(name, value) in &settings {
            match name {
                "seed" => request.options.seed = value.parse().expect("an axis holds only seeds that are whole"),
                "temperature" if invocation.command.is_exact() => {
                    let refusal = |help| {
                        Diagnostic::new(Code::Range, None, format!("--scan gives the temperature {value}"), help)
                    };
                    request.temperature = Some(arguments::temperature(value).map_err(refusal)?);
                }
                _ => {
                    request.options.overrides.push(Override { origin: "--scan".into(), ..Override::typed(name, value) })
                }
            }
        }
        Ok(Self { request, settings })
    }

    fn label(&self) -> String {
        self.settings.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
    }

    fn run(&self, invocation: &Invocation, folder: Option<&Folder>, index: usize) -> Result<ScanRun, RunError> {
        let (compiled, mut diagnostics) = invocation.compile(&self.request);
        let compiled = compiled
            .ok_or_else(|| diagnostics.swap_remove(diagnostics.iter().position(Diagnostic::is_error).unwrap_or(0)))?;
        let folder = folder.map(|folder| folder.subfolder(&format!("scan/{index}"))).transpose()?;
        let params = self.params(&compiled);
        let single =
            SingleRun { invocation, request: &self.request, folder: folder.as_ref(), label: Some(self.label()) };
        Ok(ScanRun { params, summary: single.run(compiled)? })
    }

    /// The scanned values as the run understood them. A path stays as it was typed, and so does inf.
    fn params(&self, compiled: &Compiled) -> Vec<(String, ParamValue)> {
        let entry = |&(name, typed): &(&str, &str)| {
            let param = compiled.params.iter().find(|param| param.name == name).map(|param| param.value.clone());
            let value = match param.or(self.request.temperature.map(ParamValue::Real)) {
                Some(ParamValue::Real(value)) if !value.is_finite() => ParamValue::Text(typed.into()),
                Some(ParamValue::Text(_)) | None => ParamValue::Text(typed.into()),
                Some(value) => value,
            };
            (name.into(), value)
        };
        self.settings.iter().filter(|(name, _)| *name != "seed").map(entry).collect()
    }
}
