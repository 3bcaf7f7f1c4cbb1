//! A scan's tables, as text, JSON and CSV.

use ebmc_core::statistics::Estimate;
use ebmc_core::wording::{counted, grouped, significant};
use ebmc_language::formats::spreadsheet::Table;
use serde_json::{Value, json};

use super::crossings::{CurveCrossing, crossings};
use super::ladders::by_temperature;
use super::runs::{Curve, ScanRun, curves, points, samples};
use crate::report::body::{Block, Body};
use crate::report::grid::Align;
use crate::report::record::{Record, record};
use crate::report::text::with_error;

/// The names that a scan's tables may have.
pub const TABLES: [&str; 3] = ["scan", "scan-means", "scan-temperatures"];

/// A longer table of the ladder is left to its file.
const MAX_LADDER_LINES: usize = 100;

/// `planned` is the number of runs in the whole scan.
pub fn record(runs: &[ScanRun], planned: usize) -> Record {
    let entry = |run: &ScanRun| {
        let params = run.params.iter().fold(Record::default(), |params, (name, value)| params.with(name, value));
        record! {"params": params}.and(run.summary.record())
    };
    let is_verified = runs.iter().any(|run| run.summary.verification().is_some());
    let verdict = is_verified.then(|| record! {"passed": runs.iter().all(|run| run.summary.has_passed())});
    let found: Vec<Record> =
        [runs, &by_temperature(runs)].into_iter().flat_map(crossings).map(|found| found.record()).collect();
    let scan: Vec<Record> = runs.iter().map(entry).collect();
    record! {"scan": scan, "finished": runs.len() == planned, "crossings": found}.and(verdict)
}

fn has_several_seeds(runs: &[ScanRun]) -> bool {
    points(runs).any(|runs| runs.len() > 1)
}

/// `planned` is the number of runs in the whole scan.
pub fn text(runs: &[ScanRun], planned: usize) -> String {
    format!(
        "scan: {}
{}",
        title(runs, planned),
        body(runs).text()
    )
}

pub fn title(runs: &[ScanRun], planned: usize) -> String {
    let is_disordered = runs.iter().any(|run| run.summary.disorder != runs[0].summary.disorder);
    let seeds = points(runs).next().filter(|_| has_several_seeds(runs) && !curves(runs).is_empty()).map(|runs| {
        let samples = counted(samples(runs).count(), if is_disordered { "disorder sample" } else { "seed" });
        format!(", averaged over {samples}, whose spread gives the errors")
    });
    let done = if runs.len() < planned { format!("UNFINISHED, {} of ", grouped(runs.len())) } else { String::new() };
    format!("{done}{}{}", counted(planned, "run"), seeds.unwrap_or_default())
}

/// A table for each step.
pub fn body(runs: &[ScanRun]) -> Body {
    let remarks = verdict(runs).unwrap_or_else(|| Vec::from_iter(same_temperature(runs)));
    let tables = step_tables(runs, usize::MAX) + step_tables(&by_temperature(runs), MAX_LADDER_LINES);
    tables + Body(remarks.into_iter().map(Block::Remark).collect())
}

/// Each step's table, unless it has too many lines, and then its crossings.
fn step_tables(runs: &[ScanRun], max_lines: usize) -> Body {
    let found = crossings(runs);
    let of_step = |curves: &[Curve]| {
        let table = match curves[0].points.len() <= max_lines {
            true => step_table(runs, curves),
            false => Body::note("the table is in scan-temperatures.csv, with --out"),
        };
        let lines = found.iter().filter(|found| found.step == curves[0].step).map(CurveCrossing::text);
        Body::from(Block::Heading(curves[0].step.into())) + table + lines.map(Body::note).collect()
    };
    curves(runs).chunk_by(|a, b| a.step == b.step).map(of_step).collect()
}

fn step_table(runs: &[ScanRun], curves: &[Curve]) -> Body {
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
        let params: String = run.param_texts().map(|(name, value)| format!("{name} = {value}, ")).collect();
        Some(format!("FAILED at {params}seed = {}: {failure}", run.summary.seed))
    };
    runs.first()?.summary.verification()?;
    let failures: Vec<String> = runs.iter().filter_map(failure).collect();
    Some(if failures.is_empty() { vec!["all passed".into()] } else { failures })
}

/// For `exact`: if log Z never changes, the user probably scanned a `param` that only the steps use.
fn same_temperature(runs: &[ScanRun]) -> Option<String> {
    let first = runs.first()?.summary.exact()?;
    let is_constant = runs.iter().all(|run| run.summary.exact().is_some_and(|exact| exact.log_z == first.log_z));
    (runs.len() > 1 && is_constant)
        .then(|| format!("every run is at T = {:?}; `--scan temperature=...` varies that", first.temperature))
}

/// Each table with its name: one of every run, one of the means if there are several seeds, and one of a shared ladder.
pub fn tables(runs: &[ScanRun]) -> Vec<(&'static str, Table)> {
    let of_run = |run: &ScanRun| {
        let of_steps =
            run.summary.steps.iter().flat_map(|step| {
                step.columns.iter().map(|(name, value)| (format!("{}.{name}", step.name), json!(value)))
            });
        let of_exact = run.summary.exact().into_iter().flat_map(|exact| &exact.columns);
        let items = of_steps.chain(of_exact.map(|(name, value)| (name.clone(), json!(value))));
        let steps = run.summary.steps.iter().flat_map(|step| step.record.scalars(&format!("{}.", step.name)));
        params(run).chain(run.summary.record().scalars("")).chain(steps).chain(items).collect()
    };
    let (all, levels) = (Table::of_rows(&Vec::from_iter(runs.iter().map(of_run))), by_temperature(runs));
    let tables =
        [Some(all), has_several_seeds(runs).then(|| means(runs)), (!levels.is_empty()).then(|| means(&levels))];
    TABLES.into_iter().zip(tables).filter_map(|(name, table)| Some((name, table?))).collect()
}

fn params(run: &ScanRun) -> impl Iterator<Item = (String, Value)> {
    run.params.iter().map(|(name, value)| (name.clone(), json!(value)))
}

fn means(runs: &[ScanRun]) -> Table {
    let curves = curves(runs);
    let of_point = |(point, runs): (usize, &[ScanRun])| {
        let metrics = curves.iter().flat_map(|Curve { step, title, points, .. }| {
            let Estimate { mean, stderr } = points[point];
            [(format!("{step} {title}"), json!(mean)), (format!("{step} {title} stderr"), json!(stderr))]
        });
        params(&runs[0]).chain([("seeds".into(), runs.len().into())]).chain(metrics).collect()
    };
    Table::of_rows(&Vec::from_iter(points(runs).enumerate().map(of_point)))
}
