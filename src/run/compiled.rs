//! A checked spec, with the plan and the memory of each step.

use std::sync::Arc;

use ebmc_algorithms::learn::store;
use ebmc_algorithms::plan::{self, Plan, Settings};
use ebmc_core::diagnostic::{Diagnostic, Span};
use ebmc_core::graph::{Action, Family, Graph, Step, StorageRule};
use ebmc_core::model::Model;
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_language::check::{Checked, Param};

use super::error::file_error;
use super::machine::Machine;
use super::request::Request;
use super::weights::WeightsFile;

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
    pub(super) settings: Settings,
    /// The declaration that is blamed if the model is too large.
    pub(super) largest: Span,
    /// The weights to start from.
    pub(super) stored: Option<Arc<WeightsFile>>,
}

#[derive(Clone)]
pub struct PlannedStep {
    pub step: Step,
    /// Made from the structure alone. It is made again from the weights when the step starts.
    pub plan: Option<Plan>,
    /// In bytes, including the model.
    pub memory: f64,
    pub(super) span: Option<Span>,
}

fn settings(request: &Request, machine: Machine) -> Settings {
    Settings { engine: request.engine, threads: machine.threads, detail: request.detail }
}

impl Compiled {
    pub(super) fn new(checked: Checked, request: &Request, machine: Machine) -> Self {
        let Checked { graph, family, steps, params, largest } = checked;
        let steps = steps.into_iter().map(|(step, span)| PlannedStep { step, plan: None, memory: 0.0, span });
        let compiled = Self {
            graph: Arc::new(graph),
            family,
            steps: steps.collect(),
            params,
            seed: request.seed,
            disorder: request.disorder,
            inputs: Vec::new(),
            warnings: Vec::new(),
            machine,
            settings: settings(request, machine),
            largest,
            stored: None,
        };
        compiled.planned(request, machine)
    }

    /// Plans each step for a machine, and for the detail that is wanted of its results.
    pub fn planned(mut self, request: &Request, machine: Machine) -> Self {
        self.machine = machine;
        self.settings = settings(request, machine);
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
            let what = format!("step `{}`{engine}", step.name);
            let help = "use fewer chains or samples, or a smaller model";
            self.machine.memory.require(*memory, &what, span.or(Some(self.largest)), help)
        })
    }

    /// For `explain`: plans each simulation again from the weights that it will start with, if those are quick to find.
    pub fn plan_from_weights(&mut self) {
        const MAX_BYTES: f64 = 2e8;
        if Model::bytes_for(&self.graph) > MAX_BYTES {
            return;
        }
        let Ok(mut model) = self.model() else { return };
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
    pub(super) fn require_export_memory(&self) -> Result<(), Diagnostic> {
        let bytes = Model::bytes_for(&self.graph) + 120.0 * (self.graph.weights() + self.graph.units() as f64);
        self.machine.memory.require(bytes, "the export", self.largest, "use a smaller model")
    }

    /// The model before its first step.
    pub fn model(&self) -> Result<Model, Diagnostic> {
        let mut model = Model::lower(self.graph.clone(), Key::from_seed(self.disorder.unwrap_or(self.seed)));
        if let Some(stored) = &self.stored {
            stored.load(&mut model).map_err(file_error)?;
        }
        Ok(model)
    }
}
