//! The `--out` folder as a whole: its lock, its own files, and those of a scan's points.
//!
//! Opening it first looks at all that is there, and refuses a run that would lose any of it. Only then does it make room.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use ebmc_core::diagnostic::{Code, Diagnostic};

use super::claim::{Claim, ScanClaim};
use super::folder::{Folder, Loss};
use super::found::FoundPoint;
use super::lock::Lock;
use super::manifest::FolderKind;
use super::names::{POINTS, STAGING};
use super::points;
use super::safeguards::Safeguards;
use super::shards;
use super::unlisted::EarlierSummary;
use super::write::remove_empty_folders;
use crate::report::scan::ScanRun;

/// What `--resume` has found of a scan.
#[derive(Default)]
pub struct Resumed {
    pub runs: BTreeMap<usize, ScanRun>,
    /// For each finished point that must run again, the reason.
    pub unusable: Vec<String>,
}

pub struct Root {
    pub folder: Folder,
    is_shard: bool,
    /// The summary that was there when it was opened.
    earlier: Option<EarlierSummary>,
    /// The earlier points that no point of this run replaces. They go when it is committed.
    outdated: Vec<Folder>,
    /// The finished points of a staged scan, each with its number of steps.
    staged: Vec<(Folder, usize)>,
    _locks: Vec<Lock>,
}

impl Root {
    /// For a single run.
    pub fn open(path: &Path, claim: Claim, safeguards: Safeguards) -> Result<Self, Diagnostic> {
        Ok(Self::open_for_scan(path, claim, safeguards, ScanClaim::default())?.0)
    }

    pub fn open_for_scan(
        path: &Path,
        claim: Claim,
        safeguards: Safeguards,
        scan: ScanClaim,
    ) -> Result<(Self, Resumed), Diagnostic> {
        let locks = match scan.shard {
            Some(shard) => vec![Lock::of_folder_for_shard(path)?, shard.lock(path, &scan.fingerprint)?],
            None => vec![Lock::of_folder(path)?],
        };
        let keeps_notes = scan.shard.is_some() || continues_shards(path, &safeguards, &scan)?;
        let has_points = path.join(POINTS).exists() || path.join(STAGING).join(POINTS).exists();
        let mut root = Self {
            earlier: if has_points { EarlierSummary::read(path) } else { None },
            folder: Folder::open(path, FolderKind::Run, claim, &Arc::new(safeguards), true)?,
            is_shard: scan.shard.is_some(),
            outdated: Vec::new(),
            staged: Vec::new(),
            _locks: locks,
        };
        let found = root.find_points(&scan)?;
        if root.is_shard || found.iter().any(|point| point.run.is_some()) {
            root.folder.is_staged = false;
        }
        let losses = root.folder.losses(true);
        root.folder.require_room(None)?;
        found.iter().try_for_each(|point| point.require_room(root.folder.is_staged))?;
        root.refuse_losses(losses.iter().chain(found.iter().flat_map(|point| &point.losses)))?;

        if !keeps_notes {
            shards::forget(path)?;
        }
        let resumed = root.make_room(found, &losses, &scan)?;
        Ok((root, resumed))
    }

    /// A shard looks only at its own points, since others may be running.
    fn find_points(&self, scan: &ScanClaim) -> Result<Vec<FoundPoint>, Diagnostic> {
        let mut indices = points::indices(self.folder.path());
        if self.is_shard {
            indices.retain(|index| scan.points.contains_key(index));
        } else {
            indices.append(&mut points::indices(self.folder.staging.folder()));
        }
        let any_claim = scan.points.values().next().map_or(&self.folder.claim, |point| &point.claim);
        let find = |index| {
            let wanted = scan.points.get(&index);
            let claim = wanted.map_or(any_claim, |point| &point.claim);
            let found = FoundPoint::new(
                self.folder.path(),
                index,
                claim.clone(),
                &self.folder.home.safeguards,
                self.earlier.as_ref(),
            )?;
            Ok(found.judged(wanted.map(|point| &point.fingerprint), self.earlier.as_ref(), !self.is_shard))
        };
        indices.into_iter().map(find).collect()
    }

