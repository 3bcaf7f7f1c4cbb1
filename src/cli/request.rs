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
            seed: input.flags.seed.or(recorded.seed).unwrap_or(0),
            overrides: overrides(input, &recorded),
            engine: input.engine.or(recorded.engine),
            is_saved: command.out().is_some(),
            weights: input
                .weights
                .clone()
                .or_else(|| Some(input.params.as_ref()?.parent()?.join(recorded.weights.as_ref()?))),
            is_export: matches!(command, Command::Export { .. }),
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
        let recorded = &self.recorded;
        // Files are matched by their hashes and not their paths, so that a project may be moved.
        let is_changed =
            |hash: &String| !recorded.inputs.is_empty() && !recorded.inputs.values().any(|known| known == hash);
        let changed = spec.inputs().into_iter().filter(|(_, hash)| is_changed(hash));
        let mut messages: Vec<String> =
            changed.map(|(path, _)| format!("{} is not as it was in the recorded run", path.display())).collect();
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
        let weights = self.options.weights.as_ref().and_then(|path| std::path::absolute(path).ok());
        RunFile {
            format: Some(FORMAT),
            scan: self.scan.iter().map(|axis| axis.text.clone()).collect(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            seed: Some(self.options.seed),
            engine: self.options.engine,
            simd: Some(compiled.machine.simd.name.into()),
            only: self.only.clone(),
            weights: weights.map(|path| portable(&path, out).display().to_string()),
            temperature: self.temperature,
            params: Some(params.map(|param| (param.name.clone(), param.value.clone())).collect()),
            inputs: spec.inputs().into_iter().map(|(path, hash)| (path.display().to_string(), hash)).collect(),
        }
    }
}

/// TOML holds only UTF-8. A path that is not is made relative to `folder`, which leaves out the folders they share.
fn portable(path: &Path, folder: &Path) -> PathBuf {
    let (None, Ok(path), Ok(folder)) = (path.to_str(), path.canonicalize(), folder.canonicalize()) else {
        return path.into();
    };
    let shared = path.iter().zip(&folder).take_while(|(a, b)| a == b).count();
    folder.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect()
}

fn read(path: &Path) -> Result<RunFile, Diagnostic> {
    let bytes = read_bytes(path, 2 * SPEC_BYTES).map_err(file_error)?;
    decode(&bytes).and_then(|text| RunFile::read(&text)).map_err(|error| file_error(error.within(path.display())))
}

fn overrides(input: &Input, file: &RunFile) -> Vec<Override> {
    let from_file = input.params.iter().flat_map(|path| {
        file.params.iter().flatten().map(|(name, value)| Override {
            name: name.clone(),
            setting: Setting::Value(value.clone()),
            folder: path.parent().map(PathBuf::from).unwrap_or_default(),
            origin: path.display().to_string(),
        })
    });
    from_file.chain(input.set.iter().map(|(name, value)| Override::typed(name, value))).collect()
}
