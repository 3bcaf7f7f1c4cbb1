//! What every kind of result can be turned into.

use ebmc_core::statistics::Estimate;
use ebmc_core::statistics::binder::Moments;
use ebmc_core::wording::grouped;
use serde::{Deserialize, Serialize};

use crate::report::array::Array;
use crate::report::body::Body;
use crate::report::figures::Figure;
use crate::report::file::TextFile;
use crate::report::record::Record;

pub trait Report {
    /// The line that follows the step's name.
    fn title(&self) -> String;

    /// What stands under the title.
    fn body(&self) -> Body;

    /// The few figures that the page opens with.
    fn findings(&self) -> Vec<Finding>;

    /// The fields of its JSON, and so its columns in `scan.csv`.
    fn record(&self) -> Record;

    /// What a scan tabulates and plots. Every result of one kind gives the same titles, in the same order.
    fn metrics(&self) -> Vec<Metric> {
        Vec::new()
    }

    /// Under tempering, those of each temperature.
    fn ladder(&self) -> Vec<(f64, Vec<Metric>)> {
        Vec::new()
    }

    /// Columns of `scan.csv` that are items of the record's lists.
    fn columns(&self) -> Vec<(String, f64)> {
        Vec::new()
    }

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    fn arrays(&self) -> Vec<Array<'_>> {
        Vec::new()
    }

    fn files(&self) -> Vec<TextFile<'_>> {
        Vec::new()
    }

    fn figures(&self) -> Vec<Figure> {
        Vec::new()
    }
}

pub struct Finding {
    pub label: String,
    pub value: String,
}

impl Finding {
    pub fn new(label: impl Into<String>, value: impl Into<String>) -> Self {
        Self { label: label.into(), value: value.into() }
    }

    /// "3 of 4"
    pub fn share(label: &str, part: usize, whole: usize) -> Self {
        Self::new(label, format!("{} of {}", grouped(part), grouped(whole)))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Metric {
    pub title: String,
    /// NaN where it does not apply, or is not finite. Only an R-hat may be infinite.
    pub estimate: Estimate,
    /// For a Binder cumulant. An average over runs is the cumulant of their averages.
    pub moments: Option<Moments>,
}

impl Metric {
    const RHAT: &str = "R-hat";

    pub fn new(title: &str, estimate: impl Into<Option<Estimate>>) -> Self {
        let finite = |value: Option<f64>| value.filter(|value| value.is_finite()).unwrap_or(f64::NAN);
        let (mean, stderr) = estimate.into().map(|Estimate { mean, stderr }| (mean, stderr)).unzip();
        Self { title: title.into(), estimate: Estimate { mean: finite(mean), stderr: finite(stderr) }, moments: None }
    }

    pub fn binder(title: &str, cumulant: Option<(Estimate, Moments)>) -> Self {
        let (estimate, moments) = cumulant.unzip();
        Self { moments, ..Self::new(title, estimate) }
    }

    pub fn rhat(rhat: f64) -> Self {
        Self { estimate: Estimate { mean: rhat, stderr: f64::NAN }, ..Self::new(Self::RHAT, None) }
    }

    /// Of several runs, the highest R-hat counts, since each run warns of its own.
    pub fn is_rhat(&self) -> bool {
        self.title == Self::RHAT
    }

    pub fn without_error(title: &str, value: impl Into<Option<f64>>) -> Self {
        Self::new(title, value.into().map(|mean| Estimate { mean, stderr: f64::NAN }))
    }
}
