//! The parts of a scan that run at once in one folder. Each leaves a note there, which says what scan it is of.

use std::fs;
use std::path::{Path, PathBuf};

use ebmc_core::diagnostic::{Code, Diagnostic};
use serde::{Deserialize, Serialize};

use super::encoding::{ByteArrays, Notes, Saved};
use super::fingerprint::{Fingerprint, Part};
use super::lock::Lock;
use super::migration;
use super::names::SUMMARY;
use super::signature::is_signed;
use super::write::{remove_empty_folders, write_error, write_file};
use crate::run::Shard;

const FOLDER: &str = "shards";
const NOTE: &str = "checkpoint";
const LOCK: &str = "lock";

/// A note is only a fingerprint.
#[derive(Serialize, Deserialize)]
struct ShardNotes {}

impl Notes for ShardNotes {
    const FORMAT: u64 = 2;

    fn from_cbor(bytes: &[u8]) -> Option<Saved<Self>> {
        Some(note(migration::fingerprint(migration::read_cbor(bytes)?)))
    }
}

fn note(fingerprint: Fingerprint) -> Saved<ShardNotes> {
    Saved { fingerprint, notes: ShardNotes {}, arrays: ByteArrays::new() }
}

impl Shard {
    fn path(self, root: &Path, ending: &str) -> PathBuf {
        root.join(FOLDER).join(format!("{}-of-{}.{ending}", self.index, self.count))
    }

    fn fingerprint(self, scan: &Fingerprint) -> Fingerprint {
        scan.clone().with(Part::Shards, self.count)
    }

    /// Refuses a folder that holds another run, or in which this shard is already running.
    pub(super) fn lock(self, root: &Path, scan: &Fingerprint) -> Result<Lock, Diagnostic> {
        if root.join(SUMMARY).exists() && notes(root).is_empty() {
            let message = format!("{} holds the results of another run", root.display());
            return Err(Diagnostic::new(Code::File, None, message, "give the shards a folder of their own"));
        }
        require_same_scan(root, &self.fingerprint(scan))?;
        let message = format!("shard {}/{} is already running in {}", self.index, self.count, root.display());
        Lock::of_file(&self.path(root, LOCK), message)
    }

    /// Leaves its note in the folder.
    pub(super) fn join(self, root: &Path, scan: &Fingerprint) -> Result<(), Diagnostic> {
        let path = self.path(root, NOTE);
        let note = note(self.fingerprint(scan));
        write_file(&path, |out| note.write(out))?;
        // Two different shards may both have found the folder empty.
        require_same_scan(root, &note.fingerprint).inspect_err(|_| drop(fs::remove_file(&path)))
    }
}

/// The files that are named `I-of-N.ENDING`.
fn files(root: &Path, ending: &str) -> Vec<PathBuf> {
    let is_named = |name: &str| {
        let numbers = name.strip_suffix(&format!(".{ending}")).and_then(|stem| stem.split_once("-of-"));
        numbers.is_some_and(|(index, count)| index.parse::<usize>().is_ok() && count.parse::<usize>().is_ok())
    };
    let entries = root.join(FOLDER).read_dir().into_iter().flatten().flatten();
    let entries = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_named));
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn notes(root: &Path) -> Vec<PathBuf> {
    files(root, NOTE)
}

/// Refuses a folder whose shards are of another scan.
pub(super) fn require_same_scan(root: &Path, scan: &Fingerprint) -> Result<(), Diagnostic> {
    for note in notes(root) {
        let message = match Saved::<ShardNotes>::read(&note) {
            Ok(stored) => match stored.and_then(|stored| scan.differences(&stored.fingerprint)) {
                Some(differences) => {
                    format!("{} holds shards of another scan, which differs in {differences}", root.display())
                }
                None => continue,
            },
            Err(reason) => format!("{} cannot be read: {reason}", note.display()),
        };
        let help = "give every shard the same spec, data and flags, or use another folder";
        return Err(Diagnostic::new(Code::File, None, message, help));
    }
    Ok(())
}

/// For a run that replaces the shards' results. It holds the whole folder, so no shard is running.
pub(super) fn forget(root: &Path) -> Result<(), Diagnostic> {
    let mut paths = notes(root);
    paths.retain(|path| is_signed(path, &path.to_string_lossy()));
    paths.extend(files(root, LOCK).into_iter().filter(|path| path.metadata().is_ok_and(|lock| lock.len() == 0)));
    for path in paths {
        fs::remove_file(&path).map_err(|error| write_error(&path, &error))?;
        remove_empty_folders(&root.join(FOLDER), root);
    }
    Ok(())
}
