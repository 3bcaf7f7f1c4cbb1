//! The text of a spec.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::limits::SPEC_BYTES;
use ebmc_core::wording::bytes;
use ebmc_language::formats::{Files, Stamps, decode_lossy};

/// A spec's text, and where it came from.
#[derive(Default)]
pub struct Spec {
    pub path: PathBuf,
    /// The folder that its paths are relative to.
    pub folder: PathBuf,
    pub text: String,
    /// The first line of a text that ebmc wrote. Such a text is saved at `path` with the results.
    pub signature: Option<&'static str>,
    pub(super) files: Files,
}

impl Spec {
    /// `files` reads it, and all that it loads.
    pub fn open(path: &Path, files: Files) -> Result<Self, Diagnostic> {
        let bytes = files.read(path, SPEC_BYTES).map_err(super::file_error)?;
        Self::new(path, &decode_lossy(&bytes), files)
    }

    pub fn from_text(text: &str) -> Result<Self, Diagnostic> {
        Self::at(Path::new("spec"), text)
    }

    /// A text that is treated as the file at `path`.
    pub fn at(path: &Path, text: &str) -> Result<Self, Diagnostic> {
        Self::new(path, text, Files::default())
    }

    pub fn generated(path: &Path, signature: &'static str, text: &str, is_recorded: bool) -> Result<Self, Diagnostic> {
        let files = Files::new(is_recorded);
        let text = format!("{signature}{text}");
        files.record(path, text.as_bytes());
        Ok(Self { signature: Some(signature), ..Self::new(path, &text, files)? })
    }

    /// A copy that keeps the hash of each file that is read. Its own is that of its file, if that still holds its text.
    pub fn recorded(&self) -> Self {
        let path = self.folder.join(self.path.file_name().unwrap_or_default());
        let files =
            Self::open(&path, Files::new(true)).ok().filter(|saved| saved.text == self.text).map(|saved| saved.files);
        let files = files.unwrap_or_else(|| {
            let files = Files::new(true);
            files.record(&path, self.text.as_bytes());
            files
        });
        Self { path: self.path.clone(), folder: self.folder.clone(), text: self.text.clone(), signature: None, files }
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
        let folder = path.parent().unwrap_or(Path::new(""));
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self { path: path.into(), folder: folder.into(), text, signature: None, files })
    }

    /// The name under which it is saved with the results, if ebmc wrote it.
    pub fn generated_name(&self) -> Option<&str> {
        self.signature.and(self.path.file_name()?.to_str())
    }

    /// Those of the spec and of every file read for it, if it is being watched.
    pub fn stamps(&self) -> Option<Arc<Stamps>> {
        self.files.stamps()
    }

    /// The SHA-256 of the spec and of every file read for it so far.
    pub fn inputs(&self) -> BTreeMap<PathBuf, String> {
        self.files.hashes()
    }
}
