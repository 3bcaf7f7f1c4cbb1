//! What the page of a scan opens with.

use ebmc_core::wording::{counted, grouped, significant};

use super::crossings::crossings;
use super::ladders::by_temperature;
use super::runs::{MetricCurve, ScanRun, curves, points};
use crate::report::quantities::Finding;

const MAX_FINDINGS: usize = 6;
const MAX_WARNINGS: usize = 8;

/// `planned` is the number of runs in the whole scan.
pub fn findings(runs: &[ScanRun], planned: usize) -> Vec<Finding> {
    let count = if runs.iter().any(|run| run.summary.verification().is_some()) {
        Finding::share("runs passed", runs.iter().filter(|run| run.summary.has_passed()).count(), planned)
    } else {
        Finding::share("runs finished", runs.len(), planned)
    };
    let levels = by_temperature(runs);
    let found = [runs, &levels].into_iter().flat_map(crossings).map(|found| found.finding());
    found.chain(curves(runs).iter().filter_map(|curve| range(runs, curve))).take(MAX_FINDINGS).chain([count]).collect()
}

/// The lowest and the highest value, and where the highest is. `None` if they are the same.
fn range(runs: &[ScanRun], MetricCurve { step, title, points: means, .. }: &MetricCurve) -> Option<Finding> {
    let known = means.iter().map(|estimate| estimate.mean).enumerate().filter(|(_, mean)| !mean.is_nan());
    let lowest = known.clone().map(|(_, mean)| mean).reduce(f64::min)?;
    let (point, highest) = known.max_by(|a, b| a.1.total_cmp(&b.1))?;
    if lowest == highest {
        return None;
    }
    let place = points(runs).nth(point)?[0].settings().join(", ");
    let label = format!("{title} in {step}, highest at {place}");
    Some(Finding::new(label, format!("{} to {}", significant(lowest, 4), significant(highest, 4))))
}

/// The warnings of one step that differ only in their numbers.
struct Repeats<'r> {
    step: &'r str,
    wording: String,
    first: &'r str,
    places: Vec<String>,
}

impl Repeats<'_> {
    fn text(&self) -> String {
        const MAX_PLACES: usize = 3;
        let Self { step, first, places, .. } = self;
        let text = format!("{step} at {}: {first}", places[0]);
        if places.len() == 1 {
            return text;
        }
        let more = if places.len() > MAX_PLACES + 1 { "; ..." } else { "" };
        let others = places[1..places.len().min(MAX_PLACES + 1)].join("; ");
        format!("{text}. Likewise in {}: {others}{more}", counted(places.len() - 1, "other run"))
    }
}

/// Those of the steps, each with its places in the scan.
pub fn warnings(runs: &[ScanRun], planned: usize) -> Vec<String> {
    let mut groups: Vec<Repeats> = Vec::new();
    for run in runs {
        let mut settings = run.settings();
        settings.extend(run.summary.disorder.map(|disorder| format!("disorder = {disorder}")));
        settings.push(format!("seed = {}", run.summary.seed));
        let place = settings.join(", ");
        for step in &run.summary.steps {
            for warning in step.record.warnings() {
                let wording: String = warning.split(' ').filter(|word| !word.contains(char::is_numeric)).collect();
                match groups.iter_mut().find(|group| group.step == step.name && group.wording == wording) {
                    Some(group) if group.places.last() == Some(&place) => {}
                    Some(group) => group.places.push(place.clone()),
                    None => {
                        groups.push(Repeats { step: &step.name, wording, first: warning, places: vec![place.clone()] })
                    }
                }
            }
        }
    }
    let mut all: Vec<String> = groups.iter().map(Repeats::text).collect();
    if all.len() > MAX_WARNINGS {
        let left_out = all.split_off(MAX_WARNINGS);
        all.push(format!("... and {}", counted(left_out.len(), "more warning")));
    }
    if runs.len() < planned {
        all.insert(0, format!("it stopped after {} of {}", grouped(runs.len()), counted(planned, "run")));
    }
    all
}
