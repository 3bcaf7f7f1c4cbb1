//! A compiled spec, and its runs.

use std::fmt;
use std::path::{Path, PathBuf};

use ebmc_core::diagnostic::Diagnostic;
use ebmc_language::formats::Files;

use super::collector::Collector;
use super::error::{Error, warning_text};
use super::monitor::Monitor;
use super::options::Options;
use super::results::Results;
use super::run::Run;
use crate::report::{self, RunSummary};
use crate::run::{Compiled, RunError, Spec};
use crate::task::{Invocation, Request, Task};

/// A spec that has passed its checks. Any number of threads may run it at once.
pub struct Program {
    pub(super) spec: Spec,
    pub(super) request: Request,
    pub(super) working_folder: PathBuf,
    compiled: Compiled,
    warnings: Vec<Diagnostic>,
}

impl Program {
    /// Compiles a spec file. Its paths are relative to its folder.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self, Error> {
        let spec = Spec::open(&options.working_folder().join(&path), Files::default()).map_err(Error::outside_spec)?;
        Self::new(path.as_ref(), &spec.text, options)
    }

    /// Compiles the text of a spec. Its paths are relative to the working folder.
    pub fn compile(text: &str, options: &Options) -> Result<Self, Error> {
        Self::new(options.path.as_deref().unwrap_or("spec".as_ref()), text, options)
    }

    fn new(path: &Path, text: &str, options: &Options) -> Result<Self, Error> {
        let (mut spec, working_folder) = (Spec::at(path, text).map_err(Error::outside_spec)?, options.working_folder());
        spec.folder = working_folder.join(&spec.folder);
        let request = options.request(&working_folder)?;
        let (compiled, warnings) = compile(&spec, &request)?;
        Ok(Self { spec, request, working_folder, compiled, warnings })
    }

    /// The text of the spec.
    pub fn text(&self) -> &str {
        &self.spec.text
    }

    /// What `ebmc check` warns of.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.iter().map(|warning| warning_text(&self.spec, warning)).collect()
    }

    /// Runs every step, as `ebmc simulate` does.
    pub fn simulate(&self) -> Result<Results, Error> {
        if self.compiled.steps.is_empty() {
            return Ok(Results::new(RunSummary::new(&self.compiled).record().into_json(), String::new()));
        }
        self.run(&Run::simulate())
    }

    /// Does what that command does. Unless it is [`Run::simulate`] without `out`, it reads the spec's files again.
    pub fn run(&self, run: &Run) -> Result<Results, Error> {
        let request = run.request(&self.request)?;
        // The record of a run needs the hash of each file, which is taken as the file is read.
        let recorded = request.out.is_some().then(|| self.spec.recorded());
        let spec = recorded.as_ref().unwrap_or(&self.spec);
        let (mut compiled, warnings) = match (request.task, &recorded) {
            (Task::Simulate, None) => {
                (self.compiled.clone().planned(request.machine(), request.options.detail), Vec::new())
            }
            _ => compile(spec, &request)?,
        };
        let mut results = if let Task::Explain = request.task {
            compiled.plan_from_weights();
            Results::new(report::explain::record(&compiled).into_json(), report::explain::text(&compiled))
        } else {
            execute(spec, &request, compiled, &run.monitor, None)?.0
        };
        results.warnings.splice(..0, self.new_warnings(&warnings));
        Ok(results)
    }

    /// Those that the program does not already have.
    pub(super) fn new_warnings(&self, warnings: &[Diagnostic]) -> Vec<String> {
        let new = warnings.iter().filter(|warning| !self.warnings.contains(warning));
        new.map(|warning| warning_text(&self.spec, warning)).collect()
    }
}

/// Also returns the warnings.
pub fn compile(spec: &Spec, request: &Request) -> Result<(Compiled, Vec<Diagnostic>), Error> {
    let (compiled, diagnostics) = request.compile(spec);
    Ok((compiled.ok_or_else(|| Error::new(spec, &diagnostics))?, diagnostics))
}

/// `label` is the run's point in a scan.
pub fn execute(
    spec: &Spec,
    request: &Request,
    compiled: Compiled,
    monitor: &Monitor,
    label: Option<&str>,
) -> Result<(Results, RunSummary), Error> {
    let (collector, compiled) = (Collector::new(monitor), compiled.holding_arrays());
    let invocation = Invocation { spec, request, listener: &collector };
    let run = || -> Result<RunSummary, RunError> {
        invocation.require_runnable(&compiled)?;
        invocation.run(compiled, label)
    };
    let summary = run().map_err(|error| Error::of_run(spec, error).and(&collector.remarks()))?;
    let (json, is_cancelled) = (summary.record().into_json(), summary.is_interrupted);
    Ok((Results { summary: json, is_cancelled, ..collector.into_results() }, summary))
}

impl fmt::Debug for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Program").field("path", &self.spec.path).finish_non_exhaustive()
    }
}
