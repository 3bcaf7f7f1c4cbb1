//! Scores rows under a model.

mod accuracy;
mod ais;
mod ais_path;
mod baseline;
mod couplings;
mod formulas;
mod likelihood;
mod moments;
mod scorer;
mod scores;
mod stability;
pub mod variational;

pub use ais::AisEstimate;
pub(crate) use ais::in_groups;
pub(crate) use ais_path::AisPath;
pub use baseline::{base_model, baseline};
pub use couplings::CouplingScores;
pub use formulas::evaluate_formulas;
pub use likelihood::entropy;
pub use moments::MomentAgreement;
pub use scorer::Scorer;
pub use scores::{Confusion, PartitionFunction, Predictor, Scores};
pub use stability::{RowStability, Stability, StorageResult};

use ebmc_core::graph::{Evaluation, Examples, Score};
use ebmc_core::model::{Failure, Learned, Model, PairModel};
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_core::random::Key;
use ebmc_engine::SimdLevel;
use ebmc_engine::batch::BatchContext;
use rayon::prelude::*;

use crate::partition::PartitionJob;

pub fn evaluate(
    model: &PairModel,
    learned: &Learned,
    evaluation: &Evaluation,
    simd: SimdLevel,
    key: Key,
    observer: &dyn Observer,
) -> Result<Scores, Interrupted> {
    let context = BatchContext { simd, is_threaded: false };
    Scorer { model, learned, evaluation, context, gibbs_method: None, observer }.score(key)
}

/// The same for a step of a spec, whose likelihood is worth a closer look at log Z. `model` is the job's.
pub fn evaluate_step(model: &PairModel, evaluation: &Evaluation, job: &PartitionJob) -> Result<Scores, Failure> {
    let PartitionJob { simd, key, observer, .. } = *job;
    let learned = &job.model.learned;
    match evaluation.score {
        Score::Likelihood(method) if model.graph.is_discrete() && !model.graph.is_conditional() => {
            let context = BatchContext { simd, is_threaded: false };
            observer.begin("scoring the rows", evaluation.data.count as u64);
            Scorer { model, learned, evaluation, context, gibbs_method: None, observer }.checked_likelihood(method, job)
        }
        _ => Ok(evaluate(model, learned, evaluation, simd, key, observer)?),
    }
}

impl Scorer<'_> {
    pub fn score(&self, key: Key) -> Result<Scores, Interrupted> {
        let data = &self.evaluation.data;
        self.observer.begin("scoring the rows", data.count as u64);
        match self.evaluation.score {
            Score::Likelihood(method) => self.likelihood(method, key),
            Score::Energy => Ok(Scores::of(data, self.free_energies()?)),
            Score::Features => Ok(Scores::of(data, self.means(&self.model.graph.hidden_layers())?)),
            Score::Accuracy => self.accuracy(),
        }
    }
}

/// The energy of each row of a model without hidden units, from its definition. It is ∞ if the row breaks a constraint.
pub fn energies(model: &Model, rows: &Examples, observer: &dyn Observer) -> Result<Scores, Failure> {
    let graph = model.graph();
    observer.begin("scoring the rows", rows.count as u64);
    let energy = |row| {
        observer.advance(1)?;
        let state = rows.state(graph, row);
        if model.broken_constraint(&state).is_some() {
            return Ok(f64::INFINITY);
        }
        let energy = model.energy_of(&state);
        if !energy.is_finite() {
            return Err(Failure::not_finite(graph, &graph.encoded(&graph.by_unit(&state))));
        }
        Ok(energy)
    };
    (0..rows.count).into_par_iter().map(energy).collect::<Result<_, _>>().map(|energies| Scores::of(rows, energies))
}
