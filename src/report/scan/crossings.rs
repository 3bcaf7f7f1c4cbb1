//! The crossings of the Binder curves, in a scan of a size and one other parameter.

use ebmc_core::statistics::crossing::{BinderPoint, Crossing, crossing};
use ebmc_core::wording::significant;

use super::runs::{MetricCurve, ScanRun, curves, points};
use crate::report::quantities::Finding;
use crate::report::record::{JsonRecord, record};
use crate::report::text::estimate_text;

pub struct CurveCrossing {
    pub step: String,
    pub title: String,
    size: String,
    sizes: [f64; 2],
    parameter: String,
    pub found: Crossing,
}

/// The indices of the size and of the other parameter. The size is the one that sets the number of units.
pub fn axes(runs: &[ScanRun]) -> Option<[usize; 2]> {
    let first = runs.first()?;
    let varies = |&axis: &usize| runs.iter().any(|run| run.params[axis].1 != first.params[axis].1);
    let [a, b] = (0..first.params.len()).filter(varies).collect::<Vec<_>>()[..] else { return None };
    let is_size = |axis: usize| {
        let has_first = |run: &ScanRun| run.params[axis].1 == first.params[axis].1;
        runs.iter().all(|run| has_first(run) == (run.summary.units == first.summary.units))
    };
    [[a, b], [b, a]].into_iter().find(|&[size, _]| is_size(size))
}

/// A point of the scan, as a place on the curve of its size.
struct GridPoint {
    index: usize,
    units: usize,
    size: f64,
    parameter: f64,
}

/// Between each size and the next.
pub fn crossings(runs: &[ScanRun]) -> Vec<CurveCrossing> {
    let Some([size_axis, other_axis]) = axes(runs) else { return Vec::new() };
    let mut grid = Vec::new();
    for (index, run) in points(runs).map(|runs| &runs[0]).enumerate() {
        if let (Some(size), Some(parameter)) = (run.number(size_axis), run.number(other_axis)) {
            grid.push(GridPoint { index, units: run.summary.units, size, parameter });
        }
    }
    grid.sort_by(|a, b| a.units.cmp(&b.units).then(a.parameter.total_cmp(&b.parameter)));
    grid.dedup_by_key(|point| (point.units, point.parameter));
    let sizes: Vec<&[GridPoint]> = grid.chunk_by(|a, b| a.units == b.units).collect();
    let mut all = Vec::new();
    for curve in curves(runs).iter().filter(|curve| !curve.moments[0].is_empty()) {
        for pair in sizes.windows(2) {
            let Some(found) = crossing_between(curve, pair[0], pair[1]) else { continue };
            all.push(CurveCrossing {
                step: curve.step.into(),
                title: curve.title.into(),
                size: runs[0].params[size_axis].0.clone(),
                sizes: [pair[0][0].size, pair[1][0].size],
                parameter: runs[0].params[other_axis].0.clone(),
                found,
            });
        }
    }
    all
}

/// It uses the values of the parameter at which both sizes have a cumulant with an error.
fn crossing_between(curve: &MetricCurve, smaller: &[GridPoint], larger: &[GridPoint]) -> Option<Crossing> {
    let has_error = |point: &GridPoint| curve.points[point.index].stderr > 0.0;
    let at = |point: &GridPoint| BinderPoint {
        cumulant: curve.points[point.index],
        samples: curve.moments[point.index].clone(),
    };
    let mut parameters = Vec::new();
    let mut of_smaller = Vec::new();
    let mut of_larger = Vec::new();
    for small in smaller {
        let Some(large) = larger.iter().find(|large| large.parameter == small.parameter) else { continue };
        if has_error(small) && has_error(large) {
            parameters.push(small.parameter);
            of_smaller.push(at(small));
            of_larger.push(at(large));
        }
    }
    crossing(&parameters, [&of_smaller, &of_larger])
}

impl CurveCrossing {
    pub fn text(&self) -> String {
        let Self { title, size, sizes: [small, large], parameter, found, .. } = self;
        let height = significant(found.cumulant, 4);
        format!(
            "The {title} curves of {size} = {small} and {large} cross at {parameter} = {}, where they are {height}.",
            estimate_text(found.at)
        )
    }

    pub fn finding(&self) -> Finding {
        let Self { title, size, sizes: [small, large], parameter, found, .. } = self;
        Finding::new(
            format!("{parameter} where the {title} curves of {size} = {small} and {large} cross"),
            estimate_text(found.at),
        )
    }

    pub fn record(&self) -> JsonRecord {
        record! {
            "step": self.step,
            "curve": self.title,
            "size": self.size,
            "sizes": self.sizes,
            "parameter": self.parameter,
            "mean": self.found.at.mean,
            "stderr": self.found.at.stderr,
            "binder": self.found.cumulant,
        }
    }
}
