//! What lets a scan go on from its finished points: a record in each one's folder, and a note from each shard.

use std::fs;
use std::path::{Path, PathBuf};

use super::fingerprint::{Fingerprint, differences};
use super::folder::{Folder, SUMMARY};
use super::sealed;
use super::write::{write_error, write_file};
use crate::diagnostic::{Code, Diagnostic};
use crate::report::scan::ScanRun;

const RECORD: &str = "point.checkpoint";
const SHARDS: &str = "shards";
const FORMAT: u32 = 1;

pub fn folder_name(index: usize) -> String {
    format!("scan/{index}")
}

pub fn save(folder: &Folder, fingerprint: &Fingerprint, run: &ScanRun) -> Result<(), Diagnostic> {
    folder.write(RECORD, |out| sealed::write(out, FORMAT, &(fingerprint, run)))
}

/// The run that a point's folder holds whole, if any. An error says why it cannot be used.
pub fn load(folder: &Path, fingerprint: &Fingerprint) -> Result<Option<ScanRun>, String> {
    let record = sealed::read::<(Fingerprint, ScanRun)>(&folder.join(RECORD), FORMAT)?;
    let Some((stored, run)) = record.filter(|_| folder.join(SUMMARY).exists()) else { return Ok(None) };
    match differences(&stored, fingerprint) {
        parts if parts.is_empty() => Ok((!run.summary.is_interrupted).then_some(run)),
        parts => Err(format!("it is from a run that differs in {}", parts.join(", "))),
    }
}

/// Every `count`th point of a scan, from point `index` on.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Leaves its note in the folder, unless that holds another scan.
    pub fn join(self, root: &Path, scan: &Fingerprint) -> Result<(), Diagnostic> {
        if root.join(SUMMARY).exists() && notes(root).is_empty() {
            let message = format!("{} holds the results of another run", root.display());
            return Err(Diagnostic::new(Code::File, None, message, "give the shards a folder of their own"));
        }
        let mut scan = scan.clone();
        scan.insert("the number of shards".into(), self.count.to_string());
        require_same_scan(root, &scan)?;
        let note = root.join(SHARDS).join(format!("{}-of-{}.checkpoint", self.index, self.count));
        write_file(&note, |out| sealed::write(out, FORMAT, &scan))?;
        // Two different shards may both have found the folder empty.
        require_same_scan(root, &scan).inspect_err(|_| drop(fs::remove_file(&note)))
    }
}

fn notes(root: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(root.join(SHARDS)).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut notes: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|ending| ending == "checkpoint")).collect();
    notes.sort();
    notes
}

/// Refuses a folder whose shards are of another scan.
pub fn require_same_scan(root: &Path, scan: &Fingerprint) -> Result<(), Diagnostic> {
    for note in notes(root) {
        let message = match sealed::read::<Fingerprint>(&note, FORMAT)
            .map(|stored| differences(stored.as_ref().unwrap_or(scan), scan))
        {
            Ok(parts) if parts.is_empty() => continue,
            Ok(parts) => {
                format!("{} holds shards of another scan, which differs in {}", root.display(), parts.join(", "))
            }
            Err(reason) => format!("{} cannot be read: {reason}", note.display()),
        };
        let help = "give every shard the same spec, data and flags, or use another folder";
        return Err(Diagnostic::new(Code::File, None, message, help));
    }
    Ok(())
}

/// For a scan that has replaced the shards' results.
pub fn forget_shards(root: &Path) -> Result<(), Diagnostic> {
    notes(root).iter().try_for_each(|note| fs::remove_file(note).map_err(|error| write_error(note, &error)))
}
