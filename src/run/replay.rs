//! Records a run, and compares a replay with its record.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::wording::excerpt;

use super::compiled::Compiled;
use super::request::Request;
use super::run_file::{FORMAT, RunFile};
use super::spec::Spec;
use super::weights::WeightsSource;

/// In `[inputs]`, this stands in place of the hash of what came from no file.
const FROM_MEMORY: &str = "from memory";

impl Request {
    /// Warns where a replay may not give what the recorded run gave.
    pub(super) fn replay_warnings(&self, spec: &Spec) -> Vec<Diagnostic> {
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
        if let Some(level) = &recorded.simd
            && self.simd.is_none()
        {
            messages.push(format!("the run was recorded with {}, which this CPU lacks", excerpt(level)));
        }
        messages.into_iter().map(warning).collect()
    }

    /// `out` is the folder that it will lie in.
    pub fn run_file(&self, spec: &Spec, compiled: &Compiled, out: &Path) -> RunFile {
        let params = compiled.params.iter().filter(|param| !param.is_derived);
        let mut inputs: BTreeMap<String, String> =
            spec.inputs().into_iter().map(|(path, hash)| (path.display().to_string(), hash)).collect();
        inputs.extend(self.data.keys().map(|name| (format!("data {name}"), FROM_MEMORY.into())));
        let mut weights = None;
        match &self.weights {
            Some(WeightsSource::File(path)) => weights = std::path::absolute(path).ok(),
            Some(WeightsSource::Given(_)) => {
                inputs.insert("weights".into(), FROM_MEMORY.into());
            }
            None => {}
        }
        RunFile {
            format: Some(FORMAT),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            seed: Some(self.seed),
            disorder: self.disorder,
            engine: self.engine,
            simd: Some(compiled.machine.simd.name.into()),
            only: self.only.clone(),
            scan: self.scan.iter().map(|axis| axis.text.clone()).collect(),
            weights: weights.map(|path| portable(&path, out).display().to_string()),
            temperature: self.temperature,
            params: Some(params.map(|param| (param.name.clone(), param.value.clone())).collect()),
            inputs,
        }
    }
}

/// TOML holds only UTF-8. A path that is not is made relative to `folder`, which leaves out the folders they share.
fn portable(path: &Path, folder: &Path) -> PathBuf {
    if path.to_str().is_some() {
        return path.into();
    }
    let (Ok(path), Ok(folder)) = (path.canonicalize(), folder.canonicalize()) else { return path.into() };
    let shared = path.iter().zip(&folder).take_while(|(a, b)| a == b).count();
    folder.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect()
}
