//! The stages in order: read, check, plan, lower, and each step.

mod machine;
mod spec;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

pub use machine::Machine;
pub use spec::Spec;

use crate::check::{self, Checked, Context, Override, Param, Selection};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::exact::{self, Exact, MOST_ENUMERATED};
use crate::graph::{Action, Graph, Simulation, Step};
use crate::learn::store_hebbian;
use crate::model::Model;
use crate::observer::{Interrupted, Observer};
use crate::plan::{EngineKind, Plan, Settings};
use crate::random::Key;
use crate::sample::{self, Recall, Sampled};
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
}

pub struct PlannedStep {
    pub step: Step,
    pub plan: Option<Plan>,
    span: Option<Span>,
}

/// What a step came to.
pub struct Finished<'r> {
    pub name: &'r str,
    pub model: &'r Model,
    pub seconds: f64,
    pub outcome: Outcome<'r>,
}

pub enum Outcome<'r> {
    Stored,
    Simulated(Box<Simulated<'r>>),
}

pub struct Simulated<'r> {
    pub simulation: &'r Simulation,
    pub plan: &'r Plan,
    pub sampled: Sampled,
    /// For each chain, where there are cues to follow or dynamics that come to rest.
    pub recall: Vec<Recall>,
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
    let (checked, diagnostics) = check::check(&spec.text, &context);
    let settings = Settings { engine: choices.engine, threads: machine.threads, means: choices.means };
    let compiled = checked.map(|Checked { graph, family, steps, params, largest }| {
        let planned = steps.into_iter().map(|(step, span)| {
            let plan = match &step.action {
                Action::Simulate(simulation) => Some(Plan::new(&graph, simulation, settings)),
                Action::Hebbian(_) => None,
            };
            PlannedStep { step, plan, span }
        });
        Compiled {
            steps: planned.collect(),
            graph: Arc::new(graph),
            family,
            params,
            seed: choices.seed,
            machine,
            largest,
        }
    });
    (compiled, diagnostics)
}

impl Compiled {
    /// Refuses a run of which some step would not fit in memory. Nothing of the model's size has been allocated yet.
    pub fn admit(&self) -> Result<(), Diagnostic> {
        let memory = self.machine.memory;
        self.steps.iter().try_for_each(|PlannedStep { step, plan, span }| {
            let Some(plan) = plan else { return Ok(()) };
            let what = format!("step `{}`, on the {} engine,", step.name, plan.engine());
            memory.admit(
                plan.memory,
                &what,
                span.or(Some(self.largest)),
                "use fewer chains or samples, or a smaller model",
            )
        })
    }

    /// Runs the steps in order, hands each result to `report`, and returns the model as they leave it.
    pub fn run(
        &self,
        observer: &dyn Observer,
        mut report: impl FnMut(Finished) -> Result<(), Failure>,
    ) -> Result<Model, Failure> {
        self.admit()?;
        let (pool, seed) = (self.machine.pool()?, Key::from_seed(self.seed));
        let mut model = Model::lower(self.graph.clone(), seed);
        for PlannedStep { step, plan, .. } in &self.steps {
            let began = Instant::now();
            observer.advance(0)?;
            let outcome = match (&step.action, plan) {
                (Action::Simulate(simulation), Some(plan)) => {
                    observer.begin(&step.name, (simulation.chains() as u64).saturating_mul(simulation.sweeps as u64));
                    let key = seed.child("simulate").child(&step.name);
                    let simulated = pool.install(|| self.simulate(&model, simulation, plan, key, observer));
                    observer.end();
                    Outcome::Simulated(Box::new(simulated?))
                }
                (Action::Hebbian(patterns), _) => {
                    store_hebbian(&mut model, patterns.clone());
                    Outcome::Stored
                }
                (Action::Simulate(_), None) => unreachable!("every simulation is planned"),
            };
            report(Finished { name: &step.name, model: &model, seconds: began.elapsed().as_secs_f64(), outcome })?;
        }
        Ok(model)
    }

    fn simulate<'r>(
        &self,
        model: &Model,
        simulation: &'r Simulation,
        plan: &'r Plan,
        key: Key,
        observer: &dyn Observer,
    ) -> Result<Simulated<'r>, Interrupted> {
        let sampled = sample::simulate(model, simulation, plan, self.machine.simd, key, observer)?;
        let is_recall =
            !sampled.endings.is_empty() || model.patterns.is_some() && simulation.cues.given().next().is_some();
        let recall =
            if is_recall { sample::recall(simulation, &sampled, model.patterns.as_deref()) } else { Vec::new() };
        Ok(Simulated { simulation, plan, sampled, recall })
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
