//! The learning curve of a gradient rule, and what it decided.

use ebmc_algorithms::learn::{EarlyStop, Epoch, Trained, best_point, kept_point};
use ebmc_core::graph::{GradientRule, Method, Training};
use ebmc_core::wording::{counted, fixed, grouped, number, significant};

use super::Finding;
use super::scores::method_name;
use crate::report::body::Body;
use crate::report::figures::plot::{self, Mark, Series};
use crate::report::grid::Align;
use crate::report::record::{Record, record};

const MAX_LINES: usize = 10;
/// A Pearson correlation ignores size, so `until` may be reached while the slope is still below this.
const MIN_SLOPE: f64 = 0.75;

#[derive(Clone, Copy)]
pub struct Curve<'r> {
    pub training: &'r Training,
    pub trained: &'r Trained,
}

/// One of the figures that a point may have.
#[derive(Clone, Copy, PartialEq)]
enum Column {
    Likelihood,
    Pseudolikelihood,
    Pearson,
    Slope,
    Accuracy,
}

impl Column {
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

impl Curve<'_> {
    fn columns(&self) -> Vec<Column> {
        let all = [Column::Likelihood, Column::Pseudolikelihood, Column::Pearson, Column::Slope, Column::Accuracy]
            .into_iter();
        all.filter(|column| self.trained.curve.iter().any(|point| column.of(point).is_some())).collect()
    }

    fn rows(&self) -> &'static str {
        if self.training.validation.is_some() { "validation" } else { "training" }
    }

    fn title(&self, column: Column) -> String {
        let rows = self.rows();
        match column {
            Column::Likelihood if self.training.rule == GradientRule::Backprop => format!("{rows} log p(label)"),
            Column::Likelihood if self.trained.is_bound => format!("bound on {rows} log p"),
            Column::Likelihood => format!("{rows} log p"),
            Column::Pseudolikelihood => format!("{rows} pseudo-likelihood"),
            Column::Pearson => "Pearson correlation".into(),
            Column::Slope => "slope".into(),
            Column::Accuracy => "accuracy".into(),
        }
    }

    fn early_stop(&self) -> Option<EarlyStop> {
        EarlyStop::after(&self.trained.curve, self.training)
    }

    fn last_epoch(&self) -> usize {
        self.early_stop().and(self.trained.curve.last()).map_or(self.training.epochs, |point| point.epoch)
    }

    pub fn kept(&self) -> Epoch {
        kept_point(&self.trained.curve, self.training).unwrap_or_default()
    }

    /// `suffix` follows the title of the first figure.
    pub fn body(&self, suffix: &str) -> Body {
        let (curve, columns) = (&self.trained.curve, self.columns());
        let titles = columns
            .iter()
            .enumerate()
            .map(|(index, &column)| self.title(column) + if index == 0 { suffix } else { "" } + self.caveat(column));
        let line = |point: &Epoch| {
            [point.epoch.to_string()].into_iter().chain(columns.iter().map(|column| column.text(point))).collect()
        };
        let points = curve.iter().rev().step_by(curve.len().div_ceil(MAX_LINES).max(1)).rev();
        let titles = ["epoch".into()].into_iter().chain(titles).collect();
        let table = (!curve.is_empty()).then(|| Body::table(&[Align::Right, Align::Left], titles, points.map(line)));
        table.into_iter().chain(self.notes().into_iter().flatten().map(Body::note)).collect()
    }

    /// Those of the weights that were kept.
    pub fn findings(&self) -> Vec<Finding> {
        let finding = |column: Column| {
            let rows = if column == Column::Accuracy { format!("{} ", self.rows()) } else { String::new() };
            Finding::new(rows + &self.title(column) + self.caveat(column), column.text(&self.kept()))
        };
        let columns = self.columns().into_iter().filter(|column| column.of(&self.kept()).is_some());
        columns.map(finding).chain([Finding::new("epochs", grouped(self.last_epoch()))]).collect()
    }

    fn caveat(&self, column: Column) -> &'static str {
        let is_ais = matches!(self.trained.method, Some(Method::Ais { .. }));
        if is_ais && column == Column::Likelihood { " (a quick AIS, which may flatter)" } else { "" }
    }

    fn notes(&self) -> [Option<String>; 4] {
        let (training, runs, epoch) = (self.training, &self.trained.runs, self.last_epoch());
        let figures =
            |point: &Epoch| self.columns().into_iter().map(|column| column.text(point)).collect::<Vec<_>>().join(", ");
        let stop = self.early_stop().map(|stop| match stop {
            EarlyStop::Until => format!("stopped at epoch {epoch}, on reaching `until`"),
            EarlyStop::Patience => {
                format!(
                    "stopped at epoch {epoch}, after {} without a gain",
                    counted(training.patience.unwrap_or(0), "score")
                )
            }
        });
        let kept = training
            .keeps_best
            .then(|| format!("kept the weights of epoch {}: {}", self.kept().epoch, figures(&self.kept())));
        let worst = runs.iter().reduce(|worst, next| if next.merits() < worst.merits() { next } else { worst });
        let restarts = best_point(runs).zip(worst).map(|(best, worst)| {
            format!("this is run {}, the best of {}; the worst ended on {}", best + 1, runs.len(), figures(worst))
        });
        let divergence =
            self.trained.divergence.map(|kl| format!("KL divergence from the data: {} nats", significant(kl, 4)));
        [stop, kept, restarts, divergence]
    }

    pub fn record(&self) -> Record {
        let (training, trained) = (self.training, self.trained);
        let stop = self.early_stop().map(|stop| if stop == EarlyStop::Until { "until" } else { "patience" });
        let followed = record! {"stop": stop, "last_epoch": self.last_epoch(), "kept_epoch": self.kept().epoch};
        record! {
            "kl": trained.divergence,
            "curve": trained.curve,
            "curve_rows": self.rows(),
            "curve_method": trained.method.map(method_name),
            "curve_bound": trained.is_bound,
        }
        .and(training.follows_curve().then_some(followed))
        .and(training.until.map(|_| record! {"pearson": self.kept().pearson}))
        .and(best_point(&trained.runs).map(|best| record! {"runs": trained.runs, "kept_run": best + 1}))
    }

    pub fn warnings(&self) -> Vec<String> {
        let below_baseline = self.trained.unreached_baseline.map(|baseline| format!(
            "the curve ends far below the {} of independent units; lower `rate` or, if it rose and then fell, raise `weight_decay`",
            fixed(baseline, 3)
        ));
        below_baseline.into_iter().chain(self.until_warning()).collect()
    }

    fn until_warning(&self) -> Option<String> {
        let (until, last) = (number(self.training.until?), self.trained.curve.last().copied().unwrap_or_default());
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

    /// The first figure, and any second on an axis of its own.
    pub fn plot(&self) -> Option<String> {
        let columns = self.columns();
        let series = |&column: &Column| {
            let points = self.trained.curve.iter().filter_map(|point| Some((point.epoch as f64, column.of(point)?)));
            Series::new(&(self.title(column) + if column == Column::Accuracy { ", %" } else { "" }), Mark::Line, points)
        };
        let axis = if *columns.first()? == Column::Pearson { "correlation" } else { "nats for each row" };
        plot::draw(["epoch", axis], &[series(&columns[0])], columns.get(1).map(series))
    }
}
