//! Scores rows under a model.

mod accuracy;
mod ais;
mod likelihood;
mod stability;
pub mod variational;

use rayon::prelude::*;

pub use accuracy::{Confusion, Predictor};
pub use ais::AisEstimate;
pub use likelihood::{PartitionFunction, baseline, entropy};
pub use stability::{RowStability, Stability, StorageResult};

use crate::engine::SimdLevel;
use crate::engine::batch::Kernels;
use crate::exact::{Marginalisation, Walk, Wiring};
use crate::graph::{Evaluation, LayerId, Score};
use crate::learn::network::{Network, Particles};
use crate::model::PairModel;
use crate::observer::{Interrupted, Observer};
use crate::random::Key;
use crate::statistics::Estimate;

pub struct Scores {
    /// One for each row; for features, one for each row and hidden slot. For accuracy, the class predicted.
    pub values: Vec<f64>,
    /// Its error is that of drawing the rows. For accuracy, it is the share that is right.
    pub mean: Estimate,
    pub partition_function: Option<PartitionFunction>,
    pub confusion: Option<Confusion>,
}

impl Scores {
    fn of(values: Vec<f64>) -> Self {
        Self { mean: Estimate::of(&values), values, partition_function: None, confusion: None }
    }
}

struct Scoring<'s> {
    model: &'s PairModel,
    evaluation: &'s Evaluation,
    kernels: Kernels,
    observer: &'s dyn Observer,
}

pub fn evaluate(
    model: &PairModel,
    evaluation: &Evaluation,
    simd: SimdLevel,
    key: Key,
    observer: &dyn Observer,
) -> Result<Scores, Interrupted> {
    let scoring = Scoring { model, evaluation, kernels: Kernels { simd, is_threaded: false }, observer };
    observer.begin("scoring the rows", evaluation.data.count as u64);
    match evaluation.score {
        Score::Likelihood(method) => scoring.likelihood(method, key),
        Score::Energy => scoring.free_energies().map(Scores::of),
        Score::Features => scoring.means(&model.graph.hidden_layers()).map(Scores::of),
        Score::Accuracy => scoring.accuracy(),
    }
}

impl Scoring<'_> {
    fn free_energies(&self) -> Result<Vec<f64>, Interrupted> {
        let (model, data) = (self.model, &self.evaluation.data);
        if self.evaluation.is_variational {
            let energies = self.relaxed(|network, particles| variational::free_energies(network, data, particles))?;
            return Ok(energies.into_iter().map(|energy| energy + model.constant).collect());
        }
        self.summed(Marginalisation::of_rows(&model.graph, data), |walk, state| {
            vec![-walk.log_sum(&walk.wiring.walker(&state))]
        })
    }

    /// The means of some layers, given each row.
    fn means(&self, layers: &[LayerId]) -> Result<Vec<f64>, Interrupted> {
        let graph = &self.model.graph;
        if self.evaluation.is_variational {
            return self.relaxed(|_, particles| particles.rows(layers));
        }
        self.summed(Marginalisation::of_rows(graph, &self.evaluation.data), |walk, state| {
            let means = walk.means(&walk.wiring.walker(&state));
            layers.iter().flat_map(|&layer| &means[graph.layers[layer].slots()]).copied().collect()
        })
    }

    /// Joins what `read` makes of each row's state.
    fn summed(
        &self,
        split: Marginalisation,
        read: impl Fn(&Walk, Vec<f64>) -> Vec<f64> + Sync,
    ) -> Result<Vec<f64>, Interrupted> {
        let (wiring, data) = (Wiring::new(self.model), &self.evaluation.data);
        let walk = Walk::new(&wiring, split);
        let rows = (0..data.count)
            .into_par_iter()
            .map(|row| self.observer.advance(1).map(|()| read(&walk, data.state(&self.model.graph, row))));
        Ok(rows.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn relaxed(&self, read: impl Fn(&Network, &mut Particles) -> Vec<f64> + Sync) -> Result<Vec<f64>, Interrupted> {
        let (network, data) = (Network::new(&self.model.graph, self.model, self.kernels), &self.evaluation.data);
        let rows: Vec<usize> = (0..data.count).collect();
        variational::relaxed(&network, data, &rows, self.kernels, self.observer, |particles| read(&network, particles))
    }
}
