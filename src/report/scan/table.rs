//! A scan's tables, as text, JSON and CSV.

use ebmc_core::statistics::Estimate;
use ebmc_core::wording::{counted, grouped, significant};
use ebmc_language::formats::spreadsheet::Table;
use serde_json::{Value, json};

use super::crossings::{CurveCrossing, crossings};
use super::ladders::by_temperature;
use super::runs::{MetricCurve, ScanRun, curves, has_several_disorders, points, samples};
use crate::report::body::{Align, Body, BodyItem};
use crate::report::record::{JsonRecord, record};
use crate::report::text::with_error;

/// The names that a scan's tables may have.
pub const TABLES: [&str; 3] = ["scan", "scan-means", "scan-temperatures"];

/// A longer table of the ladder is left to its file.
const MAX_LADDER_LINES: usize = 100;

/// `planned` is the number of runs in the whole scan.
pub fn record(runs: &[ScanRun], planned: usize) -> JsonRecord {
    let entry = |run: &ScanRun| record! {"params": JsonRecord::from_iter(params(run))}.and(run.summary.record());
    let found: Vec<JsonRecord> =
        [runs, &by_temperature(runs)].into_iter().flat_map(crossings).map(|found| found.record()).collect();
    let scan: Vec<JsonRecord> = runs.iter().map(entry).collect();
    let record = record! {"scan": scan, "finished": runs.len() == planned, "crossings": found};
    if runs.iter().any(|run| run.summary.verification().is_some()) {
        return record.with("passed", runs.iter().all(|run| run.summary.has_passed()));
    }
    record
}

fn has_several_seeds(runs: &[ScanRun]) -> bool {
    points(runs).any(|runs| runs.len() > 1)
}

/// `planned` is the number of runs in the whole scan.
pub fn text(runs: &[ScanRun], planned: usize) -> String {
    format!("scan: {}\n{}", title(runs, planned), body(runs).text())
}

pub fn title(runs: &[ScanRun], planned: usize) -> String {
    let mut title = counted(planned, "run");
    if runs.len() < planned {
        title = format!("UNFINISHED, {} of {title}", grouped(runs.len()));
    }
    if let Some(first) = points(runs).next()
        && has_several_seeds(runs)
        && !curves(runs).is_empty()
    {
        let noun = if has_several_disorders(runs) { "disorder sample" } else { "seed" };
        title += &format!(", averaged over {}, whose spread gives the errors", counted(samples(first).count(), noun));
    }
    title
}

/// A table for each step.
pub fn body(runs: &[ScanRun]) -> Body {
    let remarks = verdict(runs).unwrap_or_else(|| Vec::from_iter(same_temperature(runs)));
    let tables = step_tables(runs, usize::MAX) + step_tables(&by_temperature(runs), MAX_LADDER_LINES);
    tables + Body(remarks.into_iter().map(BodyItem::Remark).collect())
}

/// Each step's table, unless it has too many lines, and then its crossings.
fn step_tables(runs: &[ScanRun], max_lines: usize) -> Body {
    let found = crossings(runs);
    let of_step = |curves: &[MetricCurve]| {
        let table = if curves[0].points.len() <= max_lines {
            step_table(runs, curves)
        } else {
            Body::note("the table is in scan-temperatures.csv, with --out")
        };
        let lines = found.iter().filter(|found| found.step == curves[0].step).map(CurveCrossing::text);
        Body::from(BodyItem::Heading(curves[0].step.into())) + table + lines.map(Body::note).collect()
    };
    curves(runs).chunk_by(|a, b| a.step == b.step).map(of_step).collect()
}

