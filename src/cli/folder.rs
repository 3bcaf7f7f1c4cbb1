//! The `--out` folder. Each file is replaced whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::diagnostic::{Code, Diagnostic};

pub struct Folder(PathBuf);

impl Folder {
    /// Made before the run, so that a bad path costs no time.
    pub fn create(path: &Path) -> Result<Self, Diagnostic> {
        std::fs::create_dir_all(path).map_err(|error| refusal(path, &error))?;
        Ok(Self(path.into()))
    }

    pub fn subfolder(&self, name: &str) -> Result<Self, Diagnostic> {
        Self::create(&self.0.join(name))
    }

    pub fn write(&self, name: &str, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
        let path = self.0.join(name);
        let write = || {
            let mut file = BufWriter::with_capacity(1 << 16, AtomicWriteFile::open(&path)?);
            content(&mut file)?;
            file.into_inner()?.commit()
        };
        write().map_err(|error| refusal(&path, &error))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn write_text(&self, name: &str, text: &str) -> Result<(), Diagnostic> {
        self.write(name, |out| out.write_all(text.as_bytes()))
    }
}

fn refusal(path: &Path, error: &io::Error) -> Diagnostic {
    let help = "give `--out` a folder that you may write to, on a disk with room";
    Diagnostic::new(Code::File, None, format!("cannot write {}: {error}", path.display()), help)
}
