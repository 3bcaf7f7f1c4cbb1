//! The rules `exact`, `cd` and `pcd` for a model with formulas. The chains run on the kernels of `simulate`.

use ebmc_core::graph::{Examples, GradientRule, Graph, Method, Role, Training};
use ebmc_core::model::{Failure, Model, Parameters};
use ebmc_core::observer::Observer;
use ebmc_core::random::Key;
use ebmc_engine::batch::{BatchContext, Matrix, OptimizerState, StepSettings};
use ebmc_engine::formula::{Evaluator, Lanes};
use ebmc_engine::{AnyEngine, VALUE_LANES, Vector};
use nalgebra::DVector;
use rand::RngExt;

use super::choices::Choices;
use super::conditions::{Conditions, require_feasible, row_values};
use super::energy::LinearEnergy;
use super::listing::Lister;
use crate::learn::base_rates::start_from_base_rates;
use crate::learn::conditionals::ConditionalSample;
use crate::learn::epoch::Epoch;
use crate::learn::job::{CheckpointStore, Learner, TrainingError, TrainingJob, Visitor};
use crate::learn::network::{Network, by_layer};
use crate::learn::phases::{MIN_INFERENCE_SWEEPS, first_rows};
use crate::learn::trained::Trained;
use crate::plan::KernelPlan;
use crate::sample::{Draws, Ensemble, Origin};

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
    let source = match training.rule {
        GradientRule::Exact => {
            Source::Listed(likelihood(&energy, &training.data, job.observer)?.ok_or(TrainingError::TooManyStates)?)
        }
        _ => Source::Sampled(Phases::new(job, &energy)),
    };
    let start = model.parameters().to_vector();
    let parameters = Matrix::from_values(1, energy.count, start.iter().map(|&value| value as f32));
    let mut trainer = Trainer {
        job,
        steps: energy
            .profiles()
            .iter()
            .map(|profile| if profile.step.is_finite() { profile.step } else { 1.0 })
            .collect(),
        scorer: CurveScorer::choose(job, &energy, model)?,
        variances: Matrix::zeros(1, energy.count),
        moments: OptimizerState::zeros(&parameters, training.is_adam),
        energy: &energy,
        model,
        parameters,
        source,
    };
    let curve = job.run(&mut trainer, resumed, checkpoints)?;
    let point = trainer.update_model();
    if trainer.model.pairs().is_some_and(|pairs| !pairs.is_bounded()) {
        return Err(TrainingError::Unbounded);
    }
    let stderrs = match &trainer.source {
        Source::Listed(choices) if energy.count <= MAX_WITH_ERRORS => standard_errors(choices, &point, &energy),
        _ => Vec::new(),
    };
    let method = matches!(trainer.scorer, CurveScorer::Likelihood(..)).then_some(Method::Exact);
    Ok(Trained { curve, method, stderrs, ..Trained::default() })
}

fn likelihood(energy: &LinearEnergy, data: &Examples, observer: &dyn Observer) -> Result<Option<Choices>, Failure> {
    Lister::new(energy, Lister::MAX_SIZE, observer).likelihood(&Conditions::of(&energy.graph, data, 0..data.count))
}

/// The total log-likelihood of the rows, and its gradient in the vector of parameters. `None` if the states are too many.
pub fn exact_gradient(model: &Model, data: &Examples) -> Result<Option<(f64, DVector<f64>)>, Failure> {
    let choices = likelihood(&LinearEnergy::of(model), data, &ebmc_core::observer::Unobserved)?;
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
enum Source {
    Listed(Choices),
    Sampled(Phases),
}

struct Trainer<'t> {
    job: &'t TrainingJob<'t>,
    energy: &'t LinearEnergy,
    /// It is given the parameters before each use.
    model: &'t mut Model,
    parameters: Matrix,
    /// The least change of each statistic, and its variance under the model.
    steps: Vec<f64>,
    variances: Matrix,
    moments: OptimizerState,
    source: Source,
    scorer: CurveScorer<'t>,
}

impl Trainer<'_> {
    fn update_model(&mut self) -> DVector<f64> {
        let point = DVector::from_iterator(self.energy.count, self.parameters.values().map(f64::from));
        self.model.parameters_mut().set_vector(&point);
        point
    }
}

