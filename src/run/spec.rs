//! The text of a spec.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Code, Diagnostic};
use crate::formats::{Files, decode_lossy};
use crate::limits::SPEC_BYTES;
use crate::wording::bytes;

/// A spec's text, and where it came from.
#[derive(Default)]
pub struct Spec {
    pub path: PathBuf,
    pub text: String,
    /// Whether ebmc wrote the text. It is then saved at `path` with the results.
    pub is_generated: bool,
    pub(super) files: Files,
}

impl Spec {
    /// With `is_recorded`, it keeps the hash of each file that is read.
    pub fn open(path: &Path, is_recorded: bool) -> Result<Self, Diagnostic> {
        let files = Files::new(is_recorded);
        let bytes = files.read(path, SPEC_BYTES).map_err(super::file_error)?;
        Self::new(path, &decode_lossy(&bytes), files)
    }

    pub fn from_text(text: &str) -> Result<Self, Diagnostic> {
        Self::new(Path::new("spec"), text, Files::default())
    }

    pub fn generated(path: &Path, text: &str, is_recorded: bool) -> Result<Self, Diagnostic> {
        let files = Files::new(is_recorded);
        files.record(path, text.as_bytes());
        Ok(Self { is_generated: true, ..Self::new(path, text, files)? })
    }

    fn new(path: &Path, text: &str, files: Files) -> Result<Self, Diagnostic> {
        if text.len() > SPEC_BYTES {
            let message = format!("the spec is over the limit of {}", bytes(SPEC_BYTES as f64));
            return Err(Diagnostic::new(Code::Limit, None, message, "put large tables in files, and `load` them"));
        }
        if text.contains('\0') {
            return Err(Diagnostic::new(
                Code::File,
                None,
                format!("{} is not text", path.display()),
                "save the spec as UTF-8",
            ));
        }
        Ok(Self { path: path.into(), text: text.replace("\r\n", "\n").replace('\r', "\n"), is_generated: false, files })
    }

    /// The SHA-256 of the spec and of every file read for it so far.
    pub fn inputs(&self) -> BTreeMap<PathBuf, String> {
        self.files.hashes()
    }
}
