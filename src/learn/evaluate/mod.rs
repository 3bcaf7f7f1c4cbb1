//! Scores rows under a model.

mod accuracy;
mod ais;
mod baseline;
mod likelihood;
mod scorer;
mod scores;
mod stability;
pub mod variational;

pub use ais::AisEstimate;
pub use baseline::baseline;
pub use likelihood::entropy;
pub use scores::{Confusion, PartitionFunction, Predictor, Scores};
pub use stability::{RowStability, Stability, StorageResult};

use crate::engine::SimdLevel;
use crate::engine::batch::BatchContext;
use crate::graph::{Evaluation, Score};
use crate::model::PairModel;
use crate::observer::{Interrupted, Observer};
use crate::random::Key;
use scorer::Scorer;

pub fn evaluate(
    model: &PairModel,
    evaluation: &Evaluation,
    simd: SimdLevel,
    key: Key,
    observer: &dyn Observer,
) -> Result<Scores, Interrupted> {
    let scorer = Scorer { model, evaluation, kernels: BatchContext { simd, is_threaded: false }, observer };
    observer.begin("scoring the rows", evaluation.data.count as u64);
    match evaluation.score {
        Score::Likelihood(method) => scorer.likelihood(method, key),
        Score::Energy => scorer.free_energies().map(Scores::of),
        Score::Features => scorer.means(&model.graph.hidden_layers()).map(Scores::of),
        Score::Accuracy => scorer.accuracy(),
    }
}
