//! A scan's runs, and their metrics averaged over seeds.

use serde::{Deserialize, Serialize};

use crate::check::ParamValue;
use crate::report::record::{Record, record};
use crate::report::summary::RunSummary;
use crate::statistics::Estimate;

#[derive(Serialize, Deserialize)]
pub struct ScanRun {
    /// The scanned values, apart from the seed.
    pub params: Vec<(String, ParamValue)>,
    pub summary: RunSummary,
}

impl ScanRun {
    /// Each parameter's name and value.
    pub(super) fn param_texts(&self) -> impl Iterator<Item = (String, String)> {
        self.params.iter().map(|(name, value)| match value {
            ParamValue::Text(text) => (name.clone(), text.clone()),
            other => (name.clone(), serde_json::json!(other).to_string()),
        })
    }
}

/// `planned` is the number of runs in the whole scan.
pub fn record(runs: &[ScanRun], planned: usize) -> Record {
    let entry = |run: &ScanRun| {
        let params = run.params.iter().fold(Record::default(), |params, (name, value)| params.with(name, value));
        record! {"params": params}.and(run.summary.record())
    };
    let is_verified = runs.iter().any(|run| run.summary.verification().is_some());
    let verdict = is_verified.then(|| record! {"passed": runs.iter().all(|run| run.summary.has_passed())});
    record! {"scan": runs.iter().map(entry).collect::<Vec<_>>(), "finished": runs.len() == planned}.and(verdict)
}

/// The points of the grid. The runs at one point differ only in their seed.
pub fn points(runs: &[ScanRun]) -> impl Iterator<Item = &[ScanRun]> {
    runs.chunk_by(|a, b| a.params == b.params && a.summary.seed != b.summary.seed)
}

/// One metric of one step, at every point.
pub struct Curve<'r> {
    pub step: &'r str,
    pub title: &'r str,
    pub points: Vec<Estimate>,
}

/// Every curve that has a value at some point. With several seeds, their spread gives the errors.
pub fn curves(runs: &[ScanRun]) -> Vec<Curve<'_>> {
    let mut curves = Vec::new();
    for (step_index, (step, metrics)) in runs.iter().take(1).flat_map(|run| run.summary.metrics()).enumerate() {
        for (index, metric) in metrics.iter().enumerate() {
            let of_run = |run: &ScanRun| {
                run.summary.metrics().nth(step_index).expect("every run has the same steps").1[index].estimate
            };
            let of_point = |runs: &[ScanRun]| match runs {
                [run] => of_run(run),
                _ => Estimate::of(&runs.iter().map(|run| of_run(run).mean).collect::<Vec<_>>()),
            };
            curves.push(Curve { step, title: &metric.title, points: points(runs).map(of_point).collect() });
        }
    }
    curves.retain(|curve| curve.points.iter().any(|point| !point.mean.is_nan()));
    curves
}
