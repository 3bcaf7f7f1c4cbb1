//! Tells whether files have changed since they were read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

/// The time of the last change, and the length. `None` if there is no such file.
type Stamp = Option<(Option<SystemTime>, u64)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|metadata| (metadata.modified().ok(), metadata.len()))
}

#[derive(Default)]
pub struct Stamps(Mutex<BTreeMap<PathBuf, Stamp>>);

impl Stamps {
    /// Call before reading, so that a change during the read counts.
    pub fn record(&self, path: &Path) {
        self.locked().entry(path.into()).or_insert_with(|| stamp(path));
    }

    /// Takes the present state of some files as the one that was read.
    pub fn renew(&self, is_chosen: impl Fn(&Path) -> bool) {
        self.locked().iter_mut().filter(|(path, _)| is_chosen(path)).for_each(|(path, known)| *known = stamp(path));
    }

    pub fn changed(&self) -> Vec<PathBuf> {
        self.locked().iter().filter(|(path, known)| stamp(path) != **known).map(|(path, _)| path.clone()).collect()
    }

    fn locked(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Stamp>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
