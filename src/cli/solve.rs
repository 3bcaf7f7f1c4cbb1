//! `ebmc solve`: `ebmc simulate` on a spec that minimises a coupling, clause or UAI file.

use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::wording::counted;

use super::arguments::{Command, FolderFlags, Solve, SpecFlags};
use super::console::Console;
use crate::out::names::SOLVED_SPEC;
use crate::run::Spec;

/// With `--out`, the spec is saved, so that the run can be replayed or changed.
const SIGNATURE: &str = "# `ebmc solve` wrote this, and may replace it. Copy it before you edit it.\n";

impl Solve {
    pub fn into_simulation(self) -> Result<(Command, Spec), Diagnostic> {
        let Self { file, problem, seconds, sweeps, target, keep, flags, out, discard } = self;
        let console = Console { is_quiet: flags.quiet };
        let imported = file.read(&console)?;
        let number = problem.unwrap_or(1) as usize;
        let holds = format!("it holds {}", counted(imported.problems, "problem"));
        if number > imported.problems {
            return Err(file.refusal(&holds, "give a lower `--problem`"));
        } else if problem.is_none() && imported.problems > 1 {
            file.warn(&console, &format!("{holds}, and this is the first; `--problem` picks another"));
        }
        let arguments = [
            seconds.map(|seconds| format!("seconds = {seconds}")),
            sweeps.map(|sweeps| format!("sweeps = {sweeps}")),
            target.map(|target| format!("target = {target}")),
            keep.map(|keep| format!("keep = {keep}")),
        ];
        let arguments = arguments.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let text =
            imported.minimizing(number, &if arguments.is_empty() { arguments } else { format!("({arguments})") });
        let path = out.clone().unwrap_or_default().join(SOLVED_SPEC);
        let spec = Spec::generated(&path, SIGNATURE, &text, out.is_some())?;
        Ok((
            Command::Simulate {
                input: SpecFlags { spec: path, flags, ..SpecFlags::default() },
                out: FolderFlags { out, discard, ..FolderFlags::default() },
            },
            spec,
        ))
    }
}
