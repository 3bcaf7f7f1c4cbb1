//! A scan's runs, and their metrics averaged over seeds.

use ebmc_core::statistics::Estimate;
use ebmc_core::statistics::binder::{self, Moments};
use ebmc_language::check::ParamValue;
use serde::{Deserialize, Serialize};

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
    let is_disordered = runs.iter().any(|run| run.summary.disorder != runs[0].summary.disorder);
    runs.chunk_by(move |a, b| is_disordered && a.summary.disorder == b.summary.disorder)
}

/// One metric of one step, at every point.
pub struct Curve<'r> {
    pub step: &'r str,
    pub title: &'r str,
    pub points: Vec<Estimate>,
    /// For a Binder cumulant, the moments of each sample at each point.
    pub moments: Vec<Vec<Moments>>,
}

/// Every curve that has a value at some point. With several seeds, their spread gives the errors.
pub fn curves<'r>(runs: &'r [ScanRun]) -> Vec<Curve<'r>> {
    let mut curves = Vec::new();
    for (step_index, (step, metrics)) in runs.iter().take(1).flat_map(|run| run.summary.metrics()).enumerate() {
        for (index, metric) in metrics.iter().enumerate() {
            let of_run = |run: &'r ScanRun| {
                &run.summary.metrics().nth(step_index).expect("every run has the same steps").1[index]
            };
            let moments_of = |sample: &'r [ScanRun]| {
                Some(binder::mean(
                    sample.iter().map(|run| of_run(run).moments).collect::<Option<Vec<_>>>()?.into_iter(),
                ))
            };
            let mean_of = |sample: &'r [ScanRun]| {
                sample.iter().map(|run| of_run(run).estimate.mean).sum::<f64>() / sample.len() as f64
            };
            let moments: Vec<Vec<_>> =
                points(runs).map(|runs| samples(runs).filter_map(moments_of).collect()).collect();
            let of_point = |(runs, moments): (&'r [ScanRun], &Vec<_>)| match runs {
                [run] => of_run(run).estimate,
                _ if metric.is_rhat() => {
                    let highest = runs.iter().map(|run| of_run(run).estimate.mean).fold(f64::NAN, f64::max);
                    Estimate { mean: highest, stderr: f64::NAN }
                }
                _ if moments.len() == samples(runs).count() => binder::averaged(moments),
                _ => Estimate::of(&samples(runs).map(mean_of).collect::<Vec<_>>()),
            };
            let points = points(runs).zip(&moments).map(of_point).collect();
            curves.push(Curve { step, title: &metric.title, points, moments });
        }
    }
    curves.retain(|curve| curve.points.iter().any(|point| !point.mean.is_nan()));
    curves
}
