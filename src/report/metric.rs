//! A quantity as a scan keeps it, to average, tabulate and plot.

use ebmc_core::statistics::Estimate;
use ebmc_core::statistics::binder::Moments;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Metric {
    pub title: String,
    /// NaN where it does not apply, or is not finite. Only an R-hat may be infinite.
    pub estimate: Estimate,
    /// For a Binder cumulant. An average over runs is the cumulant of their averages.
    pub moments: Option<Moments>,
}

impl Metric {
    pub const RHAT: &str = "R-hat";

    pub fn new(title: &str, estimate: Option<Estimate>) -> Self {
        let Estimate { mean, stderr } = estimate.unwrap_or(without_error(f64::NAN));
        let mean = if mean.is_finite() || title == Self::RHAT { mean } else { f64::NAN };
        let stderr = if stderr.is_finite() { stderr } else { f64::NAN };
        Self { title: title.into(), estimate: Estimate { mean, stderr }, moments: None }
    }

    /// Of several runs, the highest R-hat counts, since each run warns of its own.
    pub fn is_rhat(&self) -> bool {
        self.title == Self::RHAT
    }
}

pub fn without_error(mean: f64) -> Estimate {
    Estimate { mean, stderr: f64::NAN }
}