    fn refuse_losses<'l>(&self, mut losses: impl Iterator<Item = &'l Loss>) -> Result<(), Diagnostic> {
        if self.folder.safeguards().is_discarding {
            return Ok(());
        }
        let Some(Loss { path, reason }) = losses.next() else { return Ok(()) };
        let folder = self.folder.path().display();
        let path = path.display();
        let (message, help) = match reason {
            None => (
                format!("{folder} holds an unfinished run, and this one would destroy {path}"),
                "add `--resume` to go on with that run, or `--discard` to start afresh; or give `--out` another folder",
            ),
            Some(reason) => (
                format!("{folder} holds an unfinished run, and {path} cannot be resumed: {reason}"),
                "resume with that run's spec and flags, or add `--discard` to drop what cannot be resumed",
            ),
        };
        Err(Diagnostic::new(Code::File, None, message, help))
    }

    fn make_room(&mut self, found: Vec<FoundPoint>, losses: &[Loss], scan: &ScanClaim) -> Result<Resumed, Diagnostic> {
        // A scan that stops early still writes its summary, so nothing stale may wait for its end.
        let clears_now = !self.folder.is_staged && !self.is_shard;
        if clears_now && !scan.points.is_empty() {
            self.folder.withdraw()?;
            self.folder.home.retain(|entry| self.folder.is_current(entry))?;
        }
        let has_points = !found.is_empty();
        let mut resumed = Resumed::default();
        for mut point in found {
            point.make_room(clears_now, self.is_shard)?;
            resumed.unusable.extend(point.unusable);
            if let Some(run) = point.run {
                resumed.runs.insert(point.index, run);
            } else if !scan.points.contains_key(&point.index) {
                self.outdated.push(point.folder);
            }
        }
        match scan.shard {
            Some(shard) => shard.join(self.folder.path(), &scan.fingerprint)?,
            None => self.folder.discard(losses)?,
        }
        if has_points {
            self.tidy();
        }
        Ok(resumed)
    }

    /// The folder for a point that is about to run.
    pub fn point(&self, index: usize, claim: Claim) -> Result<Folder, Diagnostic> {
        let safeguards = &self.folder.home.safeguards;
        let found = FoundPoint::new(self.folder.path(), index, claim, safeguards, self.earlier.as_ref())?;
        Ok(found.into_folder(self.folder.is_staged))
    }

    /// For a point that has ended after that many steps. If the scan is staged, it is committed with the scan.
    pub fn commit_point(&mut self, point: Folder, steps: usize) -> Result<(), Diagnostic> {
        if !self.folder.is_staged {
            return point.commit(steps);
        }
        self.staged.push((point, steps));
        Ok(())
    }

    /// For a point that has failed. Returns what to tell the user, unless the scan will.
    pub fn abandon_point(&self, point: &Folder) -> Option<String> {
        let remark = point.abandon();
        self.tidy();
        remark.filter(|_| !self.folder.is_staged)
    }

    /// For a run that has ended after that many steps. A scan has none of its own.
    pub fn commit(&self, steps: usize) -> Result<(), Diagnostic> {
        if self.is_shard {
            return Ok(());
        }
        if self.folder.is_staged {
            self.folder.withdraw()?;
        }
        self.outdated.iter().try_for_each(|point| point.home.clear())?;
        self.staged.iter().try_for_each(|(point, steps)| point.commit(*steps))?;
        if !self.outdated.is_empty() || !self.staged.is_empty() {
            self.tidy();
        }
        self.folder.commit(steps)
    }

    /// Removes the folders of points once they are empty. Another shard may be about to use them.
    fn tidy(&self) {
        if !self.is_shard {
            for folder in [self.folder.path(), self.folder.staging.folder()] {
                remove_empty_folders(&folder.join(POINTS), self.folder.path());
            }
        }
    }
}

/// Whether a scan resumes the one whose shards the folder holds, if any.
fn continues_shards(path: &Path, safeguards: &Safeguards, scan: &ScanClaim) -> Result<bool, Diagnostic> {
    if !safeguards.is_resuming || scan.points.is_empty() {
        return Ok(false);
    }
    match shards::require_same_scan(path, &scan.fingerprint) {
        Err(_) if safeguards.is_discarding => Ok(false),
        same => same.map(|()| true),
    }
}
