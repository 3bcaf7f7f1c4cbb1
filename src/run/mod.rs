//! The stages in order: read, check, plan, lower, and each step.

mod machine;
mod spec;
mod steps;
pub mod weights;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use machine::Machine;
pub use spec::Spec;
pub use steps::{Archive, Finished, NoArchive, Outcome, Simulated};

use crate::check::{self, Checked, Context, Override, Param, Selection};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::exact::{self, Exact, MOST_ENUMERATED};
use crate::graph::{Action, Graph, Step};
use crate::limits::FILE_BYTES;
use crate::model::Model;
use crate::observer::{Interrupted, Observer};
use crate::plan::{self, EngineKind, Plan, Settings};
use crate::random::Key;

use crate::wording::counted;

/// What the user chose, beside the spec.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub seed: u64,
    pub overrides: Vec<Override>,
    pub engine: Option<EngineKind>,
    /// Whether to find each unit's mean.
    pub means: bool,
    /// Whether the model is only to be described.
    pub is_dry: bool,
    /// A file of weights to start from.
    pub weights: Option<PathBuf>,
}

/// A spec that has passed its checks, with a plan for each simulation.
pub struct Compiled {
    pub graph: Arc<Graph>,
    pub family: &'static str,
    pub steps: Vec<PlannedStep>,
    pub params: Vec<Param>,
    pub seed: u64,
    pub machine: Machine,
    largest: Span,
    /// The path and content of the file of weights to start from.
    weights: Option<(PathBuf, Vec<u8>)>,
}

pub struct PlannedStep {
    pub step: Step,
    pub plan: Option<Plan>,
    /// Bytes, with the model's own.
    pub memory: f64,
    span: Option<Span>,
}

pub enum Failure {
    Refused(Diagnostic),
    Interrupted,
}

impl From<Interrupted> for Failure {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Refused(diagnostic)
    }
}

/// `Compiled` is there unless some diagnostic is an error.
pub fn compile(
    spec: &Spec,
    choices: &Choices,
    selection: Selection,
    machine: Machine,
) -> (Option<Compiled>, Vec<Diagnostic>) {
    let context = Context {
        folder: spec.path.parent().unwrap_or(Path::new("")),
        source: &spec.files,
        overrides: &choices.overrides,
        seed: Key::from_seed(choices.seed),
        memory: machine.memory,
        will_run: !choices.is_dry,
        selection,
    };
    let (checked, mut diagnostics) = check::check(&spec.text, &context);
    let weights =
        choices.weights.as_ref().map(|path| Ok((path.clone(), spec.files.read(path, 8 * FILE_BYTES)?))).transpose();
    let weights = match weights {
        Ok(weights) => weights,
        Err(error) => {
            diagnostics.push(file_fault(error));
            return (None, diagnostics);
        }
    };
    let settings = Settings { engine: choices.engine, threads: machine.threads, means: choices.means };
    let compiled = checked.map(|Checked { graph, family, steps, params, largest }| {
        let planned = steps.into_iter().map(|(step, span)| {
            let plan = match &step.action {
                Action::Simulate(simulation) => Some(Plan::new(&graph, simulation, settings)),
                _ => None,
            };
            let memory = match &step.action {
                Action::Train(training) => plan::training_bytes(&graph, training),
                Action::Evaluate(evaluation) => plan::evaluation_bytes(&graph, evaluation),
                _ => plan.as_ref().map_or(Model::bytes_for(&graph), |plan| plan.memory),
            };
            PlannedStep { step, plan, memory, span }
        });
        Compiled {
            steps: planned.collect(),
            graph: Arc::new(graph),
            family,
            params,
            seed: choices.seed,
            machine,
            largest,
            weights,
        }
    });
    (compiled, diagnostics)
}

pub fn file_fault(error: crate::data::DataError) -> Diagnostic {
    Diagnostic::new(Code::File, None, error.message, error.help)
}

impl Compiled {
    /// Refuses a run of which some step would not fit in memory. Nothing of the model's size has been allocated yet.
    pub fn admit(&self) -> Result<(), Diagnostic> {
        self.steps.iter().try_for_each(|PlannedStep { step, plan, memory, span }| {
            let engine = plan.as_ref().map(|plan| format!(", on the {} engine,", plan.engine())).unwrap_or_default();
            let (what, help) =
                (format!("step `{}`{engine}", step.name), "use fewer chains or samples, or a smaller model");
            self.machine.memory.admit(*memory, &what, span.or(Some(self.largest)), help)
        })
    }

    /// The model before its first step.
    pub fn model(&self) -> Result<Model, Diagnostic> {
        let mut model = Model::lower(self.graph.clone(), Key::from_seed(self.seed));
        if let Some((path, bytes)) = &self.weights {
            weights::load(&mut model, bytes).map_err(|error| file_fault(error.within(path.display())))?;
        }
        Ok(model)
    }

    pub fn admit_exact(&self) -> Result<(), Diagnostic> {
        let units = self.graph.units();
        if units <= MOST_ENUMERATED {
            return Ok(());
        }
        let message = format!("{} have 2^{units} states, too many to enumerate", counted(units, "unit"));
        let help = format!("`exact` takes up to {MOST_ENUMERATED} units; `ebmc simulate` estimates the same averages");
        Err(Diagnostic::new(Code::Limit, self.largest, message, help))
    }

    /// For a model that [`admit_exact`](Self::admit_exact) has passed.
    pub fn exact(&self, model: &Model, temperature: f64, observer: &dyn Observer) -> Result<Exact, Failure> {
        Ok(self.machine.pool()?.install(|| exact::enumerate(model, temperature, observer))?)
    }
}
