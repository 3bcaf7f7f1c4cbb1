//! What to do with a program.

use std::path::Path;

use ebmc_algorithms::plan::Detail;
use ebmc_core::diagnostic::{Code, Diagnostic};

use super::error::Error;
use super::monitor::Monitor;
use crate::run::{Request, Task, parse_temperature};

/// One of the commands, with the flags that say how it runs and where its results go.
#[derive(Clone, Debug)]
pub struct Run {
    /// Only the fields that these methods set. The program has the others.
    request: Request,
    pub(super) monitor: Monitor,
}

impl Run {
    fn of(task: Task) -> Self {
        Self { request: Request { task, detail: Detail::Arrays, ..Request::default() }, monitor: Monitor::default() }
    }

    /// Runs every step.
    pub fn simulate() -> Self {
        Self::of(Task::Simulate)
    }

    /// Runs the `learn` and `evaluate` steps.
    pub fn train() -> Self {
        Self::of(Task::Train)
    }

    /// Runs the `learn` steps, and then finds log Z, the means and the ground state.
    pub fn exact(temperature: f64) -> Self {
        let mut run = Self::of(Task::Exact);
        run.request.temperature = Some(temperature);
        run
    }

    /// Tests the samplers on this model. The summary's `passed` is the verdict.
    pub fn verify() -> Self {
        Self::of(Task::Verify)
    }

    /// Describes the model and how each step would run. It gives only a summary and text.
    pub fn explain() -> Self {
        Self::of(Task::Explain)
    }

    /// Overrules [`Options::threads`](super::Options::threads).
    pub fn threads(mut self, threads: usize) -> Self {
        self.request.threads = Some(threads);
        self
    }

    /// Also writes the results to a folder, as `--out` does.
    pub fn out(mut self, folder: impl AsRef<Path>) -> Self {
        self.request.out = Some(folder.as_ref().into());
        self.report()
    }

    /// Goes on from the checkpoints in that folder, as `--resume` does.
    pub fn resume(mut self) -> Self {
        self.request.is_resuming = true;
        self
    }

    /// Drops what an unfinished run has left in that folder and this run does not resume, as `--discard` does.
    pub fn discard(mut self) -> Self {
        self.request.is_discarding = true;
        self
    }

    /// Draws [`Results::report`](super::Results::report), as `out` also does.
    pub fn report(mut self) -> Self {
        self.request.detail = Detail::Figures;
        self
    }

    pub fn monitor(self, monitor: &Monitor) -> Self {
        Self { monitor: monitor.clone(), ..self }
    }

    /// Adds the rest from what the program was compiled for.
    pub(super) fn request(&self, of_program: &Request) -> Result<Request, Error> {
        let Request { task, temperature, threads, detail, ref out, is_resuming, is_discarding, .. } = self.request;
        let refuse = |code, message: &str, help: &str| Error::outside_spec(Diagnostic::new(code, None, message, help));
        if let Some(text) = temperature.map(|temperature| temperature.to_string()) {
            parse_temperature(&text)
                .map_err(|help| refuse(Code::Range, &format!("the temperature is {text}"), &help))?;
        }
        if is_resuming && out.is_none() {
            return Err(refuse(Code::Argument, "there is no folder to resume from", "give `out` too"));
        }
        let threads = threads.or(of_program.threads);
        Ok(Request {
            task,
            temperature,
            threads,
            detail,
            out: out.clone(),
            is_resuming,
            is_discarding,
            ..of_program.clone()
        })
    }
}
