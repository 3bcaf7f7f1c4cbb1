//! `ebmc fmt`: finds the specs, and rewrites those whose layout differs.

use std::path::{Path, PathBuf};

use clap::Args;
use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::limits::SPEC_BYTES;
use ebmc_language::formats::{decode, line_end, read_bytes};
use ebmc_language::syntax;

use super::console::Console;
use crate::out::write_file;
use crate::run::{Spec, file_error};

#[derive(Args)]
pub struct Formatting {
    /// Specs, or folders to search for .ebm files
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change nothing, and fail if a spec would change
    #[arg(long)]
    check: bool,
}

impl Formatting {
    /// Returns whether every spec is now formatted. One that fails does not stop the others.
    pub fn run(&self, console: Console) -> Result<bool, Diagnostic> {
        let mut specs = Vec::new();
        for path in &self.paths {
            let count = specs.len();
            find_specs(path, &mut specs)?;
            if specs.len() == count {
                let message = format!("there is no .ebm file in {}", path.display());
                return Err(Diagnostic::new(Code::File, None, message, "name a spec, or a folder that holds some"));
            }
        }
        let mut is_done = true;
        for path in &specs {
            is_done &= self.format(path.strip_prefix(".").unwrap_or(path), console).unwrap_or_else(|diagnostic| {
                console.diagnose(&Spec::default(), &[diagnostic]);
                false
            });
        }
        Ok(is_done)
    }

    fn format(&self, path: &Path, console: Console) -> Result<bool, Diagnostic> {
        // A run passes over a malformed byte in a comment, but rewriting the file would lose it.
        let bytes = read_bytes(path, SPEC_BYTES).map_err(file_error)?;
        let text = decode(&bytes).map_err(|error| Diagnostic {
            help: "save the spec as UTF-8".into(),
            ..file_error(error.within(path.display()))
        })?;
        let spec = Spec::at(path, &text)?;
        let Some(formatted) = syntax::format(&spec.text) else {
            console.diagnose(&spec, &syntax::parse(&spec.text).1);
            console.eprint(&format!("{}: left as it is\n", path.display()));
            return Ok(false);
        };
        if formatted == spec.text {
            return Ok(true);
        }
        let formatted = formatted.replace('\n', line_end(&text));
        if formatted.len() > SPEC_BYTES {
            let message = format!("formatted, {} would be over the limit on a spec's size", path.display());
            return Err(Diagnostic::new(Code::Limit, None, message, "put large tables in files, and `load` them"));
        } else if self.check {
            return console.print(&format!("{}: not formatted\n", path.display())).map(|()| false);
        } else if path.metadata().is_ok_and(|metadata| metadata.permissions().readonly() || !metadata.is_file()) {
            return Err(Diagnostic::new(Code::File, None, format!("{} is read-only", path.display()), "format a copy"));
        }
        // A symbolic link stays a link.
        let target = path.canonicalize().unwrap_or(path.into());
        write_file(&target, |out| out.write_all(formatted.as_bytes()))?;
        console.print(&format!("{}: formatted\n", path.display())).map(|()| true)
    }
}

/// In name order. Hidden entries, and links to folders, are passed over.
fn find_specs(path: &Path, specs: &mut Vec<PathBuf>) -> Result<(), Diagnostic> {
    if !path.is_dir() {
        specs.push(path.into());
        return Ok(());
    }
    let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(|error| {
        Diagnostic::new(
            Code::File,
            None,
            format!("cannot read {}: {error}", path.display()),
            "name the specs themselves",
        )
    })?;
    entries.retain(|entry| !entry.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
    entries
        .retain(|entry| if entry.is_dir() { !entry.is_symlink() } else { entry.extension() == Some("ebm".as_ref()) });
    entries.sort();
    entries.iter().try_for_each(|entry| find_specs(entry, specs))
}
