//! What a file of weights holds, and where a run takes it from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ebmc_core::data::DataError;
use ebmc_core::limits::FILE_BYTES;
use ebmc_language::formats::Files;
use ebmc_language::formats::tensors::{self, Tensors};
use serde_json::Value;

use super::format::{CHECKPOINT_FORMAT, FORMAT, is_checkpoint};

#[derive(Debug)]
pub struct NamedWeights {
    pub tensors: Tensors,
    /// `null` for weights from another tool.
    pub metadata: Value,
}

#[derive(Clone, Debug)]
pub enum WeightsSource {
    File(PathBuf),
    Given(Arc<NamedWeights>),
}

impl NamedWeights {
    pub fn new(tensors: Tensors, metadata: Value) -> Result<Self, DataError> {
        require_known_format(&metadata)?;
        tensors.iter().try_for_each(|(name, tensor)| tensors::require_finite(name, &tensor.values))?;
        Ok(Self { tensors, metadata })
    }

    pub fn read(path: &Path, files: &Files) -> Result<Self, DataError> {
        if path.is_dir() {
            let help = "give the `weights.safetensors` that `--out` wrote";
            return Err(DataError::new(format!("{} is a folder", path.display()), help));
        }
        let bytes = files.unpacked(path, 8 * FILE_BYTES)?;
        let in_file = |error: DataError| error.within(path.display());
        let (tensors, metadata) = tensors::read(&bytes, CHECKPOINT_FORMAT).map_err(in_file)?;
        require_known_format(&metadata).map_err(in_file)?;
        Ok(Self { tensors, metadata })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        tensors::write(&self.tensors, self.metadata.clone())
    }

    /// As a file of an early format, so that a new format number changes no stored fingerprint.
    pub fn fingerprinted_bytes(&self) -> Vec<u8> {
        let mut metadata = self.metadata.clone();
        if !is_checkpoint(&metadata) {
            metadata["format"] = if metadata.get("stored_by").is_none() { 1 } else { 2 }.into();
        }
        tensors::write(&self.tensors, metadata)
    }
}

fn require_known_format(metadata: &Value) -> Result<(), DataError> {
    tensors::require_format(metadata, if is_checkpoint(metadata) { CHECKPOINT_FORMAT } else { FORMAT })
}
