//! The crossings of the Binder curves, in a scan of a size and one other parameter.

use ebmc_core::statistics::crossing::{BinderPoint, Crossing, crossing};
use ebmc_core::wording::significant;

use super::runs::{Curve, ScanRun, curves, points};
use crate::report::record::{Record, record};
use crate::report::results::Finding;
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

/// Between each size and the next.
pub fn crossings(runs: &[ScanRun]) -> Vec<CurveCrossing> {
    let Some([size, other]) = axes(runs) else { return Vec::new() };
    let settings: Vec<&ScanRun> = points(runs).map(|runs| &runs[0]).collect();
    let place = |point: usize| {
        Some((settings[point].summary.units, settings[point].number(other)?, settings[point].number(size)?, point))
    };
    let mut places: Vec<_> = (0..settings.len()).filter_map(place).collect();
    places.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    places.dedup_by_key(|place| (place.0, place.1));
    let (sizes, mut all): (Vec<_>, _) = (places.chunk_by(|a, b| a.0 == b.0).collect(), Vec::new());
    for Curve { step, title, points, moments } in curves(runs).into_iter().filter(|curve| !curve.moments[0].is_empty())
    {
        let at = |point: usize| {
            Some(BinderPoint { cumulant: points[point], samples: moments[point].clone() })
                .filter(|at| at.cumulant.stderr > 0.0)
        };
        for pair in sizes.windows(2) {
            let shared = pair[0].iter().filter_map(|small| {
                Some((small.1, (at(small.3)?, at(pair[1].iter().find(|large| large.1 == small.1)?.3)?)))
            });
            let (grid, (small, large)): (Vec<_>, (Vec<_>, Vec<_>)) = shared.unzip();
            all.extend(crossing(&grid, [&small, &large]).map(|found| CurveCrossing {
                step: step.into(),
                title: title.into(),
                size: runs[0].params[size].0.clone(),
                sizes: [pair[0][0].2, pair[1][0].2],
                parameter: runs[0].params[other].0.clone(),
                found,
            }));
        }
    }
    all
}

impl CurveCrossing {
    pub fn text(&self) -> String {
        let (Self { title, size, sizes: [small, large], parameter, found, .. }, height) =
            (self, significant(self.found.cumulant, 4));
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

    pub fn record(&self) -> Record {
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
