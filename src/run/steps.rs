//! Runs the steps in order.

use std::borrow::Cow;
use std::time::Instant;

use ebmc_algorithms::draw::{Drawn, Projection, draw};
use ebmc_algorithms::learn::evaluate::{
    CouplingScores, MomentAgreement, Stability, StorageResult, energies, evaluate_formulas, evaluate_step,
};
use ebmc_algorithms::learn::{TrainingJob, fine_tune, fit, fit_pseudolikelihood, pretrain, store, train};
use ebmc_algorithms::minimize;
use ebmc_algorithms::partition::PartitionJob;
use ebmc_algorithms::plan::{Detail, Plan};
use ebmc_algorithms::sample::{self, Context};
use ebmc_core::diagnostic::{Code, Diagnostic, Span};
use ebmc_core::graph::{Action, Cues, Dynamics, Rule, Score, Simulation, Step};
use ebmc_core::model::{Coupling, Failure, Model};
use ebmc_core::observer::Observer;
use ebmc_core::random::Key;
use ebmc_core::wording::{counted, significant};
use ebmc_engine::Workload;

use super::checkpointer::Checkpointer;
use super::compiled::{Compiled, PlannedStep};
use super::continuing::FinalStates;
use super::error::{RunError, pairs};
use super::machine::Machine;
use super::results::{Output, Simulated, StepResult};

fn require_finite(model: &Model, patterns: usize, span: Option<Span>) -> Result<(), Diagnostic> {
    let couplings = model.pairs().into_iter().flat_map(|model| &model.couplings);
    if couplings.flat_map(Coupling::values).all(|weight| weight.abs() <= f32::MAX.into()) {
        return Ok(());
    }
    let message = format!("the weights have diverged under {}", counted(patterns, "pattern"));
    Err(Diagnostic::new(Code::Range, span, message, "store fewer patterns than there are units"))
}

/// A step that goes on from the states of an earlier run must not draw that run's random numbers again.
fn keyed_by_start(key: Key, cues: &Cues) -> Key {
    let Some(start) = &cues.start else { return key };
    let words = [&start.known, &start.on]
        .into_iter()
        .flat_map(|rows| rows.iter().flatten())
        .flat_map(|word| word.to_le_bytes());
    let values = start.values.iter().flat_map(|values| values.iter()).flat_map(|value| value.to_le_bytes());
    key.child_of_bytes(&words.chain(values).collect::<Vec<_>>())
}

impl Compiled {
    /// Hands each step's result to `report`, and returns the model as they leave it.
    pub fn run(
        &self,
        observer: &dyn Observer,
        checkpoints: &mut dyn Checkpointer,
        report: impl FnMut(StepResult) -> Result<(), RunError>,
    ) -> Result<Model, RunError> {
        let has_checkpoints =
            self.steps.iter().any(|planned| planned.step.action.training().is_some() || planned.plan.is_some());
        self.run_each(observer, checkpoints, report).map_err(|error| match error {
            RunError::Interrupted { .. } => RunError::Interrupted { has_checkpoints },
            failed => failed,
        })
    }

    fn run_each(
        &self,
        observer: &dyn Observer,
        checkpoints: &mut dyn Checkpointer,
        mut report: impl FnMut(StepResult) -> Result<(), RunError>,
    ) -> Result<Model, RunError> {
        self.require_memory()?;
        let pool = Machine { threads: self.useful_threads(), ..self.machine }.pool()?;
        let mut model = self.model()?;
        let mut final_states = FinalStates::default();
        for planned in &self.steps {
            let began = Instant::now();
            observer.advance(0)?;
            let continued = final_states.given_to(&planned.step, &self.graph);
            let step = continued.as_ref().unwrap_or(&planned.step);
            let output = pool.install(|| self.step((step, &planned.span), &mut model, observer, checkpoints));
            observer.end();
            let seconds = began.elapsed().as_secs_f64() + checkpoints.take_resumed_seconds();
            let output = output?;
            if self.steps.iter().any(|later| later.step.starts_from.as_ref() == Some(&step.name)) {
                final_states.keep(&step.name, &output, &self.graph);
            }
            let is_interrupted = output.is_interrupted();
            let projection = pool.install(|| self.projection(planned, &model, observer));
            observer.end();
            // The weights are saved even if the picture fails or is interrupted.
            report(StepResult { step, model: &model, seconds, output, projection: projection.ok().flatten() })?;
            if is_interrupted {
                break;
            }
        }
        Ok(model)
    }

