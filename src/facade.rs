//! The library's public surface. All of it is promised for good, so it stays small.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::check::{Override, Selection};
use crate::diagnostic::Diagnostic;
use crate::graph::Graph;
use crate::observer::Unobserved;
use crate::report::{self, RunSummary, StepReport};
use crate::run::{self, Compiled, Machine, NoCheckpoints, Output, RunError, RunOptions, Spec};
use crate::sample::States;

/// The choices that the command line makes with flags.
#[derive(Clone, Debug, Default)]
pub struct Options {
    run: RunOptions,
    threads: Option<usize>,
}

impl Options {
    /// Sets the seed of every random choice. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.run.seed = seed;
        self
    }

    /// Overrides a `param`, as `--set name=value` does.
    pub fn set(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.run.overrides.push(Override::typed(name, &value.to_string()));
        self
    }

    /// Sets the number of threads, which changes no result unless the clock ends a step. The default is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }
}

/// A spec that has passed its checks.
pub struct Program {
    spec: Spec,
    compiled: Compiled,
}

impl Program {
    /// Compiles a spec file. Its paths are relative to its folder.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self, Error> {
        Self::new(Spec::open(path.as_ref(), false), options)
    }

    /// Compiles the text of a spec. Its paths are relative to the working folder.
    pub fn compile(text: &str, options: &Options) -> Result<Self, Error> {
        Self::new(Spec::from_text(text), options)
    }

    fn new(spec: Result<Spec, Diagnostic>, options: &Options) -> Result<Self, Error> {
        let spec = spec.map_err(|diagnostic| Error::new(&Spec::default(), &[diagnostic]))?;
        match run::compile(&spec, &options.run, Selection::ALL, Machine::detect(options.threads)) {
            (Some(compiled), _) => Ok(Self { spec, compiled }),
            (None, diagnostics) => Err(Error::new(&spec, &diagnostics)),
        }
    }

    /// Runs every step, as `ebmc simulate` does.
    pub fn simulate(&self) -> Result<Results, Error> {
        let (mut summary, mut states) = (RunSummary::new(&self.compiled), BTreeMap::new());
        let ran = self.compiled.run(&Unobserved, &mut NoCheckpoints, |result| {
            summary.steps.push(StepReport::new(&result).summary());
            let rows = match result.output {
                Output::Simulated(simulated) => Some(simulated.sampled.states),
                Output::Minimized(_, minimized) => {
                    Some(States::of_values(result.model.graph(), minimized.kept().map(|kept| &*kept.values)))
                }
                _ => None,
            };
            states.extend(rows.map(|rows| (result.step.name.clone(), rows)));
            Ok(())
        });
        match ran {
            Ok(model) => Ok(Results { summary: summary.record().into_json(), graph: model.graph().clone(), states }),
            Err(RunError::Failed(diagnostic)) => Err(Error::new(&self.spec, &[diagnostic])),
            Err(RunError::Interrupted { .. }) => unreachable!("nothing interrupts an unobserved run"),
        }
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Program").field("path", &self.spec.path).finish_non_exhaustive()
    }
}

/// The results of a run.
#[derive(Clone, Debug)]
pub struct Results {
    summary: String,
    graph: Arc<Graph>,
    states: BTreeMap<String, States>,
}

impl Results {
    /// The summary, as `--json` prints it.
    pub fn summary_json(&self) -> &str {
        &self.summary
    }

    /// The final state of each chain of a `simulate` step, or the states that `minimize` kept, in the units' own
    /// values. It is `None` also if some value is not an `i8`.
    pub fn states(&self, step: &str) -> Option<Vec<Vec<i8>>> {
        let narrowed = |value: f64| Some(value as i8).filter(|&narrow| f64::from(narrow) == value);
        self.values(step)?.into_iter().map(|state| state.into_iter().map(narrowed).collect()).collect()
    }

    /// The same for units of any type. A categorical unit's value is its class.
    pub fn values(&self, step: &str) -> Option<Vec<Vec<f64>>> {
        let states = self.states.get(step)?;
        Some((0..states.rows()).map(|row| states.row(&self.graph, row).map(f64::from).collect()).collect())
    }
}

/// A bad spec, bad data or a refused run. It displays as the command's diagnostics do.
#[derive(Clone)]
pub struct Error(String);

impl Error {
    fn new(spec: &Spec, diagnostics: &[Diagnostic]) -> Self {
        Self(report::diagnostics::text(spec, diagnostics, false))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.0.trim_end())
    }
}

/// The same as `Display`, so that `unwrap` and `?` in `main` show readable diagnostics.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "\n{self}")
    }
}

impl std::error::Error for Error {}
