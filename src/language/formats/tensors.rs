//! Named arrays in a safetensors file, with ebmc's own metadata as JSON under one key.

use std::collections::BTreeMap;

use ebmc_core::data::DataError;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::hex;

/// One key, since several would be written in an order that varies.
const METADATA_KEY: &str = "ebmc";

/// The key, within that JSON, of the hash of the tensors.
const HASH_KEY: &str = "sha256";

#[derive(Debug)]
pub struct Tensor {
    pub shape: Vec<usize>,
    /// Row-major.
    pub values: Vec<f64>,
    /// Stored as i32 rather than f32.
    pub is_index: bool,
}

impl Tensor {
    pub fn floats(shape: Vec<usize>, values: impl IntoIterator<Item = f64>) -> Self {
        Self { shape, values: values.into_iter().collect(), is_index: false }
    }
}

pub type Tensors = BTreeMap<String, Tensor>;

/// The SHA-256 of the tensors' bytes, in the order of their names.
fn hash<'b>(tensors: impl Iterator<Item = &'b [u8]>) -> String {
    hex(tensors.fold(Sha256::new(), Sha256::chain_update).finalize())
}

pub fn write(tensors: &Tensors, mut metadata: Value) -> Vec<u8> {
    let encode = |tensor: &Tensor| -> Vec<u8> {
        let bytes =
            |&value: &f64| if tensor.is_index { (value as i32).to_le_bytes() } else { (value as f32).to_le_bytes() };
        tensor.values.iter().flat_map(bytes).collect()
    };
    let encoded: Vec<Vec<u8>> = tensors.values().map(encode).collect();
    metadata[HASH_KEY] = hash(encoded.iter().map(Vec::as_slice)).into();
    let views = tensors.iter().zip(&encoded).map(|((name, tensor), bytes)| {
        let kind = if tensor.is_index { Dtype::I32 } else { Dtype::F32 };
        (name, TensorView::new(kind, tensor.shape.clone(), bytes).expect("a tensor fills its shape"))
    });
    safetensors::serialize(views, Some([(METADATA_KEY.into(), metadata.to_string())].into()))
        .expect("names are distinct")
}

/// The metadata is `null` in a file from elsewhere. `max_format` is the latest format that the caller can read.
pub fn read(bytes: &[u8], max_format: u64) -> Result<(Tensors, Value), DataError> {
    let damaged = |cause: &dyn std::fmt::Display| {
        DataError::new(format!("it is not a whole safetensors file ({cause})"), "give a file that `--out` wrote")
    };
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(|error| damaged(&error))?;
    let metadata = header.metadata().as_ref().and_then(|metadata| metadata.get(METADATA_KEY));
    let metadata: Value =
        serde_json::from_str(metadata.map_or("null", String::as_str)).map_err(|error| damaged(&error))?;
    require_format(&metadata, max_format)?;
    fn decode<const N: usize>(bytes: &[u8], value: impl Fn([u8; N]) -> f64) -> Vec<f64> {
        bytes.as_chunks().0.iter().map(|&bytes| value(bytes)).collect()
    }
    let file = SafeTensors::deserialize(bytes).map_err(|error| damaged(&error))?;
    let views: BTreeMap<&str, TensorView> = file.iter().collect();
    if metadata.get(HASH_KEY).is_some_and(|stored| *stored != hash(views.values().map(TensorView::data))) {
        return Err(DataError::new(
            "its tensors have changed since ebmc wrote them: they do not match their SHA-256",
            "use an intact copy or, if you changed them on purpose, remove `sha256` from the file's `ebmc` metadata",
        ));
    }
    let mut tensors = Tensors::new();
    for (name, view) in views {
        let values = match view.dtype() {
            Dtype::F32 => decode(view.data(), |bytes| f32::from_le_bytes(bytes).into()),
            Dtype::F64 => decode(view.data(), f64::from_le_bytes),
            Dtype::I32 => decode(view.data(), |bytes| i32::from_le_bytes(bytes).into()),
            Dtype::I64 => decode(view.data(), |bytes| i64::from_le_bytes(bytes) as f64),
            other => return Err(DataError::new(format!("`{name}` has the type {other}"), "save it as float32")),
        };
        require_finite(name, &values)?;
        let is_index = view.dtype() == Dtype::I32;
        tensors.insert(name.into(), Tensor { shape: view.shape().into(), values, is_index });
    }
    Ok((tensors, metadata))
}

pub fn require_format(metadata: &Value, max_format: u64) -> Result<(), DataError> {
    if metadata["format"].as_u64() <= Some(max_format) {
        return Ok(());
    }
    let message = format!("it has format {}, and this ebmc reads up to {max_format}", metadata["format"]);
    Err(DataError::new(message, "use a newer ebmc"))
}

pub fn require_finite(name: &str, values: &[f64]) -> Result<(), DataError> {
    if values.iter().all(|value| value.abs() <= f32::MAX.into()) {
        return Ok(());
    }
    Err(DataError::new(format!("`{name}` holds a value that is not finite"), "give weights that fit in float32"))
}
