//! The fixed names in an `--out` folder, and how two names are kept apart.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ebmc_core::wording::caseless;

pub const REPORT: &str = "report.html";
pub const RUN_FILE: &str = "run.toml";
pub const SUMMARY: &str = "summary.json";
pub const WEIGHTS: &str = "weights.safetensors";
/// The spec that `ebmc solve` writes.
pub const SOLVED_SPEC: &str = "solve.ebm";

/// The files that describe a whole run, in the order in which they are written.
pub const DESCRIPTIONS: [&str; 3] = [REPORT, RUN_FILE, SUMMARY];

pub const TRAINING_CHECKPOINT: &str = "checkpoint.safetensors";
pub const CHAINS_CHECKPOINT: &str = "chains.checkpoint";
pub const POINT_CHECKPOINT: &str = "point.checkpoint";

/// The subfolder of a scan's points.
pub const POINTS: &str = "scan";
/// No step can have this name.
pub const STAGING: &str = "unfinished-run";

/// A file of weights, given that file or the folder of the run that wrote it.
pub fn weights_file(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(WEIGHTS) } else { path.into() }
}

/// The last part of a path within the folder.
pub fn base_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// Whether it is a step's checkpoint, which is rewritten as the step runs.
pub fn is_checkpoint(name: &str) -> bool {
    [TRAINING_CHECKPOINT, CHAINS_CHECKPOINT].contains(&base_name(name))
}

/// Whether a user's file of this name is renamed. Any other that is in the way stops the run before it starts.
pub fn is_set_aside(name: &str) -> bool {
    DESCRIPTIONS.contains(&name) || name == SOLVED_SPEC
}

/// Adds `-2`, `-3` and so on to each name that a file system could take for an earlier one.
pub fn distinct<'n>(names: impl IntoIterator<Item = &'n str>) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let mut unique = |name: &str| {
        let mut candidate = name.to_owned();
        let mut number = 1;
        while !taken.insert(caseless(&candidate)) {
            number += 1;
            candidate = format!("{name}-{number}");
        }
        candidate
    };
    names.into_iter().map(&mut unique).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_that_a_mac_would_confuse_get_numbers() {
        let names = ["Mx", "mx", "MX", "σ", "ς", "\u{e9}", "e\u{301}", "other"];
        assert_eq!(super::distinct(names), ["Mx", "mx-2", "MX-3", "σ", "ς-2", "\u{e9}", "e\u{301}-2", "other"]);
    }
}
