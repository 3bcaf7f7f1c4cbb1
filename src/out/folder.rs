//! The `--out` folder. It has a summary only while it holds the results of one whole run.
//!
//! If it already holds a run, the new results are staged in a subfolder, and moved into place once all are written.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::write::{write_error, write_file};
use crate::diagnostic::Diagnostic;
use crate::formats::Stamps;
use crate::report::Figure;

pub const REPORT: &str = "report.html";
pub const RUN_FILE: &str = "run.toml";
pub const SUMMARY: &str = "summary.json";
pub const SUMMARY_SIGNATURE: &str = "\"version\": ";

/// The files that describe a whole run, in the order in which they are written.
const DESCRIPTIONS: [&str; 3] = [REPORT, RUN_FILE, SUMMARY];

/// No step can have this name.
const STAGING: &str = "unfinished-run";

pub struct Folder {
    root: PathBuf,
    /// Where results are written: the root, or its place in a staging folder.
    target: PathBuf,
    /// Shared with the subfolders of a staged scan.
    has_failed_write: Rc<Cell<bool>>,
    /// Under `--watch`, they must ignore what is written here, or a run that reads it would start itself again.
    stamps: Option<Arc<Stamps>>,
}

impl Folder {
    /// Made before the run, so that a bad path costs no time.
    pub fn create(root: &Path) -> Result<Self, Diagnostic> {
        let (folder, staging) = (Self::in_place(root)?, root.join(STAGING));
        if staging.exists() {
            fs::remove_dir_all(&staging).map_err(|error| write_error(&staging, &error))?;
        }
        let holds_a_run = DESCRIPTIONS.iter().any(|name| root.join(name).exists());
        Ok(if holds_a_run { Self { target: staging, ..folder } } else { folder })
    }

    /// For a scan that adds to the points that are there, perhaps beside other processes.
    pub fn in_place(root: &Path) -> Result<Self, Diagnostic> {
        fs::create_dir_all(root).map_err(|error| write_error(root, &error))?;
        Ok(Self { root: root.into(), target: root.into(), has_failed_write: Rc::default(), stamps: None })
    }

    pub fn ignored_by(self, stamps: Option<Arc<Stamps>>) -> Self {
        Self { stamps, ..self }
    }

    /// Where a run that did not end may have left a result.
    pub fn staged_path(&self, name: &str) -> PathBuf {
        self.path(STAGING).join(name)
    }

    /// Moves such a subfolder into place.
    pub fn take_staged(&self, name: &str) -> Result<(), Diagnostic> {
        self.remove_summary()?;
        move_results(&self.staged_path(name), &self.path(name))
    }

    /// Marks the folder as holding no whole run, and drops what is still staged.
    pub fn reopen(&self) -> Result<(), Diagnostic> {
        let staging = self.path(STAGING);
        self.remove_summary()?;
        if staging.exists() {
            fs::remove_dir_all(&staging).map_err(|error| write_error(&staging, &error))
        } else {
            Ok(())
        }
    }

    fn remove_summary(&self) -> Result<(), Diagnostic> {
        let path = self.path(SUMMARY);
        self.back_up_unless_signed(SUMMARY, SUMMARY_SIGNATURE)?;
        if path.exists() { fs::remove_file(&path).map_err(|error| write_error(&path, &error)) } else { Ok(()) }
    }

    /// The folder of one run of a scan. If the scan is staged, it is committed with the scan.
    pub fn subfolder(&self, name: &str) -> Result<Self, Diagnostic> {
        if !self.is_staged() {
            return Ok(Self::create(&self.path(name))?.ignored_by(self.stamps.clone()));
        }
        Ok(Self {
            root: self.path(name),
            target: self.target.join(name),
            has_failed_write: self.has_failed_write.clone(),
            stamps: self.stamps.clone(),
        })
    }

