//! Weights in memory.

use std::collections::BTreeMap;
use std::path::Path;

use ebmc_core::data::DataError;
use ebmc_language::formats::Files;
use ebmc_language::formats::tensors::Tensor;
use serde_json::{Map, Value};

use super::array::{Array, Elements};
use super::error::Error;
use crate::out::write_file;
use crate::run::weights::{FORMAT, NamedWeights};

/// What a `weights.safetensors` holds.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Weights {
    pub arrays: BTreeMap<String, Array>,
    /// The JSON that describes the layers, labels and scaling. It is empty for weights from another tool.
    pub metadata: String,
}

impl Weights {
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        NamedWeights::read(path.as_ref(), &Files::default()).map(Self::new).map_err(Error::of_data)
    }

    /// Writes a file for `--weights`, in f32.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let bytes = self.named()?.to_bytes();
        write_file(path.as_ref(), |out| out.write_all(&bytes)).map_err(Error::outside_spec)
    }

    pub(super) fn new(NamedWeights { tensors, metadata }: NamedWeights) -> Self {
        let array = |Tensor { shape, values, is_index }| {
            let elements = if is_index {
                Elements::I32(values.iter().map(|&value| value as i32).collect())
            } else {
                Elements::F32(values.iter().map(|&value| value as f32).collect())
            };
            Array { shape, elements }
        };
        Self {
            arrays: tensors.into_iter().map(|(name, tensor)| (name, array(tensor))).collect(),
            metadata: if metadata.is_null() { String::new() } else { metadata.to_string() },
        }
    }

    pub(super) fn named(&self) -> Result<NamedWeights, Error> {
        let tensor = |(name, array): (&String, &Array)| {
            let values = array.to_f64();
            let shape = array.shape.clone();
            if shape.iter().try_fold(1usize, |count, &length| count.checked_mul(length)) != Some(values.len()) {
                let message = format!("`{name}` does not fill its shape {shape:?}");
                return Err(DataError::new(message, "give one value for each cell"));
            }
            Ok((name.clone(), Tensor { shape, values, is_index: matches!(array.elements, Elements::I32(_)) }))
        };
        let named = || {
            let text = if self.metadata.is_empty() { "{}" } else { &self.metadata };
            let damaged = |error| DataError::new(format!("their metadata is damaged ({error})"), "leave it empty");
            let mut metadata: Map<String, Value> = serde_json::from_str(text).map_err(damaged)?;
            metadata.entry("format").or_insert(FORMAT.into());
            NamedWeights::new(self.arrays.iter().map(tensor).collect::<Result<_, _>>()?, metadata.into())
        };
        named().map_err(|error| Error::of_data(error.within("the given weights")))
    }
}
