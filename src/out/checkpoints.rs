//! Each `learn` step's `checkpoint.safetensors`. It stays when the step is done, so that resuming skips the step.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ebmc_algorithms::learn::{Checkpoint, CheckpointStore, Epoch, Snapshot};
use ebmc_algorithms::plan::Plan;
use ebmc_algorithms::sample::ChainStore;
use ebmc_core::data::DataError;
use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::graph::{Action, Backprop, Role, Training};
use ebmc_core::model::{Learned, Model};
use ebmc_language::formats::read_bytes;
use ebmc_language::formats::tensors::{self, Tensor, Tensors};
use serde::{Deserialize, Serialize};

use super::chains::ChainFile;
use super::checkpoint_file::CheckpointFile;
use super::claim::Claim;
use super::fingerprint::{self, Fingerprint};
use super::folder::Folder;
use super::manifest::Manifest;
use super::names::TRAINING_CHECKPOINT;
use crate::run::{Checkpointer, Compiled, Spec, file_error, weights};

/// Format 2 fingerprints the step's settings in place of the spec's text, and adds the time and what `--weights` needs.
const FORMAT: u64 = 2;

/// The time between saves. It is longer if saving would otherwise take over a twentieth of the run.
const MIN_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Metadata {
    /// It includes the format.
    #[serde(flatten)]
    weights: weights::Metadata,
    updates: usize,
    curve: Vec<Epoch>,
    #[serde(rename = "origin")]
    fingerprint: Fingerprint,
    /// The time spent on those updates, over all the runs.
    #[serde(default)]
    seconds: f64,
}

pub struct Checkpoints<'c> {
    manifest: Arc<Manifest>,
    claim: &'c Claim,
    compiled: &'c Compiled,
    spec_fingerprint: Fingerprint,
    /// Takes a step's name and a warning.
    warn: &'c (dyn Fn(&str, &str) + Sync),
    /// The checkpoints of an earlier run. They are removed at the first save, so that `--resume` never meets a mixture.
    stale: Vec<&'c String>,
    resumed_seconds: f64,
    job: Option<Job>,
}

/// What is being trained: a step, or a stage of one.
struct Job {
    file: CheckpointFile,
    metadata: Metadata,
    base_rates: Vec<(String, Vec<f32>)>,
    began: Instant,
    due: Instant,
}

impl<'c> Checkpoints<'c> {
    pub fn new(folder: &'c Folder, spec: &Spec, compiled: &'c Compiled, warn: &'c (dyn Fn(&str, &str) + Sync)) -> Self {
        let (manifest, claim) = (folder.home.clone(), &folder.claim);
        let learning = claim.outputs.steps.iter().filter(|step| step.is_learning && !manifest.context.is_resuming);
        let stale = learning.flat_map(|step| step.checkpoint_files()).collect();
        let spec_fingerprint = fingerprint::of_spec(spec, compiled);
        Self { manifest, claim, compiled, spec_fingerprint, warn, stale, resumed_seconds: 0.0, job: None }
    }

    fn file(&self, job: &str) -> CheckpointFile {
        let name = self.claim.outputs.checkpoint_of(job).expect("the outputs list every job").into();
        CheckpointFile { manifest: self.manifest.clone(), name, model: self.claim.model.clone() }
    }

    fn warn_of_fresh_start(&self, job: &str, reason: &str) {
        (self.warn)(job, &format!("it starts afresh, since its checkpoint cannot be used: {reason}"));
    }

    /// What the file holds, unless it is of a job that differs from this one.
    fn read_matching(
        &self,
        path: &Path,
        inputs: &Fingerprint,
        job: &Fingerprint,
    ) -> Result<(Tensors, Metadata), Diagnostic> {
        let (tensors, stored) = read(path).map_err(file_error)?;
        let differences = if stored.weights.format == 1 {
            let now = inputs.clone().into_iter().chain(self.spec_fingerprint.clone()).collect();
            fingerprint::differences(&stored.fingerprint, &now)
        } else {
            fingerprint::differences(&stored.fingerprint, job)
        };
        if differences.is_empty() {
            return Ok((tensors, stored));
        }
        let message = format!("{} is from another run, which differs in {}", path.display(), differences.join(", "));
        let help = "resume with the same spec and flags, or add `--discard` to train that step afresh";
        Err(Diagnostic::new(Code::File, None, message, help))
    }

    /// What `--resume` goes on from, if anything.
    fn stored(&self, name: &str, job: &Job, inputs: &Fingerprint) -> Result<Option<(Tensors, Metadata)>, Diagnostic> {
        let (path, fingerprint) = (job.file.path(), &job.metadata.fingerprint);
        if !path.exists() {
            // Earlier releases named a stage's folder after its layer, even if another layer differed only in case.
            let former = self.manifest.path(name).join(TRAINING_CHECKPOINT);
            return Ok(self.read_matching(&former, inputs, fingerprint).ok());
        }
        match self.read_matching(&path, inputs, fingerprint) {
            Ok(stored) => job.file.keep().map(|()| Some(stored)),
            Err(refusal) if self.manifest.context.is_discarding => {
                self.warn_of_fresh_start(name, &refusal.message);
                Ok(None)
            }
            Err(refusal) => Err(refusal),
        }
    }

