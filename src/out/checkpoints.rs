//! Each `learn` step's `checkpoint.safetensors`. It stays when the step is done, so that resuming skips the step.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::chains::{self, ChainFile};
use super::fingerprint::{self, Fingerprint};
use super::folder::Folder;
use super::write::write_file;
use crate::data::DataError;
use crate::diagnostic::{Code, Diagnostic};
use crate::formats::read_bytes;
use crate::formats::tensors::{self, Tensor, Tensors};
use crate::graph::{Action, Backprop, Role, Training};
use crate::learn::{Checkpoint, CheckpointStore, Epoch, Snapshot};
use crate::model::{Learned, PairModel};
use crate::plan::Plan;
use crate::run::{Checkpointer, Compiled, Spec, file_error, weights};
use crate::sample::ChainStore;

const FILE: &str = "checkpoint.safetensors";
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
    folder: PathBuf,
    is_resuming: bool,
    compiled: &'c Compiled,
    spec_fingerprint: Fingerprint,
    /// What the chains of a `simulate` step depend on.
    run_fingerprint: Fingerprint,
    /// Takes a step's name and a warning.
    warn: &'c (dyn Fn(&str, &str) + Sync),
    /// The checkpoints of an earlier run. They are removed at the first save, so that `--resume` never meets a mixture.
    stale: Vec<PathBuf>,
    resumed_seconds: f64,
    job: Option<Job>,
}

/// What is being trained: a step, or a stage of one.
struct Job {
    path: PathBuf,
    metadata: Metadata,
    base_rates: Vec<(String, Vec<f32>)>,
    began: Instant,
    due: Instant,
}

impl<'c> Checkpoints<'c> {
    pub fn new(
        folder: &Folder,
        spec: &Spec,
        compiled: &'c Compiled,
        is_resuming: bool,
        mut run_fingerprint: Fingerprint,
        warn: &'c (dyn Fn(&str, &str) + Sync),
    ) -> Self {
        run_fingerprint.insert("the vector level".into(), compiled.machine.simd.name.into());
        let (stale, folder) = (if is_resuming { Vec::new() } else { paths(folder, compiled) }, folder.path(""));
        let spec_fingerprint = fingerprint::of_spec(spec, compiled);
        Self {
            folder,
            is_resuming,
            compiled,
            spec_fingerprint,
            run_fingerprint,
            warn,
            stale,
            resumed_seconds: 0.0,
            job: None,
        }
    }

    fn backprop(&self, job: &str) -> Option<&Backprop> {
        let step = self.compiled.steps.iter().find(|planned| job.split('/').next() == Some(&planned.step.name))?;
        if let Action::Backprop(backprop) = &step.step.action { Some(backprop) } else { None }
    }
}

/// Where the steps keep their checkpoints. These are never staged, so that `--resume` finds them.
pub fn paths(folder: &Folder, compiled: &Compiled) -> Vec<PathBuf> {
    let runs = |job: String, training: &Training| (0..training.restarts).map(move |run| Training::run_name(&job, run));
    let jobs = compiled.steps.iter().flat_map(|planned| match (&planned.step.action, &planned.step.name) {
        (Action::Layerwise(layerwise), step) => layerwise
            .stages
            .iter()
            .flat_map(|stage| runs(format!("{step}/{}", stage.name()), &stage.training))
            .collect(),
        (action, step) => {
            action.training().map_or(vec![step.clone()], |training| runs(step.clone(), training).collect())
        }
    });
    jobs.map(|job| folder.path(&job).join(FILE)).collect()
}

fn read(path: &Path) -> Result<(Tensors, Metadata), DataError> {
    let (tensors, metadata) =
        tensors::read(&read_bytes(path, usize::MAX - 1)?, FORMAT).map_err(|error| error.within(path.display()))?;
    let not_ours = |_| DataError::new(format!("{} is not a checkpoint", path.display()), "run without `--resume`");
    Ok((tensors, serde_json::from_value(metadata).map_err(not_ours)?))
}

impl Job {
    fn new(path: PathBuf, fingerprint: Fingerprint, model: &PairModel, training: &Training) -> Self {
        let (graph, began) = (&model.graph, Instant::now());
        let learned = Learned { scaling: training.data.scaling(), ..Learned::empty(graph) };
        let structure = Some(weights::structure_digest(model));
        let weights = weights::Metadata { format: FORMAT, structure, ..weights::metadata(graph, &learned, None) };
        let filled = training.data.filled_layers().into_iter().filter(|&id| graph.layers[id].role == Role::Visible);
        let base_rates =
            filled.map(|id| (format!("{}.base_rates", graph.layers[id].name), training.data.base_rates(graph, id)));
        let metadata = Metadata { weights, fingerprint, ..Metadata::default() };
        Self { path, metadata, base_rates: base_rates.collect(), began, due: began + MIN_INTERVAL }
    }
}

impl Checkpointer for Checkpoints<'_> {
    fn chains(&mut self, step: &str, plan: &mut Plan) -> Option<Box<dyn ChainStore>> {
        let path = self.folder.join(step).join(chains::FILE);
        let (file, unusable) = ChainFile::open(path, &self.run_fingerprint, plan, self.is_resuming);
        unusable.iter().for_each(|reason| {
            (self.warn)(step, &format!("it starts afresh, since its checkpoint cannot be used: {reason}"))
        });
        self.resumed_seconds += file.elapsed().as_secs_f64();
        Some(Box::new(file))
    }
}

impl CheckpointStore<Diagnostic> for Checkpoints<'_> {
    fn begin(&mut self, name: &str, model: &PairModel, training: &Training) -> Result<Option<Checkpoint>, Diagnostic> {
        let inputs = fingerprint::of_inputs(self.compiled.seed, model, training);
        let with_inputs = |more: Fingerprint| inputs.clone().into_iter().chain(more).collect::<Fingerprint>();
        let fingerprint = with_inputs(fingerprint::of_settings(model, training, self.backprop(name)));
        let job = self.job.insert(Job::new(self.folder.join(name).join(FILE), fingerprint, model, training));
        if !self.is_resuming || !job.path.exists() {
            return Ok(None);
        }
        let (tensors, stored) = read(&job.path).map_err(file_error)?;
        let now = if stored.weights.format == 1 {
            &with_inputs(self.spec_fingerprint.clone())
        } else {
            &job.metadata.fingerprint
        };
        let differences = fingerprint::differences(&stored.fingerprint, now).join(", ");
        if !differences.is_empty() {
            let message = format!("{} is from another run, which differs in {differences}", job.path.display());
            let help = "resume with the same spec and flags, or start afresh without `--resume`";
            return Err(Diagnostic::new(Code::File, None, message, help));
        }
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
        write_file(&job.path, |out| out.write_all(&tensors::write(&tensors, serde_json::json!(metadata))))?;
        for path in self.stale.drain(..).filter(|path| *path != job.path && path.is_file() && read(path).is_ok()) {
            // If it cannot be removed, saving over it will fail with the reason.
            let _ = std::fs::remove_file(path);
        }
        job.due = Instant::now() + MIN_INTERVAL.max(20 * began.elapsed());
        Ok(())
    }
}
