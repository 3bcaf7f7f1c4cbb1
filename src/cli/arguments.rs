//! The command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand};
use ebmc_core::data::Vartype;
use ebmc_core::limits::{KEPT_STATES, THREADS};
use ebmc_engine::{EngineKind, SimdLevel};

use super::formatting::Formatting;
use super::problem_file::ProblemFile;
use super::template::Template;
use super::values;
use crate::report::ExportFormat;
use crate::run::{ScanAxis, Shard, Task, parse_temperature};

/// Compiles and simulates energy-based models: Hopfield networks, Boltzmann machines, RBMs and DBMs.
#[derive(Parser)]
#[command(name = "ebmc", version, after_help = EXAMPLES, disable_help_subcommand = true)]
pub struct CommandLine {
    #[command(subcommand)]
    command: AnyCommand,
}

const EXAMPLES: &str = "Examples:
  ebmc new hopfield                        write a first spec
  ebmc simulate hopfield.ebm --out run     run it, and draw run/report.html
  ebmc solve G1.txt --seconds 10           solve a Max-Cut, QUBO, Ising, clause or UAI file
  ebmc help gibbs                          look up a built-in";

#[derive(Subcommand)]
pub enum AnyCommand {
    #[command(flatten)]
    Spec(Box<Command>),
    /// Find the best states of a Max-Cut, QUBO, Ising, clause or UAI file
    #[command(
        after_help = "Examples:\n  ebmc solve G1.txt --seconds 10\n  ebmc solve profits.qubo --maximize --keep 5 --out run"
    )]
    Solve(Solve),
    /// Lay out specs in the standard way, with their comments kept
    #[command(after_help = "Examples:\n  ebmc fmt\n  ebmc fmt --check specs")]
    Fmt(Formatting),
    /// Run the language server, which an editor starts
    #[command(after_help = "Example:\n  ebmc lsp")]
    Lsp {
        /// Some editors add this flag. It changes nothing
        #[arg(long, hide = true)]
        stdio: bool,
    },
    #[command(flatten)]
    Tool(Tool),
}

impl AnyCommand {
    /// Ends the process on bad usage.
    pub fn from_arguments(arguments: Vec<OsString>) -> Self {
        let command = CommandLine::parse_from(arguments).command;
        if let Self::Spec(command) = &command
            && let Some(message) = command.conflict()
        {
            CommandLine::command().error(ErrorKind::ArgumentConflict, message).exit();
        }
        command
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Run every step of a spec
    #[command(
        after_help = "Examples:\n  ebmc simulate ising.ebm --set T=2.5 --out run\n  ebmc simulate ising.ebm --scan T=1.6:3:8\n  ebmc simulate rbm.ebm --weights run/weights.safetensors"
    )]
    Simulate {
        #[command(flatten)]
        input: SpecFlags,
        #[command(flatten)]
        out: FolderFlags,
    },
    /// Run the `learn` and `evaluate` steps
    #[command(after_help = "Examples:\n  ebmc train rbm.ebm --out run\n  ebmc train rbm.ebm --out run --resume")]
    Train {
        #[command(flatten)]
        input: SpecFlags,
        #[command(flatten)]
        out: FolderFlags,
    },
    /// Report every error and warning in a spec
    #[command(after_help = "Example:\n  ebmc check rbm.ebm --json")]
    Check {
        #[command(flatten)]
        input: SpecFlags,
    },
    /// Show the energy, the graph, and each step's engine and memory
    #[command(after_help = "Example:\n  ebmc explain ising.ebm --set L=1000")]
    Explain {
        #[command(flatten)]
        input: SpecFlags,
    },
    /// Find log Z, the mean energy, each unit's mean and the ground state, where the structure allows
    #[command(after_help = "Example:\n  ebmc exact ising.ebm --set L=8 --temperature 2.269")]
    Exact {
        #[command(flatten)]
        input: SpecFlags,
        #[command(flatten)]
        out: FolderFlags,
        /// The temperature [default: 1]
        #[arg(long, value_name = "T", value_parser = parse_temperature, allow_negative_numbers = true)]
        temperature: Option<f64>,
    },
    /// Test the compiled simulators, on this model, against the laws that they must obey
    #[command(after_help = "Example:\n  ebmc verify ising.ebm")]
    Verify {
        #[command(flatten)]
        input: SpecFlags,
        #[command(flatten)]
        out: FolderFlags,
    },
    /// Print the model as a coupling file, whose objective is the energy less a constant
    #[command(after_help = "Example:\n  ebmc export maxcut.ebm --format qubo > maxcut.qubo")]
    Export {
        #[command(flatten)]
        input: SpecFlags,
        /// The file's format
        #[arg(long, value_parser = values::export_format())]
        format: ExportFormat,
        /// The type of its units [default: the model's own, where the format allows]
        #[arg(long, ignore_case = true, value_parser = values::vartype())]
        vartype: Option<Vartype>,
    },
}

