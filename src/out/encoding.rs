//! The one encoding of checkpoints: a safetensors file of flat arrays, with notes as JSON under the key `ebmc`.
//!
//! A file of weights has the same encoding, so a checkpoint of training can serve as one.
//!
//! The arrays of chains may fill much of the memory, so they are streamed from where they lie. The `safetensors` crate
//! cannot do that: it writes only to a buffer or to a path of its own, and every file here goes through a manifest.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use ebmc_language::formats::{hex, read_bytes};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::fingerprint::Fingerprint;
use super::migration;

const METADATA: &str = "__metadata__";
const ARRAYS_HASH: &str = "sha256";
const NOTES_HASH: &str = "notes_sha256";

pub type ByteArrays = BTreeMap<String, Vec<u8>>;

/// The content of a checkpoint.
#[derive(Serialize, Deserialize)]
pub struct Saved<N> {
    pub fingerprint: Fingerprint,
    #[serde(flatten)]
    pub notes: N,
    #[serde(skip)]
    pub arrays: ByteArrays,
}

/// What one kind of checkpoint records beside its fingerprint and its arrays.
pub trait Notes: Serialize + DeserializeOwned {
    const FORMAT: u64;
    /// The type of the arrays' elements, and the bytes of one.
    const ELEMENT: (&str, usize) = ("U8", 1);

    /// For a kind whose format 1 is CBOR.
    fn from_cbor(_bytes: &[u8]) -> Option<Saved<Self>> {
        None
    }
}

impl<N: Notes> Saved<N> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut notes = json!(self);
        notes["format"] = N::FORMAT.into();
        notes[ARRAYS_HASH] = hash_of_arrays(&self.arrays);
        notes[NOTES_HASH] = hash_of_notes(&notes);
        let mut header = json!({METADATA: {"ebmc": notes.to_string()}});
        let (dtype, width) = N::ELEMENT;
        let mut start = 0;
        for (name, bytes) in &self.arrays {
            let end = start + bytes.len();
            header[name] = json!({"dtype": dtype, "shape": [bytes.len() / width], "data_offsets": [start, end]});
            start = end;
        }
        let mut header = header.to_string().into_bytes();
        header.resize(header.len().next_multiple_of(8), b' ');
        out.write_all(&(header.len() as u64).to_le_bytes())?;
        out.write_all(&header)?;
        self.arrays.values().try_for_each(|bytes| out.write_all(bytes))
    }

    /// In any format up to the present one. `Ok(None)` if there is no such file. An error says why it cannot be used.
    pub fn read(path: &Path) -> Result<Option<Self>, String> {
        if !path.exists() {
            return Ok(None);
        }
        let bytes = read_bytes(path, usize::MAX - 1).map_err(|error| error.message)?;
        if migration::is_cbor(&bytes) {
            return Ok(Some(N::from_cbor(&bytes).ok_or("it is damaged")?));
        }
        let (mut notes, arrays) = split(&bytes).ok_or("it is not a whole safetensors file")?;
        if notes["format"].as_u64() > Some(N::FORMAT) {
            return Err(format!("it has format {}, and this ebmc reads up to {}", notes["format"], N::FORMAT));
        }
        // Earlier formats lack one hash or both.
        let notes_hash = notes.as_object_mut().and_then(|notes| notes.shift_remove(NOTES_HASH));
        if notes_hash.is_some_and(|stored| stored != hash_of_notes(&notes)) {
            return Err("it is damaged: its notes do not match their SHA-256".into());
        }
        if notes.get(ARRAYS_HASH).is_some_and(|stored| *stored != hash_of_arrays(&arrays)) {
            return Err("it is damaged: its tensors do not match their SHA-256".into());
        }
        migration::add_fingerprint(&mut notes);
        let saved = serde_json::from_value(notes).map_err(|_| "it is not a checkpoint")?;
        Ok(Some(Self { arrays, ..saved }))
    }
}

/// A file's notes and arrays.
fn split(bytes: &[u8]) -> Option<(Value, ByteArrays)> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (header, data) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    let mut header: Map<String, Value> = serde_json::from_slice(header).ok()?;
    let notes = serde_json::from_str(header.remove(METADATA)?["ebmc"].as_str()?).ok()?;
    let mut arrays = ByteArrays::new();
    for (name, tensor) in header {
        let [start, end] = <[usize; 2]>::deserialize(&tensor["data_offsets"]).ok()?;
        arrays.insert(name, data.get(start..end)?.into());
    }
    Some((notes, arrays))
}

/// Of their bytes, in the order of their names.
fn hash_of_arrays(arrays: &ByteArrays) -> Value {
    hex(arrays.values().fold(Sha256::new(), Sha256::chain_update).finalize()).into()
}

fn hash_of_notes(notes: &Value) -> Value {
    hex(Sha256::digest(notes.to_string())).into()
}
