//! The rules `exact`, `cd` and `pcd` for a model with formulas. The chains run on the kernels of `simulate`.

use ebmc_core::graph::{Examples, GradientRule, Training};
use ebmc_core::model::{Failure, Model, Parameters};
use ebmc_core::observer::{Observer, Unobserved};
use ebmc_engine::batch::{BatchContext, Matrix, OptimizerState, StepSettings};
use nalgebra::DVector;

use super::choices::Choices;
use super::conditions::{Conditions, require_feasible};
use super::curve::CurveScorer;
use super::energy::LinearEnergy;
use super::listing::Lister;
use super::phases::Phases;
use crate::learn::base_rates::start_from_base_rates;
use crate::learn::epoch::Epoch;
use crate::learn::job::{CheckpointStore, Checkpointed, Learner, TrainingError, TrainingJob, Visitor};
use crate::learn::trained::Trained;

/// The name of the vector of parameters in a checkpoint.
pub const PARAMETERS: &str = "parameters";
/// The variance of each statistic is a moving average, with this weight on the newest chains.
const VARIANCE_RATE: f64 = 0.1;
/// `exact` gives standard errors for up to this many parameters.
const MAX_WITH_ERRORS: usize = 300;

pub fn train<E>(
    job: &TrainingJob,
    model: &mut Model,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Trained, TrainingError<E>> {
    let training = job.training;
    for data in training.validation.iter().chain([&training.data]) {
        require_feasible(model, data)?;
    }
    let resumed = checkpoints.begin(job.name, model, training).map_err(TrainingError::CheckpointStore)?;
    start_from_base_rates(model, &training.data);
    let energy = LinearEnergy::of(model);
    let mut trainer = Trainer::new(job, &energy, model)?;
    let curve = job.run(&mut trainer, resumed, checkpoints)?;
    let point = trainer.update_model();
    if trainer.model.pairs().is_some_and(|pairs| !pairs.is_bounded()) {
        return Err(TrainingError::Unbounded);
    }
    let stderrs = match &trainer.source {
        Source::Listed(choices, _) if energy.count <= MAX_WITH_ERRORS => standard_errors(choices, &point, &energy),
        _ => Vec::new(),
    };
    Ok(Trained { curve, method: trainer.scorer.method(), stderrs, ..Trained::default() })
}

fn likelihood(energy: &LinearEnergy, data: &Examples, observer: &dyn Observer) -> Result<Option<Choices>, Failure> {
    Lister::new(energy, Lister::MAX_SIZE, observer).likelihood(&Conditions::of(&energy.graph, data, 0..data.count))
}

/// The total log-likelihood of the rows, and its gradient in the vector of parameters. `None` if the states are too many.
pub fn exact_gradient(model: &Model, data: &Examples) -> Result<Option<(f64, DVector<f64>)>, Failure> {
    let choices = likelihood(&LinearEnergy::of(model), data, &Unobserved)?;
    Ok(choices.map(|choices| {
        let (value, probabilities) = choices.evaluate(&model.parameters().to_vector());
        (-value, -choices.gradient(&probabilities))
    }))
}

/// It is empty unless the point is within a small share of an error of the maximum.
fn standard_errors(choices: &Choices, point: &DVector<f64>, energy: &LinearEnergy) -> Vec<f64> {
    let derivatives = choices.derivatives(&choices.evaluate(point).1);
    let information = derivatives.information(&choices.identify(&energy.preferred_order()).0);
    if derivatives.gradient.dot(&information.solve(&derivatives.gradient)) > 0.1 {
        return Vec::new();
    }
    information.variances(energy.count).into_iter().map(f64::sqrt).collect()
}

/// Where the gradient comes from.
enum Source<'s> {
    /// With rough variances of the statistics, which do not depend on the parameters.
    Listed(Box<Choices>, DVector<f64>),
    Sampled(Box<Phases<'s>>),
}

pub struct Trainer<'t> {
    job: &'t TrainingJob<'t>,
    energy: &'t LinearEnergy,
    /// It is given the parameters before each use.
    pub model: &'t mut Model,
    pub parameters: Matrix,
    /// The typical change of each statistic, and its variance under the model.
    steps: Vec<f64>,
    weight_count: usize,
    variances: Matrix,
    moments: OptimizerState,
    source: Source<'t>,
    pub scorer: CurveScorer<'t>,
}

