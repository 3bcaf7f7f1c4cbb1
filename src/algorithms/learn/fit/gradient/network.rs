//! The rounds of a model of built-in terms.

use ebmc_core::graph::{Evaluation, Examples, Graph, Method, Score};
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::Unobserved;
use ebmc_core::random::golden_fraction;
use ebmc_engine::batch::{BatchContext, Matrix, StepSettings};

use super::ladder::Ladder;
use super::penalty::{Overfit, Penalty};
use super::rounds::{Progress, RoundLearner};
use super::score::{evaluation, unnormalised_likelihood};
use super::step_size::{StepSize, compare_phases, correlation};
use crate::learn::ascent::Ascent;
use crate::learn::conditionals::ConditionalSample;
use crate::learn::epoch::Epoch;
use crate::learn::evaluate::{Scorer, base_model};
use crate::learn::gradient::Gradient;
use crate::learn::job::{Checkpointed, TrainingJob, Visitor};
use crate::learn::network::{GibbsMethod, Network, Path, WeightLayout};
use crate::learn::pairs::learning_pairs;
use crate::learn::potts::potts_cells;
use crate::learn::preconditioner::Preconditioner;
use crate::learn::scales::Scales;

const COMPONENTS: usize = 32;
const SLOW_COMPONENTS: usize = 4;
/// No component is damped below this variance, which is about that of one bit.
const MIN_CEILING: f32 = 0.15;
/// The ceiling falls from the largest variance over this many updates. So the largest components are learned first, and
/// get the hidden units that they need.
const CEILING_UPDATES: f32 = 500.0;
/// The mean number of the ladder's gaps that an update tries. They are few while the rate is high, when the changes of the
/// weights themselves drive the chains between the modes.
const LADDER_GAPS: f32 = 2.0;
/// An L1 penalty of this over √rows leaves no weight that noise alone would make.
const MAX_PENALTY: f64 = 0.35;
const SCALING_RATE: f64 = 0.05;
const MAX_SCORED_ROWS: usize = 10_000;

pub struct NetworkLearner<'t> {
    job: &'t TrainingJob<'t>,
    /// It is given the parameters before each use.
    model: &'t mut Model,
    ascent: Ascent<'t>,
    /// The mean of the round's late parameters.
    mean: Network<'t>,
    ladder: Option<Ladder>,
    step_size: StepSize,
    penalty: Penalty,
}

impl<'t> NetworkLearner<'t> {
    /// `graph` is the model's.
    pub fn new(job: &'t TrainingJob, graph: &'t Graph, model: &'t mut Model) -> Self {
        let data = &job.training.data;
        let mut ascent = Ascent::new(job, graph, model);
        ascent.optimizer.preconditioner = Some(Preconditioner::new(&ascent.network, COMPONENTS, ascent.context));
        ascent.optimizer.scales = Scales::of_bits(&ascent.network, data);
        // A Potts model's own sampler is too quick for a ladder to keep up with.
        let has_ladder = !graph.is_conditional()
            && !ascent.network.blocks.is_empty()
            && potts_cells(learning_pairs(model), data).is_none();
        let path = Path::new(&base_model(model.graph(), &model.learned, None), None);
        Self {
            job,
            model,
            mean: ascent.network.clone(),
            ladder: has_ladder.then(|| Ladder::new(path, &mut ascent)),
            ascent,
            step_size: StepSize::new(graph, job.training.negative_chains(graph)),
            penalty: Penalty::new(graph, job.training, MAX_PENALTY),
        }
    }

    pub fn update_model(&mut self) {
        self.ascent.network.update_model(self.model);
        self.model.learned.path = self.ladder.as_ref().map(|ladder| ladder.path.to_learned());
    }

    /// How the rounds' log Z is found, and whether their likelihood is only a bound.
    pub fn method(&self) -> (Option<Method>, bool) {
        match evaluation(self.ascent.network.graph, self.scored_rows(), 0) {
            Some(Evaluation { score: Score::Likelihood(method), is_variational, .. }) => (Some(method), is_variational),
            _ => (None, false),
        }
    }

    fn has_lateral_weights(&self) -> bool {
        self.mean.blocks.iter().any(|block| block.layers[0] == block.layers[1])
    }

    fn scored_rows(&self) -> Examples {
        self.job.training.scored_rows().thinned(MAX_SCORED_ROWS)
    }

    fn pseudolikelihood(&self, network: &Network, data: &Examples) -> f64 {
        let sample = ConditionalSample::new(network, self.job.training, data, 10);
        sample.pseudolikelihood(network, &self.ascent.optimizer.offsets, self.ascent.context)
    }

