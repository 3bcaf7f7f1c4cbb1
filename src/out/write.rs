//! Writes a file whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use ebmc_core::diagnostic::{Code, Diagnostic};

/// Creates the file's folder if need be.
pub fn write_file(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
    let write = || {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let mut options = AtomicWriteFile::options();
        // A symbolic link's own mode is 0777, which the file that replaces it must not take.
        #[cfg(unix)]
        atomic_write_file::unix::OpenOptionsExt::preserve_mode(&mut options, !path.is_symlink());
        let mut file = BufWriter::with_capacity(1 << 16, options.open(path)?);
        content(&mut file)?;
        file.into_inner()?.commit()
    };
    write().map_err(|error| write_error(path, &error))
}

pub fn write_error(path: &Path, error: &io::Error) -> Diagnostic {
    let help = match error.kind() {
        io::ErrorKind::FileTooLarge => "raise the limit on the size of a file, which `ulimit -f` shows",
        _ => "give a folder that you may write to, on a disk with room",
    };
    Diagnostic::new(Code::File, None, format!("cannot write {}: {error}", path.display()), help)
}

/// Removes `folder` and those above it while they are empty, up to `above`, which stays.
pub fn remove_empty_folders(folder: &Path, above: &Path) {
    for folder in folder.ancestors().take_while(|folder| *folder != above) {
        if std::fs::remove_dir(folder).is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
            return;
        }
    }
}
