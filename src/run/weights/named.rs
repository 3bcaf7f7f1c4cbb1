//! What a file of weights holds, and where a run takes it from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ebmc_core::data::DataError;
use ebmc_core::limits::FILE_BYTES;
use ebmc_language::formats::Files;
use ebmc_language::formats::tensors::{self, Tensors};
use serde_json::Value;

use super::format::FORMAT;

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
        tensors::require_format(&metadata, FORMAT)?;
        tensors.iter().try_for_each(|(name, tensor)| tensors::require_finite(name, &tensor.values))?;
        Ok(Self { tensors, metadata })
    }

    pub fn read(path: &Path, files: &Files) -> Result<Self, DataError> {
        if path.is_dir() {
            let help = "give the `weights.safetensors` that `--out` wrote";
            return Err(DataError::new(format!("{} is a folder", path.display()), help));
        }
        let (tensors, metadata) = tensors::read(&files.unpacked(path, 8 * FILE_BYTES)?, FORMAT)
            .map_err(|error| error.within(path.display()))?;
        Ok(Self { tensors, metadata })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        tensors::write(&self.tensors, self.metadata.clone())
    }
}
