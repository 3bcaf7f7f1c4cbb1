//! Runs the rounds on a model of either kind, and gathers what they found.

use std::time::Instant;

use ebmc_core::graph::{Evaluation, Method, Score};
use ebmc_core::model::{Failure, Model};
use ebmc_core::statistics::Estimate;

use super::formulas::FormulaLearner;
use super::network::NetworkLearner;
use super::rounds::{self, RoundLearner};
use super::score::evaluation;
use super::start::start;
use crate::learn::base_rates::start_from_base_rates;
use crate::learn::evaluate::{baseline, evaluate, evaluate_formulas};
use crate::learn::fit::outcome::{Ascended, Estimated, FitMethod, Verdict};
use crate::learn::formulas::{CurveScorer, LinearEnergy, Trainer, require_feasible};
use crate::learn::infinite::{Criterion, InfiniteEstimates};
use crate::learn::job::{CheckpointStore, TrainingError, TrainingJob};
use crate::learn::pairs::learning_pairs;
use crate::learn::trained::Trained;
use crate::partition::PartitionJob;
use crate::plan::Settings;

const FINAL_AIS_STEPS: usize = 10_000;

pub fn fit<E>(
    job: &TrainingJob,
    deadline: Option<Instant>,
    (settings, memory): (Settings, f64),
    model: &mut Model,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Estimated, TrainingError<E>> {
    let training = job.training;
    let graph = model.graph().clone();
    for data in training.validation.iter().chain([&training.data]) {
        require_feasible(model, data)?;
    }
    let resumed = checkpoints.begin(job.name, model, training).map_err(TrainingError::CheckpointStore)?;
    let mut trained = Trained::default();
    let is_new = !model.parameters().are_learned && resumed.is_none();
    let (curve, penalty) = if graph.has_formulas_beyond_biases() {
        start_from_base_rates(model, &training.data);
        let goal = (baseline(model, training.scored_rows()), deadline);
        let energy = LinearEnergy::of(model);
        let scorer = training
            .validation
            .as_ref()
            .map(|_| CurveScorer::choose(job, &training.data, &energy, model))
            .transpose()?;
        let mut learner = FormulaLearner::new(job, Trainer::new(job, &energy, model)?, scorer);
        if is_new {
            learner.start_penalty();
        }
        let curve = rounds::run(job, &mut learner, goal, resumed, checkpoints)?;
        learner.trainer.update_model();
        trained.method = learner.trainer.scorer.method();
        (curve, learner.penalty().strength)
    } else {
        start(model, &training.data);
        let goal = (baseline(model, training.scored_rows()), deadline);
        let mut learner = NetworkLearner::new(job, &graph, model);
        if is_new {
            learner.start_penalty();
        }
        let curve = rounds::run(job, &mut learner, goal, resumed, checkpoints)?;
        learner.update_model();
        (trained.method, trained.is_bound) = learner.method();
        let penalty = learner.penalty().strength;
        drop(learner);
        let is_penalised = training.validation.is_some();
        trained.infinite = InfiniteEstimates::find(
            learning_pairs(model),
            &training.data,
            Criterion::Likelihood,
            is_penalised,
            job.observer,
        )?;
        (curve, penalty)
    };
    model.learned.is_plain_stack = false;
    if model.pairs().is_some_and(|pairs| !pairs.is_bounded()) {
        return Err(TrainingError::Unbounded);
    }
    let TrainingJob { simd, key, observer, .. } = *job;
    let log_likelihood = match training.validation {
        Some(_) => None,
        None => log_likelihood(job, &PartitionJob { model, settings, memory, simd, key, observer })?,
    };
    let verdict = if curve.has_converged() { Verdict::Converged } else { Verdict::Unfinished };
    let kept = curve.kept();
    let ascended = Ascended { trained: Trained { curve: curve.points, ..trained }, kept, penalty: penalty.into() };
    Ok(Estimated {
        method: FitMethod::Gradient(Box::new(ascended)),
        verdict,
        log_likelihood,
        curve: Vec::new(),
        stderrs: Vec::new(),
        held: Vec::new(),
        infinite: Vec::new(),
    })
}

/// Of all the training rows, if it can be afforded and is not only a bound.
fn log_likelihood(job: &TrainingJob, sum: &PartitionJob) -> Result<Option<Estimate>, Failure> {
    let data = &job.training.data;
    let graph = sum.model.graph();
    let scores = match sum.model.pairs() {
        _ if data.has_means || graph.formulas.has_squares() => return Ok(None),
        Some(pairs) => {
            let found =
                evaluation(graph, data.clone(), FINAL_AIS_STEPS).filter(|evaluation| !evaluation.is_variational);
            let Some(evaluation) = found else { return Ok(None) };
            evaluate(pairs, &sum.model.learned, &evaluation, sum.simd, sum.key, sum.observer)?
        }
        None => {
            let score = Score::Likelihood(Method::Ais { chains: 0, steps: None });
            evaluate_formulas(&Evaluation { may_eliminate: true, ..Evaluation::new(score, data.clone()) }, sum)?
        }
    };
    let stderr = scores.partition_function.and_then(|found| found.ais).map_or(0.0, |ais| ais.log_z.stderr);
    Ok(Some(Estimate { mean: scores.mean.mean, stderr }.scaled(data.effective_rows())))
}
