//! What is asked of a spec, and the record by which a run can be replayed.

use std::path::{Path, PathBuf};

use ebmc_algorithms::plan::Detail;
use ebmc_core::data::Vartype;
use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::wording::excerpt;
use ebmc_engine::SimdLevel;
use ebmc_language::check::Selection;

use super::axis::Axis;
use crate::out::run_file::{FORMAT, RunFile};
use crate::out::shards::Shard;
use crate::report::ExportFormat;
use crate::run::weights::WeightsSource;
use crate::run::{self, Compiled, Machine, RunOptions, Spec};

/// In `[inputs]`, this stands in place of the hash of what came from no file.
const FROM_MEMORY: &str = "from memory";

#[derive(Clone, Copy, Debug, Default)]
pub enum Task {
    Check,
    Explain,
    #[default]
    Simulate,
    Train,
    Exact,
    Verify,
    Export(ExportFormat, Option<Vartype>),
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
            Self::Export(..) => "export",
        }
    }
}

/// Everything that decides a run's results and where they go, beside the spec.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub task: Task,
    pub options: RunOptions,
    pub only: Vec<String>,
    /// For `exact`.
    pub temperature: Option<f64>,
    pub scan: Vec<Axis>,
    pub simd: Option<SimdLevel>,
    pub threads: Option<usize>,
    pub out: Option<PathBuf>,
    pub is_resuming: bool,
    /// Whether it may drop what an unfinished run has left in `out`.
    pub is_discarding: bool,
    pub shard: Option<Shard>,
    /// The file that `recorded` came from.
    pub params_file: Option<PathBuf>,
    /// The run that is being replayed.
    pub recorded: RunFile,
}

impl Request {
    pub fn machine(&self) -> Machine {
        let machine = Machine::detect(self.threads);
        Machine { simd: self.simd.unwrap_or(machine.simd), ..machine }
    }

    /// Returns `None` if any diagnostic is an error.
    pub fn compile(&self, spec: &Spec) -> (Option<Compiled>, Vec<Diagnostic>) {
        let (is_training, is_verifying) = (matches!(self.task, Task::Train), matches!(self.task, Task::Verify));
        let only_learns = matches!(self.task, Task::Exact | Task::Export(..));
        let selection = Selection {
            learn: is_training || self.options.weights.is_none(),
            evaluate: !only_learns && !is_verifying,
            simulate: !only_learns && !is_training,
            only: if only_learns { &[] } else { &self.only },
        };
        let options = RunOptions {
            is_export: matches!(self.task, Task::Export(..)),
            needs_weights: only_learns || is_verifying,
            is_dry: matches!(self.task, Task::Explain),
            ..self.options.clone()
        };
        let (compiled, mut diagnostics) = run::compile(spec, &options, selection, self.machine());
        diagnostics.extend(self.differences(spec));
        (compiled.map(|compiled| compiled.with_warnings(&diagnostics)), diagnostics)
    }

    /// With the `learn` and `simulate` steps, which are those that `verify` takes. `exact` itself leaves out the latter.
    pub fn compile_samplers(&self, spec: &Spec) -> (Option<Compiled>, Vec<Diagnostic>) {
        Self { task: Task::Verify, ..self.clone() }.compile(spec)
    }

    pub fn is_drawn(&self) -> bool {
        self.options.detail == Detail::Figures
    }

    /// Warns where a replay may not give what the recorded run gave.
    fn differences(&self, spec: &Spec) -> Vec<Diagnostic> {
        let warning =
            |message| Diagnostic::new(Code::Replay, None, message, "the results may differ from the recorded ones");
        let recorded = &self.recorded;
        // Files are matched by their hashes and not their paths, so that a project may be moved.
        let is_changed =
            |hash: &String| !recorded.inputs.is_empty() && !recorded.inputs.values().any(|known| known == hash);
        let changed = spec.inputs().into_iter().filter(|(_, hash)| is_changed(hash));
        let mut messages: Vec<String> =
            changed.map(|(path, _)| format!("{} is not as it was in the recorded run", path.display())).collect();
        let unsaved = recorded.inputs.iter().filter(|(_, hash)| *hash == FROM_MEMORY);
        messages.extend(unsaved.map(|(name, _)| format!("the recorded run took {} from memory", excerpt(name))));
        if recorded.version.is_some() && recorded.inputs.is_empty() {
            messages.push("the record of the run lacks the `[inputs]` that end it, so it may be cut short".into());
        }
        if let Some(version) = recorded.version.as_ref().filter(|version| *version != env!("CARGO_PKG_VERSION")) {
            messages.push(format!("the run was recorded by ebmc {version}"));
        }
        if let (Some(level), None) = (&recorded.simd, self.simd) {
            messages.push(format!("the run was recorded with {}, which this CPU lacks", excerpt(level)));
        }
        messages.into_iter().map(warning).collect()
    }

    /// `out` is the folder that it will lie in.
    pub fn run_file(&self, spec: &Spec, compiled: &Compiled, out: &Path) -> RunFile {
        let params = compiled.params.iter().filter(|param| !param.is_derived);
        let weights = self.options.weights_file().and_then(|path| std::path::absolute(path).ok());
        let files = spec.inputs().into_iter().map(|(path, hash)| (path.display().to_string(), hash));
        let data = self.options.data.keys().map(|name| format!("data {name}"));
        let given_weights = matches!(self.options.weights, Some(WeightsSource::Given(_))).then(|| "weights".into());
        RunFile {
            format: Some(if self.options.disorder.is_some() { FORMAT } else { 2 }),
            disorder: self.options.disorder,
            scan: self.scan.iter().map(|axis| axis.text.clone()).collect(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            seed: Some(self.options.seed),
            engine: self.options.engine,
            simd: Some(compiled.machine.simd.name.into()),
            only: self.only.clone(),
            weights: weights.map(|path| portable(&path, out).display().to_string()),
            temperature: self.temperature,
            params: Some(params.map(|param| (param.name.clone(), param.value.clone())).collect()),
            inputs: files.chain(data.chain(given_weights).map(|name| (name, FROM_MEMORY.into()))).collect(),
        }
    }
}

/// The temperature of `exact`.
pub fn parse_temperature(text: &str) -> Result<f64, String> {
    let value = text.parse().ok().filter(|&value: &f64| value > 0.0);
    value.ok_or_else(|| "give a number above 0, or inf; the ground state is printed at any temperature".into())
}

/// TOML holds only UTF-8. A path that is not is made relative to `folder`, which leaves out the folders they share.
fn portable(path: &Path, folder: &Path) -> PathBuf {
    let (None, Ok(path), Ok(folder)) = (path.to_str(), path.canonicalize(), folder.canonicalize()) else {
        return path.into();
    };
    let shared = path.iter().zip(&folder).take_while(|(a, b)| a == b).count();
    folder.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect()
}
