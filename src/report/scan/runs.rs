//! A scan's runs, and their metrics averaged over seeds.

use ebmc_core::statistics::Estimate;
use ebmc_core::statistics::binder::{self, Moments};
use ebmc_language::check::ParamValue;
use serde::{Deserialize, Serialize};

use crate::report::metric::{Metric, without_error};
use crate::report::summary::RunSummary;

#[derive(Serialize, Deserialize)]
pub struct ScanRun {
    /// The scanned values, apart from the seed and the disorder.
    pub params: Vec<(String, ParamValue)>,
    pub summary: RunSummary,
}

impl ScanRun {
    /// The value of a parameter, if it is a number.
    pub(super) fn number(&self, axis: usize) -> Option<f64> {
        match self.params[axis].1 {
            ParamValue::Whole(value) => Some(value as f64),
            ParamValue::Real(value) => Some(value),
            ParamValue::Bool(_) | ParamValue::Text(_) | ParamValue::List(_) => None,
        }
    }

    /// "T = 2", for each parameter.
    pub(super) fn settings(&self) -> Vec<String> {
        self.param_texts().map(|(name, value)| format!("{name} = {value}")).collect()
    }

    /// Each parameter's name and value.
    pub(super) fn param_texts(&self) -> impl Iterator<Item = (String, String)> {
        self.params.iter().map(|(name, value)| match value {
            ParamValue::Text(text) => (name.clone(), text.clone()),
            other => (name.clone(), serde_json::json!(other).to_string()),
        })
    }
}

/// The points of the grid. The runs at one point differ only in their seed or their disorder.
pub fn points(runs: &[ScanRun]) -> impl Iterator<Item = &[ScanRun]> {
    runs.chunk_by(|a, b| {
        a.params == b.params && (a.summary.seed, a.summary.disorder) != (b.summary.seed, b.summary.disorder)
    })
}

/// The independent samples among the runs at one point. Runs that share one of several disorders are one sample.
pub fn samples(runs: &[ScanRun]) -> impl Iterator<Item = &[ScanRun]> {
    let is_disordered = has_several_disorders(runs);
    runs.chunk_by(move |a, b| is_disordered && a.summary.disorder == b.summary.disorder)
}

pub fn has_several_disorders(runs: &[ScanRun]) -> bool {
    runs.iter().any(|run| run.summary.disorder != runs[0].summary.disorder)
}

/// One metric of one step, at every point.
pub struct MetricCurve<'r> {
    pub step: &'r str,
    pub title: &'r str,
    pub points: Vec<Estimate>,
    /// For a Binder cumulant, the moments of each sample at each point.
    pub moments: Vec<Vec<Moments>>,
}

impl MetricCurve<'_> {
    /// `figure` is the kind of figure.
    pub fn file_name(&self, figure: &str) -> String {
        format!("{figure}-{}-{}.svg", self.step, self.title.trim_matches('|').replace(' ', "-").to_lowercase())
    }
}

/// Every curve that has a value at some point. With several seeds, their spread gives the errors.
pub fn curves<'r>(runs: &'r [ScanRun]) -> Vec<MetricCurve<'r>> {
    let mut curves = Vec::new();
    for (step_index, (step, metrics)) in runs.iter().take(1).flat_map(|run| run.summary.metrics()).enumerate() {
        for (index, metric) in metrics.iter().enumerate() {
            // A point that an earlier version stored may lack some metrics.
            let of_run = |run: &'r ScanRun| {
                let (_, own) = run.summary.metrics().nth(step_index)?;
                own.get(index).into_iter().chain(own).find(|own| own.title == metric.title)
            };
            let of_point = |runs: &'r [ScanRun]| match runs.iter().all(|run| of_run(run).is_some()) {
                true => averaged(runs, |run| of_run(run).unwrap_or(metric)),
                false => (without_error(f64::NAN), Vec::new()),
            };
            let (points, moments) = points(runs).map(of_point).unzip();
            curves.push(MetricCurve { step, title: &metric.title, points, moments });
        }
    }
    curves.retain(|curve| curve.points.iter().any(|point| !point.mean.is_nan()));
    curves
}

/// A metric over the runs at one point and, for a Binder cumulant, the moments of each sample.
fn averaged<'r>(runs: &'r [ScanRun], metric: impl Fn(&'r ScanRun) -> &'r Metric) -> (Estimate, Vec<Moments>) {
    let mut means = Vec::new();
    let mut moments = Vec::new();
    for sample in samples(runs) {
        means.push(sample.iter().map(|run| metric(run).estimate.mean).sum::<f64>() / sample.len() as f64);
        if let Some(of_runs) = sample.iter().map(|run| metric(run).moments).collect::<Option<Vec<_>>>() {
            moments.push(binder::mean(of_runs.into_iter()));
        }
    }
    let estimate = if let [run] = runs {
        metric(run).estimate
    } else if metric(&runs[0]).is_rhat() {
        without_error(runs.iter().map(|run| metric(run).estimate.mean).fold(f64::NAN, f64::max))
    } else if moments.len() == means.len() {
        binder::averaged(&moments)
    } else {
        Estimate::of(&means)
    };
    (estimate, moments)
}
