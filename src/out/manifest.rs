//! A folder's list of the files that ebmc wrote. Nothing else there is replaced or removed.
//!
//! It is JSON: a line with the format, and then a line for each file. That line is added before the file takes its name,
//! so the list is whole however the run ends. A name may then have several lines, of which any may hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::wording::caseless;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::checksum::Checksum;
use super::names::{POINT_CHECKPOINT, is_checkpoint};
use super::safeguards::Safeguards;
use super::signature::is_signed;
use super::write::{remove_empty_folders, write_error, write_file};

const FORMAT: u32 = 1;

/// What a folder is for. Each has its own manifest, so a run that a user has put in `scan/1` is not taken for a point.
#[derive(Clone, Copy, PartialEq)]
pub enum FolderKind {
    Run,
    Point,
    Staging,
}

impl FolderKind {
    fn file(self) -> &'static str {
        match self {
            Self::Run => ".ebmc-files",
            Self::Point => ".ebmc-point-files",
            Self::Staging => ".ebmc-staged-files",
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Its path within the folder.
    pub file: String,
    /// A step's checkpoint has none, and is known by its signature.
    #[serde(flatten)]
    pub checksum: Option<Checksum>,
    /// The [`Claim::model`](super::Claim) of the run that wrote it, or nothing if that is not known.
    pub model: String,
    /// Whether it is a checkpoint of a run that has not ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
}

pub struct Manifest {
    folder: PathBuf,
    kind: FolderKind,
    pub safeguards: Arc<Safeguards>,
    listing: Mutex<Listing>,
}

#[derive(Default)]
struct Listing {
    /// By their caseless names, since a file system may take those for one.
    entries: BTreeMap<String, Vec<Entry>>,
    /// Those that the file does not hold yet.
    unsaved: Vec<Entry>,
    /// Whether the file has lines that no longer hold.
    is_outdated: bool,
    /// What this process has put in the folder.
    written: BTreeSet<String>,
}

impl Listing {
    fn insert(&mut self, entry: Entry) {
        let same_name = self.entries.entry(caseless(&entry.file)).or_default();
        let count = same_name.len();
        same_name.retain(|other| (&other.file, other.checksum) != (&entry.file, entry.checksum));
        self.is_outdated |= same_name.len() < count;
        same_name.push(entry);
    }

    /// Drops those entries of a name that `is_dropped` picks.
    fn drop_entries(&mut self, name: &str, is_dropped: impl Fn(&Entry) -> bool) {
        let is_kept = |entry: &Entry| entry.file != name || !is_dropped(entry);
        if let Some(same_name) = self.entries.get_mut(&caseless(name)) {
            self.is_outdated |= !same_name.iter().all(is_kept);
            same_name.retain(is_kept);
        }
        self.unsaved.retain(is_kept);
    }
}

/// A break comes before each line, so that one which was cut short cannot spoil the next.
fn lines(has_header: bool, entries: &[Entry]) -> String {
    let mut text = if has_header { json!(Header { format: FORMAT }).to_string() } else { String::new() };
    text.extend(entries.iter().map(|entry| format!("\n{}", json!(entry))));
    text
}

impl Manifest {
    /// It is empty if the folder has none. Nothing is written until a file is.
    pub fn open(folder: &Path, kind: FolderKind, safeguards: &Arc<Safeguards>) -> Result<Self, Diagnostic> {
        let path = folder.join(kind.file());
        let refusal = |cause: String, help| {
            Diagnostic::new(Code::File, None, format!("cannot read {}: {cause}", path.display()), help)
        };
        let bytes = match fs::read(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Vec::new(),
            read => read.map_err(|error| refusal(error.to_string(), "give `--out` a folder that you may read"))?,
        };
        let mut listing = Listing::default();
        // A line that a full disk cut short is passed over, since its file was never written.
        for line in bytes.split(|&byte| byte == b'\n') {
            if let Ok(Header { format }) = serde_json::from_slice(line)
                && format > FORMAT
            {
                return Err(refusal(
                    format!("it has format {format}, and this ebmc reads up to {FORMAT}"),
                    "use a newer ebmc",
                ));
            }
            if let Ok(entry) = serde_json::from_slice::<Entry>(line)
                && Path::new(&entry.file).components().all(|part| matches!(part, Component::Normal(_)))
            {
                listing.insert(entry);
            }
        }
        Ok(Self { folder: folder.into(), kind, safeguards: safeguards.clone(), listing: listing.into() })
    }

