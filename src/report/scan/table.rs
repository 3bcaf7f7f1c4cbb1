//! A scan's tables, as text and CSV.

use serde_json::json;

use super::runs::{Curve, ScanRun, curves, points};
use crate::formats::spreadsheet::Table;
use crate::report::grid::{Align, grid};
use crate::report::text::with_error;
use crate::statistics::Estimate;
use crate::wording::{counted, grouped, significant};

fn has_several_seeds(runs: &[ScanRun]) -> bool {
    points(runs).any(|runs| runs.len() > 1)
}

/// A table for each step. `planned` is the number of runs in the whole scan.
pub fn text(runs: &[ScanRun], planned: usize) -> String {
    let curves = curves(runs);
    let seeds = points(runs).next().filter(|_| has_several_seeds(runs) && !curves.is_empty());
    let seeds =
        seeds.map(|runs| format!(", averaged over {}, whose spread gives the errors", counted(runs.len(), "seed")));
    let tables: String = curves.chunk_by(|a, b| a.step == b.step).map(|curves| step_table(runs, curves)).collect();
    let remark = verdict(runs).or_else(|| same_temperature(runs)).unwrap_or_default();
    let done = if runs.len() < planned { format!("UNFINISHED, {} of ", grouped(runs.len())) } else { String::new() };
    format!("scan: {done}{}{}\n{tables}{remark}", counted(planned, "run"), seeds.unwrap_or_default())
}

fn step_table(runs: &[ScanRun], curves: &[Curve]) -> String {
    let cell = |estimate: Estimate| match estimate.mean {
        mean if mean.is_nan() => "-".into(),
        mean => with_error(estimate).unwrap_or_else(|| significant(mean, if mean.abs() < 2.0 { 4 } else { 10 })),
    };
    let titles = runs[0].param_texts().map(|(name, _)| name).chain(curves.iter().map(|curve| curve.title.into()));
    let lines = points(runs).enumerate().map(|(point, runs)| {
        let params = runs[0].param_texts().map(|(_, value)| value);
        params.chain(curves.iter().map(|curve| cell(curve.points[point]))).collect()
    });
    format!("\n{}\n{}", curves[0].step, grid(&[Align::Right], [titles.collect()].into_iter().chain(lines)))
}

/// For `verify`: the first failure of each run.
fn verdict(runs: &[ScanRun]) -> Option<String> {
    let failure = |run: &ScanRun| {
        let failure = run.summary.verification()?.first_failure.as_ref()?;
        let params: String = run.param_texts().map(|(name, value)| format!("{name} = {value}, ")).collect();
        Some(format!("\nFAILED at {params}seed = {}: {failure}\n", run.summary.seed))
    };
    runs.first()?.summary.verification()?;
    let failures: String = runs.iter().filter_map(failure).collect();
    Some(if failures.is_empty() { "\nall passed\n".into() } else { failures })
}

/// For `exact`: if log Z never changes, the user probably scanned a `param` that only the steps use.
fn same_temperature(runs: &[ScanRun]) -> Option<String> {
    let first = runs.first()?.summary.exact()?;
    let is_constant = runs.iter().all(|run| run.summary.exact().is_some_and(|exact| exact.log_z == first.log_z));
    (runs.len() > 1 && is_constant)
        .then(|| format!("\nevery run is at T = {:?}; `--scan temperature=...` varies that\n", first.temperature))
}

/// Each table with its name: one of every run, and one of the means if there are several seeds.
pub fn tables(runs: &[ScanRun]) -> Vec<(&'static str, Table)> {
    let cell = |value: f64| json!(value);
    let params = |run: &ScanRun| Vec::from_iter(run.params.iter().map(|(name, value)| (name.clone(), json!(value))));
    let of_run = |run: &ScanRun| {
        let of_steps =
            run.summary.steps.iter().flat_map(|step| {
                step.columns.iter().map(|(name, value)| (format!("{}.{name}", step.name), cell(*value)))
            });
        let of_exact = run.summary.exact().into_iter().flat_map(|exact| &exact.columns);
        let items = of_steps.chain(of_exact.map(|(name, value)| (name.clone(), cell(*value))));
        let steps = run.summary.steps.iter().flat_map(|step| step.record.scalars(&format!("{}.", step.name)));
        params(run).into_iter().chain(run.summary.record().scalars("")).chain(steps).chain(items).collect()
    };
    let curves = curves(runs);
    let of_point = |(point, runs): (usize, &[ScanRun])| {
        let metrics = curves.iter().flat_map(|Curve { step, title, points }| {
            let Estimate { mean, stderr } = points[point];
            [(format!("{step} {title}"), cell(mean)), (format!("{step} {title} stderr"), cell(stderr))]
        });
        params(&runs[0]).into_iter().chain([("seeds".into(), runs.len().into())]).chain(metrics).collect()
    };
    let mut tables = vec![("scan", Table::of_rows(&Vec::from_iter(runs.iter().map(of_run))))];
    if has_several_seeds(runs) {
        tables.push(("scan-means", Table::of_rows(&Vec::from_iter(points(runs).enumerate().map(of_point)))));
    }
    tables
}
