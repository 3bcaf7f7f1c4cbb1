//! One run of a spec: its steps, what the task adds to them, and its files.

use ebmc_algorithms::exact::StateList;
use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::model::Model;
use ebmc_core::observer::Observer;

use super::driving::Driver;
use crate::out::names::WEIGHTS;
use crate::out::{Checkpoints, Claim, Folder, Root, Safeguards};
use crate::report::page::Section;
use crate::report::{self, Analysis, ExactReport, LandscapeReport, Report, RunSummary, StepReport, Verification};
use crate::run::weights::NamedWeights;
use crate::run::{
    Checkpointer, Compiled, Frequencies, NoCheckpoints, Output, PlannedStep, Request, RunError, StepResult, Task,
};

pub struct Finished {
    pub summary: RunSummary,
    /// As the last step left it.
    pub model: Model,
}

impl Driver<'_> {
    /// A single run, with its folder if it has one.
    pub fn run(self, compiled: Compiled) -> Result<Finished, RunError> {
        let Self { spec, request, .. } = self;
        let compiled = self.runnable(compiled)?;
        let Some(path) = &request.out else { return self.run_in(compiled, None, None) };
        let root = Root::open(path, Claim::of_run(spec, request, &compiled), Safeguards::new(spec, request))?;
        let ran = self.run_in(compiled, Some(&root.folder), None);
        self.close(&root, ran.as_ref().ok().map(|finished| finished.summary.steps.len()))?;
        ran
    }

    /// The caller is to commit or abandon the folder. `label` is the run's point in a scan.
    pub(super) fn run_in(
        self,
        compiled: Compiled,
        folder: Option<&Folder>,
        label: Option<&str>,
    ) -> Result<Finished, RunError> {
        SingleRun { driver: self, folder, label, observer: self.listener.observer(label) }.run_and_save(compiled)
    }
}

struct SingleRun<'s> {
    driver: Driver<'s>,
    folder: Option<&'s Folder>,
    label: Option<&'s str>,
    observer: Box<dyn Observer>,
}

