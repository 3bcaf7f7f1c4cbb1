//! The stages in order: read, check, plan, lower, and each step.

#[cfg(target_os = "linux")]
mod cgroup;
mod editing;
mod exact;
mod frequencies;
mod machine;
mod spec;
mod steps;
mod verify;
pub mod weights;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use editing::{CheckResult, Editing};
pub use frequencies::{Frequencies, Frequency, Sampler};
pub use machine::Machine;
pub use spec::Spec;
pub use steps::{Checkpointer, NoCheckpoints, Output, Simulated, StepResult, pairs};

use ebmc_algorithms::learn::store;
use ebmc_algorithms::plan::{self, Detail, Plan, Settings};
use ebmc_core::data::Given;
use ebmc_core::diagnostic::{Code, Diagnostic, Span};
use ebmc_core::graph::{Action, Family, Graph, Step, StorageRule};
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::{Interrupted, Unobserved};
use ebmc_core::random::Key;
use ebmc_engine::EngineKind;
use ebmc_engine::{SimdLevel, similar_weights};
use ebmc_language::check::{self, Checked, Context, Override, Param, Selection};
use weights::{WeightsFile, WeightsSource};

/// What the user chose, other than the spec.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub seed: u64,
    /// The seed of what the declarations draw, if it is not `seed`.
    pub disorder: Option<u64>,
    pub overrides: Vec<Override>,
    pub engine: Option<EngineKind>,
    /// What replaces or defines the spec's `data`, by name.
    pub data: BTreeMap<String, Given>,
    pub detail: Detail,
    /// Whether the model is only to be described.
    pub is_dry: bool,
    /// Whether the command reads every weight itself, after the steps.
    pub needs_weights: bool,
    pub is_export: bool,
    /// The weights to start from.
    pub weights: Option<WeightsSource>,
}

impl RunOptions {
    pub fn weights_file(&self) -> Option<&Path> {
        if let Some(WeightsSource::File(path)) = &self.weights { Some(path) } else { None }
    }
}

/// A spec that has passed its checks, with a plan for each simulation.
#[derive(Clone)]
pub struct Compiled {
    pub graph: Arc<Graph>,
    pub family: Family,
    pub steps: Vec<PlannedStep>,
    pub params: Vec<Param>,
    pub seed: u64,
    pub disorder: Option<u64>,
    /// The hashes of the files that were read, if the spec keeps them.
    pub inputs: Vec<String>,
    /// For the report.
    pub warnings: Vec<Diagnostic>,
    pub machine: Machine,
    settings: Settings,
    /// The declaration that is blamed if the model is too large.
    largest: Span,
    /// The weights to start from.
    stored: Option<Arc<WeightsFile>>,
}

#[derive(Clone)]
pub struct PlannedStep {
    pub step: Step,
    /// Made from the structure alone. It is made again from the weights when the step starts.
    pub plan: Option<Plan>,
    /// In bytes, including the model.
    pub memory: f64,
    span: Option<Span>,
}

pub enum RunError {
    Failed(Diagnostic),
    Interrupted { has_checkpoints: bool },
}

impl From<Interrupted> for RunError {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted { has_checkpoints: false }
    }
}

impl RunError {
    fn of_failure(failure: Failure, span: Option<Span>) -> Self {
        let of_row = |row: Option<usize>| row.map_or(String::new(), |row| format!(" for row {row}"));
        let (message, help) = match failure {
            Failure::Interrupted => return Interrupted.into(),
            Failure::Unsaved(diagnostic) => return diagnostic.into(),
            Failure::NotPotts => (
                "`swendsen_wang` needs Potts terms, and some weights depend on more than whether two classes are equal"
                    .into(),
                "write each pair's term as `J * (x[i] == x[j])`, or use `gibbs`",
            ),
            Failure::NotFinite { state } => (
                format!("the energy is not finite in the state {state}"),
                "look for a division by 0, or a `ln` or `sqrt` out of its range; to forbid such states, write a `constraint`",
            ),
            Failure::NoneFound { broken, row } => (
                format!(
                    "a search found no feasible state{} to start from; the last that it tried breaks {broken}",
                    of_row(row)
                ),
                "check that the constraints can all hold, with any `clamp`; if they can, give such a state as `start`",
            ),
            Failure::InfeasibleStart { broken, row } => (
                format!("the start{} breaks {broken}", of_row(row)),
                "give a state that is feasible together with any `clamp`, or write `?` for cells that ebmc is to choose",
            ),
            Failure::Infeasible => {
                ("no state meets all the constraints".into(), "loosen one, or write it as a penalty in the energy")
            }
        };
        Diagnostic::new(Code::Model, span, message, help).into()
    }
}

impl From<Failure> for RunError {
    fn from(failure: Failure) -> Self {
        Self::of_failure(failure, None)
    }
}

impl From<Diagnostic> for RunError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Failed(diagnostic)
    }
}

/// Returns `None` if any diagnostic is an error.
pub fn compile(
    spec: &Spec,
    options: &RunOptions,
    selection: Selection,
    machine: Machine,
) -> (Option<Compiled>, Vec<Diagnostic>) {
    spec.files.take_recent_hashes();
    let stored = match options.weights.as_ref().map(|source| WeightsFile::open(source, &spec.files)).transpose() {
        Ok(stored) => stored.map(Arc::new),
        Err(error) => return (None, vec![file_error(error)]),
    };
    let metadata = stored.as_ref().map(|stored| &stored.for_checker);
    let context = Context { stored: metadata, ..context(spec, options, selection, machine) };
    let (checked, mut diagnostics) = check::check(&spec.text, &context);
    if let (Some(checked), Some(stored)) = (&checked, &stored) {
        diagnostics.extend(stored.warnings(&checked.graph));
    }
    let inputs = spec.files.take_recent_hashes();
    let compiled = checked.map(|checked| Compiled { inputs, stored, ..Compiled::new(checked, options, machine) });
    (compiled, diagnostics)
}