impl<'t> Trainer<'t> {
    pub fn new<E>(
        job: &'t TrainingJob,
        energy: &'t LinearEnergy,
        model: &'t mut Model,
    ) -> Result<Self, TrainingError<E>> {
        let training = job.training;
        let source = match training.rule {
            GradientRule::Exact => {
                let choices = likelihood(energy, &training.data, job.observer)?.ok_or(TrainingError::TooManyStates)?;
                let variances = if training.is_adam {
                    DVector::zeros(energy.count)
                } else {
                    choices.curvatures().abs() / training.data.effective_rows()
                };
                Source::Listed(choices.into(), variances)
            }
            _ => Source::Sampled(Phases::new(job, energy).into()),
        };
        let start = model.parameters().to_vector();
        let parameters = Matrix::from_values(1, energy.count, start.iter().map(|&value| value as f32));
        let profiles = energy.profiles()?;
        Ok(Self {
            job,
            steps: profiles.iter().map(|profile| if profile.step.is_finite() { profile.step } else { 1.0 }).collect(),
            weight_count: energy.count - Parameters::learned_biases(&energy.graph).count(),
            scorer: CurveScorer::choose(job, training.scored_rows(), energy, model)?,
            variances: Matrix::zeros(1, energy.count),
            moments: OptimizerState::zeros(&parameters, training.is_adam),
            energy,
            model,
            parameters,
            source,
        })
    }

    /// The factor on a parameter's θ² / 2 in the penalty. The biases come after the weights, and have none.
    pub fn penalty_factor(&self, index: usize) -> f64 {
        if index < self.weight_count { self.steps[index].powi(2).min(1.0) } else { 0.0 }
    }

    pub fn update_model(&mut self) -> DVector<f64> {
        let point = DVector::from_iterator(self.energy.count, self.parameters.values().map(f64::from));
        self.model.parameters_mut().set_vector(&point);
        point
    }

    /// Returns whether every parameter is still finite.
    pub fn step(&mut self, rows: &[usize], settings: StepSettings, weight_decay: f64) -> Result<bool, Failure> {
        let update = settings.timestep - 1;
        let TrainingJob { training, simd, .. } = *self.job;
        let point = self.update_model();
        let (gradient, variances) = match &mut self.source {
            Source::Listed(choices, variances) => {
                let probabilities = choices.evaluate(&point).1;
                (-choices.gradient(&probabilities) / training.data.effective_rows(), variances.clone())
            }
            Source::Sampled(phases) => phases.estimate(self.model, rows, update)?,
        };
        let share = if update == 0 { 1.0 } else { VARIANCE_RATE };
        // A weight that is used many times has a large gradient and a large curvature. Dividing by the variance of its
        // statistic lets one rate serve every weight. Adam does that itself, and needs only the statistic's unit.
        let scaled = (0..point.len()).map(|index| {
            let decay = weight_decay * point[index] * self.penalty_factor(index);
            let variance = self.variances.get_mut(0, index);
            let unit = self.steps[index];
            *variance += (share * (variances[index] / (unit * unit) - f64::from(*variance))) as f32;
            let curvature = if training.is_adam { 1.0 } else { 1.0 + 4.0 * f64::from(*variance) };
            ((gradient[index] - decay) / unit / curvature) as f32
        });
        let mut step = Matrix::from_values(1, point.len(), scaled);
        let settings = StepSettings { weight_decay: 0.0, ..settings };
        let mut changes = Matrix::zeros(1, point.len());
        BatchContext { simd, is_threaded: false }.optimizer_step(
            settings,
            &mut changes,
            None,
            &mut step,
            &mut self.moments,
        );
        for (index, change) in changes.values().enumerate() {
            *self.parameters.get_mut(0, index) += (f64::from(change) / self.steps[index]) as f32;
        }
        Ok(self.parameters.values().all(f32::is_finite))
    }
}

impl Checkpointed for Trainer<'_> {
    fn for_each_parameter(&mut self, visit: Visitor) {
        visit(PARAMETERS.into(), &mut self.parameters);
    }

    fn for_each_state(&mut self, visit: Visitor) {
        visit("variances".into(), &mut self.variances);
        self.moments.for_each_array(0, visit);
        if let Source::Sampled(phases) = &mut self.source {
            visit("chains".into(), &mut phases.chains);
        }
    }
}

impl Learner for Trainer<'_> {
    fn update(&mut self, rows: &[usize], update: usize) -> Result<bool, Failure> {
        let training = self.job.training;
        self.step(rows, StepSettings::of(training, update), training.weight_decay)
    }

    fn curve_points(&self) -> usize {
        if self.job.training.follows_curve() { Training::FOLLOWED_POINTS } else { 10 }
    }

    fn score(&mut self, epoch: usize) -> Epoch {
        let point = self.update_model();
        self.scorer.score(self.job, self.model, &point, epoch)
    }
}
