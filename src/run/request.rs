//! What is asked of a spec. The command's flags and the library's options both fill in this one type.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ebmc_algorithms::plan::Detail;
use ebmc_core::data::Given;
use ebmc_engine::{EngineKind, SimdLevel};
use ebmc_language::check::{Override, Selection};

use super::axis::ScanAxis;
use super::machine::Machine;
use super::run_file::RunFile;
use super::weights::WeightsSource;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Task {
    Check,
    Explain,
    #[default]
    Simulate,
    Train,
    Exact,
    Verify,
    Export,
}

impl Task {
    pub fn name(self) -> &'static str {
        match self {
            Self::Check => "check",
            Self::Explain => "explain",
            Self::Simulate => "simulate",
            Self::Train => "train",
            Self::Exact => "exact",
            Self::Verify => "verify",
            Self::Export => "export",
        }
    }
}

/// Every `count`th point of a scan, from point `index` on.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

/// Everything that decides a run's results and where they go, beside the spec.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub task: Task,
    pub seed: u64,
    /// The seed of what the declarations draw, if it is not `seed`.
    pub disorder: Option<u64>,
    pub overrides: Vec<Override>,
    /// What replaces or defines the spec's `data`, by name.
    pub data: BTreeMap<String, Given>,
    /// The weights to start from.
    pub weights: Option<WeightsSource>,
    pub only: Vec<String>,
    /// For `exact`.
    pub temperature: Option<f64>,
    pub scan: Vec<ScanAxis>,
    pub shard: Option<Shard>,

    pub engine: Option<EngineKind>,
    pub simd: Option<SimdLevel>,
    pub threads: Option<usize>,

    pub detail: Detail,
    pub out: Option<PathBuf>,
    pub is_resuming: bool,
    /// Whether it may drop what an unfinished run has left in `out`.
    pub is_discarding: bool,

    /// The run that is being replayed.
    pub recorded: RunFile,
    /// The file that `recorded` came from.
    pub params_file: Option<PathBuf>,
}

impl Request {
    pub fn machine(&self) -> Machine {
        let machine = Machine::detect(self.threads);
        Machine { simd: self.simd.unwrap_or(machine.simd), ..machine }
    }

    /// The steps that the task runs.
    pub(super) fn selection(&self) -> Selection<'_> {
        let all = Selection { learn: self.weights.is_none(), evaluate: true, simulate: true, only: &self.only };
        match self.task {
            Task::Check | Task::Explain | Task::Simulate => all,
            Task::Train => Selection { learn: true, simulate: false, ..all },
            Task::Verify => Selection { evaluate: false, ..all },
            Task::Exact | Task::Export => Selection { evaluate: false, simulate: false, only: &[], ..all },
        }
    }

    /// Whether every weight must be held, so that Hebbian patterns cannot stand for them.
    pub(super) fn needs_weights(&self) -> bool {
        matches!(self.task, Task::Exact | Task::Export | Task::Verify) || self.engine == Some(EngineKind::Sparse)
    }

    pub fn exact_temperature(&self) -> f64 {
        self.temperature.unwrap_or(1.0)
    }

    pub fn is_drawn(&self) -> bool {
        self.detail == Detail::Figures
    }
}

/// The temperature of `exact`.
pub fn parse_temperature(text: &str) -> Result<f64, String> {
    let value = text.parse().ok().filter(|&value: &f64| value > 0.0);
    value.ok_or_else(|| "give a number above 0, or inf; the ground state is printed at any temperature".into())
}
