//! The checkpoints of a run's steps. That of a `learn` step stays when the step is done, so that resuming skips it.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ebmc_algorithms::learn::{Checkpoint, CheckpointStore, Epoch, Snapshot};
use ebmc_algorithms::plan::Plan;
use ebmc_algorithms::sample::ChainStore;
use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::graph::{Action, Backprop, Role, Simulation, Training};
use ebmc_core::model::{Learned, Model};
use serde::{Deserialize, Serialize};

use super::chains::{ChainFile, stored_choices};
use super::checkpoint_file::CheckpointFile;
use super::claim::Claim;
use super::encoding::{Notes, Saved};
use super::fingerprint::{Fingerprint, Part};
use super::folder::Folder;
use super::manifest::Manifest;
use super::names::TRAINING_CHECKPOINT;
use crate::run::{Checkpointer, Compiled, Spec, StoredChoices, weights};

/// The time between saves. It is longer if saving would otherwise take over a twentieth of the run.
const MIN_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Default, Serialize, Deserialize)]
struct TrainingNotes {
    /// It includes the format.
    #[serde(flatten)]
    weights: weights::Metadata,
    updates: usize,
    curve: Vec<Epoch>,
    /// The time spent on those updates, over all the runs.
    #[serde(default)]
    seconds: f64,
}

impl Notes for TrainingNotes {
    const FORMAT: u64 = weights::CHECKPOINT_FORMAT;
    const ELEMENT: (&str, usize) = ("F32", 4);
}

pub struct Checkpoints<'c> {
    manifest: Arc<Manifest>,
    claim: &'c Claim,
    spec: &'c Spec,
    compiled: &'c Compiled,
    /// Takes a step's name and a warning.
    warn: &'c (dyn Fn(&str, &str) + Sync),
    /// The checkpoints of an earlier run. They are removed at the first save, so that `--resume` never meets a mixture.
    stale: Vec<&'c String>,
    resumed_seconds: f64,
    job: Option<TrainingFile>,
}

/// The checkpoint of the job that is being trained: a step, or a stage of one.
struct TrainingFile {
    file: CheckpointFile,
    fingerprint: Fingerprint,
    notes: TrainingNotes,
    base_rates: Vec<(String, Vec<f32>)>,
    began: Instant,
    due: Instant,
}

/// The fingerprints that a job's checkpoint may have.
struct Expected {
    inputs: Fingerprint,
    given: Fingerprint,
    /// A run that began without damping goes on without it.
    undamped: Fingerprint,
}

impl Expected {
    fn like(&self, stored: &Fingerprint) -> &Fingerprint {
        if stored.has(Part::Damping) { &self.given } else { &self.undamped }
    }
}

impl<'c> Checkpoints<'c> {
    pub fn new(
        folder: &'c Folder,
        spec: &'c Spec,
        compiled: &'c Compiled,
        warn: &'c (dyn Fn(&str, &str) + Sync),
    ) -> Self {
        let manifest = folder.home.clone();
        let claim = &folder.claim;
        let learning = claim.outputs.steps.iter().filter(|step| step.is_learning && !manifest.safeguards.is_resuming);
        let stale = learning.flat_map(|step| step.checkpoint_files()).collect();
        Self { manifest, claim, spec, compiled, warn, stale, resumed_seconds: 0.0, job: None }
    }

    fn file(&self, job: &str) -> CheckpointFile {
        let name = self.claim.outputs.checkpoint_of(job).expect("the outputs list every job").into();
        CheckpointFile { manifest: self.manifest.clone(), name, model: self.claim.model.clone() }
    }

    fn warn_of_fresh_start(&self, job: &str, reason: &str) {
        (self.warn)(job, &format!("it starts afresh, since its checkpoint cannot be used: {reason}"));
    }

    /// What the file holds, unless it is of a job that differs from this one.
    fn read_matching(&self, path: &Path, expected: &Expected) -> Result<Option<Saved<TrainingNotes>>, Diagnostic> {
        let unusable = |reason| {
            let help = "add `--discard` to train that step afresh";
            Diagnostic::new(Code::File, None, format!("{}: {reason}", path.display()), help)
        };
        let Some(stored) = Saved::<TrainingNotes>::read(path).map_err(unusable)? else { return Ok(None) };
        let differences = if stored.notes.weights.format == 1 {
            expected.inputs.clone().and_spec(self.spec, self.compiled).differences(&stored.fingerprint)
        } else {
            expected.like(&stored.fingerprint).differences(&stored.fingerprint)
        };
        let Some(differences) = differences else { return Ok(Some(stored)) };
        let message = format!("{} is from another run, which differs in {differences}", path.display());
        let help = "resume with the same spec and flags, or add `--discard` to train that step afresh";
        Err(Diagnostic::new(Code::File, None, message, help))
    }

