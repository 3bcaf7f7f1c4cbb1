//! `ebmc new`: one of the shipped specs, with its data.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use ebmc_core::diagnostic::{Code, Diagnostic};

use crate::out::write_file;

#[derive(Args)]
pub struct Template {
    kind: Starter,
    /// The folder to write to [default: the working folder]
    folder: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Starter {
    /// Store pictures, and recall them from damaged copies
    Hopfield,
    /// Sample a small Boltzmann machine
    Boltzmann,
    /// Train a restricted Boltzmann machine on digits
    Rbm,
    /// Pretrain a deep Boltzmann machine, and make a classifier of it
    Dbm,
    /// Measure the square-lattice ferromagnet
    Ising,
    /// Find a graph's largest cut
    Maxcut,
    /// Solve a problem that is written as formulas, with a constraint
    Knapsack,
    /// Fit weights of your own to a network, with standard errors
    Network,
    /// Draw every state and basin of a tiny memory
    Landscape,
    /// Run a model from a Python script, with NumPy arrays
    Python,
}

/// A file's path within `specs`, and its text.
macro_rules! shipped {
    ($path:literal) => {
        ($path, include_str!(concat!("../../specs/", $path)))
    };
}

const DIGITS: [(&str, &str); 2] = [shipped!("data/digits.csv"), shipped!("data/digits.txt")];
const FAMILIES: [(&str, &str); 3] =
    [shipped!("data/marriages.csv"), shipped!("data/families.csv"), shipped!("data/families.txt")];

impl Template {
    /// Never overwrites a file. Returns what to tell the user.
    pub fn write(&self) -> Result<String, Diagnostic> {
        let ((source, spec), data): (_, &[(&str, &str)]) = match self.kind {
            Starter::Hopfield => (shipped!("recall.ebm"), &[shipped!("data/pictures.txt")]),
            Starter::Boltzmann => (shipped!("boltzmann.ebm"), &[]),
            Starter::Rbm => (shipped!("rbm.ebm"), &DIGITS),
            Starter::Dbm => (shipped!("dbm.ebm"), &DIGITS),
            Starter::Ising => (shipped!("ising.ebm"), &[]),
            Starter::Maxcut => (shipped!("maxcut.ebm"), &[shipped!("data/petersen.txt")]),
            Starter::Knapsack => (shipped!("knapsack.ebm"), &[]),
            Starter::Network => (shipped!("network.ebm"), &FAMILIES),
            Starter::Landscape => (shipped!("landscape.ebm"), &[]),
            Starter::Python => (shipped!("arrays.py"), &[]),
        };
        let (name, [program, flags]) = match self.kind {
            Starter::Python => {
                (source.into(), ["python", "\n(it needs the Python package, which `pip install` builds)"])
            }
            kind => (
                format!("{}.ebm", kind.to_possible_value().expect("no kind is hidden").get_name()),
                ["ebmc simulate", " --out run"],
            ),
        };
        let root = self.folder.as_deref().unwrap_or(Path::new(""));
        let files = || [(name.as_str(), spec)].into_iter().chain(data.iter().copied());
        for (path, text) in files().map(|(path, text)| (root.join(path), text)) {
            if path.symlink_metadata().is_ok() && !std::fs::read(&path).is_ok_and(|bytes| bytes == text.as_bytes()) {
                let help = "move it, or give another folder, as in `ebmc new KIND FOLDER`";
                return Err(Diagnostic::new(Code::File, None, format!("{} is already there", path.display()), help));
            }
        }
        for (path, text) in files().map(|(path, text)| (root.join(path), text)).filter(|(path, _)| !path.exists()) {
            write_file(&path, |out| out.write_all(text.as_bytes()))?;
        }
        let written: String = files().map(|(path, _)| format!("wrote {}\n", root.join(path).display())).collect();
        Ok(format!(
            "{written}\nrun it with: {program} {}{flags}\nand then open run/report.html\n",
            root.join(&name).display()
        ))
    }
}
