//! Files: one format in each module, and the [`Source`] that reads them from disk.

mod album;
mod cell;
mod columns;
pub mod graphs;
mod idx;
pub mod image;
mod labels;
pub mod npy;
mod patterns;
mod records;
pub mod run_file;
pub mod sheet;
mod table;
pub mod tensors;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::data::{DataError, Dataset, EdgeList, FileFormat, GraphFormat, Labels, Source};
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
            let hash = hex(Sha256::digest(&bytes));
            hashes.borrow_mut().insert(path.canonicalize().unwrap_or_else(|_| path.into()), hash);
        }
        Ok(bytes)
    }

    /// The content of a file, gzipped or not.
    pub fn unpacked(&self, path: &Path) -> Result<Vec<u8>, DataError> {
        let bytes = self.read(path, FILE_BYTES)?;
        if !bytes.starts_with(&[0x1f, 0x8b]) {
            return Ok(bytes);
        }
        let mut content = Vec::new();
        let fault = match flate2::bufread::MultiGzDecoder::new(&bytes[..])
            .take(FILE_BYTES as u64 + 1)
            .read_to_end(&mut content)
        {
            Ok(length) if length <= FILE_BYTES => return Ok(content),
            Ok(_) => format!("it unpacks to over the limit of {}", wording::bytes(FILE_BYTES as f64)),
            Err(error) => format!("it is not a whole gzip file ({error})"),
        };
        Err(DataError::new(fault, "check that it is the file you mean, and that it is whole").within(path.display()))
    }

    fn labels(&self, path: &Path, rows: usize) -> Result<Labels, DataError> {
        let bytes = self.unpacked(path)?;
        let labels = match read_array(&bytes) {
            Some(array) => array.and_then(|array| labels::from_array(&array)),
            None => labels::from_text(&decode(&bytes), rows),
        };
        labels.and_then(|labels| labels::one_for_each(labels, rows)).map_err(|error| error.within(path.display()))
    }
}

/// `None` if the bytes are text.
fn read_array(bytes: &[u8]) -> Option<Result<Dataset, DataError>> {
    if bytes.starts_with(b"\x89PNG") {
        return Some(Err(DataError::new("it is a picture", "read it with `images(...)`")));
    }
    let rows =
        if bytes.starts_with(npy::MAGIC) { npy::read(bytes) } else { idx::is_idx(bytes).then(|| idx::read(bytes))? };
    Some(rows.and_then(|rows| match rows.find(f64::is_infinite) {
        Some((place, _)) => {
            Err(DataError::new(format!("{place} is infinite"), "values are finite, or NaN for unknown"))
        }
        None => Ok(rows),
    }))
}

pub fn hex(hash: impl AsRef<[u8]>) -> String {
    hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Source for Files {
    fn rows(&self, path: &Path, format: &FileFormat) -> Result<Dataset, DataError> {
        if let FileFormat::Images(size) = format {
            return album::read(self, path, *size);
        }
        let bytes = self.unpacked(path)?;
        let FileFormat::Table(options) = format else {
            return patterns::read(&decode(&bytes)).map_err(|error| error.within(path.display()));
        };
        let rows = match read_array(&bytes) {
            Some(rows) => rows.and_then(|mut rows| {
                let (chosen, label) = columns::chosen(options, &[], rows.width())?;
                rows.labels =
                    label.map(|label| labels::from_numbers((0..rows.rows()).map(|row| rows.cell(row, label))));
                Ok(rows.select(&chosen))
            }),
            None => table::read(&decode(&bytes), options),
        };
        let mut rows = rows.map_err(|error| error.within(path.display()))?;
        if let Some(file) = &options.label_file {
            rows.labels = Some(self.labels(file, rows.rows())?);
        }
        Ok(rows)
    }

    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn graph(&self, path: &Path, format: GraphFormat, problem: usize) -> Result<EdgeList, DataError> {
        graphs::read(&self.unpacked(path)?, format, problem).map_err(|error| error.within(path.display()))
    }
}

/// UTF-8, or UTF-16 after a byte-order mark. Other bytes become U+FFFD, which only a comment or a title may hold.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Lines numbered from 1, whether they end in LF, CRLF or CR.
fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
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
