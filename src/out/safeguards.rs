//! What a command must not harm, in any folder that it writes: a run's own, or a scan's and those of its points.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ebmc_language::formats::Stamps;

use super::checksum::Checksum;
use crate::run::weights::WeightsSource;
use crate::run::{Request, Spec};

pub struct Safeguards {
    pub(super) is_resuming: bool,
    /// Whether it may drop what an unfinished run has left.
    pub(super) is_discarding: bool,
    /// The canonical paths of the files that the command reads.
    inputs: BTreeSet<PathBuf>,
    /// That of the weights that it starts from, as a file holds them.
    pub(super) weights: Option<Checksum>,
    pub(super) weights_file: Option<PathBuf>,
    /// Under `--watch`, they must ignore what is written, or a run that reads its `run.toml` would start itself again.
    pub(super) stamps: Option<Arc<Stamps>>,
    /// Each file of the user's that was in the way, and its new name.
    renamed: Mutex<Vec<(PathBuf, String)>>,
}

impl Safeguards {
    /// Every run of the request must have been compiled, so that all its inputs are known.
    pub fn new(spec: &Spec, request: &Request) -> Self {
        let mut inputs: Vec<PathBuf> = spec.inputs().into_keys().collect();
        if spec.generated_name().is_some() {
            let own = spec.path.canonicalize().ok();
            inputs.retain(|path| Some(path) != own.as_ref());
        }
        inputs.extend(request.params_file.clone());
        let (weights, weights_file) = match &request.weights {
            Some(WeightsSource::File(path)) => (Checksum::of_file(path), path.canonicalize().ok()),
            Some(WeightsSource::Given(weights)) => (Some(Checksum::of_bytes(&weights.to_bytes())), None),
            None => (None, None),
        };
        Self {
            is_resuming: request.is_resuming,
            is_discarding: request.is_discarding,
            inputs: inputs.into_iter().filter_map(|path| path.canonicalize().ok()).collect(),
            weights,
            weights_file,
            stamps: spec.stamps(),
            renamed: Mutex::default(),
        }
    }

    pub(super) fn is_input(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.inputs.contains(&path))
    }

    pub(super) fn note_renaming(&self, path: &Path, backup: String) {
        self.renamed.lock().unwrap_or_else(PoisonError::into_inner).push((path.into(), backup));
    }

    /// Those since the last call.
    pub fn take_renamed(&self) -> Vec<(PathBuf, String)> {
        std::mem::take(&mut self.renamed.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