    /// Whether the folder has a manifest, of any kind.
    pub fn is_in(folder: &Path) -> bool {
        [FolderKind::Run, FolderKind::Point, FolderKind::Staging].iter().any(|kind| folder.join(kind.file()).exists())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn listing(&self) -> MutexGuard<'_, Listing> {
        self.listing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.listing().entries.values().flatten().cloned().collect()
    }

    /// With those whose names differ only in case.
    fn entries_like(&self, name: &str) -> Vec<Entry> {
        self.listing().entries.get(&caseless(name)).cloned().unwrap_or_default()
    }

    /// The latest of that name.
    pub fn entry(&self, name: &str) -> Option<Entry> {
        self.entries_like(name).into_iter().rfind(|entry| entry.file == name)
    }

    pub fn lists(&self, name: &str) -> bool {
        self.entry(name).is_some()
    }

    pub fn has_written(&self, name: &str) -> bool {
        self.listing().written.contains(name)
    }

    /// Whether the file is there, and as ebmc wrote it. A checkpoint may be damaged, and is still ebmc's.
    pub fn owns(&self, name: &str) -> bool {
        let path = self.path(name);
        let entries = self.entries_like(name);
        if entries.is_empty() || path.is_symlink() {
            return false;
        }
        if is_checkpoint(name) || name == POINT_CHECKPOINT {
            return is_signed(&path, name);
        }
        Checksum::of_file(&path).is_some_and(|found| entries.iter().any(|entry| entry.checksum == Some(found)))
    }

    /// Whether writing a file of this name would lose nothing of the user's.
    pub fn is_free(&self, name: &str) -> bool {
        match self.path(name).symlink_metadata() {
            // A shell makes an empty file for `> out/summary.json`.
            Ok(metadata) => metadata.is_file() && metadata.len() == 0 || self.owns(name),
            Err(_) => true,
        }
    }

    /// Takes a file that is already there for ebmc's. It is saved with the next change.
    pub fn adopt(&self, entry: Entry) {
        let mut listing = self.listing();
        listing.unsaved.push(entry.clone());
        listing.insert(entry);
    }

    /// Adds a line, unless the manifest has it.
    pub fn add(&self, entry: Entry) -> io::Result<()> {
        if !self.entries_like(&entry.file).contains(&entry) {
            self.adopt(entry);
        }
        self.append_unsaved()
    }

    fn append_unsaved(&self) -> io::Result<()> {
        let mut listing = self.listing();
        if listing.unsaved.is_empty() {
            return Ok(());
        }
        let mut file = File::options().append(true).create(true).open(self.path(self.kind.file()))?;
        let is_new = file.metadata()?.len() == 0;
        file.write_all(lines(is_new, &listing.unsaved).as_bytes())?;
        listing.unsaved.clear();
        Ok(())
    }

