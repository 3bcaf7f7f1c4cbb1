//! What gradient ascent on a network holds, under any rule.

use ebmc_core::graph::{GradientRule, Graph, Training};
use ebmc_core::model::{Model, PairModel};
use ebmc_core::random::Key;
use ebmc_engine::batch::BatchContext;

use super::gradient::{Gradient, Sampler, Update};
use super::job::{TrainingJob, Visitor};
use super::optimizer::Optimizer;
use super::pairs::learning_pairs;
use super::phases::PhaseSampler;
use super::potts::{PottsSampler, potts_cells};
use crate::learn::evaluate::base_model;
use crate::learn::evaluate::variational::initial_means;
use crate::learn::network::{GibbsMethod, Network, learned_precisions};

pub struct Ascent<'t> {
    pub network: Network<'t>,
    pub optimizer: Optimizer,
    pub gradient: Gradient,
    pub sampler: Box<dyn Sampler + 't>,
    pub context: BatchContext,
    key: Key,
}

impl<'t> Ascent<'t> {
    /// `graph` is the model's.
    pub fn new(job: &TrainingJob<'t>, graph: &'t Graph, model: &Model) -> Self {
        let training = job.training;
        let context = BatchContext { simd: job.simd, is_threaded: true };
        let pairs = learning_pairs(model);
        let network = Network::new(graph, pairs, context);
        let base_precisions = learned_precisions(&base_model(model.graph(), &model.learned, None));
        let mut optimizer = Optimizer::new(&network, training, base_precisions, context);
        if training.is_mean_field || graph.has_learned_variances() {
            optimizer.offsets = initial_means(&network, &training.data, context);
        }
        let method = GibbsMethod::cheapest(graph, training.negative_chains(graph), training.k);
        let sampler = sampler_for(&network, pairs, training, method, context, job.key.child("chains"));
        Self { gradient: Gradient::zeros(&network), network, optimizer, sampler, context, key: job.key }
    }

    /// Samples the gradient of update number `update`.
    pub fn estimate(&mut self, rows: &[usize], sweeps: usize, update: usize) {
        let update =
            Update { rows, sweeps, offsets: &self.optimizer.offsets, key: self.key.child(&update.to_string()) };
        self.sampler.estimate(&self.network, update, &mut self.gradient);
    }

    /// Visits every array that training changes, other than the parameters.
    pub fn for_each_state(&mut self, visit: Visitor) {
        self.sampler.for_each_layer(&self.network, &mut |layer, chains| visit(format!("chains.{layer}"), chains));
        self.optimizer.for_each_array(visit);
    }
}

pub fn sampler_for<'t>(
    network: &Network,
    model: &PairModel,
    training: &'t Training,
    method: GibbsMethod,
    context: BatchContext,
    key: Key,
) -> Box<dyn Sampler + 't> {
    match potts_cells(model, &training.data).filter(|_| training.rule != GradientRule::Exact) {
        Some(cells) => Box::new(PottsSampler::new(network, training, cells, context, key)),
        None => Box::new(PhaseSampler::new(network, model, training, method, context, key)),
    }
}
