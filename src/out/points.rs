//! What lets a scan go on from its finished points: a record in each one's folder.

use std::collections::BTreeSet;
use std::path::Path;

use ebmc_core::diagnostic::Diagnostic;

use super::fingerprint::{Fingerprint, mismatch};
use super::folder::Folder;
use super::names::{POINT_CHECKPOINT, POINTS, SUMMARY};
use super::sealed;
use crate::report::scan::ScanRun;

const FORMAT: u32 = 1;

/// Why a point's record cannot be used.
pub(super) enum Unusable {
    Unreadable(String),
    OfAnotherRun(String),
}

pub(super) fn folder_name(index: usize) -> String {
    format!("{POINTS}/{index}")
}

/// The points that have a folder within this one.
pub(super) fn indices(folder: &Path) -> BTreeSet<usize> {
    let entries = folder.join(POINTS).read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn save(folder: &Folder, fingerprint: &Fingerprint, run: &ScanRun) -> Result<(), Diagnostic> {
    folder.write(POINT_CHECKPOINT, |out| sealed::write(out, FORMAT, &(fingerprint, run)))
}

/// The run that a point's folder holds whole, if any.
pub(super) fn load(folder: &Path, fingerprint: &Fingerprint) -> Result<Option<ScanRun>, Unusable> {
    let record = sealed::read::<(Fingerprint, ScanRun)>(&folder.join(POINT_CHECKPOINT), FORMAT);
    let record = record.map_err(Unusable::Unreadable)?;
    let Some((stored, run)) = record.filter(|_| folder.join(SUMMARY).exists()) else { return Ok(None) };
    match mismatch(&stored, fingerprint) {
        None => Ok((!run.summary.is_interrupted).then_some(run)),
        Some(reason) => Err(Unusable::OfAnotherRun(reason)),
    }
}
