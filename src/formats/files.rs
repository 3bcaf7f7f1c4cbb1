//! The [`Source`] that reads files from disk.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::text::decode;
use super::{array, columns, graphs, image_folder, labels, patterns, table};
use crate::data::{DataError, Dataset, EdgeList, FileFormat, GraphFormat, Labels, Source};
use crate::limits::FILE_BYTES;
use crate::wording;

/// It can record a hash of each file that it reads.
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

    pub fn read(&self, path: &Path, max_bytes: usize) -> Result<Vec<u8>, DataError> {
        let bytes = read_bytes(path, max_bytes)?;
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
        let message = match flate2::bufread::MultiGzDecoder::new(&bytes[..])
            .take(FILE_BYTES as u64 + 1)
            .read_to_end(&mut content)
        {
            Ok(length) if length <= FILE_BYTES => return Ok(content),
            Ok(_) => format!("it unpacks to over the limit of {}", wording::bytes(FILE_BYTES as f64)),
            Err(error) => format!("it is not a whole gzip file ({error})"),
        };
        Err(DataError::new(message, "check that it is the file you mean, and that it is whole").within(path.display()))
    }

    fn labels(&self, path: &Path, rows: usize) -> Result<Labels, DataError> {
        let bytes = self.unpacked(path)?;
        let labels = match array::read(&bytes) {
            Some(array) => array.and_then(|array| labels::from_array(&array)),
            None => labels::from_text(&decode(&bytes), rows),
        };
        labels.and_then(|labels| labels::one_for_each(labels, rows)).map_err(|error| error.within(path.display()))
    }
}

impl Source for Files {
    fn rows(&self, path: &Path, format: &FileFormat) -> Result<Dataset, DataError> {
        if let FileFormat::Images(size) = format {
            return image_folder::read(path, *size, |file| self.read(file, FILE_BYTES));
        }
        let bytes = self.unpacked(path)?;
        let FileFormat::Table(options) = format else {
            return patterns::read(&decode(&bytes)).map_err(|error| error.within(path.display()));
        };
        let rows = match array::read(&bytes) {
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

pub fn read_bytes(path: &Path, max_bytes: usize) -> Result<Vec<u8>, DataError> {
    let read = || {
        let file = std::fs::File::open(path)?;
        let length = file.metadata()?.len();
        if length > max_bytes as u64 {
            return Ok(None);
        }
        // A pipe or a device has no length.
        let mut bytes = Vec::with_capacity(length as usize);
        file.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
        Ok::<_, std::io::Error>(Some(bytes).filter(|bytes| bytes.len() <= max_bytes))
    };
    let (message, help) = match read() {
        Ok(Some(bytes)) => return Ok(bytes),
        Ok(None) => (
            format!("it is over the limit of {}", wording::bytes(max_bytes as f64)),
            "check that it is the file you mean",
        ),
        Err(error) if error.kind() == ErrorKind::NotFound => (
            "there is no such file".into(),
            "a path is relative to where it was written: the spec's folder, or the working folder",
        ),
        Err(error) => (error.to_string(), "give the path of a file that you may read"),
    };
    Err(DataError::new(format!("cannot read {}: {message}", path.display()), help))
}

pub fn hex(hash: impl AsRef<[u8]>) -> String {
    hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
