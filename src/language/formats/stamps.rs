//! Tells whether files have changed since they were read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

/// The time of the last change, and the length. `None` if there is no such file.
type Stamp = Option<(Option<SystemTime>, u64)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|metadata| (metadata.modified().ok(), metadata.len()))
}

/// One name for each file, even for one that is not yet there.
pub fn absolute(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into())
}

#[derive(Default)]
pub struct Stamps(Mutex<KnownFiles>);

#[derive(Default)]
struct KnownFiles {
    read: BTreeMap<PathBuf, Stamp>,
    ignored: BTreeSet<PathBuf>,
}

impl Stamps {
    /// Call before reading, so that a change during the read counts.
    pub fn record(&self, path: &Path) {
        self.locked().read.entry(path.into()).or_insert_with(|| stamp(path));
    }

    /// For a file that the run itself writes.
    pub fn ignore(&self, path: &Path) {
        self.locked().ignored.insert(absolute(path));
    }

    /// Whether the run has written any file.
    pub fn has_written(&self) -> bool {
        !self.locked().ignored.is_empty()
    }

    /// Forgets the changes so far.
    pub fn renew(&self) {
        for (path, known) in self.locked().read.iter_mut() {
            *known = stamp(path);
        }
    }

    pub fn first_changed(&self) -> Option<PathBuf> {
        let KnownFiles { read, ignored } = &*self.locked();
        let mut changed = read.iter().filter(|(path, known)| stamp(path) != **known).map(|(path, _)| path);
        changed.find(|path| !ignored.contains(&absolute(path))).cloned()
    }

    fn locked(&self) -> MutexGuard<'_, KnownFiles> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