impl Learner for Trainer<'_> {
    fn update(&mut self, rows: &[usize], update: usize) -> Result<bool, Failure> {
        let TrainingJob { training, simd, .. } = *self.job;
        let point = self.update_model();
        let (gradient, variances) = match &mut self.source {
            Source::Listed(choices) => {
                let probabilities = choices.evaluate(&point).1;
                let rows = training.data.effective_rows();
                let variances =
                    if training.is_adam { DVector::zeros(point.len()) } else { choices.curvatures().abs() / rows };
                (-choices.gradient(&probabilities) / rows, variances)
            }
            Source::Sampled(phases) => phases.estimate(self.job, (self.model, self.energy), rows, update)?,
        };
        let weights = point.len() - Parameters::learned_biases(&self.energy.graph).count();
        let share = if update == 0 { 1.0 } else { VARIANCE_RATE };
        // A weight that is used many times has a large gradient and a large curvature. Dividing by the variance of its
        // statistic lets one rate serve every weight. Adam does that itself, and needs only the statistic's unit.
        let scaled = (0..point.len()).map(|index| {
            let variance = self.variances.get_mut(0, index);
            let unit = self.steps[index];
            *variance += (share * (variances[index] / (unit * unit) - f64::from(*variance))) as f32;
            let decay =
                if index < weights { training.weight_decay * point[index] * (unit * unit).min(1.0) } else { 0.0 };
            let curvature = if training.is_adam { 1.0 } else { 1.0 + 4.0 * f64::from(*variance) };
            ((gradient[index] - decay) / unit / curvature) as f32
        });
        let mut step = Matrix::from_values(1, point.len(), scaled);
        let settings = StepSettings { weight_decay: 0.0, ..StepSettings::of(training, update) };
        let settings = StepSettings {
            rate: settings.rate * std::env::var("RATE").map_or(1.0, |it| it.parse().unwrap()),
            ..settings
        };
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

    fn curve_points(&self) -> usize {
        if self.job.training.follows_curve() { Training::FOLLOWED_POINTS } else { 10 }
    }

    fn score(&mut self, epoch: usize) -> Epoch {
        let point = self.update_model();
        let mean = |choices: &Choices, rows: f64| Some(-choices.evaluate(&point).0 / rows).filter(|it| it.is_finite());
        let mut scores = Epoch { epoch, ..Epoch::default() };
        match (&self.scorer, self.model.pairs()) {
            (CurveScorer::Likelihood(choices, rows), _) => scores.likelihood = mean(choices, *rows),
            (CurveScorer::Pseudolikelihood(choices, rows), _) => scores.pseudolikelihood = mean(choices, *rows),
            (CurveScorer::SampledCells(sample), Some(pairs)) => {
                let context = BatchContext { simd: self.job.simd, is_threaded: true };
                let network = Network::new(&pairs.graph, pairs, context);
                let means = by_layer(&pairs.graph, &vec![0.0; pairs.slots()]);
                scores.pseudolikelihood = Some(sample.pseudolikelihood(&network, &means, context));
            }
            _ => {}
        }
        scores
    }
}

/// What the learning curve shows. A list comes with the weight of its rows.
enum CurveScorer<'t> {
    Likelihood(Choices, f64),
    Pseudolikelihood(Choices, f64),
    /// The pseudo-likelihood of a model of pairs, with its hidden units summed out.
    SampledCells(ConditionalSample<'t>),
    None,
}

