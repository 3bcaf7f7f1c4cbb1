//! Keeps two runs out of one folder. The system releases a lock when its process ends, however it ends.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::Path;

use ebmc_core::diagnostic::{Code, Diagnostic};

use super::write::write_error;

/// It is empty, and stays: if it were removed, two runs could each lock a file of that name.
const FILE: &str = ".ebmc-lock";

pub struct Lock(File);

impl Lock {
    pub fn of_folder(folder: &Path) -> Result<Self, Diagnostic> {
        Self::take(&folder.join(FILE), File::try_lock, format!("another run is writing to {}", folder.display()))
    }

    /// It admits other shards, and no other run.
    pub fn of_folder_for_shard(folder: &Path) -> Result<Self, Diagnostic> {
        let message = format!("a run that is no shard is writing to {}", folder.display());
        Self::take(&folder.join(FILE), File::try_lock_shared, message)
    }

    /// `message` says who holds it, if it cannot be had.
    pub fn of_file(path: &Path, message: String) -> Result<Self, Diagnostic> {
        Self::take(path, File::try_lock, message)
    }

    fn take(path: &Path, lock: fn(&File) -> Result<(), TryLockError>, message: String) -> Result<Self, Diagnostic> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder).map_err(|error| write_error(folder, &error))?;
        // NFS needs the file to be open for reading for a shared lock, and for writing for an exclusive one.
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let file = file.map_err(|error| write_error(path, &error))?;
        match lock(&file) {
            Ok(()) => Ok(Self(file)),
            Err(TryLockError::WouldBlock) => {
                Err(Diagnostic::new(Code::File, None, message, "wait for it to end, or give `--out` another folder"))
            }
            // Some clusters mount their disks without locks, and must still be able to save results.
            Err(TryLockError::Error(error)) if error.kind() == ErrorKind::Unsupported => Ok(Self(file)),
            Err(TryLockError::Error(error)) => Err(write_error(path, &error)),
        }
    }
}

impl Drop for Lock {
    /// Closing the file is not enough, since a process that was forked during the run has it open too.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