#[derive(Subcommand)]
pub enum Tool {
    /// Write a starter spec that runs at once, with any data that it needs
    #[command(after_help = "Examples:\n  ebmc new hopfield\n  ebmc new rbm my-project")]
    New(Template),
    /// Print a spec that solves a Max-Cut, QUBO, Ising, clause or UAI file
    #[command(
        after_help = "Examples:\n  ebmc import G1.txt > g1.ebm\n  ebmc import profits.qubo --maximize > profits.ebm"
    )]
    Import(ProblemFile),
    /// Print a shell's completions
    #[command(after_help = "Example:\n  ebmc completions bash > ~/.local/share/bash-completion/completions/ebmc")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Example:\n  ebmc man > ~/.local/share/man/man1/ebmc.1")]
    Man,
    /// Describe a built-in, a statement or a command, with an example
    #[command(after_help = "Examples:\n  ebmc help gibbs\n  ebmc help constraint\n  ebmc help solve")]
    Help {
        /// Without it, all are listed
        name: Option<String>,
    },
}

#[derive(Args, Default)]
pub struct SpecFlags {
    /// The .ebm file
    pub spec: PathBuf,
    /// Override a `param`; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Read parameters from a TOML file's [params] table, or replay a run.toml
    #[arg(long, value_name = "FILE")]
    pub params: Option<PathBuf>,
    /// Of the `evaluate` and `simulate` steps, take just this one; may be repeated
    #[arg(long, value_name = "STEP", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Start from the weights in this file, or in this `--out` folder. `train` learns on from them; other commands skip the `learn` steps
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
    /// The seed of what the declarations draw, such as random weights [default: that of --seed]
    #[arg(long, value_name = "N")]
    pub disorder: Option<u64>,
    /// Overrule the planner
    #[arg(long, value_parser = values::engine_kind())]
    pub engine: Option<EngineKind>,
    /// Use these vector instructions instead of the best that the CPU has
    #[arg(long, value_name = "LEVEL", value_parser = simd_level)]
    pub simd: Option<SimdLevel>,
    /// Run again whenever the spec or its data is saved, until Ctrl-C
    #[arg(long)]
    pub watch: bool,
    #[command(flatten)]
    pub flags: RunFlags,
}

// The flags that need no spec.
#[derive(Args, Default)]
pub struct RunFlags {
    /// The seed of every random choice [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The number of threads, which changes no result unless the clock ends a step [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=THREADS as i64))]
    pub threads: Option<u16>,
    /// Print the result as JSON, and nothing else on standard output
    #[arg(long)]
    pub json: bool,
    /// Show no progress or warnings, and no text results if --out keeps them
    #[arg(long, short)]
    pub quiet: bool,
}

#[derive(Args, Default)]
pub struct FolderFlags {
    /// Write report.html, the summary, run.toml, weights, and each step's arrays and pictures to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Go on from the checkpoints in the --out folder
    #[arg(long, requires = "out")]
    pub resume: bool,
    /// Drop what an unfinished run has left in the --out folder, apart from what --resume can use
    #[arg(long, requires = "out")]
    pub discard: bool,
    /// Run once for each value of a `param`, of `seed` or of `disorder`: NAME=FROM:TO:COUNT or NAME=8,16,32; repeat it for a grid
    #[arg(long, value_name = "NAME=VALUES")]
    pub scan: Vec<ScanAxis>,
    /// Run every Nth point of the scan, from point I, counted from 0. Then use --resume in its place for the tables
    #[arg(long, value_name = "I/N", value_parser = shard, requires = "out")]
    pub shard: Option<Shard>,
}