impl<'t> CurveScorer<'t> {
    fn choose(job: &TrainingJob<'t>, energy: &LinearEnergy, model: &Model) -> Result<Self, Failure> {
        const MAX_WORK: f64 = 2e8;
        const MAX_DENSE_WEIGHTS: f64 = 3e7;
        let training = job.training;
        let graph = &*energy.graph;
        let data = training.validation.as_ref().unwrap_or(&training.data);
        let is_exact = training.rule == GradientRule::Exact;
        let lister = Lister::new(energy, Lister::MAX_SIZE / if is_exact { 1 } else { 5 }, job.observer);
        let conditions = |work: f64| {
            let count = ((MAX_WORK / work) as usize).max(1);
            Conditions::of(graph, data, (0..data.count).step_by(if is_exact { 1 } else { data.count.div_ceil(count) }))
        };
        if !data.has_means && graph.modelled_layers().into_iter().all(|id| graph.layers[id].kind.finite().is_some()) {
            let rows = conditions(energy.size());
            if let Some(choices) = lister.likelihood(&rows)? {
                return Ok(Self::Likelihood(choices, rows.total()));
            }
            let rows = conditions(lister.work_per_row() * 10.0);
            if rows.rows.iter().all(|row| row.is_whole())
                && let Some(choices) = lister.pseudolikelihood(&rows.rows)?
            {
                return Ok(Self::Pseudolikelihood(choices, rows.total()));
            }
        }
        let dense = graph
            .coupled_layers()
            .into_iter()
            .map(|(a, b)| graph.layers[a].width() as f64 * graph.layers[b].width() as f64);
        Ok(match model.pairs().filter(|_| dense.sum::<f64>() <= MAX_DENSE_WEIGHTS && !graph.formulas.has_squares()) {
            Some(pairs) => {
                let network = Network::new(graph, pairs, BatchContext { simd: job.simd, is_threaded: true });
                Self::SampledCells(ConditionalSample::new(&network, training, Training::FOLLOWED_POINTS))
            }
            None => Self::None,
        })
    }
}

/// The positive and the negative phase of `cd` and `pcd`.
struct Phases {
    plan: KernelPlan,
    /// Those that infer the hidden units and the unknown cells of a row.
    inference_sweeps: usize,
    /// The persistent chains, as chains x units. The first update starts them at rows.
    chains: Matrix,
}

/// The mean and the variance of each statistic over some chains.
type Moments = [DVector<f64>; 2];

impl Phases {
    fn new(job: &TrainingJob, energy: &LinearEnergy) -> Self {
        let training = job.training;
        let graph = &*energy.graph;
        let is_hidden = roles(graph, |role| role == Role::Hidden);
        let is_coupled =
            training.data.has_unknown || energy.independent_blocks(&is_hidden).iter().any(|it| it.len() > 1);
        let has_fractions = graph.is_conditional() && graph.formulas.general().is_none();
        Self {
            plan: KernelPlan::new(graph, training.negative_chains(graph).div_ceil(2), has_fractions, job.simd),
            inference_sweeps: if is_coupled { training.k.max(MIN_INFERENCE_SWEEPS) } else { 1 },
            chains: Matrix::zeros(training.persistent_chains(), graph.units()),
        }
    }

    /// The gradient of the mean log-likelihood, and the variance of each statistic under the model.
    fn estimate(
        &mut self,
        job: &TrainingJob,
        (model, energy): (&Model, &LinearEnergy),
        rows: &[usize],
        update: usize,
    ) -> Result<(DVector<f64>, DVector<f64>), Failure> {
        let training = job.training;
        let graph = &*energy.graph;
        let key = job.key.child(&update.to_string());
        let Self { plan, inference_sweeps, chains } = self;
        plan.with_engine(model, |engine| {
            let phase = Phase { job, model, engine, energy };
            if update == 0 {
                for (index, rows) in first_rows(graph, training, job.key).chunks(1024).enumerate() {
                    let (ensemble, _) =
                        phase.given_rows(rows, *inference_sweeps, key.child(&format!("start {index}")))?;
                    (0..rows.len())
                        .for_each(|chain| chains.set_row(1024 * index + chain, &Vec::from_iter(ensemble.state(chain))));
                }
            }
            let (positive, [given_rows, _]) = phase.given_rows(rows, *inference_sweeps, key.child("rows"))?;
            let numbers: Vec<usize> = match training.rule {
                GradientRule::Pcd if graph.is_conditional() => rows.into(),
                GradientRule::Pcd => (0..training.chains).collect(),
                _ => Vec::new(),
            };
            let mut states = vec![vec![0.0; graph.units()]; numbers.len()];
            states.iter_mut().zip(&numbers).for_each(|(state, &chain)| chains.read_row(chain, state));
            if numbers.is_empty() {
                states.extend((0..rows.len()).map(|chain| positive.state(chain).collect()));
            }
            let is_free = roles(graph, |role| role != Role::Input);
            let origins: Vec<Origin> = states.iter().map(|values| Origin { values, is_free: &is_free }).collect();
            let (negative, [means, variances]) = phase.run(&origins, training.k, key.child("chains"))?;
            for (index, &chain) in numbers.iter().enumerate() {
                chains.set_row(chain, &Vec::from_iter(negative.state(index)));
            }
            Ok((means - given_rows, variances))
        })
    }
}

