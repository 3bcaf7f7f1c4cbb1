//! `ebmc solve`: `ebmc simulate` on a spec that minimises a coupling or clause file.

use std::path::PathBuf;

use clap::Args;

use super::arguments::{Command, Input, Out, RunFlags};
use super::console::Console;
use super::problem_file::ProblemFile;
use crate::diagnostic::Diagnostic;
use crate::limits::KEPT_STATES;
use crate::run::Spec;
use crate::wording::counted;

/// With `--out`, the spec is saved under this name, so that the run can be replayed or changed.
const SPEC: &str = "solve.ebm";
pub const SIGNATURE: &str = "# `ebmc solve` wrote this, and may replace it. Copy it before you edit it.\n";

#[derive(Args)]
pub struct Solve {
    #[command(flatten)]
    file: ProblemFile,
    /// Which problem to take, of a file that holds several [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    problem: Option<u32>,
    /// The time to search for [default: until more work has ceased to help]
    #[arg(long, value_name = "S", value_parser = seconds, allow_negative_numbers = true)]
    seconds: Option<f64>,
    /// The number of distinct states to return [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=KEPT_STATES as i64))]
    keep: Option<u32>,
    #[command(flatten)]
    flags: RunFlags,
    /// Write report.html, the summary, the states and the spec, solve.ebm, to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Solve {
    pub fn into_simulation(self) -> Result<(Command, Spec), Diagnostic> {
        let Self { file, problem, seconds, keep, flags, out } = self;
        let console = Console { is_quiet: flags.quiet };
        let (imported, number) = (file.read(&console)?, problem.unwrap_or(1) as usize);
        let holds = format!("it holds {}", counted(imported.problems, "problem"));
        if number > imported.problems {
            return Err(file.refusal(&holds, "give a lower `--problem`"));
        } else if problem.is_none() && imported.problems > 1 {
            file.warn(&console, &format!("{holds}, and this is the first; `--problem` picks another"));
        }
        let arguments =
            [seconds.map(|seconds| format!("seconds = {seconds}")), keep.map(|keep| format!("keep = {keep}"))];
        let arguments = arguments.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let text =
            imported.minimizing(number, &if arguments.is_empty() { arguments } else { format!("({arguments})") });
        let path = out.clone().unwrap_or_default().join(SPEC);
        let spec = Spec::generated(&path, &format!("{SIGNATURE}{text}"), out.is_some())?;
        Ok((
            Command::Simulate {
                input: Input { spec: path, flags, ..Input::default() },
                out: Out { out, ..Out::default() },
            },
            spec,
        ))
    }
}

fn seconds(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|value: &f64| *value > 0.0 && value.is_finite())
        .ok_or_else(|| "give a number above 0".into())
}
