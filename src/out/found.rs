//! What the folder holds of one point of a scan, and what a new run can use of it.

use std::path::Path;
use std::sync::Arc;

use ebmc_core::diagnostic::Diagnostic;

use super::claim::Claim;
use super::fingerprint::Fingerprint;
use super::folder::{Folder, Loss};
use super::manifest::{Entry, FolderKind, Manifest};
use super::names::{POINT_CHECKPOINT, STAGING, SUMMARY, is_checkpoint};
use super::points::{self, Unusable};
use super::safeguards::Safeguards;
use super::unlisted::{self, EarlierSummary};
use crate::report::scan::ScanRun;

pub struct FoundPoint {
    pub index: usize,
    pub folder: Folder,
    /// Its place in a staged scan.
    staged: Manifest,
    /// Whether the new run has this point.
    is_wanted: bool,
    /// Its results, if it need not run again.
    pub run: Option<ScanRun>,
    /// Whether those are in `staged`.
    is_run_staged: bool,
    /// Why it must run again, though it was finished.
    pub unusable: Option<String>,
    pub losses: Vec<Loss>,
}

impl FoundPoint {
    /// `earlier` is the summary at the top of the folder.
    pub fn new(
        root: &Path,
        index: usize,
        claim: Claim,
        safeguards: &Arc<Safeguards>,
        earlier: Option<&EarlierSummary>,
    ) -> Result<Self, Diagnostic> {
        let name = points::folder_name(index);
        let path = root.join(&name);
        let staged_path = root.join(STAGING).join(&name);
        // A whole run with no sign of a scan is one that the user has put there.
        let is_point = |path: &Path| path.join(POINT_CHECKPOINT).exists() || !path.join(SUMMARY).exists();
        let staged = Manifest::open(&staged_path, FolderKind::Point, safeguards)?;
        if earlier.is_some() && !Manifest::is_in(&staged_path) && is_point(&staged_path) {
            unlisted::adopt_files(&staged, EarlierSummary::read(&staged_path).as_ref(), &claim.outputs);
        }
        let may_adopt = is_point(&path) || earlier.is_some_and(EarlierSummary::is_of_scan);
        let folder = Folder::open(&path, FolderKind::Point, claim, safeguards, may_adopt)?;
        Ok(Self {
            index,
            folder,
            staged,
            is_wanted: true,
            run: None,
            is_run_staged: false,
            unusable: None,
            losses: Vec::new(),
        })
    }

    /// `fingerprint` is that of the new run's point, if it has this one.
    pub fn judged(
        mut self,
        fingerprint: Option<&Fingerprint>,
        earlier: Option<&EarlierSummary>,
        takes_staged: bool,
    ) -> Self {
        self.is_wanted = fingerprint.is_some();
        if takes_staged && self.staged.lists(POINT_CHECKPOINT) {
            let record = PointRecord::read(&self.staged, fingerprint);
            self.is_run_staged = matches!(record, PointRecord::Usable(_));
            self.take(record, true);
        }
        if self.run.is_none() {
            let record = PointRecord::read(&self.folder.home, fingerprint);
            self.take(record, !earlier.is_some_and(EarlierSummary::is_finished));
        }
        self.losses.extend(match self.run {
            Some(_) => self.folder.losses_of_finished(),
            None => self.folder.losses(self.is_wanted),
        });
        self
    }

    /// `is_protected` if the record is of a scan that has not ended.
    fn take(&mut self, record: PointRecord, is_protected: bool) {
        let name = points::folder_name(self.index);
        let unusable = |reason: &String| format!("{name} cannot be used, as {reason}");
        match record {
            PointRecord::Missing => {}
            PointRecord::Usable(run) => self.run = Some(*run),
            PointRecord::Unreadable(reason) => self.unusable = Some(unusable(&reason)),
            PointRecord::Unused(loss) => {
                if self.is_wanted {
                    self.unusable = loss.reason.as_ref().map(unusable);
                }
                if is_protected {
                    self.losses.push(loss);
                }
            }
        }
    }

    /// For a point that is about to run.
    pub fn into_folder(mut self, is_scan_staged: bool) -> Folder {
        if is_scan_staged {
            self.folder.staging = self.staged;
            self.folder.is_staged = true;
        }
        self.folder
    }

    /// Refuses a point that would replace an input, or a file that is not ebmc's.
    pub fn require_room(&self, is_scan_staged: bool) -> Result<(), Diagnostic> {
        if !self.is_wanted || self.run.is_some() && !self.is_run_staged {
            return Ok(());
        }
        self.folder.require_room(is_scan_staged.then_some(&self.staged))
    }

    /// Puts a finished point in place. Of any other it removes what is lost and, with `clears_results`, what is stale.
    pub fn make_room(&mut self, clears_results: bool, is_shard: bool) -> Result<(), Diagnostic> {
        self.folder.discard(&self.losses)?;
        if let Some(run) = &self.run
            && self.is_run_staged
        {
            // A folder with no manifest does not say which run its checkpoints are of. This one was the last.
            for entry in self.folder.home.entries() {
                if entry.model.is_empty() && is_checkpoint(&entry.file) {
                    self.folder.home.adopt(Entry { model: self.folder.claim.model.clone(), ..entry });
                }
            }
            std::mem::swap(&mut self.folder.staging, &mut self.staged);
            self.folder.is_staged = true;
            return self.folder.commit(run.summary.steps.len());
        }
        if !is_shard {
            self.staged.clear()?;
        }
        if let Some(run) = &self.run {
            self.folder.finish_checkpoints(run.summary.steps.len());
            self.folder.home.save()?;
        } else if clears_results {
            let may_resume = self.is_wanted && self.folder.safeguards().is_resuming;
            self.folder.home.retain(|entry| may_resume && is_checkpoint(&entry.file))?;
        }
        Ok(())
    }
}

/// What a point's `point.checkpoint` is to the new run.
enum PointRecord {
    Missing,
    Usable(Box<ScanRun>),
    Unreadable(String),
    Unused(Loss),
}

impl PointRecord {
    fn read(place: &Manifest, fingerprint: Option<&Fingerprint>) -> Self {
        let unused = |reason| Self::Unused(Loss { path: place.path(POINT_CHECKPOINT), reason });
        match (fingerprint, place.safeguards.is_resuming) {
            (Some(fingerprint), true) => match points::load(place.folder(), fingerprint) {
                Ok(run) => run.map_or(Self::Missing, |run| Self::Usable(run.into())),
                Err(Unusable::Unreadable(reason)) => Self::Unreadable(reason),
                Err(Unusable::OfAnotherRun(reason)) => unused(Some(reason)),
            },
            _ if !place.owns(POINT_CHECKPOINT) => Self::Missing,
            (None, true) => unused(Some("this run has no such point".into())),
            (_, false) => unused(None),
        }
    }
}
