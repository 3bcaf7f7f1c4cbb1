//! The rounds of a model with formulas. Each gradient is divided by its statistic's variance, so one rate serves.

use ebmc_core::model::Failure;
use ebmc_engine::batch::{BatchContext, Matrix, StepSettings};

use super::penalty::{Overfit, Penalty};
use super::rounds::{Progress, RoundLearner};
use crate::learn::epoch::Epoch;
use crate::learn::formulas::{CurveScorer, Trainer};
use crate::learn::job::{Checkpointed, Learner, TrainingJob, Visitor};

/// The most that the L2 penalty may be, times √rows.
const MAX_PENALTY: f64 = 1.0;

pub struct FormulaLearner<'t> {
    job: &'t TrainingJob<'t>,
    pub trainer: Trainer<'t>,
    /// For the training rows, if the trainer's own is for the validation rows.
    training_scorer: Option<CurveScorer<'t>>,
    /// The mean of the round's late parameters.
    mean: Matrix,
    penalty: Penalty,
}

impl<'t> FormulaLearner<'t> {
    pub fn new(job: &'t TrainingJob, trainer: Trainer<'t>, training_scorer: Option<CurveScorer<'t>>) -> Self {
        let penalty = Penalty::new(trainer.model.graph(), job.training, MAX_PENALTY);
        Self { job, mean: trainer.parameters.clone(), trainer, training_scorer, penalty }
    }
}

impl RoundLearner for FormulaLearner<'_> {
    /// An update compiles a kernel, and so takes far longer than a network's.
    const MAX_ROUNDS: usize = 4;

    fn update(&mut self, rows: &[usize], progress: Progress) -> Result<bool, Failure> {
        let first = StepSettings::of(self.job.training, 0);
        let settings =
            StepSettings { rate: first.rate * (1.0 - progress.share), timestep: progress.update + 1, ..first };
        let is_finite = self.trainer.step(rows, settings, self.penalty.strength.into())?;
        if let Some(weight) = progress.weight_in_mean() {
            BatchContext { simd: self.job.simd, is_threaded: false }.blend(
                &mut self.mean,
                weight,
                &self.trainer.parameters,
            );
        }
        Ok(is_finite)
    }

    fn penalty(&mut self) -> &mut Penalty {
        &mut self.penalty
    }

    fn overfit(&mut self) -> Option<Overfit> {
        let training_scorer = self.training_scorer.as_ref()?;
        let point = self.trainer.update_model();
        let [training, validation] =
            [training_scorer, &self.trainer.scorer].map(|it| it.score(self.job, self.trainer.model, &point, 0));
        let (of_training, of_validation) = training
            .likelihood
            .zip(validation.likelihood)
            .or(training.pseudolikelihood.zip(validation.pseudolikelihood))?;
        let size = point.iter().enumerate().map(|(index, weight)| self.trainer.penalty_factor(index) * weight * weight);
        Overfit::new(of_training - of_validation, size.sum())
    }

    fn finish_round(&mut self, _: usize) -> Epoch {
        self.trainer.parameters.clone_from(&self.mean);
        self.trainer.score(0)
    }
}

impl Checkpointed for FormulaLearner<'_> {
    fn for_each_parameter(&mut self, visit: Visitor) {
        self.trainer.for_each_parameter(visit);
        self.penalty.for_each_array(visit);
    }

    fn for_each_state(&mut self, visit: Visitor) {
        self.trainer.for_each_state(visit);
        visit("mean".into(), &mut self.mean);
    }
}
