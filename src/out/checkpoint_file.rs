//! The place of one job's checkpoint.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use ebmc_core::diagnostic::Diagnostic;

use super::manifest::{Entry, Manifest};
use super::write::write_error;

pub struct CheckpointFile {
    pub manifest: Arc<Manifest>,
    /// Its path within the folder.
    pub name: String,
    pub model: String,
}

impl CheckpointFile {
    pub fn path(&self) -> PathBuf {
        self.manifest.path(&self.name)
    }

    pub fn write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
        self.manifest.write(&self.name, &self.model, content)
    }

    /// Records that this run has resumed it, so that it is not stale even if it is never saved again.
    pub fn keep(&self) -> Result<(), Diagnostic> {
        let Some(entry) = self.manifest.entry(&self.name) else { return Ok(()) };
        self.manifest
            .add(Entry { model: self.model.clone(), ..entry })
            .map_err(|error| write_error(&self.path(), &error))
    }
}
