//! The results of a run, in memory.

use std::collections::BTreeMap;

use super::array::Array;
use super::weights::Weights;
use crate::report::RunSummary;

/// The results of a run.
#[derive(Clone, Debug)]
pub struct Results {
    pub(super) summary: String,
    /// What the command prints.
    pub text: String,
    /// Each array by the path of its `.npy` file in an `--out` folder, such as `gibbs/states`. A measure
    /// always has its own name here.
    pub arrays: BTreeMap<String, Array>,
    /// The weights after the last `learn` step, if there was one.
    pub weights: Option<Weights>,
    /// The run's warnings, without those that the program already has.
    pub warnings: Vec<String>,
    /// The content of `report.html`, if it was asked for.
    pub report: Option<String>,
    /// Each table by the name of its `.csv` file, such as `scan`. It is a JSON object, with a list for each column.
    pub tables: BTreeMap<String, String>,
    /// Whether the run was cancelled in a `minimize` step. That step has its best states so far, and is the last.
    pub is_cancelled: bool,
}

impl Results {
    /// The summary, as `--json` prints it.
    pub fn summary_json(&self) -> &str {
        &self.summary
    }

    /// The final state of each chain of a `simulate` step, or the states that `minimize` kept, in the units' own
    /// values. It is `None` also if some value is not an `i8`.
    pub fn states(&self, step: &str) -> Option<Vec<Vec<i8>>> {
        let narrowed = |value: f64| Some(value as i8).filter(|&narrow| f64::from(narrow) == value);
        self.values(step)?.into_iter().map(|state| state.into_iter().map(narrowed).collect()).collect()
    }

    /// The same for units of any type. A categorical unit's value is its class.
    pub fn values(&self, step: &str) -> Option<Vec<Vec<f64>>> {
        let states = self.arrays.get(&format!("{step}/states"))?;
        Some(states.to_f64().chunks(*states.shape.last()?).map(Vec::from).collect())
    }

    pub(super) fn with_summary(self, summary: &RunSummary) -> Self {
        Self { summary: summary.record().into_json(), is_cancelled: summary.is_interrupted, ..self }
    }

    pub(super) fn new(summary: String, text: String) -> Self {
        Self {
            summary,
            text,
            arrays: BTreeMap::new(),
            weights: None,
            warnings: Vec::new(),
            report: None,
            tables: BTreeMap::new(),
            is_cancelled: false,
        }
    }
}