    fn backprop(&self, job: &str) -> Option<&Backprop> {
        let step = self.compiled.steps.iter().find(|planned| job.split('/').next() == Some(&planned.step.name))?;
        if let Action::Backprop(backprop) = &step.step.action { Some(backprop) } else { None }
    }
}

fn read(path: &Path) -> Result<(Tensors, Metadata), DataError> {
    let (tensors, metadata) =
        tensors::read(&read_bytes(path, usize::MAX - 1)?, FORMAT).map_err(|error| error.within(path.display()))?;
    let not_ours = |_| {
        DataError::new(format!("{} is not a checkpoint", path.display()), "add `--discard` to train that step afresh")
    };
    Ok((tensors, serde_json::from_value(metadata).map_err(not_ours)?))
}

impl Job {
    fn new(file: CheckpointFile, fingerprint: Fingerprint, model: &Model, training: &Training) -> Self {
        let (graph, began) = (model.graph(), Instant::now());
        let learned = Learned { scaling: training.data.scaling(), ..Learned::empty(graph) };
        let structure = Some(weights::structure_digest(model.parameters().weights()));
        let weights = weights::Metadata { format: FORMAT, structure, ..weights::metadata(graph, &learned, None) };
        let filled = training.data.filled_layers().into_iter().filter(|&id| graph.layers[id].role == Role::Visible);
        let base_rates =
            filled.map(|id| (format!("{}.base_rates", graph.layers[id].name), training.data.base_rates(graph, id)));
        let metadata = Metadata { weights, fingerprint, ..Metadata::default() };
        Self { file, metadata, base_rates: base_rates.collect(), began, due: began + MIN_INTERVAL }
    }
}

impl Checkpointer for Checkpoints<'_> {
    fn chains(&mut self, step: &str, plan: &mut Plan) -> Option<Box<dyn ChainStore>> {
        let is_resuming = self.manifest.context.is_resuming;
        let (file, unusable) = ChainFile::open(self.file(step), &self.claim.fingerprint, plan, is_resuming);
        unusable.iter().for_each(|reason| self.warn_of_fresh_start(step, reason));
        self.resumed_seconds += file.elapsed().as_secs_f64();
        Some(Box::new(file))
    }
}

impl CheckpointStore<Diagnostic> for Checkpoints<'_> {
    fn begin(&mut self, name: &str, model: &Model, training: &Training) -> Result<Option<Checkpoint>, Diagnostic> {
        let inputs = fingerprint::of_inputs(self.compiled.seed, model, training);
        let mut fingerprint = inputs.clone();
        fingerprint.extend(fingerprint::of_settings(model, training, self.backprop(name)));
        let job = Job::new(self.file(name), fingerprint, model, training);
        let stored = if self.manifest.context.is_resuming { self.stored(name, &job, &inputs)? } else { None };
        let job = self.job.insert(job);
        let Some((tensors, stored)) = stored else { return Ok(None) };
        job.metadata.seconds = stored.seconds;
        self.resumed_seconds += stored.seconds;
        let narrowed = |tensor: Tensor| tensor.values.into_iter().map(|value| value as f32).collect();
        let arrays = tensors.into_iter().map(|(name, tensor)| (name, narrowed(tensor))).collect();
        Ok(Some(Checkpoint { snapshot: Snapshot { updates: stored.updates, arrays }, curve: stored.curve }))
    }

    fn is_due(&self) -> bool {
        self.job.as_ref().is_some_and(|job| Instant::now() >= job.due)
    }

    fn take_resumed_seconds(&mut self) -> f64 {
        std::mem::take(&mut self.resumed_seconds)
    }

    fn save(&mut self, take: &mut dyn FnMut() -> Checkpoint) -> Result<(), Diagnostic> {
        let (began, job) = (Instant::now(), self.job.as_mut().expect("a job begins before it saves"));
        let Checkpoint { snapshot, curve } = take();
        let seconds = job.metadata.seconds + job.began.elapsed().as_secs_f64();
        let metadata = Metadata { updates: snapshot.updates, curve, seconds, ..job.metadata.clone() };
        let tensor = |values: &[f32]| Tensor::floats(vec![values.len()], values.iter().map(|&value| value.into()));
        let arrays = snapshot.arrays.iter().chain(&job.base_rates);
        let tensors = arrays.map(|(name, values)| (name.clone(), tensor(values))).collect();
        job.file.write(|out| out.write_all(&tensors::write(&tensors, serde_json::json!(metadata))))?;
        self.stale.drain(..).filter(|name| **name != job.file.name).try_for_each(|name| self.manifest.remove(name))?;
        job.due = Instant::now() + MIN_INTERVAL.max(20 * began.elapsed());
        Ok(())
    }
}