fn step_table(runs: &[ScanRun], curves: &[MetricCurve]) -> Body {
    let cell = |estimate: Estimate| match estimate.mean {
        mean if mean.is_nan() => "-".into(),
        mean => with_error(estimate).unwrap_or_else(|| significant(mean, if mean.abs() < 2.0 { 4 } else { 10 })),
    };
    let titles = runs[0].param_texts().map(|(name, _)| name).chain(curves.iter().map(|curve| curve.title.into()));
    let lines = points(runs).enumerate().map(|(point, runs)| {
        let shown = |(axis, (_, text)): (usize, (String, String))| match runs[0].number(axis) {
            // A ladder's temperatures have every digit.
            Some(value) if text.len() > 16 && value.fract() != 0.0 => significant(value, 6),
            _ => text,
        };
        let params = runs[0].param_texts().enumerate().map(shown);
        params.chain(curves.iter().map(|curve| cell(curve.points[point]))).collect()
    });
    Body::table(&[Align::Right], titles.collect(), lines)
}

/// For `verify`: the first failure of each run.
fn verdict(runs: &[ScanRun]) -> Option<Vec<String>> {
    let failure = |run: &ScanRun| {
        let failure = run.summary.verification()?.first_failure.as_ref()?;
        let mut settings = run.settings();
        settings.push(format!("seed = {}", run.summary.seed));
        Some(format!("FAILED at {}: {failure}", settings.join(", ")))
    };
    runs.first()?.summary.verification()?;
    let failures: Vec<String> = runs.iter().filter_map(failure).collect();
    Some(if failures.is_empty() { vec!["all passed".into()] } else { failures })
}

/// For `exact`: if log Z never changes, the user probably scanned a `param` that only the steps use.
fn same_temperature(runs: &[ScanRun]) -> Option<String> {
    let first = runs.first()?.summary.exact()?;
    let is_constant = runs.iter().all(|run| run.summary.exact().is_some_and(|exact| exact.log_z == first.log_z));
    if runs.len() == 1 || !is_constant {
        return None;
    }
    Some(format!("every run is at T = {:?}; `--scan temperature=...` varies that", first.temperature))
}

/// Each table with its name: one of every run, one of the means if there are several seeds, and one of a shared ladder.
pub fn tables(runs: &[ScanRun]) -> Vec<(&'static str, Table)> {
    let [of_runs, of_means, of_ladder] = TABLES;
    let mut tables = vec![(of_runs, Table::of_rows(&Vec::from_iter(runs.iter().map(cells))))];
    if has_several_seeds(runs) {
        tables.push((of_means, means(runs)));
    }
    let levels = by_temperature(runs);
    if !levels.is_empty() {
        tables.push((of_ladder, means(&levels)));
    }
    tables
}

/// One row of `scan.csv`.
fn cells(run: &ScanRun) -> Vec<(String, Value)> {
    let mut cells = Vec::from_iter(params(run));
    cells.extend(run.summary.record().scalars(""));
    for step in &run.summary.steps {
        cells.extend(step.record.scalars(&format!("{}.", step.name)));
    }
    for step in &run.summary.steps {
        cells.extend(step.columns.iter().map(|(name, value)| (format!("{}.{name}", step.name), json!(value))));
    }
    if let Some(exact) = run.summary.exact() {
        cells.extend(exact.columns.iter().map(|(name, value)| (name.clone(), json!(value))));
    }
    cells
}

fn params(run: &ScanRun) -> impl Iterator<Item = (String, Value)> {
    run.params.iter().map(|(name, value)| (name.clone(), json!(value)))
}

fn means(runs: &[ScanRun]) -> Table {
    let curves = curves(runs);
    let of_point = |(point, runs): (usize, &[ScanRun])| {
        let metrics = curves.iter().flat_map(|MetricCurve { step, title, points, .. }| {
            let Estimate { mean, stderr } = points[point];
            [(format!("{step} {title}"), json!(mean)), (format!("{step} {title} stderr"), json!(stderr))]
        });
        params(&runs[0]).chain([("seeds".into(), runs.len().into())]).chain(metrics).collect()
    };
    Table::of_rows(&Vec::from_iter(points(runs).enumerate().map(of_point)))
}
