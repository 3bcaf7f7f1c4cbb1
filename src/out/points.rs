//! What lets a scan go on from its finished points: a record in each one's folder.

use std::collections::BTreeSet;
use std::path::Path;

use ebmc_core::diagnostic::Diagnostic;
use serde::{Deserialize, Serialize};

use super::encoding::{Notes, Saved};
use super::fingerprint::Fingerprint;
use super::folder::Folder;
use super::migration::{self, Phrases};
use super::names::{POINT_CHECKPOINT, POINTS, SUMMARY};
use crate::report::scan::ScanRun;

/// The only array. It holds the run in CBOR, since JSON has no infinite numbers.
const RUN: &str = "run";

#[derive(Serialize, Deserialize)]
struct PointNotes {}

impl Notes for PointNotes {
    const FORMAT: u64 = 2;

    fn from_cbor(bytes: &[u8]) -> Option<Saved<Self>> {
        let (phrases, run): (Phrases, ScanRun) = migration::read_cbor(bytes)?;
        Some(record(migration::fingerprint(phrases), &run))
    }
}

fn record(fingerprint: Fingerprint, run: &ScanRun) -> Saved<PointNotes> {
    let mut bytes = Vec::new();
    ciborium::into_writer(run, &mut bytes).expect("memory takes it");
    Saved { fingerprint, notes: PointNotes {}, arrays: [(RUN.into(), bytes)].into() }
}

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

pub fn save_point(folder: &Folder, fingerprint: Fingerprint, run: &ScanRun) -> Result<(), Diagnostic> {
    folder.write(POINT_CHECKPOINT, |out| record(fingerprint, run).write(out))
}

/// The run that a point's folder holds whole, if any.
pub(super) fn load(folder: &Path, fingerprint: &Fingerprint) -> Result<Option<ScanRun>, Unusable> {
    let stored = Saved::<PointNotes>::read(&folder.join(POINT_CHECKPOINT)).map_err(Unusable::Unreadable)?;
    let Some(stored) = stored.filter(|_| folder.join(SUMMARY).exists()) else { return Ok(None) };
    if let Some(reason) = fingerprint.mismatch(&stored.fingerprint) {
        return Err(Unusable::OfAnotherRun(reason));
    }
    let run = stored.arrays.get(RUN).and_then(|bytes| ciborium::from_reader::<ScanRun, _>(&bytes[..]).ok());
    let run = run.ok_or_else(|| Unusable::Unreadable("it is damaged".into()))?;
    Ok(if run.summary.is_interrupted { None } else { Some(run) })
}
