//! One run of a spec: its steps, what the command adds to them, and its files.

use std::path::Path;

use serde_json::Value;

use super::Invocation;
use super::arguments::Command;
use super::checkpoints::Checkpoints;
use super::folder::Folder;
use super::progress::Progress;
use super::replay::Request;
use crate::diagnostic::{Code, Diagnostic};
use crate::learn::Vault;
use crate::model::Model;
use crate::report::{self, json};
use crate::run::{self, Compiled, Failure, Finished, NoVault, Outcome, PlannedStep};

const WEIGHTS: &str = "weights.safetensors";

pub struct Single<'s> {
    pub invocation: &'s Invocation,
    pub request: &'s Request,
    pub out: Option<&'s Path>,
    /// Its place in a scan, whose table then stands in for its text.
    pub label: Option<String>,
}

impl Single<'_> {
    /// Gives the summary.
    pub fn run(&self, mut compiled: Compiled) -> Result<Value, Failure> {
        let Invocation { command, console, spec, .. } = self.invocation;
        let folder = self.out.map(Folder::create).transpose()?;
        self.refuse_replacing_weights(&compiled, folder.as_ref())?;
        let is_verifying = matches!(command, Command::Verify { .. });
        let verified = if is_verifying { compiled.take_simulations() } else { Vec::new() };
        let progress = Progress::new(console.shows_progress(), self.label.clone());

        self.show(|| report::headline(&compiled))?;
        let mut steps = Vec::new();
        let mut checkpoints =
            folder.as_ref().map(|folder| Checkpoints::new(folder, spec, &compiled, command.is_resuming()));
        let vault: &mut dyn Vault<Diagnostic> = match &mut checkpoints {
            Some(checkpoints) => checkpoints,
            None => &mut NoVault,
        };
        let model = compiled.run(&progress, vault, |finished| {
            self.report_step(&finished, steps.is_empty(), folder.as_ref())?;
            steps.push(json::step(&finished));
            Ok(())
        })?;
        let more = match command {
            Command::Exact { .. } => self.exact(&compiled, &model, &progress)?,
            Command::Verify { .. } => self.verify(&compiled, &model, &verified, &progress)?,
            _ => Value::Null,
        };
        let summary = json::merged(json::summary(&compiled, steps), more);
        if let Some(folder) = folder {
            folder.write_text("run.toml", &self.request.record(spec, &compiled).to_text())?;
            folder.write_text("summary.json", &json::to_text(&summary))?;
        }
        Ok(summary)
    }

    /// A run that had replaced its own starting weights could be neither resumed nor replayed.
    fn refuse_replacing_weights(&self, compiled: &Compiled, folder: Option<&Folder>) -> Result<(), Diagnostic> {
        let (Some(weights), Some(folder)) = (&self.request.choices.weights, folder) else { return Ok(()) };
        let is_same = folder
            .path(WEIGHTS)
            .canonicalize()
            .is_ok_and(|written| weights.canonicalize().is_ok_and(|read| read == written));
        if is_same && compiled.learns() {
            let message = format!("learning would replace {}, which it starts from", weights.display());
            return Err(Diagnostic::new(Code::File, None, message, "give `--out` another folder"));
        }
        Ok(())
    }

    fn report_step(&self, finished: &Finished, is_first: bool, folder: Option<&Folder>) -> Result<(), Diagnostic> {
        self.show(|| report::steps::text(finished, is_first))?;
        report::warnings(finished.model, &finished.outcome)
            .iter()
            .for_each(|warning| self.warn(finished.name, warning));
        let Some(folder) = folder else { return Ok(()) };
        match &finished.outcome {
            Outcome::Stored(_) | Outcome::Trained(..) | Outcome::Pretrained(..) => {
                folder.write(WEIGHTS, |out| out.write_all(&run::weights::to_bytes(finished.model)))?
            }
            Outcome::Simulated(simulated)
                if simulated.simulation.samples == 0 && folder.path(finished.name).join("samples.npy").exists() =>
            {
                self.warn(finished.name, "the samples.npy in its folder is left from an earlier run")
            }
            _ => {}
        }
        let mut files = report::arrays::files(finished.model, &finished.outcome).into_iter();
        files.try_for_each(|(name, content)| folder.subfolder(finished.name)?.write(name, content))
    }

    fn exact(&self, compiled: &Compiled, model: &Model, progress: &Progress) -> Result<Value, Failure> {
        if compiled.steps.is_empty() {
            self.show(|| report::steps::weights(model))?;
        }
        let (way, exact) = compiled.exact(model, self.request.temperature.unwrap_or(1.0), progress)?;
        self.show(|| report::exact::text(model, &way, &exact))?;
        Ok(report::exact::json(model, &way, &exact))
    }

    fn verify(
        &self,
        compiled: &Compiled,
        model: &Model,
        steps: &[PlannedStep],
        progress: &Progress,
    ) -> Result<Value, Failure> {
        let mut verified = Vec::new();
        for planned in steps {
            let (name, checks) = (planned.step.name.as_str(), compiled.verify(model, planned, progress)?);
            self.show(|| report::verify::text(name, &checks))?;
            verified.push((name, checks));
        }
        self.show(|| report::verify::conclusion(&verified))?;
        Ok(report::verify::json(&verified))
    }

    fn warn(&self, step: &str, warning: &str) {
        let place = self.label.as_ref().map_or(step.into(), |label| format!("{step} at {label}"));
        self.invocation.console.warn(&place, warning);
    }

    fn show(&self, text: impl FnOnce() -> String) -> Result<(), Diagnostic> {
        if self.label.is_some() { Ok(()) } else { self.invocation.show(text) }
    }
}
