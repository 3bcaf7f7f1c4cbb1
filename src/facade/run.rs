//! What to do with a program.

use std::path::{Path, PathBuf};

use ebmc_algorithms::plan::Detail;
use ebmc_core::diagnostic::{Code, Diagnostic};

use super::error::Error;
use super::monitor::Monitor;
use crate::task::{Request, Task, parse_temperature};

/// One of the commands, with the flags that say how it runs and where its results go.
#[derive(Clone, Debug)]
pub struct Run {
    task: Task,
    temperature: Option<f64>,
    threads: Option<usize>,
    out: Option<PathBuf>,
    is_resuming: bool,
    is_discarding: bool,
    has_report: bool,
    pub(super) monitor: Monitor,
}

impl Run {
    /// Runs every step.
    pub fn simulate() -> Self {
        Self {
            task: Task::Simulate,
            temperature: None,
            threads: None,
            out: None,
            is_resuming: false,
            is_discarding: false,
            has_report: false,
            monitor: Monitor::default(),
        }
    }

    /// Runs the `learn` and `evaluate` steps.
    pub fn train() -> Self {
        Self { task: Task::Train, ..Self::simulate() }
    }

    /// Runs the `learn` steps, and then finds log Z, the means and the ground state.
    pub fn exact(temperature: f64) -> Self {
        Self { task: Task::Exact, temperature: Some(temperature), ..Self::simulate() }
    }

    /// Tests the samplers on this model. The summary's `passed` is the verdict.
    pub fn verify() -> Self {
        Self { task: Task::Verify, ..Self::simulate() }
    }

    /// Describes the model and how each step would run. It gives only a summary and text.
    pub fn explain() -> Self {
        Self { task: Task::Explain, ..Self::simulate() }
    }

    /// Overrules [`Options::threads`](super::Options::threads).
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Also writes the results to a folder, as `--out` does.
    pub fn out(self, folder: impl AsRef<Path>) -> Self {
        Self { out: Some(folder.as_ref().into()), ..self }
    }

    /// Goes on from the checkpoints in that folder, as `--resume` does.
    pub fn resume(self) -> Self {
        Self { is_resuming: true, ..self }
    }

    /// Drops what an unfinished run has left in that folder and this run does not resume, as `--discard` does.
    pub fn discard(self) -> Self {
        Self { is_discarding: true, ..self }
    }

    /// Draws [`Results::report`](super::Results::report), as `out` also does.
    pub fn report(self) -> Self {
        Self { has_report: true, ..self }
    }

    pub fn monitor(self, monitor: &Monitor) -> Self {
        Self { monitor: monitor.clone(), ..self }
    }

    /// `compiled` is what the program was compiled for.
    pub(super) fn request(&self, compiled: &Request) -> Result<Request, Error> {
        let refuse = |code, message: &str, help: &str| Error::outside_spec(Diagnostic::new(code, None, message, help));
        if let Some(text) = self.temperature.map(|temperature| temperature.to_string()) {
            parse_temperature(&text)
                .map_err(|help| refuse(Code::Range, &format!("the temperature is {text}"), &help))?;
        }
        if self.is_resuming && self.out.is_none() {
            return Err(refuse(Code::Argument, "there is no folder to resume from", "give `out` too"));
        }
        let mut request = Request {
            task: self.task,
            temperature: self.temperature,
            threads: self.threads.or(compiled.threads),
            out: self.out.clone(),
            is_resuming: self.is_resuming,
            is_discarding: self.is_discarding,
            ..compiled.clone()
        };
        request.options.detail = if self.has_report || self.out.is_some() { Detail::Figures } else { Detail::Arrays };
        Ok(request)
    }
}
