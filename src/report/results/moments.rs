//! The result of `evaluate moments`.

use ebmc_algorithms::learn::evaluate::MomentAgreement;
use ebmc_core::graph::MomentComparison;
use ebmc_core::wording::{counted, fixed};

use super::{Finding, Metric, Report};
use crate::report::body::Body;
use crate::report::figures::Figure;
use crate::report::figures::plot::{self, Mark, Series};
use crate::report::grid::row;
use crate::report::record::{Record, record};
use crate::report::text::{rows_record, rows_text};

/// The plot has this many of the largest correlations, and as many of the rest.
const POINTS: usize = 250;

pub struct MomentsReport<'r> {
    pub comparison: &'r MomentComparison,
    pub moments: &'r MomentAgreement,
}

impl Report for MomentsReport<'_> {
    fn title(&self) -> String {
        let (chains, sweeps) = (counted(self.comparison.chains, "chain"), counted(self.moments.sweeps, "sweep"));
        format!("{chains} x {sweeps}, against {}", rows_text(&self.comparison.data))
    }

    fn body(&self) -> Body {
        let agreement = self.moments.agreement;
        let pearson = row(["Pearson correlation of the connected correlations", &figure(agreement.pearson)]);
        Body::facts([pearson, row(["slope, from the rows' to the chains'", &figure(agreement.slope)])])
    }

    fn findings(&self) -> Vec<Finding> {
        let agreement = self.moments.agreement;
        vec![
            Finding::new("Pearson correlation", figure(agreement.pearson)),
            Finding::new("slope", figure(agreement.slope)),
        ]
    }

    fn record(&self) -> Record {
        rows_record(&self.comparison.data).and(record! {
            "pearson": self.moments.agreement.pearson,
            "slope": self.moments.agreement.slope,
            "chains": self.comparison.chains,
            "sweeps": self.moments.sweeps,
            "mixed": self.moments.is_mixed,
        })
    }

    fn metrics(&self) -> Vec<Metric> {
        let agreement = self.moments.agreement;
        vec![Metric::without_error("Pearson", agreement.pearson), Metric::without_error("slope", agreement.slope)]
    }

    fn warnings(&self) -> Vec<String> {
        let unmixed = (self.moments.is_mixed == Some(false))
            .then_some("the chains have not mixed, so these may not be the model's correlations; raise `sweeps`");
        let constant = self
            .moments
            .agreement
            .pearson
            .is_nan()
            .then_some("the correlations of the rows, or of the chains, are all the same");
        [unmixed, constant].into_iter().flatten().map(String::from).collect()
    }

    fn figures(&self) -> Vec<Figure> {
        let mut points: Vec<(f64, f64)> = self.moments.of_chains.against(&self.moments.of_rows).collect();
        if points.len() > 2 * POINTS {
            let size = |(x, y): &(f64, f64)| x.abs().max(y.abs());
            points.select_nth_unstable_by(POINTS, |a, b| size(b).total_cmp(&size(a)));
            let rest = points.split_off(POINTS);
            points.extend(rest.iter().step_by(rest.len().div_ceil(POINTS)));
        }
        let ends = [f64::min, f64::max].map(|extreme| points.iter().map(|point| point.0).fold(f64::NAN, extreme));
        let series = [Series::new("", Mark::Faint, ends.map(|end| (end, end))), Series::new("", Mark::Dots, points)];
        let caption = format!(
            "Connected correlations: the {POINTS} largest, and a sample of any others. On the line, they agree."
        );
        let svg = plot::draw(["in the rows", "in the chains"], &series, None);
        Vec::from_iter(svg.map(|svg| Figure::new("moments.svg", caption, svg)))
    }
}

fn figure(value: f64) -> String {
    if value.is_finite() { fixed(value, 3) } else { "undefined".into() }
}