#[derive(Args)]
pub struct Solve {
    #[command(flatten)]
    pub file: ProblemFile,
    /// Which problem to take, of a file that holds several [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub problem: Option<u32>,
    /// The time to search for [default: until more work has ceased to help]
    #[arg(long, value_name = "S", value_parser = seconds, allow_negative_numbers = true)]
    pub seconds: Option<f64>,
    /// A budget of work in place of time, which can be replayed
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=ebmc_core::limits::COUNT as u64))]
    pub sweeps: Option<u64>,
    /// Stop at this energy or below. A cut, or an objective that is maximised, is minus the energy
    #[arg(long, value_name = "E", value_parser = finite, allow_negative_numbers = true)]
    pub target: Option<f64>,
    /// The number of distinct states to return [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=KEPT_STATES as i64))]
    pub keep: Option<u32>,
    #[command(flatten)]
    pub flags: RunFlags,
    /// Write report.html, the summary, the states and the spec, solve.ebm, to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Drop what an unfinished run has left in the --out folder
    #[arg(long, requires = "out")]
    pub discard: bool,
}

impl Command {
    fn conflict(&self) -> Option<String> {
        if let Self::Export { format: ExportFormat::Qubo, vartype: Some(Vartype::Spin), .. } = self {
            return Some("a qubo file holds only binary units; use --format coo for spins".into());
        }
        let names: Vec<&str> = self.scan().iter().map(|axis| axis.name.as_str()).collect();
        let (_, name) =
            names.iter().enumerate().find(|&(index, name)| self.fixes(name) || names[..index].contains(name))?;
        Some(format!("--scan gives values to `{name}`, and so does another flag"))
    }

    /// Whether a flag gives one value to something that could be scanned.
    pub fn fixes(&self, name: &str) -> bool {
        match (name, self) {
            ("seed", _) => self.input().flags.seed.is_some(),
            ("disorder", _) if self.input().disorder.is_some() => true,
            ("temperature", Self::Exact { temperature, .. }) => temperature.is_some(),
            _ => self.input().set.iter().any(|(set, _)| set == name),
        }
    }

    pub fn scan(&self) -> &[ScanAxis] {
        self.output().map_or(&[], |output| &output.scan)
    }

    pub fn task(&self) -> Task {
        match self {
            Self::Simulate { .. } => Task::Simulate,
            Self::Train { .. } => Task::Train,
            Self::Check { .. } => Task::Check,
            Self::Explain { .. } => Task::Explain,
            Self::Exact { .. } => Task::Exact,
            Self::Verify { .. } => Task::Verify,
            Self::Export { .. } => Task::Export,
        }
    }

    pub fn input(&self) -> &SpecFlags {
        let (Self::Simulate { input, .. }
        | Self::Train { input, .. }
        | Self::Check { input }
        | Self::Explain { input }
        | Self::Exact { input, .. }
        | Self::Verify { input, .. }
        | Self::Export { input, .. }) = self;
        input
    }

    pub fn out(&self) -> Option<&Path> {
        self.output()?.out.as_deref()
    }

    pub fn shard(&self) -> Option<Shard> {
        self.output()?.shard
    }

    pub fn is_resuming(&self) -> bool {
        self.output().is_some_and(|output| output.resume)
    }

    pub fn is_discarding(&self) -> bool {
        self.output().is_some_and(|output| output.discard)
    }

    fn output(&self) -> Option<&FolderFlags> {
        match self {
            Self::Simulate { out, .. }
            | Self::Train { out, .. }
            | Self::Exact { out, .. }
            | Self::Verify { out, .. } => Some(out),
            Self::Check { .. } | Self::Explain { .. } | Self::Export { .. } => None,
        }
    }
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.trim().is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), value.trim().into()))
}

fn shard(text: &str) -> Result<Shard, String> {
    let numbers =
        text.split_once('/').and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
    let shard = numbers.filter(|(index, count)| index < count).map(|(index, count)| Shard { index, count });
    shard.ok_or_else(|| "write I/N, with I from 0 to N - 1, such as 0/8".into())
}

fn seconds(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|value: &f64| *value > 0.0 && value.is_finite())
        .ok_or_else(|| "give a number above 0".into())
}

fn finite(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|value: &f64| value.is_finite()).ok_or_else(|| "give a finite number".into())
}

fn simd_level(text: &str) -> Result<SimdLevel, String> {
    let available = SimdLevel::available();
    let names: Vec<&str> = available.iter().map(|level| level.name).collect();
    available.into_iter().find(|level| level.name == text).ok_or_else(|| format!("this CPU has {}", names.join(", ")))
}