    /// What `--resume` goes on from, if anything.
    fn stored(
        &self,
        name: &str,
        job: &TrainingFile,
        expected: &Expected,
    ) -> Result<Option<Saved<TrainingNotes>>, Diagnostic> {
        match self.read_matching(&job.file.path(), expected) {
            Ok(Some(stored)) => job.file.keep().map(|()| Some(stored)),
            Ok(None) => {
                // Earlier releases named a stage's folder after its layer, even if another layer differed only in case.
                let former = self.manifest.path(name).join(TRAINING_CHECKPOINT);
                Ok(self.read_matching(&former, expected).unwrap_or(None))
            }
            Err(refusal) if self.manifest.safeguards.is_discarding => {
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

fn to_bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn to_floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

impl TrainingFile {
    fn new(file: CheckpointFile, fingerprint: Fingerprint, model: &Model, training: &Training) -> Self {
        let graph = model.graph();
        let began = Instant::now();
        let learned = Learned { scaling: training.data.scaling(), ..Learned::empty(graph) };
        let structure = Some(weights::structure_digest(model.parameters().weights()));
        let weights = weights::Metadata { structure, ..weights::metadata(graph, &learned, None) };
        let filled = training
            .data
            .filled_layers()
            .into_iter()
            .filter(|&id| graph.layers[id].role == Role::Visible && graph.layers[id].kind.suits_pairs());
        let base_rates =
            filled.map(|id| (format!("{}.base_rates", graph.layers[id].name), training.data.base_rates(graph, id)));
        let notes = TrainingNotes { weights, ..TrainingNotes::default() };
        Self { file, fingerprint, notes, base_rates: base_rates.collect(), began, due: began + MIN_INTERVAL }
    }
}

impl Checkpointer for Checkpoints<'_> {
    fn stored_choices(&mut self, step: &str) -> Option<StoredChoices> {
        let is_resuming = self.manifest.safeguards.is_resuming;
        if is_resuming { stored_choices(&self.file(step).path(), &self.claim.fingerprint) } else { None }
    }

    fn chains(&mut self, step: &str, simulation: &Simulation, plan: &mut Plan) -> Option<Box<dyn ChainStore>> {
        let is_resuming = self.manifest.safeguards.is_resuming;
        let (file, unusable) = ChainFile::open(self.file(step), &self.claim.fingerprint, simulation, plan, is_resuming);
        unusable.iter().for_each(|reason| self.warn_of_fresh_start(step, reason));
        self.resumed_seconds += file.elapsed().as_secs_f64();
        Some(Box::new(file))
    }
}

impl CheckpointStore<Diagnostic> for Checkpoints<'_> {
    fn begin(&mut self, name: &str, model: &Model, training: &Training) -> Result<Option<Checkpoint>, Diagnostic> {
        let inputs = Fingerprint::of_training_inputs(self.compiled.seed, model, training);
        let [given, undamped] =
            [training, &training.undamped()].map(|it| inputs.clone().and_settings(model, it, self.backprop(name)));
        let expected = Expected { inputs, given, undamped };
        let job = TrainingFile::new(self.file(name), expected.given.clone(), model, training);
        let stored = if self.manifest.safeguards.is_resuming { self.stored(name, &job, &expected)? } else { None };
        let job = self.job.insert(job);
        let Some(Saved { fingerprint, notes, arrays }) = stored else { return Ok(None) };
        job.fingerprint = expected.like(&fingerprint).clone();
        job.notes.seconds = notes.seconds;
        self.resumed_seconds += notes.seconds;
        let arrays = arrays.into_iter().map(|(name, bytes)| (name, to_floats(&bytes))).collect();
        Ok(Some(Checkpoint { snapshot: Snapshot { updates: notes.updates, arrays }, curve: notes.curve }))
    }

    fn is_due(&self) -> bool {
        self.job.as_ref().is_some_and(|job| Instant::now() >= job.due)
    }

    fn take_resumed_seconds(&mut self) -> f64 {
        std::mem::take(&mut self.resumed_seconds)
    }

    fn save(&mut self, take: &mut dyn FnMut() -> Checkpoint) -> Result<(), Diagnostic> {
        let began = Instant::now();
        let job = self.job.as_mut().expect("a job begins before it saves");
        let Checkpoint { snapshot, curve } = take();
        let seconds = job.notes.seconds + job.began.elapsed().as_secs_f64();
        let arrays = snapshot.arrays.iter().chain(&job.base_rates);
        let saved = Saved {
            fingerprint: job.fingerprint.clone(),
            notes: TrainingNotes { updates: snapshot.updates, curve, seconds, ..job.notes.clone() },
            arrays: arrays.map(|(name, values)| (name.clone(), to_bytes(values))).collect(),
        };
        job.file.write(|out| saved.write(out))?;
        self.stale.drain(..).filter(|name| **name != job.file.name).try_for_each(|name| self.manifest.remove(name))?;
        job.due = Instant::now() + MIN_INTERVAL.max(20 * began.elapsed());
        Ok(())
    }
}