    /// Starting a thread for each of many cores would take longer than a few brief simulations do.
    fn useful_threads(&self) -> usize {
        const BRIEF_CYCLES: f64 = 4e6;
        let cycles = |planned: &PlannedStep| match (&planned.step.action, &planned.plan) {
            (Action::Simulate(simulation), Some(plan)) if !simulation.is_draw() => {
                plan.costs.sweep * simulation.sweeps as f64
            }
            _ => f64::INFINITY,
        };
        let is_brief = self.steps.iter().map(cycles).sum::<f64>() < BRIEF_CYCLES;
        if is_brief { self.machine.threads.min(2) } else { self.machine.threads }
    }

    fn key_of(&self, step: &Step) -> Key {
        let key = Key::from_seed(self.seed).child(step.action.names().0).child(&step.name);
        match self.disorder {
            // Disorder samples that shared their chains' draws would share their errors, which no average then shows.
            Some(disorder) if disorder != self.seed => key.child(&format!("disorder {disorder}")),
            _ => key,
        }
    }

    fn step<'r>(
        &self,
        (step, span): (&'r Step, &Option<Span>),
        model: &mut Model,
        observer: &dyn Observer,
        checkpoints: &mut dyn Checkpointer,
    ) -> Result<Output<'r>, RunError> {
        let key = self.key_of(step);
        let simd = self.machine.simd;
        let job = |training| TrainingJob { name: &step.name, training, simd, key, observer };
        let untrained = |error| RunError::of_training(error, *span);
        let failed = |failure| RunError::of_failure(failure, *span);
        Ok(match &step.action {
            Action::Store(patterns) => {
                store(model, patterns, observer)?;
                require_finite(model, patterns.rows.rows(), *span)?;
                Output::Stored(StorageResult::of(model, &patterns.rows, observer)?)
            }
            Action::Stability(rows) => Output::Stability(Stability::of(model, rows, observer)?),
            Action::Train(training) => {
                Output::Trained(training, train(&job(training), model, checkpoints).map_err(untrained)?)
            }
            Action::Fit(settings) => {
                let machine = (self.settings, self.partition_job(model, key, observer).memory);
                Output::Estimated(
                    settings,
                    fit(settings, &job(&settings.training), machine, model, checkpoints).map_err(untrained)?,
                )
            }
            Action::Layerwise(layerwise) => {
                let trained = pretrain(&job(&layerwise.stages[0].training), layerwise, model, checkpoints);
                Output::Pretrained(layerwise, trained.map_err(untrained)?)
            }
            Action::Backprop(backprop) => {
                let trained = fine_tune(&job(&backprop.training), backprop, model, checkpoints);
                Output::Trained(&backprop.training, trained.map_err(untrained)?)
            }
            Action::Pseudolikelihood(settings) => {
                Output::Fitted(settings, fit_pseudolikelihood(settings, model, simd, observer).map_err(untrained)?)
            }
            Action::Moments(comparison) => {
                let context = Context { simd, key, observer, store: None };
                let agreement = MomentAgreement::of(model, comparison, self.settings, context);
                Output::Moments(comparison, agreement.map_err(failed)?)
            }
            &Action::Couplings(ranking) => {
                Output::Couplings(ranking, CouplingScores::of(pairs(model, *span)?, ranking))
            }
            Action::Evaluate(evaluation)
                if evaluation.score == Score::Energy
                    && self.graph.has_formulas()
                    && self.graph.hidden_layers().is_empty() =>
            {
                let scores = energies(model, &evaluation.data, observer);
                Output::Scored(evaluation, scores.map_err(failed)?)
            }
            Action::Evaluate(evaluation) if self.graph.formulas.general().is_some() => {
                let scores = evaluate_formulas(evaluation, &self.partition_job(model, key, observer));
                Output::Scored(evaluation, scores.map_err(failed)?)
            }
            Action::Evaluate(evaluation) => {
                let scores = evaluate_step(pairs(model, *span)?, evaluation, &self.partition_job(model, key, observer));
                Output::Scored(evaluation, scores.map_err(failed)?)
            }
            Action::FreeEnergy(step) => {
                Output::Summed(self.partition_job(model, key, observer).run(step).map_err(failed)?)
            }
            Action::Minimize(minimization) => {
                let title = |best: Option<f64>| match best {
                    Some(energy) => format!("{}: best energy {}", step.name, significant(energy, 10)),
                    None => format!("{}: no feasible state yet", step.name),
                };
                let job = minimize::MinimizationJob {
                    model,
                    minimization,
                    threads: self.machine.threads,
                    simd,
                    key: keyed_by_start(key, &minimization.cues),
                    observer,
                    title: &title,
                };
                Output::Minimized(minimization, minimize::minimize(&job).map_err(failed)?)
            }
            Action::Simulate(step) if step.is_draw() => {
                let context = Context { simd, key, observer, store: None };
                let Drawn { method, simulation, plan, sampled } =
                    draw(model, step, self.settings, context).map_err(failed)?;
                let simulation = Cow::Owned(simulation);
                Output::Simulated(Box::new(Simulated {
                    simulation,
                    draw_method: Some(method),
                    plan,
                    sampled,
                    recall: Vec::new(),
                }))
            }
            Action::Simulate(simulation) => {
                // Hopfield dynamics draw only their order.
                let key = if simulation.dynamics() == Dynamics::Hopfield {
                    key
                } else {
                    keyed_by_start(key, &simulation.cues)
                };
                let context = Context { simd, key, observer, store: None };
                let simulated = self.simulate(model, &step.name, simulation, context, checkpoints);
                Output::Simulated(Box::new(simulated.map_err(failed)?))
            }
        })
    }

    /// Its draws take a small part of the work that the step did.
    fn projection(
        &self,
        PlannedStep { step, .. }: &PlannedStep,
        model: &Model,
        observer: &dyn Observer,
    ) -> Result<Option<Projection>, Failure> {
        let (data, sweeps) = match &step.action {
            _ if self.settings.detail != Detail::Figures => return Ok(None),
            Action::Train(training) => (&training.data, (training.sweeps() / 5000.0).min(5000.0)),
            Action::Fit(fit) if !fit.is_by_newton => (&fit.training.data, 10_000.0),
            _ => return Ok(None),
        };
        let context =
            Context { simd: self.machine.simd, key: self.key_of(step).child("projection"), observer, store: None };
        Projection::of(model, data, sweeps, self.settings, context)
    }

    fn partition_job<'j>(&self, model: &'j Model, key: Key, observer: &'j dyn Observer) -> PartitionJob<'j> {
        let memory = self.machine.memory.0 - 3.0 * Model::bytes_for(&self.graph);
        PartitionJob { model, settings: self.settings, memory, simd: self.machine.simd, key, observer }
    }

    pub(super) fn simulate<'r>(
        &self,
        model: &Model,
        name: &str,
        simulation: &'r Simulation,
        context: Context,
        checkpoints: &mut dyn Checkpointer,
    ) -> Result<Simulated<'r>, Failure> {
        let stored = checkpoints.stored_choices(name);
        let kernel = stored.as_ref().map(|stored| stored.kernel.as_str());
        let temperatures = stored.as_ref().and_then(|stored| stored.temperatures.as_deref());
        let simulation = match (simulation.ladder().filter(|ladder| ladder.is_tuned), temperatures) {
            (Some(ladder), Some(temperatures)) => {
                Cow::Owned(Simulation { rule: Rule::Tempering(ladder.at(temperatures)), ..simulation.clone() })
            }
            (Some(ladder), None) => {
                Cow::Owned(sample::tune(model, simulation, ladder, self.settings, kernel, context)?)
            }
            (None, _) => Cow::Borrowed(simulation),
        };
        let work = Workload::of_model(model, &simulation);
        let mut plan = Plan::preferring(kernel, &work, self.settings);
        let store = checkpoints.chains(name, &simulation, &mut plan);
        context.observer.begin(name, (simulation.chains() as u64).saturating_mul(simulation.sweeps as u64));
        let sampled = sample::simulate_from(None, &work, &plan, Context { store: store.as_deref(), ..context })?;
        drop(work);
        let is_recall = simulation.dynamics() == Dynamics::Hopfield
            && (!simulation.is_driven || simulation.patterns.is_some())
            || model.patterns().is_some() && simulation.cues.given().next().is_some();
        let recall = if is_recall {
            let stored = model.patterns().map(|patterns| &*patterns.rows);
            sample::recall(&self.graph, &simulation, &sampled, stored)
        } else {
            Vec::new()
        };
        Ok(Simulated { simulation, draw_method: None, plan, sampled, recall })
    }
}
