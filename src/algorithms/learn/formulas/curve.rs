//! What the learning curve of a model with formulas shows.

use ebmc_core::graph::{Examples, GradientRule, Method, Training};
use ebmc_core::model::{Failure, Model};
use ebmc_engine::batch::BatchContext;
use nalgebra::DVector;

use super::choices::Choices;
use super::conditions::Conditions;
use super::energy::LinearEnergy;
use super::listing::Lister;
use crate::learn::conditionals::ConditionalSample;
use crate::learn::epoch::Epoch;
use crate::learn::job::TrainingJob;
use crate::learn::network::{Network, by_layer};

/// A list comes with the weight of its rows.
pub enum CurveScorer<'t> {
    Likelihood(Choices, f64),
    Pseudolikelihood(Choices, f64),
    /// The pseudo-likelihood of a model of pairs, with its hidden units summed out.
    SampledCells(ConditionalSample<'t>),
    None,
}

impl<'t> CurveScorer<'t> {
    pub fn choose(
        job: &TrainingJob<'t>,
        data: &'t Examples,
        energy: &LinearEnergy,
        model: &Model,
    ) -> Result<Self, Failure> {
        const MAX_WORK: f64 = 2e8;
        const MAX_DENSE_WEIGHTS: f64 = 3e7;
        let training = job.training;
        let graph = &*energy.graph;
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
                Self::SampledCells(ConditionalSample::new(&network, training, data, Training::FOLLOWED_POINTS))
            }
            None => Self::None,
        })
    }

    pub fn method(&self) -> Option<Method> {
        matches!(self, Self::Likelihood(..)).then_some(Method::Exact)
    }

    /// `point` is the vector of the model's parameters.
    pub fn score(&self, job: &TrainingJob, model: &Model, point: &DVector<f64>, epoch: usize) -> Epoch {
        let mean = |choices: &Choices, rows: f64| Some(-choices.evaluate(point).0 / rows).filter(|it| it.is_finite());
        let mut scores = Epoch { epoch, ..Epoch::default() };
        match (self, model.pairs()) {
            (Self::Likelihood(choices, rows), _) => scores.likelihood = mean(choices, *rows),
            (Self::Pseudolikelihood(choices, rows), _) => scores.pseudolikelihood = mean(choices, *rows),
            (Self::SampledCells(sample), Some(pairs)) => {
                let context = BatchContext { simd: job.simd, is_threaded: true };
                let network = Network::new(&pairs.graph, pairs, context);
                let means = by_layer(&pairs.graph, &vec![0.0; pairs.slots()]);
                scores.pseudolikelihood = Some(sample.pseudolikelihood(&network, &means, context));
            }
            _ => {}
        }
        scores
    }
}