    fn temper(&mut self, Progress { update, update_in_round, share, .. }: Progress) {
        // A ladder must draw the units of such a layer one at a time, and the persistent chains need not.
        let mean = LADDER_GAPS * if self.has_lateral_weights() { 0.25 } else { 1.0 };
        let rounding = golden_fraction(update_in_round) as f32;
        let gaps = (3.0 * mean * share * share + rounding) as usize;
        if let Some(ladder) = self.ladder.as_mut().filter(|_| gaps > 0) {
            ladder.advance(&mut self.ascent, gaps, 1.0 - share, self.job.key.child(&format!("ladder {update}")));
        }
    }

    /// The persistent chains' first principal components, which are the slowest to change. The chains of a model with
    /// inputs are too many to look at.
    fn slow_coordinates(&mut self) -> Vec<Vec<f64>> {
        let Ascent { network, sampler, optimizer, context, .. } = &mut self.ascent;
        let mut layers = Vec::new();
        if let Some(preconditioner) = optimizer.preconditioner.as_ref().filter(|_| !network.graph.is_conditional()) {
            sampler.for_each_layer(network, &mut |layer, chains| {
                let axes = &preconditioner.components(layer).axes;
                layers.extend(
                    (0..SLOW_COMPONENTS.min(axes.rows())).map(|axis| context.row_dots(chains, &axes.row(axis))),
                );
            });
        }
        layers
    }

    /// Adapts the rate and the preconditioner to the step that has just changed the biases from `old_biases`.
    fn observe_step(&mut self, statistics: &[Vec<Matrix>; 2], old_biases: Vec<Matrix>, progress: Progress) {
        let Ascent { network, optimizer, gradient: step, context, .. } = &mut self.ascent;
        for ((change, new), old) in step.biases.iter_mut().zip(&network.biases).zip(old_biases) {
            *change = context.deviations(new, &old);
        }
        // Later, the steps are lost in the rounding of the biases.
        if progress.share < 0.9 {
            let gains = statistics.each_ref().map(|phase| step.energy_gains(network, phase, *context));
            self.step_size.adapt_rate(compare_phases(gains).1, 1.0 - progress.share);
        }
        optimizer.observe(&statistics[0], progress.update);
        let Some(preconditioner) = &mut optimizer.preconditioner else { return };
        let fallen = if network.summed.is_empty() { 1.0 } else { (progress.update as f32 / CEILING_UPDATES).min(1.0) };
        for layer in 0..network.biases.len() {
            let variances = &preconditioner.components(layer).variances;
            let largest = variances[0].max(MIN_CEILING);
            let ceiling = largest * (MIN_CEILING / largest).powf(fallen);
            // It cannot damp the components that it does not follow.
            preconditioner.set_ceiling(layer, ceiling.max(variances[variances.len() - 1]));
        }
    }

    /// A Newton step on a factor of the whole energy. To narrow the modes without moving them, the precisions, the weights
    /// and the biases must all grow together, and the gradient finds that direction only slowly.
    fn scale_energy(&mut self, statistics: &[Vec<Matrix>; 2], rate_share: f32) {
        let Ascent { network, optimizer, context, .. } = &mut self.ascent;
        let graph = network.graph;
        let mut direction = Gradient::zeros(network);
        direction.weights = network.blocks.iter().map(|block| block.weights.clone()).collect();
        direction.precisions.clone_from(&network.precisions);
        for layer in graph.modelled_layers().into_iter().filter(|&layer| graph.has_bias(layer)) {
            direction.biases[layer].clone_from(&network.biases[layer]);
        }
        let (slope, curvature) =
            compare_phases(statistics.each_ref().map(|phase| direction.energy_gains(network, phase, *context)));
        let slope = slope - f64::from(optimizer.l1) * size(network, &optimizer.scales, *context);
        let change = SCALING_RATE * (f64::from(rate_share) * slope / curvature).clamp(-1.0, 1.0);
        let factor = (1.0 + change as f32).min(optimizer.max_factor(network));
        if !change.is_finite() {
            return;
        }
        for block in &mut network.blocks {
            context.scale_rows(&mut block.weights, &[factor]);
            block.refresh_transpose(*context);
        }
        for (biases, own) in network.biases.iter_mut().zip(&direction.biases) {
            context.add_scaled(biases, factor - 1.0, own);
        }
        network.precisions.iter_mut().flatten().for_each(|precisions| context.scale_rows(precisions, &[factor]));
    }
}

