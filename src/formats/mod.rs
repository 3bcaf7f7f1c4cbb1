//! Files: one format in each module, and the [`Source`] that reads them from disk.

mod cell;
mod gset;
pub mod npy;
mod patterns;
mod records;
pub mod run_file;
mod table;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::data::{DataError, Dataset, EdgeList, FileFormat, GraphFormat, Source};
use crate::limits::FILE_BYTES;
use crate::wording;

/// Reads from disk, and may remember what it read.
#[derive(Default)]
pub struct Files {
    hashes: Option<RefCell<BTreeMap<PathBuf, String>>>,
}

impl Files {
    pub fn new(is_hashing: bool) -> Self {
        Self { hashes: is_hashing.then(RefCell::default) }
    }

    /// The SHA-256 of each file, by its absolute path.
    pub fn hashes(&self) -> BTreeMap<PathBuf, String> {
        self.hashes.clone().map(RefCell::into_inner).unwrap_or_default()
    }

    pub fn read(&self, path: &Path, most: usize) -> Result<Vec<u8>, DataError> {
        let bytes = read_bytes(path, most)?;
        if let Some(hashes) = &self.hashes {
            let hash = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
            hashes.borrow_mut().insert(path.canonicalize().unwrap_or_else(|_| path.into()), hash);
        }
        Ok(bytes)
    }
}

impl Source for Files {
    fn rows(&self, path: &Path, format: FileFormat) -> Result<Dataset, DataError> {
        let bytes = self.read(path, FILE_BYTES)?;
        let rows = match format {
            FileFormat::Table(_) if bytes.starts_with(npy::MAGIC) => npy::read(&bytes),
            FileFormat::Table(options) => table::read(&decode(&bytes), options),
            FileFormat::Patterns => patterns::read(&decode(&bytes)),
        };
        rows.map_err(|error| error.within(path.display()))
    }

    fn graph(&self, path: &Path, GraphFormat::Gset: GraphFormat) -> Result<EdgeList, DataError> {
        gset::read(&decode(&self.read(path, FILE_BYTES)?)).map_err(|error| error.within(path.display()))
    }
}

/// UTF-8, or UTF-16 after a byte-order mark. Other bytes become U+FFFD, which only a comment or a title may hold.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Lines numbered from 1, whether they end in LF, CRLF or CR.
fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// The number of the line that follows this text.
pub fn line_after(above: &str) -> usize {
    numbered_lines(&format!("{above}.")).count()
}

pub fn read_bytes(path: &Path, most: usize) -> Result<Vec<u8>, DataError> {
    let read = || {
        let file = std::fs::File::open(path)?;
        let length = file.metadata()?.len();
        if length > most as u64 {
            return Ok(None);
        }
        // A pipe or a device has no length.
        let mut bytes = Vec::with_capacity(length as usize);
        file.take(most as u64 + 1).read_to_end(&mut bytes)?;
        Ok::<_, std::io::Error>(Some(bytes).filter(|bytes| bytes.len() <= most))
    };
    let (message, help) = match read() {
        Ok(Some(bytes)) => return Ok(bytes),
        Ok(None) => {
            (format!("it is over the limit of {}", wording::bytes(most as f64)), "check that it is the file you mean")
        }
        Err(error) if error.kind() == ErrorKind::NotFound => (
            "there is no such file".into(),
            "a path is relative to where it was written: the spec's folder, or the working folder",
        ),
        Err(error) => (error.to_string(), "give the path of a file that you may read"),
    };
    Err(DataError::new(format!("cannot read {}: {message}", path.display()), help))
}
