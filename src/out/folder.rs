//! The folder of one run, or of one point of a scan. It has a summary only while it holds the results of one whole run.
//!
//! If it already holds a run, the new results are staged in a subfolder, and moved into place once all are written.
//! Checkpoints are never staged, so that `--resume` finds them.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::wording::counted;

use super::chains;
use super::claim::Claim;
use super::manifest::{Entry, FolderKind, Manifest};
use super::names::{self, CHAINS_CHECKPOINT, DESCRIPTIONS, RUN_FILE, STAGING, WEIGHTS, is_checkpoint};
use super::safeguards::Safeguards;
use super::unlisted::{self, EarlierSummary};
use crate::report::Figure;

pub struct Folder {
    pub(super) home: Arc<Manifest>,
    /// It may hold the results of an earlier run that did not end.
    pub(super) staging: Manifest,
    pub(super) is_staged: bool,
    pub(super) claim: Claim,
    /// The models whose weights the run starts from. What was learned or found of them is not stale.
    sources: BTreeSet<String>,
    has_failed_write: Cell<bool>,
}

/// A checkpoint of an unfinished run, which this run would destroy.
pub(super) struct Loss {
    pub path: PathBuf,
    /// Why it cannot be resumed. There is none without `--resume`.
    pub reason: Option<String>,
}

impl Folder {
    /// It changes nothing. With `may_adopt`, a folder that has no manifest may be one that an earlier release wrote.
    pub(super) fn open(
        path: &Path,
        kind: FolderKind,
        claim: Claim,
        safeguards: &Arc<Safeguards>,
        may_adopt: bool,
    ) -> Result<Self, Diagnostic> {
        let home = Manifest::open(path, kind, safeguards)?;
        let staging = Manifest::open(&path.join(STAGING), FolderKind::Staging, safeguards)?;
        // A point that a user runs again on its own is known by its files, but a user's run is never taken for a point.
        let is_listed = if kind == FolderKind::Run { !home.entries().is_empty() } else { Manifest::is_in(path) };
        if may_adopt && !is_listed {
            let summary = EarlierSummary::read(path);
            unlisted::adopt_files(&home, summary.as_ref(), &claim.outputs);
            if summary.is_some() && !Manifest::is_in(staging.folder()) {
                unlisted::adopt_files(&staging, EarlierSummary::read(staging.folder()).as_ref(), &claim.outputs);
            }
        }
        if may_adopt {
            claim.outputs.checkpoints().for_each(|file| unlisted::adopt_checkpoint(&home, file, true));
        }
        let is_source = |entry: &Entry| {
            let is_file = |file: &PathBuf| home.path(&entry.file).canonicalize().is_ok_and(|path| path == *file);
            entry.checksum.is_some() && entry.checksum == safeguards.weights
                || safeguards.weights_file.as_ref().is_some_and(is_file)
        };
        let sources = home.entries().into_iter().filter(is_source).map(|entry| entry.model).collect();
        let is_staged = DESCRIPTIONS.iter().any(|name| home.lists(name) && home.path(name).exists());
        Ok(Self { home: home.into(), staging, is_staged, claim, sources, has_failed_write: Cell::new(false) })
    }

