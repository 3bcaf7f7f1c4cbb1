//! What the page of a scan opens with.

use ebmc_core::wording::{counted, grouped, significant};

use super::crossings::crossings;
use super::ladders::by_temperature;
use super::runs::{Curve, ScanRun, curves, points};
use crate::report::results::Finding;

const MAX_FINDINGS: usize = 6;
const MAX_WARNINGS: usize = 8;

/// `planned` is the number of runs in the whole scan.
pub fn findings(runs: &[ScanRun], planned: usize) -> Vec<Finding> {
    let count = match runs.iter().any(|run| run.summary.verification().is_some()) {
        true => Finding::share("runs passed", runs.iter().filter(|run| run.summary.has_passed()).count(), planned),
        false => Finding::share("runs finished", runs.len(), planned),
    };
    let levels = by_temperature(runs);
    let found = [runs, &levels].into_iter().flat_map(crossings).map(|found| found.finding());
    found.chain(curves(runs).iter().filter_map(|curve| range(runs, curve))).take(MAX_FINDINGS).chain([count]).collect()
}

/// The lowest and the highest value, and where the highest is. `None` if they are the same.
fn range(runs: &[ScanRun], Curve { step, title, points: means, .. }: &Curve) -> Option<Finding> {
    let known = means.iter().map(|estimate| estimate.mean).enumerate().filter(|(_, mean)| !mean.is_nan());
    let (lowest, (point, highest)) =
        (known.clone().map(|(_, mean)| mean).reduce(f64::min)?, known.max_by(|a, b| a.1.total_cmp(&b.1))?);
    let place = points(runs).nth(point)?[0].param_texts().map(|(name, value)| format!("{name} = {value}"));
    let label = format!("{title} in {step}, highest at {}", place.collect::<Vec<_>>().join(", "));
    (lowest < highest)
        .then(|| Finding::new(label, format!("{} to {}", significant(lowest, 4), significant(highest, 4))))
}

/// Those of the steps, each with its place in the scan.
pub fn warnings(runs: &[ScanRun], planned: usize) -> Vec<String> {
    let mut all = Vec::new();
    for run in runs {
        let params: String = run.param_texts().map(|(name, value)| format!("{name} = {value}, ")).collect();
        let disorder = run.summary.disorder.map(|disorder| format!("disorder = {disorder}, ")).unwrap_or_default();
        for step in &run.summary.steps {
            let place = format!("{} at {params}{disorder}seed = {}", step.name, run.summary.seed);
            all.extend(step.record.warnings().map(|warning| format!("{place}: {warning}")));
        }
    }
    let more =
        (all.len() > MAX_WARNINGS).then(|| format!("... and {}", counted(all.len() - MAX_WARNINGS, "more warning")));
    let unfinished = (runs.len() < planned)
        .then(|| format!("it stopped after {} of {}", grouped(runs.len()), counted(planned, "run")));
    unfinished.into_iter().chain(all.into_iter().take(MAX_WARNINGS)).chain(more).collect()
}
