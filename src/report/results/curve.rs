//! The learning curve of a gradient rule, and what it decided.

use ebmc_algorithms::learn::{EarlyStop, Epoch, Trained, best_point, kept_point};
use ebmc_core::graph::{GradientRule, Method, Training};
use ebmc_core::wording::{counted, fixed, grouped, number, significant};

use super::scores::method_name;
use crate::report::body::{Align, Body};
use crate::report::figures::plot::{self, Mark, PlotSeries};
use crate::report::quantities::{Finding, Quantities};
use crate::report::text::{rows_record, schedule_text};

const MAX_LINES: usize = 10;
/// A Pearson correlation ignores size, so `until` may be reached while the slope is still below this.
const MIN_SLOPE: f64 = 0.75;

#[derive(Clone, Copy)]
pub struct LearningCurve<'r> {
    pub training: &'r Training,
    pub trained: &'r Trained,
}

/// One of the scores that a point may have.
#[derive(Clone, Copy, PartialEq)]
enum EpochScore {
    Likelihood,
    Pseudolikelihood,
    Pearson,
    Slope,
    Accuracy,
}

impl EpochScore {
    const ALL: [Self; 5] = [Self::Likelihood, Self::Pseudolikelihood, Self::Pearson, Self::Slope, Self::Accuracy];

    fn of(self, point: &Epoch) -> Option<f64> {
        match self {
            Self::Likelihood => point.likelihood,
            Self::Pseudolikelihood => point.pseudolikelihood,
            Self::Pearson => point.pearson,
            Self::Slope => point.slope,
            Self::Accuracy => point.accuracy.map(|accuracy| 100.0 * accuracy),
        }
    }

    fn text(self, point: &Epoch) -> String {
        let text = |value| if self == Self::Accuracy { format!("{value:.2}%") } else { fixed(value, 3) };
        self.of(point).map(text).unwrap_or_default()
    }
}