    /// Refuses a run that could replace one of its inputs, or a file that is not ebmc's.
    /// `staging` is where it is to be staged, if not in its own subfolder.
    pub(super) fn require_room(&self, staging: Option<&Manifest>) -> Result<(), Diagnostic> {
        let outputs = &self.claim.outputs;
        let results = outputs.results(self.home.folder());
        let mut places: Vec<(&Manifest, &String)> =
            results.iter().chain(outputs.checkpoints()).map(|name| (&*self.home, name)).collect();
        if let Some(staging) = staging.or(self.is_staged.then_some(&self.staging)) {
            places.extend(results.iter().map(|name| (staging, name)));
        }
        // A run that had replaced its own input could be neither resumed nor replayed. A replay rewrites its record.
        let is_input = |&&(place, name): &&(&Manifest, &String)| {
            place.safeguards.is_input(&place.path(name)) && !(name == RUN_FILE && place.owns(name))
        };
        if let Some((place, name)) = places.iter().find(is_input) {
            let message = format!("the run would replace {}, which it starts from", place.path(name).display());
            return Err(Diagnostic::new(
                Code::File,
                None,
                message,
                "give `--out` another folder, or read a copy of the file",
            ));
        }
        let obstacles: BTreeSet<PathBuf> = places.iter().filter_map(|(place, name)| obstacle(place, name)).collect();
        let Some(first) = obstacles.first() else { return Ok(()) };
        let mut message =
            format!("the run may replace {}, which ebmc did not write or which has been changed", first.display());
        if obstacles.len() > 1 {
            message += &format!("; the same goes for {}", counted(obstacles.len() - 1, "other file"));
        }
        Err(Diagnostic::new(Code::File, None, message, "move it, or give `--out` another folder"))
    }

    /// The steps' checkpoints that this run would destroy. Unless `is_run`, it has no use for any.
    pub(super) fn losses(&self, is_run: bool) -> Vec<Loss> {
        let loss = |Entry { file, .. }: Entry| {
            let path = self.home.path(&file);
            let reason = if !self.home.safeguards.is_resuming {
                None
            } else if is_run && names::base_name(&file) == CHAINS_CHECKPOINT {
                Some(chains::stored_mismatch(&path, &self.claim.fingerprint)?)
            } else if is_run && self.claim.outputs.checkpoints().any(|own| *own == file) {
                // It depends on the weights that its step starts from, so it is compared when the step begins.
                return None;
            } else {
                Some("this run has no such step".into())
            };
            Some(Loss { path, reason })
        };
        self.unfinished().filter_map(loss).collect()
    }

    /// The same for a point that need not run again, and in which a later run has begun.
    pub(super) fn losses_of_finished(&self) -> Vec<Loss> {
        let others = self.unfinished().filter(|entry| !entry.model.is_empty() && entry.model != self.claim.model);
        let reason = "it is from another run than the results beside it";
        others.map(|entry| Loss { path: self.home.path(&entry.file), reason: Some(reason.into()) }).collect()
    }

    fn unfinished(&self) -> impl Iterator<Item = Entry> {
        self.home.entries().into_iter().filter(|entry| entry.unfinished && self.home.owns(&entry.file))
    }

    /// Removes those of its files that are among the losses, and whatever an earlier run has staged.
    pub(super) fn discard(&self, losses: &[Loss]) -> Result<(), Diagnostic> {
        self.staging.clear()?;
        if losses.is_empty() {
            return Ok(());
        }
        self.home.retain(|entry| losses.iter().all(|loss| loss.path != self.home.path(&entry.file)))
    }

    pub fn safeguards(&self) -> &Safeguards {
        &self.home.safeguards
    }

    /// Where its files are once the run is committed.
    pub fn path(&self) -> &Path {
        self.home.folder()
    }

    /// `name` may lie in a subfolder.
    pub fn write(&self, name: &str, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
        let target = if self.is_staged { &self.staging } else { &self.home };
        target.write(name, &self.claim.model, content).inspect_err(|_| self.has_failed_write.set(true))
    }

