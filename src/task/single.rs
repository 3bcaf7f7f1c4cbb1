//! One run of a spec: its steps, what the task adds to them, and its files.

use ebmc_algorithms::exact::StateList;
use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::model::Model;
use ebmc_core::observer::Observer;

use super::invocation::Invocation;
use super::request::Task;
use crate::out::Folder;
use crate::out::checkpoints::Checkpoints;
use crate::out::names::WEIGHTS;
use crate::report::page::Section;
use crate::report::{
    self, Analysis, ExactReport, Export, LandscapeReport, Report, RunSummary, StepReport, Verification,
};
use crate::run::{self, Checkpointer, Compiled, Frequencies, NoCheckpoints, Output, PlannedStep, RunError};

impl Invocation<'_> {
    /// With its folder, if it has one. `label` is the run's point in a scan.
    pub fn run(self, compiled: Compiled, label: Option<&str>) -> Result<RunSummary, RunError> {
        let Some(root) = self.open_folder(&compiled)? else { return self.run_in(compiled, None, label) };
        let ran = self.run_in(compiled, Some(&root.folder), label);
        self.close(&root, ran.as_ref().ok().map(|summary| summary.steps.len()))?;
        ran
    }

    /// The caller is to commit or abandon the folder.
    pub fn run_in(
        self,
        compiled: Compiled,
        folder: Option<&Folder>,
        label: Option<&str>,
    ) -> Result<RunSummary, RunError> {
        SingleRun { invocation: self, folder, label, observer: self.listener.observer(label) }.run_and_save(compiled)
    }
}

struct SingleRun<'s> {
    invocation: Invocation<'s>,
    folder: Option<&'s Folder>,
    label: Option<&'s str>,
    observer: Box<dyn Observer>,
}

