//! Each `learn` step's `checkpoint.safetensors`. It stays when the step is done, so that resuming skips the step.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::folder::Folder;
use crate::check::ParamValue;
use crate::data::DataError;
use crate::diagnostic::{Code, Diagnostic};
use crate::formats::tensors::{self, Tensor};
use crate::formats::{hex, read_bytes};
use crate::graph::{Action, Examples, Graph, Training};
use crate::learn::{Checkpoint, CheckpointStore, Epoch, Snapshot};
use crate::model::PairModel;
use crate::run::{Compiled, Spec, weights};

const FILE: &str = "checkpoint.safetensors";
const FORMAT: u64 = 1;

/// The time between saves. It is longer if saving would otherwise take over a twentieth of the run.
const MIN_INTERVAL: Duration = Duration::from_secs(2);

/// Everything that the training depends on. Each key is how an error message names that part.
type Fingerprint = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
struct Metadata {
    format: u64,
    updates: usize,
    curve: Vec<Epoch>,
    #[serde(rename = "origin")]
    fingerprint: Fingerprint,
}

pub struct Checkpoints<'f> {
    folder: &'f Folder,
    is_resuming: bool,
    fingerprint: Fingerprint,
    step: String,
    due: Instant,
}

impl<'f> Checkpoints<'f> {
    /// A fresh run removes the checkpoints of an earlier one, so that a later `--resume` cannot use them.
    pub fn new(folder: &'f Folder, spec: &Spec, compiled: &Compiled, is_resuming: bool) -> Self {
        let mut fingerprint = Fingerprint::from([
            ("the spec's text".into(), hex(Sha256::digest(&spec.text))),
            ("the seed".into(), compiled.seed.to_string()),
        ]);
        // Strings are paths, which may move. The data that they lead to is compared instead.
        for param in compiled.params.iter().filter(|param| !matches!(param.value, ParamValue::Text(_))) {
            fingerprint.insert(format!("the parameter `{}`", param.name), serde_json::json!(param.value).to_string());
        }
        let folders =
            compiled.steps.iter().flat_map(|planned| match (&planned.step.action, folder.path(&planned.step.name)) {
                (Action::Layerwise(layerwise), step) => {
                    layerwise.stages.iter().map(|stage| step.join(stage.name())).collect()
                }
                (_, step) => vec![step],
            });
        for path in folders.filter(|_| !is_resuming).map(|folder| folder.join(FILE)) {
            if path.is_file() && read(&path).is_ok() {
                // If it cannot be removed, saving over it will fail with the reason.
                let _ = std::fs::remove_file(path);
            }
        }
        Self { folder, is_resuming, fingerprint, step: String::new(), due: Instant::now() }
    }
}

fn read(path: &std::path::Path) -> Result<(Checkpoint, Fingerprint), DataError> {
    let (tensors, metadata) =
        tensors::read(&read_bytes(path, usize::MAX - 1)?, FORMAT).map_err(|error| error.within(path.display()))?;
    let not_ours = |_| DataError::new(format!("{} is not a checkpoint", path.display()), "run without `--resume`");
    let Metadata { updates, curve, fingerprint, .. } = serde_json::from_value(metadata).map_err(not_ours)?;
    let arrays =
        tensors.into_iter().map(|(name, tensor)| (name, tensor.values.into_iter().map(|value| value as f32).collect()));
    Ok((Checkpoint { snapshot: Snapshot { updates, arrays: arrays.collect() }, curve }, fingerprint))
}

fn digest(graph: &Graph, data: &Examples) -> String {
    let (mut hash, mut cells) = (Sha256::new(), vec![0.0; graph.slots()]);
    for row in 0..data.count {
        for layer in data.filled_layers() {
            let cells = &mut cells[..graph.layers[layer].width()];
            data.read(graph, layer, row, cells);
            hash.update(cells.iter().map(|cell| cell.to_le_bytes()).collect::<Vec<_>>().as_flattened());
        }
    }
    data.classes.iter().flat_map(|classes| classes.iter()).for_each(|class| hash.update(class.to_le_bytes()));
    hex(hash.finalize())
}

impl CheckpointStore<Diagnostic> for Checkpoints<'_> {
    fn begin(&mut self, step: &str, model: &PairModel, training: &Training) -> Result<Option<Checkpoint>, Diagnostic> {
        self.fingerprint.extend([
            ("the training data".into(), digest(&model.graph, &training.data)),
            (
                "the validation data".into(),
                training.validation.as_ref().map(|rows| digest(&model.graph, rows)).unwrap_or_default(),
            ),
            ("the weights that the step starts from".into(), weights::digest(model)),
        ]);
        (self.step, self.due) = (step.into(), Instant::now() + MIN_INTERVAL);
        let path = self.folder.path(step).join(FILE);
        if !self.is_resuming || !path.exists() {
            return Ok(None);
        }
        let (checkpoint, fingerprint) = read(&path).map_err(crate::run::file_error)?;
        let differences = self.fingerprint.iter().filter_map(|(part, now)| match fingerprint.get(part) {
            Some(then) if then == now => None,
            Some(then) if then.len().max(now.len()) < 32 => Some(format!("{part} (then {then}, now {now})")),
            _ => Some(part.clone()),
        });
        match differences.collect::<Vec<_>>().join(", ") {
            differences if differences.is_empty() => Ok(Some(checkpoint)),
            differences => Err(Diagnostic::new(
                Code::File,
                None,
                format!("{} is from another run, which differs in {differences}", path.display()),
                "resume with the same spec and flags, or start afresh without `--resume`",
            )),
        }
    }

    fn is_due(&self) -> bool {
        Instant::now() >= self.due
    }

    fn save(&mut self, take: &mut dyn FnMut() -> Checkpoint) -> Result<(), Diagnostic> {
        let began = Instant::now();
        let Checkpoint { snapshot, curve } = take();
        let metadata =
            Metadata { format: FORMAT, updates: snapshot.updates, curve, fingerprint: self.fingerprint.clone() };
        let tensor = |values: &[f32]| Tensor::floats(vec![values.len()], values.iter().map(|&value| value.into()));
        let tensors = snapshot.arrays.iter().map(|(name, values)| (name.clone(), tensor(values))).collect();
        let bytes = tensors::write(&tensors, &serde_json::json!(metadata));
        self.folder.write(&format!("{}/{FILE}", self.step), |out| out.write_all(&bytes))?;
        self.due = Instant::now() + MIN_INTERVAL.max(20 * began.elapsed());
        Ok(())
    }
}
