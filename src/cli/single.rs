//! One run of a spec: its steps, what the command adds to them, and its files.

use std::path::PathBuf;

use super::arguments::Command;
use super::checkpoints::{self, Checkpoints};
use super::folder::Folder;
use super::invocation::Invocation;
use super::progress::Progress;
use super::request::Request;
use crate::diagnostic::{Code, Diagnostic};
use crate::learn::CheckpointStore;
use crate::model::Model;
use crate::report::page::Section;
use crate::report::{self, Analysis, ExactReport, Export, Report, RunSummary, StepReport, Verification};
use crate::run::{self, Compiled, NoCheckpoints, Output, PlannedStep, RunError};

const WEIGHTS: &str = "weights.safetensors";

pub struct SingleRun<'s> {
    pub invocation: &'s Invocation,
    pub request: &'s Request,
    pub folder: Option<&'s Folder>,
    /// Its point in a scan. The scan's table is then printed instead of its text.
    pub label: Option<String>,
}

impl SingleRun<'_> {
    pub fn run(&self, compiled: Compiled) -> Result<RunSummary, RunError> {
        self.refuse_replacing_weights(&compiled)?;
        self.invocation.close(self.folder, self.run_and_save(compiled))
    }

    fn run_and_save(&self, mut compiled: Compiled) -> Result<RunSummary, RunError> {
        let Invocation { command, console, spec, .. } = self.invocation;

        let is_verifying = matches!(command, Command::Verify { .. });
        let verified = if is_verifying { compiled.take_simulations() } else { Vec::new() };
        let progress = Progress::new(console.shows_progress(), self.label.clone());

        self.show(|| report::headline(&compiled))?;
        let (mut summary, mut sections) = (RunSummary::new(&compiled), vec![Section::of_model(&compiled)]);
        let mut checkpoints =
            self.folder.map(|folder| Checkpoints::new(folder, spec, &compiled, command.is_resuming()));
        let checkpoints: &mut dyn CheckpointStore<Diagnostic> = match &mut checkpoints {
            Some(checkpoints) => checkpoints,
            None => &mut NoCheckpoints,
        };
        let model = compiled.run(&progress, checkpoints, |result| {
            // A step that learns shows the weights itself.
            if summary.steps.is_empty() && matches!(result.output, Output::Simulated(_)) {
                self.show(|| report::weight_table(result.model))?;
            }
            let step = StepReport::new(&result);
            self.show(|| step.text())?;
            step.report.warnings().iter().for_each(|warning| self.warn(&result.step.name, warning));
            summary.steps.push(step.summary());
            summary.is_interrupted = result.output.is_interrupted();
            if let Some(folder) = self.folder {
                sections.push(self.save_step(&step, result.model, folder)?);
            }
            Ok(())
        })?;
        summary.analysis = match command {
            Command::Exact { .. } => Some(self.exact(&compiled, &model, &progress, &mut sections)?),
            Command::Verify { .. } => Some(self.verify(&compiled, &model, &verified, &progress, &mut sections)?),
            Command::Export { format, vartype, .. } => {
                Some(self.export(Export::new(run::pairs(&model, None)?, *format, *vartype))?)
            }
            Command::Simulate { .. } | Command::Train { .. } | Command::Check { .. } | Command::Explain { .. } => None,
        };
        if let Some(folder) = self.folder {
            folder.write_figures("", &sections[0].figures)?;
            self.invocation.save(folder, self.request, &compiled, summary.record(), &sections)?;
        }
        Ok(summary)
    }

    /// A run that had replaced its own starting weights could be neither resumed nor replayed.
    fn refuse_replacing_weights(&self, compiled: &Compiled) -> Result<(), Diagnostic> {
        let (Some(weights), Some(folder)) = (&self.request.options.weights, self.folder) else { return Ok(()) };
        let is_weights = |path: &PathBuf| {
            path.canonicalize().is_ok_and(|path| weights.canonicalize().is_ok_and(|read| read == path))
        };
        if compiled.learns()
            && checkpoints::paths(folder, compiled).iter().chain([&folder.path(WEIGHTS)]).any(is_weights)
        {
            let message = format!("learning would replace {}, which it starts from", weights.display());
            return Err(Diagnostic::new(Code::File, None, message, "give `--out` another folder"));
        }
        Ok(())
    }

    fn save_step(&self, step: &StepReport, model: &Model, folder: &Folder) -> Result<Section, Diagnostic> {
        if step.step.action.is_learning() {
            folder.write(WEIGHTS, |out| out.write_all(&run::weights::to_bytes(model)))?;
        }
        let (name, arrays) = (&step.step.name, step.report.arrays());
        let path = |array: &str| format!("{name}/{array}.npy");
        for optional in ["samples", "correlations", "best", "nearest"] {
            if arrays.iter().all(|array| array.name != optional) && folder.path(&path(optional)).exists() {
                self.warn(name, &format!("the {optional}.npy in its folder is left from an earlier run"));
            }
        }
        arrays.into_iter().try_for_each(|array| folder.write(&path(&array.name), |out| array.write_npy(out)))?;
        let section = Section::of_step(step);
        folder.write_figures(&format!("{name}/"), &section.figures).map(|()| section)
    }

    fn exact(
        &self,
        compiled: &Compiled,
        model: &Model,
        progress: &Progress,
        sections: &mut Vec<Section>,
    ) -> Result<Analysis, RunError> {
        if compiled.steps.is_empty() {
            self.show(|| report::weight_table(model))?;
        }
        let (solver, exact) = compiled.exact(model, self.request.temperature.unwrap_or(1.0), progress)?;
        let report = ExactReport { model, solver, exact };
        report.warnings().iter().for_each(|warning| self.warn("exact", warning));
        let text = format!("\nexact: {}\n{}", report.title(), report.text());
        self.show(|| text.clone())?;
        sections.push(Section::of_text("exact", text));
        Ok(Analysis::Exact(report.summary()))
    }

    fn verify(
        &self,
        compiled: &Compiled,
        model: &Model,
        steps: &[PlannedStep],
        progress: &Progress,
        sections: &mut Vec<Section>,
    ) -> Result<Analysis, RunError> {
        let mut verification = Verification::default();
        for planned in steps {
            let (name, checks) = (planned.step.name.as_str(), compiled.verify(model, planned, progress)?);
            let text = Verification::step_text(name, &checks);
            self.show(|| text.clone())?;
            sections.push(Section::of_text(&format!("verify {name}"), text));
            verification.0.push((name.into(), checks));
        }
        self.show(|| verification.conclusion())?;
        Ok(Analysis::Verification(verification))
    }

    fn export(&self, export: Export) -> Result<Analysis, Diagnostic> {
        let Invocation { command, console, .. } = self.invocation;
        if !command.input().flags.json {
            if !console.is_quiet || export.constant != 0.0 {
                console.eprint(&format!("{}\n", export.note));
            }
            console.print(&export.content)?;
        }
        Ok(Analysis::Export(export))
    }

    fn warn(&self, step: &str, warning: &str) {
        let place = self.label.as_ref().map_or(step.into(), |label| format!("{step} at {label}"));
        self.invocation.console.warn(&place, warning);
    }

    fn show(&self, text: impl FnOnce() -> String) -> Result<(), Diagnostic> {
        if self.label.is_some() { Ok(()) } else { self.invocation.show(text) }
    }
}