impl LearningCurve<'_> {
    fn columns(&self) -> Vec<EpochScore> {
        let is_scored = |column: &EpochScore| self.trained.curve.iter().any(|point| column.of(point).is_some());
        EpochScore::ALL.into_iter().filter(is_scored).collect()
    }

    fn rows(&self) -> &'static str {
        if self.training.validation.is_some() { "validation" } else { "training" }
    }

    fn title(&self, column: EpochScore) -> String {
        let rows = self.rows();
        match column {
            EpochScore::Likelihood if self.training.rule == GradientRule::Backprop => format!("{rows} log p(label)"),
            EpochScore::Likelihood if self.trained.is_bound => format!("bound on {rows} log p"),
            EpochScore::Likelihood => format!("{rows} log p"),
            EpochScore::Pseudolikelihood => format!("{rows} pseudo-likelihood"),
            EpochScore::Pearson => "Pearson correlation".into(),
            EpochScore::Slope => "slope".into(),
            EpochScore::Accuracy => "accuracy".into(),
        }
    }

    fn early_stop(&self) -> Option<EarlyStop> {
        EarlyStop::after(&self.trained.curve, self.training)
    }

    fn last_epoch(&self) -> usize {
        match self.trained.curve.last() {
            Some(last) if self.early_stop().is_some() => last.epoch,
            _ => self.training.epochs,
        }
    }

    fn kept(&self) -> Epoch {
        kept_point(&self.trained.curve, self.training).unwrap_or_default()
    }

    pub fn quantities(&self) -> Quantities {
        let Self { training, trained } = *self;
        let mut all = Quantities::default();
        all.fields(rows_record(&training.data));
        all.field("epochs", training.epochs);
        all.field("batch", training.batch);
        all.field("rate", schedule_text(&training.rate));
        all.field("weight_decay", training.weight_decay);
        all.number("KL", trained.divergence).unlisted().key_or_null("kl").scanned();
        self.declare_points(&mut all);
        if training.follows_curve() {
            all.field(
                "stop",
                self.early_stop().map(|stop| if stop == EarlyStop::Until { "until" } else { "patience" }),
            );
            all.field("last_epoch", self.last_epoch());
            all.field("kept_epoch", self.kept().epoch);
        }
        if training.until.is_some() {
            all.field("pearson", self.kept().pearson);
        }
        if let Some(best) = best_point(&trained.runs) {
            all.field("runs", &trained.runs);
            all.field("kept_run", best + 1);
        }
        all.findings(self.findings_at(self.kept()));
        all.findings([Finding::new("epochs", grouped(self.last_epoch()))]);
        all
    }

    pub fn declare_points(&self, all: &mut Quantities) {
        all.field("curve", &self.trained.curve);
        all.field("curve_rows", self.rows());
        all.field("curve_method", self.trained.method.map(method_name));
        all.field("curve_bound", self.trained.is_bound);
    }

    /// `suffix` follows the title of the first column.
    pub fn body(&self, suffix: &str) -> Body {
        self.table(suffix) + self.notes().into_iter().map(Body::note).collect()
    }

    pub fn table(&self, suffix: &str) -> Body {
        let curve = &self.trained.curve;
        if curve.is_empty() {
            return Body::default();
        }
        let columns = self.columns();
        let mut titles = vec!["epoch".into()];
        for (index, &column) in columns.iter().enumerate() {
            titles.push(self.title(column) + if index == 0 { suffix } else { "" } + self.caveat(column));
        }
        let line = |point: &Epoch| {
            [point.epoch.to_string()].into_iter().chain(columns.iter().map(|column| column.text(point))).collect()
        };
        let points = curve.iter().rev().step_by(curve.len().div_ceil(MAX_LINES)).rev();
        Body::table(&[Align::Right, Align::Left], titles, points.map(line))
    }

    /// Those of the weights that were kept.
    pub fn findings_at(&self, kept: Epoch) -> Vec<Finding> {
        let mut findings = Vec::new();
        for column in self.columns().into_iter().filter(|column| column.of(&kept).is_some()) {
            let rows = if column == EpochScore::Accuracy { format!("{} ", self.rows()) } else { String::new() };
            findings.push(Finding::new(rows + &self.title(column) + self.caveat(column), column.text(&kept)));
        }
        findings
    }

    fn caveat(&self, column: EpochScore) -> &'static str {
        let is_ais = matches!(self.trained.method, Some(Method::Ais { .. }));
        if is_ais && column == EpochScore::Likelihood { " (a quick AIS, which may flatter)" } else { "" }
    }

    fn notes(&self) -> Vec<String> {
        let Self { training, trained } = *self;
        let scores = |point: &Epoch| Vec::from_iter(self.columns().iter().map(|column| column.text(point))).join(", ");
        let mut notes = Vec::new();
        if let Some(stop) = self.early_stop() {
            let cause = match stop {
                EarlyStop::Until => "on reaching `until`".into(),
                EarlyStop::Patience => {
                    format!("after {} without a gain", counted(training.patience.unwrap_or(0), "score"))
                }
            };
            notes.push(format!("stopped at epoch {}, {cause}", self.last_epoch()));
        }
        if training.keeps_best {
            notes.push(format!("kept the weights of epoch {}: {}", self.kept().epoch, scores(&self.kept())));
        }
        let runs = &trained.runs;
        let worst = runs.iter().reduce(|worst, next| if next.merits() < worst.merits() { next } else { worst });
        if let (Some(best), Some(worst)) = (best_point(runs), worst) {
            notes.push(format!(
                "this is run {}, the best of {}; the worst ended on {}",
                best + 1,
                runs.len(),
                scores(worst)
            ));
        }
        if let Some(divergence) = trained.divergence {
            notes.push(format!("KL divergence from the data: {} nats", significant(divergence, 4)));
        }
        notes
    }

    pub fn warnings(&self) -> Vec<String> {
        let below_baseline = self.trained.unreached_baseline.map(|baseline| format!(
            "the curve ends far below the {} of independent units; lower `rate` or, if it rose and then fell, raise `weight_decay`",
            fixed(baseline, 3)
        ));
        let is_unscored = self.trained.curve.is_empty() && self.training.validation.is_some();
        let unscored =
            is_unscored.then(|| "no quick score suits this model, so the `validate` rows were not used".into());
        below_baseline.into_iter().chain(unscored).chain(self.until_warning()).collect()
    }

    fn until_warning(&self) -> Option<String> {
        let until = number(self.training.until?);
        let last = self.trained.curve.last().copied().unwrap_or_default();
        match (last.slope, self.early_stop()) {
            (None, _) => Some(
                "the correlations of the rows, or of the chains, are all the same, so `until` cannot be reached".into(),
            ),
            (_, None) => Some(format!(
                "the Pearson correlation did not reach {until}; raise `epochs` if it is still rising, or else lower `rate` or `weight_decay`"
            )),
            (Some(slope), Some(EarlyStop::Until)) if slope < MIN_SLOPE => Some(format!(
                "the model's correlations are only {} times the rows'; raise `until` or `rate`, or leave `until` out",
                fixed(slope, 2)
            )),
            _ => None,
        }
    }

    /// The first score, and any second on an axis of its own.
    pub fn plot(&self) -> Option<String> {
        let columns = self.columns();
        let series = |&column: &EpochScore| {
            let points = self.trained.curve.iter().filter_map(|point| Some((point.epoch as f64, column.of(point)?)));
            PlotSeries::new(
                &(self.title(column) + if column == EpochScore::Accuracy { ", %" } else { "" }),
                Mark::Line,
                points,
            )
        };
        let axis = if *columns.first()? == EpochScore::Pearson { "correlation" } else { "nats for each row" };
        plot::draw(["epoch", axis], &[series(&columns[0])], columns.get(1).map(series))
    }
}