fn context<'c>(spec: &'c Spec, options: &'c RunOptions, selection: Selection<'c>, machine: Machine) -> Context<'c> {
    Context {
        folder: &spec.folder,
        data: &options.data,
        source: &spec.files,
        overrides: &options.overrides,
        seed: Key::from_seed(options.disorder.unwrap_or(options.seed)),
        step_seed: Key::from_seed(options.seed),
        memory: machine.memory,
        needs_weights: options.needs_weights || options.engine == Some(EngineKind::Sparse),
        is_export: options.is_export,
        will_run: !options.is_dry,
        selection,
        stored: None,
        cache: None,
        similar_weights: |rows, differences| similar_weights(rows, differences, SimdLevel::best()),
        observer: &Unobserved,
    }
}

pub fn file_error(error: ebmc_core::data::DataError) -> Diagnostic {
    Diagnostic::new(Code::File, None, error.message, error.help)
}

impl Compiled {
    fn new(Checked { graph, family, steps, params, largest }: Checked, options: &RunOptions, machine: Machine) -> Self {
        let steps = steps.into_iter().map(|(step, span)| PlannedStep { step, plan: None, memory: 0.0, span });
        let compiled = Self {
            graph: Arc::new(graph),
            family,
            steps: steps.collect(),
            params,
            seed: options.seed,
            disorder: options.disorder,
            inputs: Vec::new(),
            warnings: Vec::new(),
            machine,
            settings: Settings { engine: options.engine, threads: machine.threads, detail: options.detail },
            largest,
            stored: None,
        };
        compiled.planned(machine, options.detail)
    }

    pub fn with_warnings(self, warnings: &[Diagnostic]) -> Self {
        Self { warnings: warnings.into(), ..self }
    }

    /// Plans each step for a machine, and for the detail that is wanted of its results.
    pub fn planned(mut self, machine: Machine, detail: Detail) -> Self {
        (self.machine, self.settings) = (machine, Settings { threads: machine.threads, detail, ..self.settings });
        for PlannedStep { step, plan, memory, .. } in &mut self.steps {
            if let Action::Simulate(simulation) = &step.action {
                *plan = Some(Plan::new(&self.graph, simulation, self.settings));
            }
            *memory = plan::step_bytes(&self.graph, &step.action, plan.as_ref(), machine.threads);
        }
        self
    }

    /// Adds to each step's memory its own arrays and those of the earlier steps, for a run that holds them all.
    pub fn holding_arrays(mut self) -> Self {
        let mut held = 0.0;
        for planned in &mut self.steps {
            held += plan::array_bytes(&self.graph, &planned.step.action);
            planned.memory += held;
        }
        self
    }

    /// Whether some `learn` step is to run.
    pub fn learns(&self) -> bool {
        self.steps.iter().any(|planned| planned.step.action.is_learning())
    }

    /// Refuses a run of which some step would not fit in memory. Nothing of the model's size has been allocated yet.
    pub fn require_memory(&self) -> Result<(), Diagnostic> {
        self.steps.iter().try_for_each(|PlannedStep { step, plan, memory, span }| {
            let engine = plan.as_ref().map(|plan| format!(", on the {} engine,", plan.engine())).unwrap_or_default();
            let (what, help) =
                (format!("step `{}`{engine}", step.name), "use fewer chains or samples, or a smaller model");
            self.machine.memory.require(*memory, &what, span.or(Some(self.largest)), help)
        })
    }

    /// For `explain`: plans each simulation again from the weights that it will start with, if those are quick to find.
    pub fn plan_from_weights(&mut self) {
        const MAX_BYTES: f64 = 2e8;
        let Some(Ok(mut model)) = (Model::bytes_for(&self.graph) <= MAX_BYTES).then(|| self.model()) else { return };
        for PlannedStep { step, plan, memory, .. } in &mut self.steps {
            match &step.action {
                Action::Store(patterns) if patterns.rule == StorageRule::Hebbian => {
                    store(&mut model, patterns, &Unobserved).expect("nothing interrupts it")
                }
                Action::Simulate(simulation) => {
                    *memory = plan.insert(Plan::for_model(&model, simulation, self.settings)).memory
                }
                action if action.is_learning() => return,
                _ => {}
            }
        }
    }

    /// An entry takes about 120 bytes: as an edge, in a sorted copy, and as text.
    pub fn require_export_memory(&self) -> Result<(), Diagnostic> {
        let bytes = Model::bytes_for(&self.graph) + 120.0 * (self.graph.weights() + self.graph.units() as f64);
        self.machine.memory.require(bytes, "the export", self.largest, "use a smaller model")
    }

    /// The model before its first step.
    pub fn model(&self) -> Result<Model, Diagnostic> {
        let mut model = Model::lower(self.graph.clone(), Key::from_seed(self.disorder.unwrap_or(self.seed)));
        self.stored.iter().try_for_each(|stored| stored.load(&mut model)).map_err(file_error)?;
        Ok(model)
    }
}
