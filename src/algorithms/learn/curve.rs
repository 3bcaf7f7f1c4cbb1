//! Chooses the figures of a generative rule's learning curve, and estimates them within a budget of time.

use ebmc_core::graph::{Evaluation, Examples, Graph, Marginalisation, Method, Score, Training, UnitKind};
use ebmc_core::model::Model;
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_engine::batch::{BatchContext, Matrix};

use super::conditionals::ConditionalSample;
use super::correlations::{Agreement, Correlations};
use super::gradient::Sampler;
use super::job::TrainingJob;
use super::pairs::learning_pairs;
use crate::learn::evaluate::{baseline, entropy, evaluate};
use crate::learn::network::Network;

/// The most units that one exact point may visit, for a curve of 100 points and for one of 10.
const CHEAP_WORK: f64 = 2e5;
pub const AFFORDABLE_WORK: f64 = 2e8;

/// A short run of AIS. It tends to overstate the likelihood, but shows the trend.
const AIS_CHAINS: usize = 32;
const AIS_STEPS: usize = 2000;

/// Without validation rows, the curve may take this fraction of the training time, or this many cycles if that is more.
const TIME_FRACTION: f64 = 0.05;
const MIN_BUDGET_CYCLES: f64 = 4e8;
const MAX_CURVE_ROWS: usize = 1000;

/// With `until`, the chains' correlations are of this many states, drawn this many sweeps apart. Fewer would be too noisy
/// to agree with the rows'.
const UNTIL_STATES: usize = 20_000;
const UNTIL_SWEEPS: usize = 2;

pub struct CurveEstimator<'t> {
    pub points: usize,
    likelihood: Option<Evaluation>,
    /// For the pseudo-likelihood, which stands in where the likelihood is not exact.
    conditionals: Option<ConditionalSample<'t>>,
    /// Those of the training rows, for `until`.
    correlations: Option<Correlations>,
    context: BatchContext,
}

pub fn exact_work(graph: &Graph, data: &Examples) -> f64 {
    Marginalisation::of_rows(graph, data).work(data.count)
        + (data.count * graph.slots()) as f64
        + Marginalisation::normalising_work(graph, data.count)
}

/// How to find the likelihood, and for how many points, if it can be afforded.
fn affordable_likelihood(network: &Network, training: &Training) -> Option<(Evaluation, usize)> {
    let graph = network.graph;
    let has_validation = training.validation.is_some();
    let mut data = training.scored_rows().clone();
    if data.has_means {
        return None;
    }
    let work = exact_work(graph, &data);
    let (method, points) = if work <= CHEAP_WORK {
        (Method::Exact, 100)
    } else if work <= AFFORDABLE_WORK / 10.0 && training.until.is_none() {
        (Method::Exact, 10)
    } else if data.has_unknown || training.follows_curve() {
        return None;
    } else if has_validation && Marginalisation::normalising_work(graph, data.count) <= AFFORDABLE_WORK {
        (Method::Exact, 10)
    } else {
        data = if has_validation { data } else { data.thinned(MAX_CURVE_ROWS) };
        let (chains, steps) = if graph.is_conditional() { (4, AIS_STEPS / 20) } else { (AIS_CHAINS, AIS_STEPS) };
        let sweeps = chains * steps * if graph.is_conditional() { data.count } else { 1 } + 20 * data.count;
        let affordable =
            (TIME_FRACTION * training.sweeps()).max(MIN_BUDGET_CYCLES / network.sweep_cycles()) as usize / sweeps;
        (Method::Ais { chains, steps: Some(steps) }, if has_validation { 10 } else { affordable.min(10) })
    };
    if points < 2 {
        return None;
    }
    let is_variational =
        !data.has_unknown && Marginalisation::of_rows(graph, &data).exceeds_work(data.count, AFFORDABLE_WORK);
    Some((Evaluation { is_variational, ..Evaluation::new(Score::Likelihood(method), data) }, points))
}

impl<'t> CurveEstimator<'t> {
    pub fn choose(network: &Network, training: &'t Training, context: BatchContext) -> Self {
        let (likelihood, points) = affordable_likelihood(network, training).unzip();
        let points = match training.until {
            Some(_) => training.rounds().count(),
            None if training.follows_curve() => Training::FOLLOWED_POINTS,
            None => points.unwrap_or(10),
        };
        let is_exact =
            likelihood.as_ref().is_some_and(|evaluation| evaluation.score == Score::Likelihood(Method::Exact));
        let is_needed = !is_exact && (training.until.is_none() || training.validation.is_some());
        let conditionals = is_needed
            .then(|| ConditionalSample::new(network, training, training.scored_rows(), points.min(training.epochs)));
        let correlations = training.until.map(|_| Correlations::of_rows(network.graph, &training.data, context));
        Self { points, likelihood, conditionals, correlations, context }
    }

    pub fn method(&self) -> Option<Method> {
        if let Score::Likelihood(method) = self.likelihood.as_ref()?.score { Some(method) } else { None }
    }

    pub fn is_bound(&self) -> bool {
        self.likelihood.as_ref().is_some_and(|evaluation| evaluation.is_variational)
    }

    /// The log-likelihood of independent units, if `last` is far below it.
    pub fn unreached_baseline(&self, model: &Model, last: f64) -> Option<f64> {
        let baseline = baseline(model, &self.likelihood.as_ref()?.data);
        (last < baseline - (0.25 * baseline.abs()).max(1.0)).then_some(baseline)
    }

    /// It copies the network's weights to `model`.
    pub fn likelihood(&self, job: &TrainingJob, network: &Network, model: &mut Model) -> Option<f64> {
        let evaluation = self.likelihood.as_ref()?;
        network.update_model(model);
        finite(score(job, model, evaluation))
    }

    /// Mean field starts from `initial_means`.
    pub fn pseudolikelihood(&self, network: &Network, initial_means: &[Matrix]) -> Option<f64> {
        finite(self.conditionals.as_ref()?.pseudolikelihood(network, initial_means, self.context))
    }

    pub fn agreement(&self, network: &Network, sampler: &dyn Sampler, key: Key) -> Option<Agreement> {
        let of_rows = self.correlations.as_ref()?;
        let draws = sampler.draws(network, UNTIL_SWEEPS, key);
        let agreement =
            Correlations::of_draws(network.graph, draws, UNTIL_STATES, self.context).agreement_with(of_rows);
        agreement.pearson.is_finite().then_some(agreement)
    }
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

fn score(job: &TrainingJob, model: &Model, evaluation: &Evaluation) -> f64 {
    let scores =
        evaluate(learning_pairs(model), &model.learned, evaluation, job.simd, job.key.child("curve"), &Unobserved);
    scores.map_or(f64::NAN, |scores| scores.mean.mean)
}

/// KL(data ‖ model), if the rows are discrete and it is cheap to compute exactly.
pub fn divergence(job: &TrainingJob, model: &Model) -> Option<f64> {
    let graph = model.graph();
    let data = &job.training.data;
    let is_discrete =
        |layer: usize| graph.layers[layer].kind != UnitKind::Gaussian || !graph.modelled_layers().contains(&layer);
    let is_defined = !data.has_means
        && !data.has_unknown
        && data.filled_layers().into_iter().all(is_discrete)
        && graph.layers[0].copies == 1;
    let is_cheap = is_defined && exact_work(graph, data) <= AFFORDABLE_WORK;
    if !is_cheap {
        return None;
    }
    let evaluation = Evaluation::new(Score::Likelihood(Method::Exact), data.clone());
    Some(-entropy(graph, data) - score(job, model, &evaluation))
}