    /// Writes a file whole or not at all.
    pub fn write(
        &self,
        name: &str,
        model: &str,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Diagnostic> {
        self.make_room(name)?;
        let mut entry =
            Entry { file: name.into(), checksum: None, model: model.into(), unfinished: is_checkpoint(name) };
        let written = write_file(&self.path(name), |out| {
            if is_checkpoint(name) {
                content(out)?;
            } else {
                entry.checksum = Some(Checksum::of_writing(out, content)?);
            }
            out.flush()?;
            self.add(entry.clone())
        });
        match written {
            Ok(()) => self.note_written(&entry),
            Err(_) => self.tidy(name),
        }
        written
    }

    /// Moves in a file of another folder. It takes the mode of the one that it replaces.
    pub fn take(&self, from: &Manifest, entry: &Entry) -> Result<(), Diagnostic> {
        let source = from.path(&entry.file);
        let path = self.path(&entry.file);
        self.make_room(&entry.file)?;
        self.pass_mode(&entry.file, from)?;
        let moved = || {
            fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
            self.add(entry.clone())?;
            fs::rename(&source, &path)
        };
        moved().map_err(|error| write_error(&path, &error))?;
        self.note_written(entry);
        from.remove(&entry.file)
    }

    /// Gives a file's mode to the one of that name in another folder, if both are there.
    pub fn pass_mode(&self, name: &str, to: &Manifest) -> Result<(), Diagnostic> {
        match self.path(name).symlink_metadata() {
            Ok(old) if old.is_file() && to.owns(name) => fs::set_permissions(to.path(name), old.permissions())
                .map_err(|error| write_error(&to.path(name), &error)),
            _ => Ok(()),
        }
    }

    fn note_written(&self, entry: &Entry) {
        self.safeguards.stamps.iter().for_each(|stamps| stamps.ignore(&self.path(&entry.file)));
        let mut listing = self.listing();
        listing.drop_entries(&entry.file, |other| other != entry);
        listing.written.insert(entry.file.clone());
    }

    /// Renames a user's file that has this name, and removes any of ebmc's own whose name differs only in case.
    pub fn make_room(&self, name: &str) -> Result<(), Diagnostic> {
        let path = self.path(name);
        if !self.is_free(name) {
            let mut backups = (1..).map(|number| format!("{name}.{number}.bak"));
            let backup = backups.find(|backup| self.path(backup).symlink_metadata().is_err()).unwrap_or_default();
            fs::rename(&path, self.path(&backup)).map_err(|error| write_error(&path, &error))?;
            self.safeguards.note_renaming(&path, backup);
        }
        self.entries_like(name).iter().filter(|entry| entry.file != name).try_for_each(|entry| self.remove(&entry.file))
    }

    /// Removes a file if it is ebmc's and no input. One that has been changed is the user's from then on.
    pub fn remove(&self, name: &str) -> Result<(), Diagnostic> {
        if self.safeguards.is_input(&self.path(name)) { Ok(()) } else { self.remove_even_input(name) }
    }

    pub fn remove_even_input(&self, name: &str) -> Result<(), Diagnostic> {
        let path = self.path(name);
        if self.owns(name) {
            fs::remove_file(&path).map_err(|error| write_error(&path, &error))?;
        }
        self.listing().drop_entries(name, |_| true);
        self.tidy(name);
        Ok(())
    }

    /// Removes the files that `is_kept` does not pick, and saves the manifest.
    pub fn retain(&self, is_kept: impl Fn(&Entry) -> bool) -> Result<(), Diagnostic> {
        let entries = self.entries();
        let kept: BTreeSet<&String> = entries.iter().filter(|entry| is_kept(entry)).map(|entry| &entry.file).collect();
        entries.iter().filter(|entry| !kept.contains(&entry.file)).try_for_each(|entry| self.remove(&entry.file))?;
        self.save()
    }

    pub fn clear(&self) -> Result<(), Diagnostic> {
        self.retain(|_| false)
    }

    /// Leaves one line for each entry. A folder that ebmc made within another goes with its last file.
    pub fn save(&self) -> Result<(), Diagnostic> {
        let path = self.path(self.kind.file());
        let entries = self.entries();
        if !self.listing().is_outdated {
            return self.append_unsaved().map_err(|error| write_error(&path, &error));
        }
        if entries.is_empty() && self.kind != FolderKind::Run {
            if path.exists() {
                fs::remove_file(&path).map_err(|error| write_error(&path, &error))?;
            }
            self.tidy(self.kind.file());
        } else {
            write_file(&path, |out| out.write_all(lines(true, &entries).as_bytes()))?;
        }
        let mut listing = self.listing();
        listing.unsaved.clear();
        listing.is_outdated = false;
        Ok(())
    }

    /// Removes the empty folders above a file.
    fn tidy(&self, name: &str) {
        let above =
            if self.kind == FolderKind::Run { &self.folder } else { self.folder.parent().unwrap_or(&self.folder) };
        remove_empty_folders(self.path(name).parent().unwrap_or(above), above);
    }
}
