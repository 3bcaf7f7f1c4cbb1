//! Finds ebmc's files in a folder that has no manifest, as earlier releases wrote it.
//!
//! A file counts only if it has a name that the folder's summary or the new run accounts for, and ebmc's signature. So
//! a user's copy of a step's folder is left alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::checksum::Checksum;
use super::manifest::{Entry, Manifest};
use super::names::{POINT_CHECKPOINT, SOLVED_SPEC, SUMMARY, WEIGHTS};
use super::outputs::{Outputs, StepOutputs};
use super::signature::is_signed;

/// A checkpoint that is this much newer than every result is of a later run. Copying a folder leaves smaller gaps.
const LATER_RUN: Duration = Duration::from_millis(50);

/// The parts of a `summary.json` that say which files go with it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct EarlierSummary {
    steps: Vec<EarlierStep>,
    /// Only `exact` has it.
    method: Option<IgnoredAny>,
    #[serde(deserialize_with = "keys")]
    measures: Vec<String>,
    scan: Vec<EarlierSummary>,
    finished: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EarlierStep {
    name: String,
    step: String,
    #[serde(deserialize_with = "keys")]
    measures: Vec<String>,
    runs: Vec<IgnoredAny>,
    stages: Vec<EarlierStage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EarlierStage {
    layer: String,
    runs: Vec<IgnoredAny>,
}

fn keys<'d, D: serde::Deserializer<'d>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(Option::<BTreeMap<String, IgnoredAny>>::deserialize(deserializer)?.unwrap_or_default().into_keys().collect())
}

impl EarlierSummary {
    /// `None` unless the folder has one that ebmc wrote.
    pub fn read(folder: &Path) -> Option<Self> {
        let path = folder.join(SUMMARY);
        if !is_signed(&path, SUMMARY) {
            return None;
        }
        serde_json::from_reader(BufReader::new(File::open(path).ok()?)).ok()
    }

    pub fn is_of_scan(&self) -> bool {
        self.finished.is_some()
    }

    /// False only for a scan that stopped early.
    pub fn is_finished(&self) -> bool {
        self.finished != Some(false)
    }

    fn outputs(&self) -> Outputs {
        if let Some(point) = self.scan.first() {
            let of_steps = point.steps.iter().flat_map(|step| &step.measures);
            let measures: BTreeSet<String> = of_steps.chain(&point.measures).cloned().collect();
            return point.outputs().of_scan_with(&Vec::from_iter(measures));
        }
        let of_step = |step: &EarlierStep| {
            let stages: Vec<_> = step.stages.iter().map(|stage| (&*stage.layer, stage.runs.len().max(1))).collect();
            StepOutputs::of_statement(&step.name, &step.step, step.runs.len().max(1), &stages, &step.measures)
        };
        let steps = self.steps.iter().filter(|step| !step.name.is_empty() && !step.name.contains(['/', '\\', '.']));
        Outputs::of_steps(steps.map(of_step).collect(), self.method.is_some()).with_file(SOLVED_SPEC)
    }
}

/// Adopts what the folder's summary describes, and what an earlier run of these `outputs` has left.
pub fn adopt_files(manifest: &Manifest, summary: Option<&EarlierSummary>, outputs: &Outputs) {
    let is_ours = |name: &String| is_signed(&manifest.path(name), name);
    let described = summary.map(EarlierSummary::outputs).unwrap_or_default();
    let steps = || described.steps.iter().chain(&outputs.steps);
    let has_files = |step: &StepOutputs| step.files.iter().chain(step.checkpoint_files()).any(is_ours);
    let mut results: BTreeSet<String> = steps().flat_map(|step| step.files.clone()).collect();
    results.extend(described.top_files(manifest.folder()));
    results.insert(POINT_CHECKPOINT.into());
    // With no sign of a run, such a file is one that the user has copied here.
    if summary.is_some() || steps().any(has_files) {
        let has_learned = summary.is_none() || steps().any(|step| step.is_learning && has_files(step));
        results.extend(outputs.top_files(manifest.folder()).into_iter().filter(|name| name != WEIGHTS || has_learned));
    }
    results.retain(is_ours);
    let changed = |name: &String| manifest.path(name).metadata().and_then(|metadata| metadata.modified()).ok();
    let last_result = results.iter().filter_map(changed).max().unwrap_or(SystemTime::UNIX_EPOCH);
    for file in results {
        if let Some(checksum) = Checksum::of_file(&manifest.path(&file)) {
            manifest.adopt(Entry { file, checksum: Some(checksum), model: String::new(), unfinished: false });
        }
    }
    for file in BTreeSet::from_iter(described.checkpoints().chain(outputs.checkpoints())) {
        let is_unfinished = summary.is_none() || changed(file).is_some_and(|time| time > last_result + LATER_RUN);
        adopt_checkpoint(manifest, file, is_unfinished);
    }
}

/// Adopts a checkpoint that the manifest lacks, if it is there.
pub fn adopt_checkpoint(manifest: &Manifest, file: &str, is_unfinished: bool) {
    if !manifest.lists(file) && is_signed(&manifest.path(file), file) {
        manifest.adopt(Entry { file: file.into(), checksum: None, model: String::new(), unfinished: is_unfinished });
    }
}