/// Σ |w| over the scaled weights.
fn size(network: &Network, scales: &Scales, context: BatchContext) -> f64 {
    let mut total = 0.0;
    for (block, scales) in network.blocks.iter().zip(&scales.weights) {
        let mut scaled = block.weights.clone();
        scales.multiply(&mut scaled, context);
        let mut signs = Matrix::zeros(scaled.rows(), scaled.columns());
        context.add_signs(&mut signs, 1.0, &scaled, 1e-20);
        let copies = if let WeightLayout::Lateral = block.layout { 2.0 } else { 1.0 };
        total += context.row_dots(&scaled, &signs).into_iter().sum::<f64>() / copies;
    }
    total
}

impl RoundLearner for NetworkLearner<'_> {
    const MAX_ROUNDS: usize = 5;

    fn update(&mut self, rows: &[usize], progress: Progress) -> Result<bool, Failure> {
        let Progress { update, round, share, .. } = progress;
        let is_observed = Preconditioner::observes(update);
        let old_coordinates = is_observed.then(|| self.slow_coordinates());
        self.temper(progress);
        let ascent = &mut self.ascent;
        ascent.estimate(rows, self.step_size.sweeps(), update);
        let old_biases = if is_observed { ascent.network.biases.clone() } else { Vec::new() };
        let rate = self.step_size.rate * (1.0 - share);
        let settings =
            StepSettings { rate, momentum: self.job.training.momentum as f32, weight_decay: 0.0, timestep: update + 1 };
        ascent.optimizer.l1 = self.penalty.strength;
        let is_finite = ascent.optimizer.step(&mut ascent.network, &mut ascent.gradient, settings);
        let is_scaled = ascent.network.graph.has_learned_variances();
        if is_observed || is_scaled {
            let statistics = ascent.sampler.statistics(&ascent.network);
            if let Some(old_coordinates) = old_coordinates {
                let correlation = correlation(&old_coordinates, &self.slow_coordinates());
                self.step_size.adapt_sweeps(correlation, round);
                self.observe_step(&statistics, old_biases, progress);
            }
            if is_scaled {
                self.scale_energy(&statistics, 1.0 - share);
            }
        }
        if let Some(weight) = progress.weight_in_mean() {
            self.mean.blend(weight, &self.ascent.network, self.ascent.context);
        }
        Ok(is_finite)
    }

    fn penalty(&mut self) -> &mut Penalty {
        &mut self.penalty
    }

    fn overfit(&mut self) -> Option<Overfit> {
        let training = self.job.training;
        let validation = training.validation.as_ref()?;
        let Ascent { optimizer, context, .. } = &self.ascent;
        let [of_training, of_validation] =
            [&training.data, validation].map(|data| match self.mean.graph.is_conditional() {
                // Each row has its own Z, which does not cancel.
                true => self.pseudolikelihood(&self.mean, data),
                false => unnormalised_likelihood(&self.mean, data, &optimizer.offsets, *context),
            });
        Overfit::new(of_training - of_validation, size(&self.mean, &optimizer.scales, *context))
    }

    fn finish_round(&mut self, updates: usize) -> Epoch {
        self.ascent.network = self.mean.clone();
        self.update_model();
        let finite = |value: f64| value.is_finite().then_some(value);
        // Lateral weights make a step of AIS slow.
        let steps = if self.has_lateral_weights() { updates / 4 } else { 2 * updates };
        let Some(evaluation) = evaluation(self.mean.graph, self.scored_rows(), steps.clamp(50, 50_000)) else {
            let pseudolikelihood = finite(self.pseudolikelihood(&self.mean, self.job.training.scored_rows()));
            return Epoch { pseudolikelihood, ..Epoch::default() };
        };
        let scorer = Scorer {
            model: learning_pairs(self.model),
            learned: &self.model.learned,
            evaluation: &evaluation,
            context: self.ascent.context.single_threaded(),
            gibbs_method: Some(GibbsMethod::Products),
            observer: &Unobserved,
        };
        let scores = scorer.score(self.job.key.child("curve")).ok();
        Epoch { likelihood: scores.and_then(|scores| finite(scores.mean.mean)), ..Epoch::default() }
    }
}

impl Checkpointed for NetworkLearner<'_> {
    fn for_each_parameter(&mut self, visit: Visitor) {
        self.ascent.network.for_each_parameter(self.ascent.context, visit);
        self.penalty.for_each_array(visit);
        if let Some(ladder) = &mut self.ladder {
            ladder.for_each_parameter(visit);
        }
    }

    fn for_each_state(&mut self, visit: Visitor) {
        self.ascent.for_each_state(visit);
        self.mean.for_each_parameter(self.ascent.context, &mut |name, matrix| visit(format!("mean.{name}"), matrix));
        self.step_size.for_each_array(visit);
        if let Some(ladder) = &mut self.ladder {
            ladder.for_each_state(visit);
        }
    }
}
