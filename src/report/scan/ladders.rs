//! A scan of tempering, seen as a scan that has the ladder's temperature as one more parameter.

use ebmc_language::check::ParamValue;

use super::runs::{ScanRun, points};
use crate::report::step::StepSummary;
use crate::report::summary::RunSummary;

/// For the first step whose ladder is the same in every run. It is empty if there is none.
pub fn by_temperature(runs: &[ScanRun]) -> Vec<ScanRun> {
    let ladder =
        |run: &ScanRun, step: usize| Vec::from_iter(run.summary.steps[step].ladder.iter().map(|level| level.0));
    let is_shared = |&step: &usize| {
        ladder(&runs[0], step).len() > 1 && runs.iter().all(|run| ladder(run, step) == ladder(&runs[0], step))
    };
    let Some(step) = (0..runs.first().map_or(0, |run| run.summary.steps.len())).find(is_shared) else {
        return Vec::new();
    };
    let name = if runs[0].params.iter().any(|(name, _)| name == "temperature") {
        "replica temperature"
    } else {
        "temperature"
    };
    let at_level = |ScanRun { params, summary }: &ScanRun, level: usize| {
        let (temperature, metrics) = summary.steps[step].ladder[level].clone();
        let step = StepSummary {
            name: format!("{}-by-temperature", summary.steps[step].name),
            metrics,
            ..StepSummary::default()
        };
        ScanRun {
            params: [&params[..], &[(name.into(), ParamValue::Real(temperature))]].concat(),
            summary: RunSummary::of_step(summary, step),
        }
    };
    let levels = runs[0].summary.steps[step].ladder.len();
    let mut all = Vec::new();
    for runs in points(runs) {
        for level in 0..levels {
            all.extend(runs.iter().map(|run| at_level(run, level)));
        }
    }
    all
}