impl SingleRun<'_> {
    fn run_and_save(&self, mut compiled: Compiled) -> Result<Finished, RunError> {
        let Driver { spec, request, listener } = self.driver;
        let verified = if request.task == Task::Verify { compiled.take_simulations() } else { Vec::new() };
        listener.show(&|| report::headline(&compiled))?;
        let mut summary = RunSummary::new(&compiled);
        let mut sections = Vec::new();
        let label = self.label;
        let warn = |step: &str, warning: &str| listener.warn(&place(step, label), warning);
        let checkpoints: &mut dyn Checkpointer = match self.folder {
            Some(folder) => &mut Checkpoints::new(folder, spec, &compiled, &warn),
            None => &mut NoCheckpoints,
        };
        let model = compiled.run(&*self.observer, checkpoints, |result| {
            Ok(self.deliver_step(&result, &mut summary, &mut sections)?)
        })?;
        let step_sections = sections.len();
        summary.analysis = match request.task {
            Task::Exact => Some(self.exact(&compiled, &model, &mut sections)?),
            Task::Verify => Some(self.verify(&compiled, &model, &verified, &mut sections)?),
            Task::Simulate | Task::Train | Task::Check | Task::Explain | Task::Export => None,
        };
        if request.is_drawn() {
            sections.extend(LandscapeReport::of(&compiled, &model).as_ref().map(Section::of_landscape));
            sections.push(Section::of_model(spec, &compiled));
            let page = self.driver.page(&compiled, &sections);
            listener.page(&page);
            if let Some(folder) = self.folder {
                sections[step_sections..].iter().try_for_each(|section| folder.write_figures(&section.figures))?;
                self.driver.save(folder, &compiled, summary.record(), page)?;
            }
        }
        Ok(Finished { summary, model })
    }

    /// To the listener, the summary, the folder and the page.
    fn deliver_step(
        &self,
        result: &StepResult,
        summary: &mut RunSummary,
        sections: &mut Vec<Section>,
    ) -> Result<(), Diagnostic> {
        let Driver { request, listener, .. } = self.driver;
        // A step that learns shows the weights itself, and a schedule would change them.
        let is_driven = result.model.graph().is_driven();
        if summary.steps.is_empty() && !is_driven && matches!(result.output, Output::Simulated(_)) {
            listener.show(&|| report::weight_table(result.model).text())?;
        }
        let step = StepReport::new(result);
        listener.show(&|| step.text())?;
        step.report.warnings().iter().for_each(|warning| self.warn(&result.step.name, warning));
        listener.step(&step, result.model);
        summary.steps.push(step.summary());
        summary.is_interrupted = result.output.is_interrupted();
        if let Some(folder) = self.folder {
            self.save_arrays(&step, result.model, folder)?;
        }
        if request.is_drawn() {
            let section = Section::of_step(&step);
            if let Some(folder) = self.folder {
                for figure in &section.figures {
                    folder.write_of_step(&step.step.name, &figure.file_name, |out| out.write_all(&figure.bytes))?;
                }
            }
            sections.push(section);
        }
        Ok(())
    }

    fn save_arrays(&self, step: &StepReport, model: &Model, folder: &Folder) -> Result<(), Diagnostic> {
        if step.step.action.is_learning() {
            folder.write(WEIGHTS, |out| out.write_all(&NamedWeights::of(model).to_bytes()))?;
        }
        let name = &step.step.name;
        for file in step.report.files() {
            folder.write_of_step(name, &file.name, file.write)?;
        }
        for array in step.report.arrays() {
            folder.write_of_step(name, &format!("{}.npy", array.name), |out| array.write_npy(out))?;
        }
        Ok(())
    }

    fn exact(&self, compiled: &Compiled, model: &Model, sections: &mut Vec<Section>) -> Result<Analysis, RunError> {
        let Driver { request, listener, .. } = self.driver;
        if compiled.steps.is_empty() {
            listener.show(&|| report::weight_table(model).text())?;
        }
        let (solver, exact) = compiled.exact(model, request.exact_temperature(), &*self.observer)?;
        let (frequencies, sampling_warnings) = self.frequencies(model, exact.temperature)?;
        let report = ExactReport { model, solver, exact, frequencies, sampling_warnings };
        report.warnings().iter().for_each(|warning| self.warn("exact", warning));
        listener.show(&|| format!("\nexact: {}\n{}", report.title(), report.body().text()))?;
        if request.is_drawn() {
            sections.push(Section::of_report("exact", &report));
        }
        Ok(Analysis::Exact(report.summary()))
    }

    /// For the page, with a warning for each `simulate` step that cannot run.
    fn frequencies(&self, model: &Model, temperature: f64) -> Result<(Vec<Frequencies>, Vec<String>), RunError> {
        let Driver { spec, request, .. } = self.driver;
        if !request.is_drawn() {
            return Ok(Default::default());
        }
        let Some(list) = StateList::of(model) else { return Ok(Default::default()) };
        // `exact` leaves out the `simulate` steps, and `verify` takes them.
        let (sampling, mut errors) = Request { task: Task::Verify, ..request.clone() }.compile(spec);
        errors.retain(Diagnostic::is_error);
        let mut all = match sampling {
            Some(sampling) => {
                sampling.frequencies(model, &list, request.temperature, &*self.observer, |error| errors.push(error))?
            }
            None => Vec::new(),
        };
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
        let listener = self.driver.listener;
        let mut verification = Verification::default();
        for planned in steps {
            let name = planned.step.name.as_str();
            let checks = compiled.verify(model, planned, &*self.observer)?;
            listener.show(&|| Verification::step_text(name, &checks))?;
            sections.push(Section::of_checks(name, &checks));
            verification.0.push((name.into(), checks));
        }
        listener.show(&|| verification.conclusion())?;
        Ok(Analysis::Verification(verification.summary()))
    }

    fn warn(&self, step: &str, warning: &str) {
        self.driver.listener.warn(&place(step, self.label), warning);
    }
}

fn place(step: &str, label: Option<&str>) -> String {
    label.map_or(step.into(), |label| format!("{step} at {label}"))
}
