//! How a spec is compiled.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ebmc_language::check::Override;

use super::data::Data;
use super::error::Error;
use super::weights::Weights;
use crate::out::names::weights_file;
use crate::run::Request;
use crate::run::weights::WeightsSource;

/// The choices that the command line makes with flags.
#[derive(Clone, Debug, Default)]
pub struct Options {
    request: Request,
    /// Weights that were given and cannot be used.
    refusal: Option<Error>,
    pub(super) path: Option<PathBuf>,
    folder: PathBuf,
}

impl Options {
    /// Sets the seed of every random choice. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.request.seed = seed;
        self
    }

    /// Sets the seed of what the declarations draw, such as random weights, and leaves the steps to `seed`.
    pub fn disorder(mut self, seed: u64) -> Self {
        self.request.disorder = Some(seed);
        self
    }

    /// Overrides a `param`, as `--set name=value` does.
    pub fn set(mut self, name: &str, value: impl fmt::Display) -> Self {
        let origin = "the caller".into();
        self.request.overrides.push(Override { origin, ..Override::typed(name, &value.to_string()) });
        self
    }

    /// Sets the number of threads, which changes no result unless the clock ends a step. The default is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.request.threads = Some(threads);
        self
    }

    /// Replaces the spec's `data` of this name, or defines it.
    pub fn data(mut self, name: &str, data: Data) -> Self {
        self.request.data.insert(name.into(), data.0);
        self
    }

    /// Of the `evaluate` and `simulate` steps, takes just those that are named by calls of this, as `--only` does.
    pub fn only(mut self, step: &str) -> Self {
        self.request.only.push(step.into());
        self
    }

    /// Starts from these weights. Training goes on from them, and other runs skip the `learn` steps.
    pub fn weights(mut self, weights: &Weights) -> Self {
        let named = weights.named().map(|named| WeightsSource::Given(Arc::new(named)));
        self.request.weights = named.clone().ok();
        self.refusal = named.err();
        self
    }

    /// The same for a file of weights, a checkpoint or the folder of a run, as `--weights` does.
    pub fn weights_file(mut self, path: impl AsRef<Path>) -> Self {
        self.request.weights = Some(WeightsSource::File(weights_file(path.as_ref())));
        self.refusal = None;
        self
    }

    /// Has [`Program::compile`](super::Program::compile) treat its text as the file at this path.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        self.path = Some(path.as_ref().into());
        self
    }

    /// Takes this folder for the working folder, from which the paths of the spec and of these options start.
    pub fn folder(mut self, folder: impl AsRef<Path>) -> Self {
        self.folder = folder.as_ref().into();
        self
    }

    /// It is absolute, since a program may read its files again after the process has changed its folder.
    pub(super) fn working_folder(&self) -> PathBuf {
        std::path::absolute(self.folder.join(".")).unwrap_or_else(|_| self.folder.clone())
    }

    pub(super) fn request(&self, folder: &Path) -> Result<Request, Error> {
        if let Some(refusal) = &self.refusal {
            return Err(refusal.clone());
        }
        let mut request = self.request.clone();
        request.overrides.iter_mut().for_each(|given| given.folder = folder.into());
        if let Some(WeightsSource::File(path)) = &mut request.weights {
            *path = folder.join(&path);
        }
        Ok(request)
    }
}