impl SingleRun<'_> {
    fn run_and_save(&self, mut compiled: Compiled) -> Result<RunSummary, RunError> {
        let Invocation { spec, request, listener } = self.invocation;
        let verified = if matches!(request.task, Task::Verify) { compiled.take_simulations() } else { Vec::new() };
        listener.show(&|| report::headline(&compiled))?;
        let mut summary = RunSummary::new(&compiled);
        let mut sections = Vec::new();
        let label = self.label;
        let warn = |step: &str, warning: &str| listener.warn(&place(step, label), warning);
        let mut checkpoints = self.folder.map(|folder| Checkpoints::new(folder, spec, &compiled, &warn));
        let checkpoints: &mut dyn Checkpointer = match &mut checkpoints {
            Some(checkpoints) => checkpoints,
            None => &mut NoCheckpoints,
        };
        let model = compiled.run(&*self.observer, checkpoints, |result| {
            // A step that learns shows the weights itself.
            if summary.steps.is_empty() && matches!(result.output, Output::Simulated(_)) {
                listener.show(&|| report::weight_table(result.model).text())?;
            }
            let step = StepReport::new(&result);
            listener.show(&|| step.text())?;
            step.report.warnings().iter().for_each(|warning| self.warn(&result.step.name, warning));
            listener.step(&step, result.model);
            summary.steps.push(step.summary());
            summary.is_interrupted = result.output.is_interrupted();
            self.folder.map_or(Ok(()), |folder| self.save_arrays(&step, result.model, folder))?;
            sections.extend(request.is_drawn().then(|| Section::of_step(&step)));
            if let (Some(folder), Some(section)) = (self.folder, sections.last()) {
                for figure in &section.figures {
                    folder.write_of_step(&step.step.name, &figure.file_name, |out| out.write_all(&figure.bytes))?;
                }
            }
            Ok(())
        })?;
        let step_sections = sections.len();
        summary.analysis = match request.task {
            Task::Exact => Some(self.exact(&compiled, &model, &mut sections)?),
            Task::Verify => Some(self.verify(&compiled, &model, &verified, &mut sections)?),
            Task::Export(format, vartype) => {
                Some(Analysis::Export(Export::new(run::pairs(&model, None)?, format, vartype)))
            }
            Task::Simulate | Task::Train | Task::Check | Task::Explain => None,
        };
        if request.is_drawn() {
            sections.extend(LandscapeReport::of(&compiled, &model).as_ref().map(Section::of_landscape));
            sections.push(Section::of_model(spec, &compiled));
            let page = self.invocation.page(&compiled, &sections);
            listener.page(&page);
            if let Some(folder) = self.folder {
                sections[step_sections..].iter().try_for_each(|section| folder.write_figures(&section.figures))?;
                self.invocation.save(folder, &compiled, summary.record(), page)?;
            }
        }
        Ok(summary)
    }

    fn save_arrays(&self, step: &StepReport, model: &Model, folder: &Folder) -> Result<(), Diagnostic> {
        if step.step.action.is_learning() {
            folder.write(WEIGHTS, |out| out.write_all(&run::weights::NamedWeights::of(model).to_bytes()))?;
        }
        let name = &step.step.name;
        for file in step.report.files() {
            folder.write_of_step(name, file.name, file.write)?;
        }
        for array in step.report.arrays() {
            folder.write_of_step(name, &format!("{}.npy", array.name), |out| array.write_npy(out))?;
        }
        Ok(())
    }

    fn exact(&self, compiled: &Compiled, model: &Model, sections: &mut Vec<Section>) -> Result<Analysis, RunError> {
        let Invocation { request, listener, .. } = self.invocation;
        if compiled.steps.is_empty() {
            listener.show(&|| report::weight_table(model).text())?;
        }
        let (solver, exact) = compiled.exact(model, request.temperature.unwrap_or(1.0), &*self.observer)?;
        let (frequencies, sampling_warnings) = self.frequencies(model, exact.temperature)?;
        let report = ExactReport { model, solver, exact, frequencies, sampling_warnings };
        report.warnings().iter().for_each(|warning| self.warn("exact", warning));
        listener.show(&|| format!("\nexact: {}\n{}", report.title(), report.body().text()))?;
        sections.extend(request.is_drawn().then(|| Section::of_report("exact", &report)));
        Ok(Analysis::Exact(report.summary()))
    }

    /// For the page, with a warning for each `simulate` step that cannot run.
    fn frequencies(&self, model: &Model, temperature: f64) -> Result<(Vec<Frequencies>, Vec<String>), RunError> {
        let Invocation { spec, request, .. } = self.invocation;
        let Some(list) = request.is_drawn().then(|| StateList::of(model)).flatten() else {
            return Ok(Default::default());
        };
        let (sampling, mut errors) = request.compile_samplers(spec);
        errors.retain(Diagnostic::is_error);
        let sample = |sampling: Compiled| {
            sampling.frequencies(model, &list, request.temperature, &*self.observer, |error| errors.push(error))
        };
        let mut all = sampling.map(sample).transpose()?.unwrap_or_default();
        if all.iter().all(|found| found.is_clamped || found.temperature != temperature) {
            all.insert(0, Frequencies::exact(model.graph(), &list, temperature));
        }
        let warning = |error: Diagnostic| {
            format!("the report lacks the frequencies of a `simulate` step, since {}", error.message)
        };
        Ok((all, errors.into_iter().map(warning).collect()))
    }

    fn verify(
        &self,
        compiled: &Compiled,
        model: &Model,
        steps: &[PlannedStep],
        sections: &mut Vec<Section>,
    ) -> Result<Analysis, RunError> {
        let (listener, mut verification) = (self.invocation.listener, Verification::default());
        for planned in steps {
            let (name, checks) = (planned.step.name.as_str(), compiled.verify(model, planned, &*self.observer)?);
            listener.show(&|| Verification::step_text(name, &checks))?;
            sections.push(Section::of_checks(name, &checks));
            verification.0.push((name.into(), checks));
        }
        listener.show(&|| verification.conclusion())?;
        Ok(Analysis::Verification(verification.summary()))
    }

    fn warn(&self, step: &str, warning: &str) {
        self.invocation.listener.warn(&place(step, self.label), warning);
    }
}

fn place(step: &str, label: Option<&str>) -> String {
    label.map_or(step.into(), |label| format!("{step} at {label}"))
}
