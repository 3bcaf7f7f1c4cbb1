//! Joins the flags with a `--params` file, and records a run so that it can be replayed.

use std::path::{Path, PathBuf};

use super::arguments::{Command, Input};
use super::axis::Axis;
use super::run_file::{FORMAT, RunFile};
use crate::check::{Override, Setting};
use crate::diagnostic::{Code, Diagnostic};
use crate::engine::SimdLevel;

use crate::formats::{decode, read_bytes};
use crate::limits::SPEC_BYTES;
use crate::run::{Compiled, RunOptions, Spec, file_error};
use crate::wording::excerpt;

/// Everything that decides a run's results, beside the spec. A flag overrules the file.
#[derive(Clone)]
pub struct Request {
    pub options: RunOptions,
    pub only: Vec<String>,
    /// For `exact`.
    pub temperature: Option<f64>,
    pub scan: Vec<Axis>,
    pub simd: Option<SimdLevel>,
    /// The `--params` file.
    recorded: RunFile,
}

impl Request {
    pub fn new(command: &Command) -> Result<Self, Diagnostic> {
        let input = command.input();
        let recorded = input.params.as_deref().map(read).transpose()?.unwrap_or_default();
        let options = RunOptions {
            seed: input.seed.or(recorded.seed).unwrap_or(0),
            overrides: overrides(input, &recorded),
            engine: input.engine.or(recorded.engine),
            is_saved: command.out().is_some(),
            weights: input
                .weights
                .clone()
                .or_else(|| Some(input.params.as_ref()?.parent()?.join(recorded.weights.as_ref()?))),
            needs_weights: matches!(command, Command::Exact { .. } | Command::Verify { .. } | Command::Export { .. }),
            is_dry: matches!(command, Command::Explain { .. }),
        };
        let temperature = match command {
            Command::Exact { temperature, .. } => temperature.or(recorded.temperature),
            _ => None,
        };
        let unreadable = |help| Diagnostic::new(Code::File, None, "the recorded `scan` cannot be read", help);
        let mut scan =
            recorded.scan.iter().map(|axis| axis.parse().map_err(unreadable)).collect::<Result<Vec<Axis>, _>>()?;
        scan.retain(|axis| !command.fixes(&axis.name) && command.scan().iter().all(|given| given.name != axis.name));
        scan.extend_from_slice(command.scan());
        Ok(Self {
            scan,
            simd: input.simd.or_else(|| {
                SimdLevel::available().into_iter().find(|level| Some(level.name) == recorded.simd.as_deref())
            }),
            options,
            only: if input.only.is_empty() { &recorded.only } else { &input.only }.clone(),
            temperature,
            recorded,
        })
    }

    /// Warns where a replay may not give what the recorded run gave.
    pub fn differences(&self, spec: &Spec) -> Vec<Diagnostic> {
        let warning =
            |message| Diagnostic::new(Code::Replay, None, message, "the results may differ from the recorded ones");
        // Files are matched by their hashes and not their paths, so that a project may be moved.
        let is_changed = |hash: &String| {
            !self.recorded.inputs.is_empty() && !self.recorded.inputs.values().any(|known| known == hash)
        };
        let changed = spec.inputs().into_iter().filter(|(_, hash)| is_changed(hash));
        let version = self.recorded.version.iter().filter(|version| *version != env!("CARGO_PKG_VERSION"));
        (changed.map(|(path, _)| format!("{} is not as it was in the recorded run", path.display())))
            .chain(version.map(|version| format!("the run was recorded by ebmc {version}")))
            .chain(
                self.recorded
                    .simd
                    .iter()
                    .filter(|_| self.simd.is_none())
                    .map(|level| format!("the run was recorded with {}, which this CPU lacks", excerpt(level))),
            )
            .map(warning)
            .collect()
    }

    pub fn run_file(&self, spec: &Spec, compiled: &Compiled) -> RunFile {
        let params = compiled.params.iter().filter(|param| !param.is_derived);
        RunFile {
            format: Some(if self.scan.is_empty() && self.simd.is_none() { 1 } else { FORMAT }),
            scan: self.scan.iter().map(|axis| axis.text.clone()).collect(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            seed: Some(self.options.seed),
            engine: self.options.engine,
            simd: self.simd.map(|level| level.name.into()),
            only: self.only.clone(),
            weights: self.options.weights.as_ref().and_then(|path| std::path::absolute(path).ok()),
            temperature: self.temperature,
            params: params.map(|param| (param.name.clone(), param.value.clone())).collect(),
            inputs: spec.inputs().into_iter().map(|(path, hash)| (path.display().to_string(), hash)).collect(),
        }
    }
}

fn read(path: &Path) -> Result<RunFile, Diagnostic> {
    let bytes = read_bytes(path, 2 * SPEC_BYTES).map_err(file_error)?;
    RunFile::read(&decode(&bytes)).map_err(|error| file_error(error.within(path.display())))
}

fn overrides(input: &Input, file: &RunFile) -> Vec<Override> {
    let from_file = input.params.iter().flat_map(|path| {
        file.params.iter().map(|(name, value)| Override {
            name: name.clone(),
            setting: Setting::Value(value.clone()),
            folder: path.parent().map(PathBuf::from).unwrap_or_default(),
            origin: path.display().to_string(),
        })
    });
    from_file.chain(input.set.iter().map(|(name, value)| Override::typed(name, value))).collect()
}
