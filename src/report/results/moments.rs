//! The result of `evaluate moments`.

use ebmc_algorithms::learn::evaluate::MomentAgreement;
use ebmc_core::graph::MomentComparison;
use ebmc_core::wording::{counted, fixed};

use super::Report;
use crate::report::figures::Figure;
use crate::report::figures::plot::{self, Mark, PlotSeries};
use crate::report::quantities::Quantities;
use crate::report::text::{rows_record, rows_text};

/// The plot has this many of the largest correlations, and as many of the rest.
const POINTS: usize = 250;

pub struct MomentsReport<'r> {
    pub comparison: &'r MomentComparison,
    pub moments: &'r MomentAgreement,
}

impl Report for MomentsReport<'_> {
    fn title(&self) -> String {
        let chains = counted(self.comparison.chains, "chain");
        let sweeps = counted(self.moments.sweeps, "sweep");
        format!("{chains} x {sweeps}, against {}", rows_text(&self.comparison.data))
    }

    fn quantities(&self) -> Quantities {
        let agreement = self.moments.agreement;
        let mut all = Quantities::default();
        all.fields(rows_record(&self.comparison.data));
        all.number("Pearson correlation of the connected correlations", agreement.pearson)
            .text(agreement_text(agreement.pearson))
            .key("pearson")
            .scanned_as("Pearson")
            .headline_as("Pearson correlation");
        all.number("slope, from the rows' to the chains'", agreement.slope)
            .text(agreement_text(agreement.slope))
            .key("slope")
            .scanned_as("slope")
            .headline_as("slope");
        all.field("chains", self.comparison.chains);
        all.field("sweeps", self.moments.sweeps);
        all.field("mixed", self.moments.is_mixed);
        all
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.moments.is_mixed == Some(false) {
            warnings
                .push("the chains have not mixed, so these may not be the model's correlations; raise `sweeps`".into());
        }
        if self.moments.agreement.pearson.is_nan() {
            warnings.push("the correlations of the rows, or of the chains, are all the same".into());
        }
        warnings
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
        let series =
            [PlotSeries::new("", Mark::Faint, ends.map(|end| (end, end))), PlotSeries::new("", Mark::Dots, points)];
        let caption = format!(
            "Connected correlations: the {POINTS} largest, and a sample of any others. On the line, they agree."
        );
        let svg = plot::draw(["in the rows", "in the chains"], &series, None);
        Vec::from_iter(svg.map(|svg| Figure::new("moments.svg", caption, svg)))
    }
}

fn agreement_text(value: f64) -> String {
    if value.is_finite() { fixed(value, 3) } else { "undefined".into() }
}