/// For each unit, whether its role meets the test.
fn roles(graph: &Graph, test: fn(Role) -> bool) -> Vec<bool> {
    graph.layers.iter().flat_map(|layer| std::iter::repeat_n(test(layer.role), layer.size())).collect()
}

struct Phase<'p> {
    job: &'p TrainingJob<'p>,
    model: &'p Model,
    engine: &'p AnyEngine<'p>,
    energy: &'p LinearEnergy,
}

impl Phase<'_> {
    /// A chain for each row, which draws what the row leaves free. A cell that is a mean is drawn too.
    fn given_rows(&self, rows: &[usize], sweeps: usize, key: Key) -> Result<(Ensemble, Moments), Failure> {
        let graph = &*self.energy.graph;
        let data = &self.job.training.data;
        let mut states: Vec<Vec<f32>> = rows.iter().map(|&row| row_values(graph, data, row)).collect();
        let mut stream = key.child("means").stream(0);
        let drawn =
            graph.layers.iter().filter(|it| data.has_means && it.role == Role::Visible && it.kind.is_two_valued());
        for layer in drawn {
            for value in states.iter_mut().flat_map(|state| &mut state[layer.units()]).filter(|value| !value.is_nan()) {
                let is_on = layer.kind.low() + layer.kind.span() * stream.random::<f64>() < f64::from(*value);
                *value = layer.kind.value(is_on).into();
            }
        }
        let free: Vec<Vec<bool>> =
            states.iter().map(|state| state.iter().map(|value| value.is_nan()).collect()).collect();
        let origins: Vec<Origin> =
            states.iter().zip(&free).map(|(values, is_free)| Origin { values, is_free }).collect();
        let sweeps = if free.iter().any(|free| free.contains(&true)) { sweeps } else { 0 };
        self.run(&origins, sweeps, key).map_err(|failure| failure.of_data(|chain| rows[chain]))
    }

    fn run(&self, origins: &[Origin], sweeps: usize, key: Key) -> Result<(Ensemble, Moments), Failure> {
        let TrainingJob { simd, observer, .. } = *self.job;
        let count = self.energy.count;
        let draws = Draws { warmup: 0, interval: sweeps, count: 1, simd, key, observer };
        let mut ensemble = Ensemble::new(self.model, origins, draws)?;
        let zeros = || (vec![[0.0; 2]; count], vec![Lanes::ZERO; count + LinearEnergy::EXTRA], Evaluator::new(simd));
        let add = |(sums, statistics, evaluator): &mut (Vec<[f64; 2]>, Vec<Lanes>, Evaluator),
                   [_, block]: [usize; 2],
                   values: &[Vector]| {
            evaluator.statistics(&self.energy.terms, values, statistics);
            let lanes = VALUE_LANES.min(origins.len() - block * VALUE_LANES);
            for (sums, statistic) in sums.iter_mut().zip(statistics.iter()) {
                *sums = statistic.0[..lanes]
                    .iter()
                    .fold(*sums, |[sum, squares], value| [sum + value, squares + value * value]);
            }
        };
        let parts = ensemble.run((self.model, self.engine), draws, zeros, add)?;
        let [means, squares] = [0, 1].map(|power| {
            DVector::from_fn(count, |index, _| {
                parts.iter().map(|part| part.0[index][power]).sum::<f64>() / origins.len() as f64
            })
        });
        let variances = squares.zip_map(&means, |square, mean| (square - mean * mean).max(0.0));
        Ok((ensemble, [means, variances]))
    }
}
