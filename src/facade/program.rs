//! A compiled spec, and its runs.

use std::fmt;
use std::path::{Path, PathBuf};

use ebmc_language::formats::Files;

use super::collector::Collector;
use super::error::{Error, warning_text};
use super::monitor::Monitor;
use super::options::Options;
use super::results::Results;
use super::run::Run;
use crate::driver::Driver;
use crate::report::RunSummary;
use crate::run::{Compiled, Request, RunError, Spec, Task};

/// A spec that has passed its checks. Any number of threads may run it at once.
pub struct Program {
    pub(super) spec: Spec,
    pub(super) request: Request,
    pub(super) working_folder: PathBuf,
    compiled: Compiled,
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
        let mut spec = Spec::at(path, text).map_err(Error::outside_spec)?;
        let working_folder = options.working_folder();
        spec.folder = working_folder.join(&spec.folder);
        let request = options.request(&working_folder)?;
        let (compiled, diagnostics) = request.compile(&spec);
        let compiled = compiled.ok_or_else(|| Error::new(&spec, &diagnostics))?;
        Ok(Self { spec, request, working_folder, compiled })
    }

    /// The text of the spec.
    pub fn text(&self) -> &str {
        &self.spec.text
    }

    /// What `ebmc check` warns of.
    pub fn warnings(&self) -> Vec<String> {
        self.compiled.warnings.iter().map(|warning| warning_text(&self.spec, warning)).collect()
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
        let recorded = if request.out.is_some() { Some(self.spec.recorded()) } else { None };
        let spec = recorded.as_ref().unwrap_or(&self.spec);
        let collector = self.collector(&run.monitor);
        let driver = Driver { spec, request: &request, listener: &collector };
        if request.task == Task::Explain {
            let record = driver.explain().map_err(|error| collector.error(spec, error))?;
            return Ok(Results { summary: record.into_json(), ..collector.into_results() });
        }
        let summary = self.run_steps(driver).map_err(|error| collector.error(spec, error))?;
        Ok(collector.into_results().with_summary(&summary))
    }

    fn run_steps(&self, driver: Driver) -> Result<RunSummary, RunError> {
        let request = driver.request;
        let compiled = if request.task == Task::Simulate && request.out.is_none() {
            self.compiled.clone().planned(request, request.machine())
        } else {
            driver.compile()?
        };
        Ok(driver.run(compiled)?.summary)
    }

    pub(super) fn collector<'c>(&'c self, monitor: &'c Monitor) -> Collector<'c> {
        Collector::new(monitor, &self.compiled.warnings)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Program").field("path", &self.spec.path).finish_non_exhaustive()
    }
}
