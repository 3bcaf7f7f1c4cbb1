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
use crate::graph::UnitKind;
use crate::learn::CheckpointStore;
use crate::model::Model;
use crate::report::export::Export;
use crate::report::page::Section;
use crate::report::{self, json};
use crate::run::{self, Compiled, Failure, Finished, NoCheckpoints, PlannedStep};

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
        let (mut steps, mut sections) = (Vec::new(), vec![Section::of_model(&compiled)]);
        let mut checkpoints =
            folder.as_ref().map(|folder| Checkpoints::new(folder, spec, &compiled, command.is_resuming()));
        let checkpoints: &mut dyn CheckpointStore<Diagnostic> = match &mut checkpoints {
            Some(checkpoints) => checkpoints,
            None => &mut NoCheckpoints,
        };
        let model = compiled.run(&progress, checkpoints, |finished| {
            self.show(|| report::steps::text(&finished, steps.is_empty()))?;
            report::warnings(finished.model, &finished.outcome)
                .iter()
                .for_each(|warning| self.warn(finished.name, warning));
            steps.push(json::step(&finished));
            if let Some(folder) = &folder {
                sections.push(self.save_step(&finished, folder)?);
            }
            Ok(())
        })?;
        let more = match command {
            Command::Exact { .. } => self.exact(&compiled, &model, &progress, &mut sections)?,
            Command::Verify { .. } => self.verify(&compiled, &model, &verified, &progress, &mut sections)?,
            Command::Export { format, vartype, .. } => {
                self.export(report::export::export(run::pairs(&model, None)?, *format, *vartype))?
            }
            _ => Value::Null,
        };
        let summary = json::merged(json::summary(&compiled, steps), more);
        if let Some(folder) = folder {
            folder.write_figures("", &sections[0])?;
            self.invocation.save(&folder, self.request, &compiled, &summary, &sections)?;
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

    fn save_step(&self, finished: &Finished, folder: &Folder) -> Result<Section, Diagnostic> {
        if finished.action.names().0 == "learn" {
            folder.write(WEIGHTS, |out| out.write_all(&run::weights::to_bytes(finished.model)))?;
        }
        let (arrays, path) = (report::arrays::files(finished.model, &finished.outcome), |name: &str| {
            format!("{}/{name}", finished.name)
        });
        for name in ["samples.npy", "correlations.npy"] {
            if arrays.iter().all(|(written, _)| *written != name) && folder.path(&path(name)).exists() {
                self.warn(finished.name, &format!("the {name} in its folder is left from an earlier run"));
            }
        }
        arrays.into_iter().try_for_each(|(name, content)| folder.write(&path(name), content))?;
        let section = Section::of_step(finished);
        folder.write_figures(&path(""), &section).map(|()| section)
    }

    fn exact(
        &self,
        compiled: &Compiled,
        model: &Model,
        progress: &Progress,
        sections: &mut Vec<Section>,
    ) -> Result<Value, Failure> {
        if compiled.steps.is_empty() {
            self.show(|| report::steps::weights(model))?;
        }
        let model = run::pairs(model, None)?;
        let (solver, exact) = compiled.exact(model, self.request.temperature.unwrap_or(1.0), progress)?;
        let text = report::exact::text(model, &solver, &exact);
        self.show(|| text.clone())?;
        sections.push(Section::of_text("exact", text));
        Ok(report::exact::json(model, &solver, &exact))
    }

    fn verify(
        &self,
        compiled: &Compiled,
        model: &Model,
        steps: &[PlannedStep],
        progress: &Progress,
        sections: &mut Vec<Section>,
    ) -> Result<Value, Failure> {
        let mut verified = Vec::new();
        for planned in steps {
            let (name, checks) = (planned.step.name.as_str(), compiled.verify(model, planned, progress)?);
            let text = report::verify::text(name, &checks);
            self.show(|| text.clone())?;
            sections.push(Section::of_text(&format!("verify {name}"), text));
            verified.push((name, checks));
        }
        self.show(|| report::verify::conclusion(&verified))?;
        Ok(report::verify::json(&verified))
    }

    fn export(&self, Export { content, vartype, constant, note }: Export) -> Result<Value, Diagnostic> {
        let Invocation { command, console, .. } = self.invocation;
        if command.input().json {
            return Ok(
                serde_json::json!({"vartype": UnitKind::from(vartype).name(), "constant": constant, "content": content}),
            );
        } else if !console.is_quiet || constant != 0.0 {
            console.complain(&format!("{note}\n"));
        }
        console.print(&content).map(|()| Value::Null)
    }

    fn warn(&self, step: &str, warning: &str) {
        let place = self.label.as_ref().map_or(step.into(), |label| format!("{step} at {label}"));
        self.invocation.console.warn(&place, warning);
    }

    fn show(&self, text: impl FnOnce() -> String) -> Result<(), Diagnostic> {
        if self.label.is_some() { Ok(()) } else { self.invocation.show(text) }
    }
}