    /// Where a file is once the run is committed.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    fn is_staged(&self) -> bool {
        self.target == self.path(STAGING)
    }

    /// `name` may lie in a subfolder.
    pub fn write(&self, name: &str, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
        self.stamps.iter().for_each(|stamps| stamps.ignore(&self.path(name)));
        write_file(&self.target.join(name), content).inspect_err(|_| self.has_failed_write.set(true))
    }

    pub fn write_text(&self, name: &str, text: &str) -> Result<(), Diagnostic> {
        self.write(name, |out| out.write_all(text.as_bytes()))
    }

    pub fn write_figures(&self, prefix: &str, figures: &[Figure]) -> Result<(), Diagnostic> {
        figures.iter().try_for_each(|figure| {
            self.write(&format!("{prefix}{}", figure.file_name), |out| out.write_all(&figure.bytes))
        })
    }

    /// Renames a file whose first lines lack ebmc's signature, and returns its new name.
    pub fn back_up_unless_signed(&self, name: &str, signature: &str) -> Result<Option<String>, Diagnostic> {
        let (path, mut head) = (self.path(name), Vec::new());
        let is_read =
            path.is_file() && File::open(&path).and_then(|file| file.take(256).read_to_end(&mut head)).is_ok();
        if !is_read || head.is_empty() || String::from_utf8_lossy(&head).contains(signature) {
            return Ok(None);
        }
        let backup = (1..)
            .map(|number| format!("{name}.{number}.bak"))
            .find(|backup| !self.path(backup).exists())
            .unwrap_or_default();
        fs::rename(&path, self.path(&backup)).map_err(|error| write_error(&path, &error))?;
        Ok(Some(backup))
    }

    /// Moves any staged results into place.
    pub fn commit(&self) -> Result<(), Diagnostic> {
        if self.is_staged() { move_results(&self.target, &self.root) } else { Ok(()) }
    }

    /// For a run that has failed. Returns what to tell the user, if the folder still holds an earlier run.
    pub fn abandon(&self) -> Option<String> {
        if !self.is_staged() {
            return None;
        }
        // After a failed write the disk may be full, and the staged results lack a file.
        if self.has_failed_write.get() {
            let _ = fs::remove_dir_all(&self.target);
        }
        let kept = if self.target.exists() {
            format!(", and the new ones so far are in {}", self.target.display())
        } else {
            String::new()
        };
        self.path(SUMMARY).exists().then(|| format!("{} still holds the earlier results{kept}\n", self.root.display()))
    }
}

/// The old descriptions go first and the new ones come last, so a move that is cut short leaves no summary.
fn move_results(from: &Path, to: &Path) -> Result<(), Diagnostic> {
    let names = fs::read_dir(from).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let mut names: Vec<std::ffi::OsString> = names.map_err(|error| write_error(from, &error))?;
    names.sort_by_key(|name| DESCRIPTIONS.iter().position(|description| name == description));
    let mode = |path: &Path| path.symlink_metadata().ok().filter(fs::Metadata::is_file).map(|file| file.permissions());
    let modes: Vec<_> = names.iter().map(|name| mode(&to.join(name))).collect();
    fs::create_dir_all(to).map_err(|error| write_error(to, &error))?;
    for old in DESCRIPTIONS.iter().rev().filter(|&name| names.iter().any(|new| new == name)).map(|name| to.join(name)) {
        if old.exists() {
            fs::remove_file(&old).map_err(|error| write_error(&old, &error))?;
        }
    }
    for (name, mode) in names.iter().zip(modes) {
        let (from, to) = (from.join(name), to.join(name));
        if from.is_dir() {
            move_results(&from, &to)?;
        } else {
            let kept_mode = mode.map_or(Ok(()), |mode| fs::set_permissions(&from, mode));
            kept_mode.and_then(|()| fs::rename(&from, &to)).map_err(|error| write_error(&to, &error))?;
        }
    }
    fs::remove_dir(from).map_err(|error| write_error(from, &error))
}
