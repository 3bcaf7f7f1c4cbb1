//! Estimates the log-likelihood for the learning curve of a generative rule, within a budget of time.

use super::job::TrainingJob;
use crate::exact::Marginalisation;
use crate::graph::{Evaluation, Examples, Graph, Method, Score, Training, UnitKind};
use crate::learn::evaluate::{baseline, entropy, evaluate};
use crate::learn::network::Network;
use crate::model::PairModel;
use crate::observer::Unobserved;

/// The most units that one exact point may visit, for a curve of 100 points and for one of 10.
const CHEAP_WORK: f64 = 2e5;
const AFFORDABLE_WORK: f64 = 2e8;

/// A short run of AIS. It tends to overstate the likelihood, but shows the trend.
const AIS_CHAINS: usize = 32;
const AIS_STEPS: usize = 2000;

/// Without validation rows, the curve may take this fraction of the training time, or this many cycles if that is more.
const TIME_FRACTION: f64 = 0.05;
const MIN_BUDGET_CYCLES: f64 = 4e8;
const MAX_CURVE_ROWS: usize = 1000;

pub struct CurveEstimator {
    pub method: Method,
    pub points: usize,
    evaluation: Evaluation,
}

fn exact_work(graph: &Graph, data: &Examples) -> f64 {
    Marginalisation::of_rows(graph, data).work(data.count)
        + (data.count * graph.slots()) as f64
        + Marginalisation::normalising_work(graph, data.count)
}

impl CurveEstimator {
    pub fn choose(network: &Network, training: &Training) -> Option<Self> {
        let (graph, has_validation) = (network.graph, training.validation.is_some());
        let mut data = training.validation.as_ref().unwrap_or(&training.data).clone();
        let work = exact_work(graph, &data);
        let (method, points) = if data.has_means {
            return None;
        } else if work <= CHEAP_WORK {
            (Method::Exact, 100)
        } else if work <= AFFORDABLE_WORK / 10.0
            || has_validation && Marginalisation::normalising_work(graph, data.count) <= AFFORDABLE_WORK
        {
            (Method::Exact, 10)
        } else {
            data.count = if has_validation { data.count } else { data.count.min(MAX_CURVE_ROWS) };
            let (chains, steps) = if graph.is_conditional() { (4, AIS_STEPS / 20) } else { (AIS_CHAINS, AIS_STEPS) };
            let sweeps = chains * steps * if graph.is_conditional() { data.count } else { 1 } + 20 * data.count;
            let training_sweeps = training.updates() as f64 * ((training.k + 2) * training.batch) as f64;
            let affordable =
                (TIME_FRACTION * training_sweeps).max(MIN_BUDGET_CYCLES / network.sweep_cycles()) as usize / sweeps;
            let points = if has_validation { 10 } else { affordable.min(10) };
            if points < 2 {
                return None;
            }
            (Method::Ais { chains, steps: Some(steps) }, points)
        };
        let is_variational = Marginalisation::of_rows(graph, &data).exceeds_work(data.count, AFFORDABLE_WORK);
        Some(Self { method, points, evaluation: Evaluation { score: Score::Likelihood(method), data, is_variational } })
    }

    pub fn is_bound(&self) -> bool {
        self.evaluation.is_variational
    }

    /// The log-likelihood of independent units, if `last` is far below it.
    pub fn unreached_baseline(&self, model: &PairModel, last: f64) -> Option<f64> {
        Some(baseline(model, &self.evaluation.data))
            .filter(|baseline| last < baseline - (0.25 * baseline.abs()).max(1.0))
    }

    pub fn score(&self, job: &TrainingJob, model: &PairModel) -> f64 {
        score(job, model, &self.evaluation)
    }
}

fn score(job: &TrainingJob, model: &PairModel, evaluation: &Evaluation) -> f64 {
    let scores = evaluate(model, evaluation, job.simd, job.key.child("curve"), &Unobserved);
    scores.map_or(f64::NAN, |scores| scores.mean.mean)
}

/// KL(data ‖ model), if the rows are discrete and it is cheap to compute exactly.
pub fn divergence(job: &TrainingJob, model: &PairModel) -> Option<f64> {
    let (graph, data) = (&model.graph, &job.training.data);
    let is_discrete =
        |layer: usize| graph.layers[layer].kind != UnitKind::Gaussian || !graph.modelled_layers().contains(&layer);
    let is_defined =
        !data.has_means && data.filled_layers().into_iter().all(is_discrete) && graph.layers[0].copies == 1;
    let evaluation = Evaluation { score: Score::Likelihood(Method::Exact), data: data.clone(), is_variational: false };
    (is_defined && exact_work(graph, data) <= AFFORDABLE_WORK)
        .then(|| -entropy(graph, data) - score(job, model, &evaluation))
}