    /// `file` is its name in the step's folder, such as `states.npy` or `measures/NAME.svg`.
    pub fn write_of_step(
        &self,
        step: &str,
        file: &str,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Diagnostic> {
        self.write(&self.claim.outputs.step_file(step, file), content)
    }

    pub fn write_text(&self, name: &str, text: &str) -> Result<(), Diagnostic> {
        self.write(name, |out| out.write_all(text.as_bytes()))
    }

    /// For those that belong to no step's folder.
    pub fn write_figures(&self, figures: &[Figure]) -> Result<(), Diagnostic> {
        let parts: Vec<_> =
            figures.iter().map(|figure| figure.file_name.rsplit_once('.').unwrap_or_default()).collect();
        let stems = names::distinct(parts.iter().map(|(stem, _)| *stem));
        for ((figure, stem), (_, ending)) in figures.iter().zip(stems).zip(parts) {
            self.write(&format!("{stem}.{ending}"), |out| out.write_all(&figure.bytes))?;
        }
        Ok(())
    }

    /// Marks the folder as holding no whole run. The summary goes first.
    pub(super) fn withdraw(&self) -> Result<(), Diagnostic> {
        for name in DESCRIPTIONS.iter().rev() {
            self.home.make_room(name)?;
            self.home.pass_mode(name, &self.staging)?;
            self.home.safeguards.stamps.iter().for_each(|stamps| stamps.ignore(&self.home.path(name)));
            self.home.remove_even_input(name)?;
        }
        Ok(())
    }

    /// Moves any staged results into place, and removes what is stale. The run has ended after that many steps.
    ///
    /// The old descriptions go first and the new ones come last, so a move that is cut short leaves no summary.
    pub fn commit(&self, steps: usize) -> Result<(), Diagnostic> {
        let mut staged = if self.is_staged { self.staging.entries() } else { Vec::new() };
        staged.retain(|entry| {
            let path = self.staging.path(&entry.file);
            path.exists() && !self.safeguards().is_input(&path)
        });
        staged.sort_by_key(|entry| DESCRIPTIONS.iter().position(|name| entry.file == *name));
        if self.is_staged {
            self.withdraw()?;
        }
        self.finish_checkpoints(steps);
        self.home.retain(|entry| self.is_current(entry) || staged.iter().any(|new| new.file == entry.file))?;
        staged.iter().try_for_each(|entry| self.home.take(&self.staging, entry))?;
        self.home.save()?;
        self.staging.clear()
    }

    /// The checkpoints of that many steps need no more protection.
    pub(super) fn finish_checkpoints(&self, steps: usize) {
        let finished: BTreeSet<&String> =
            self.claim.outputs.steps.iter().take(steps).flat_map(|step| step.checkpoint_files()).collect();
        for entry in self.home.entries().into_iter().filter(|entry| entry.unfinished && finished.contains(&entry.file))
        {
            self.home.adopt(Entry { unfinished: false, ..entry });
        }
    }

    /// Whether a file belongs beside this run's summary. Those of a step that it skips do, if they are of its model.
    pub(super) fn is_current(&self, entry: &Entry) -> bool {
        let Entry { file, model, .. } = entry;
        let outputs = &self.claim.outputs;
        if self.home.has_written(file) || entry.unfinished {
            return true;
        }
        if outputs.has_step_of(file) {
            return is_checkpoint(file) && *model == self.claim.model;
        }
        let is_of_step = file.contains('/') || file == WEIGHTS;
        is_of_step && (*model == self.claim.model || self.sources.contains(model))
    }

    /// For a run that has failed. Returns what to tell the user, if the folder still holds an earlier run.
    pub fn abandon(&self) -> Option<String> {
        if !self.is_staged {
            return None;
        }
        // After a failed write the disk may be full, and the staged results lack a file.
        if self.has_failed_write.get() {
            let _ = self.staging.clear();
        }
        if !self.home.path(names::SUMMARY).exists() {
            return None;
        }
        let staging = self.staging.folder();
        let kept = if staging.exists() {
            format!(", and the new ones so far are in {}", staging.display())
        } else {
            String::new()
        };
        Some(format!("{} still holds the earlier results{kept}\n", self.path().display()))
    }
}

/// What of the user's stands where a file of this name, or a folder above it, would be.
fn obstacle(place: &Manifest, name: &str) -> Option<PathBuf> {
    let path = place.path(name);
    if !names::is_set_aside(name) && !place.is_free(name) {
        return Some(path);
    }
    let nearest = path.ancestors().skip(1).find(|above| above.symlink_metadata().is_ok())?;
    if nearest.is_dir() { None } else { Some(nearest.into()) }
}
