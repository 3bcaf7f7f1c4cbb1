//! Runs the steps in order.

use std::time::Instant;

use super::{Compiled, Failure, PlannedStep};
use crate::diagnostic::{Code, Diagnostic};
use crate::evaluate::{Scores, evaluate};
use crate::graph::{Action, Evaluation, Simulation, Training};
use crate::learn::{Checkpoint, Course, Halt, Trained, Vault, store_hebbian};
use crate::model::Model;
use crate::observer::{Interrupted, Observer};
use crate::plan::Plan;
use crate::random::Key;
use crate::sample::{self, Recall, Sampled};

/// What a step came to.
pub struct Finished<'r> {
    pub name: &'r str,
    pub action: &'r Action,
    pub model: &'r Model,
    pub seconds: f64,
    pub outcome: Outcome<'r>,
}

pub enum Outcome<'r> {
    Stored,
    Trained(&'r Training, Trained),
    Scored(&'r Evaluation, Scores),
    Simulated(Box<Simulated<'r>>),
}

pub struct Simulated<'r> {
    pub simulation: &'r Simulation,
    pub plan: &'r Plan,
    pub sampled: Sampled,
    /// For each chain, where there are cues to follow or dynamics that come to rest.
    pub recall: Vec<Recall>,
}

/// Keeps the checkpoints of one `learn` step after another.
pub trait Archive: Vault<Diagnostic> + Send {
    /// Gives the checkpoint to go on from, if there is one.
    fn begin(&mut self, step: &str, model: &Model, training: &Training) -> Result<Option<Checkpoint>, Diagnostic>;
}

pub struct NoArchive;

impl Archive for NoArchive {
    fn begin(&mut self, _: &str, _: &Model, _: &Training) -> Result<Option<Checkpoint>, Diagnostic> {
        Ok(None)
    }
}

impl Vault<Diagnostic> for NoArchive {
    fn is_due(&self) -> bool {
        false
    }

    fn save(&mut self, _: &Checkpoint) -> Result<(), Diagnostic> {
        Ok(())
    }
}

impl Compiled {
    /// Hands each step's result to `report`, and returns the model as they leave it.
    pub fn run(
        &self,
        observer: &dyn Observer,
        archive: &mut dyn Archive,
        mut report: impl FnMut(Finished) -> Result<(), Failure>,
    ) -> Result<Model, Failure> {
        self.admit()?;
        let (pool, mut model) = (self.machine.pool()?, self.model()?);
        for planned in &self.steps {
            let began = Instant::now();
            observer.advance(0)?;
            let outcome = pool.install(|| self.step(planned, &mut model, observer, archive));
            observer.end();
            let (name, action, seconds) = (&planned.step.name, &planned.step.action, began.elapsed().as_secs_f64());
            report(Finished { name, action, model: &model, seconds, outcome: outcome? })?;
        }
        Ok(model)
    }

    fn step<'r>(
        &self,
        PlannedStep { step, plan, span, .. }: &'r PlannedStep,
        model: &mut Model,
        observer: &dyn Observer,
        archive: &mut dyn Archive,
    ) -> Result<Outcome<'r>, Failure> {
        let (key, simd) = (Key::from_seed(self.seed).child(step.action.names().0).child(&step.name), self.machine.simd);
        Ok(match &step.action {
            Action::Hebbian(patterns) => {
                store_hebbian(model, patterns.clone());
                Outcome::Stored
            }
            Action::Train(training) => {
                let resumed = archive.begin(&step.name, model, training)?;
                let trained = Course { name: &step.name, training, simd, key, observer }.run(model, resumed, archive);
                Outcome::Trained(
                    training,
                    trained.map_err(|halt| match halt {
                        Halt::Interrupted => Failure::Interrupted,
                        Halt::Unsaved(diagnostic) => diagnostic.into(),
                        Halt::Unfit(part) => Diagnostic::new(
                            Code::File,
                            *span,
                            format!("the checkpoint has no `{part}` of the right size"),
                            "start afresh, without `--resume`",
                        )
                        .into(),
                        Halt::Diverged { epoch } => {
                            let help = "lower `rate`; with `weight_decay`, keep their product well below 1";
                            Diagnostic::new(
                                Code::Range,
                                *span,
                                format!("learning diverged in epoch {epoch}: a weight is no longer finite"),
                                help,
                            )
                            .into()
                        }
                    })?,
                )
            }
            Action::Evaluate(evaluation) => {
                Outcome::Scored(evaluation, evaluate(model, evaluation, simd, key, observer)?)
            }
            Action::Simulate(simulation) => {
                observer.begin(&step.name, (simulation.chains() as u64).saturating_mul(simulation.sweeps as u64));
                let plan = plan.as_ref().expect("every simulation is planned");
                Outcome::Simulated(Box::new(self.simulate(model, simulation, plan, key, observer)?))
            }
        })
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
}
