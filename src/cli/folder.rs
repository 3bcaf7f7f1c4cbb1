//! The `--out` folder. Each file is replaced whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::diagnostic::{Code, Diagnostic};
use crate::report::Figure;

pub struct Folder(PathBuf);

impl Folder {
    /// Made before the run, so that a bad path costs no time.
    pub fn create(path: &Path) -> Result<Self, Diagnostic> {
        std::fs::create_dir_all(path).map_err(|error| refusal(path, &error))?;
        Ok(Self(path.into()))
    }

    /// `name` may lie in a subfolder.
    pub fn write(&self, name: &str, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
        let path = self.0.join(name);
        let write = || {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            let mut file = BufWriter::with_capacity(1 << 16, AtomicWriteFile::open(&path)?);
            content(&mut file)?;
            file.into_inner()?.commit()
        };
        write().map_err(|error| refusal(&path, &error))
    }

    pub fn write_figures(&self, prefix: &str, figures: &[Figure]) -> Result<(), Diagnostic> {
        figures.iter().try_for_each(|figure| {
            self.write(&format!("{prefix}{}", figure.file_name), |out| out.write_all(&figure.bytes))
        })
    }

    /// Renames a file whose first lines lack ebmc's signature, and returns its new name.
    pub fn back_up_unless_signed(&self, name: &str, signature: &str) -> Result<Option<String>, Diagnostic> {
        let (path, mut head) = (self.path(name), Vec::new());
        let is_read =
            path.is_file() && File::open(&path).and_then(|file| file.take(256).read_to_end(&mut head)).is_ok();
        if !is_read || head.is_empty() || String::from_utf8_lossy(&head).contains(signature) {
            return Ok(None);
        }
        let backup = (1..)
            .map(|number| format!("{name}.{number}.bak"))
            .find(|backup| !self.path(backup).exists())
            .unwrap_or_default();
        std::fs::rename(&path, self.path(&backup)).map_err(|error| refusal(&path, &error))?;
        Ok(Some(backup))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn write_text(&self, name: &str, text: &str) -> Result<(), Diagnostic> {
        self.write(name, |out| out.write_all(text.as_bytes()))
    }
}

fn refusal(path: &Path, error: &io::Error) -> Diagnostic {
    let help = "give a folder that you may write to, on a disk with room";
    Diagnostic::new(Code::File, None, format!("cannot write {}: {error}", path.display()), help)
}
