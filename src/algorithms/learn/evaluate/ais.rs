//! Estimates log Z by annealed importance sampling (AIS; Neal 2001, Salakhutdinov and Murray 2008), through the
//! energies β E + (1 - β) E_base.
//!
//! E_base is the energy of the base-rate model. A uniform base can miss the model's main modes, which understates Z and
//! so overstates the likelihood. A path that `fit` has learned takes the place of this straight one.

use std::ops::Range;

use ebmc_core::graph::Role;
use ebmc_core::observer::Interrupted;
use ebmc_core::random::Key;
use ebmc_core::statistics::Estimate;
use ebmc_engine::batch::RowRngs;
use rayon::prelude::*;

use super::ais_path::AisPath;
use super::baseline::{base_model, independent_log_z};
use super::scorer::Scorer;
use super::variational::{LIMITS, initial_means};
use crate::exact::WeightColumns;
use crate::learn::network::{Gibbs, GibbsMethod, Network, Particles, RowBatch};

/// The most chains that a thread runs as one batch.
const MAX_GROUP_CHAINS: usize = 64;

/// Unless the number of steps is given, it is raised until the standard error of log Z meets the target.
const INITIAL_STEPS: usize = 1000;
const MAX_STEPS: usize = 100_000;
pub const TARGET_STDERR: f64 = 0.025;

/// The Gibbs sweeps that infer coupled hidden units, and unknown cells, from the rows that reverse AIS starts at.
const INFERENCE_SWEEPS: usize = 100;

#[derive(Clone, Copy, Debug)]
pub struct AisEstimate {
    /// With inputs, the mean of log Z over the rows.
    pub log_z: Estimate,
    pub chains: usize,
    pub steps: usize,
    /// The effective sample size (Σ w)² / Σ w² of the importance weights w. With inputs, its mean over the rows.
    pub effective_chains: f64,
    /// Whether an anneal from all the states found a higher log Z, which has taken the place of its own.
    pub has_missed_modes: bool,
}

impl AisEstimate {
    pub fn has_collapsed(&self) -> bool {
        !self.has_missed_modes && self.effective_chains < (0.1 * self.chains as f64).max(5.0)
    }
}

pub struct Ais<'s> {
    network: Network<'s>,
    path: AisPath,
    /// For each Z to estimate, log Z of the base-rate model minus the energy of the inputs and the constant.
    log_bases: Vec<f64>,
    scorer: &'s Scorer<'s>,
}

impl<'s> Ais<'s> {
    pub fn new(scorer: &'s Scorer, chains: usize) -> Self {
        let model = scorer.model;
        let graph = &*model.graph;
        let learned = scorer.learned.path.as_ref();
        let mut base = base_model(&model.graph, scorer.learned, Some(&scorer.evaluation.data));
        if let Some(path) = learned {
            base.bias = path.fields[..graph.slots()].iter().map(|&field| field.into()).collect();
        }
        let log_base = independent_log_z(&base, |role| role != Role::Input);
        let log_bases = if graph.is_conditional() {
            let columns = WeightColumns::new(model);
            let data = &scorer.evaluation.data;
            let inputs = |row| columns.state(&graph.inputs_of(data.state(graph, row)));
            (0..data.count).map(|row| log_base + inputs(row).negative_energy).collect()
        } else {
            vec![log_base - model.constant]
        };
        // Each group of chains compiles its own kernel: at every step, if that holds real values.
        let has_classes_alone = graph.layers.iter().all(|layer| layer.kind.slots() > 1);
        let is_compiled_once = (graph.is_two_valued() || has_classes_alone) && !graph.is_conditional();
        let sweeps = if is_compiled_once { INITIAL_STEPS } else { 1 };
        let group = MAX_GROUP_CHAINS.min(chains.saturating_mul(log_bases.len()));
        let method = scorer.gibbs_method.unwrap_or_else(|| GibbsMethod::cheapest(graph, group, sweeps));
        let plan = method.kernel_plan(graph, group, &scorer.evaluation.data, scorer.context.simd);
        Self {
            network: Network::new(graph, model, scorer.context),
            path: AisPath::new(model, &base, learned, plan),
            log_bases,
            scorer,
        }
    }

    /// Returns log Z, or one for each row if there are inputs.
    pub fn anneal(
        &self,
        chains: usize,
        given_steps: Option<usize>,
        key: Key,
    ) -> Result<(Vec<f64>, AisEstimate), Interrupted> {
        let is_conditional = self.network.graph.is_conditional();
        let mut steps = given_steps.unwrap_or(if is_conditional { INITIAL_STEPS / 10 } else { INITIAL_STEPS });
        loop {
            self.begin("AIS", chains * self.log_bases.len(), steps);
            let (log_zs, estimate) = self.estimate(chains, steps, key.child(&steps.to_string()))?;
            let stderr = estimate.log_z.stderr;
            if given_steps.is_some() || steps == MAX_STEPS || stderr <= TARGET_STDERR || stderr.is_nan() {
                return Ok((log_zs, estimate));
            }
            // The variance falls as 1 / steps. Aim well below the target, since the estimated error is often too small.
            let factor = (2.0 * (stderr / TARGET_STDERR).powi(2)).clamp(3.0, 30.0);
            steps = ((steps as f64 * factor) as usize).next_multiple_of(steps.min(INITIAL_STEPS)).min(MAX_STEPS);
        }
    }

    /// Reverse AIS (Burda, Grosse and Salakhutdinov 2015): each chain starts at a row, and is annealed back to the base.
    /// Its weight gives a log Z that tends to be too high. Returns the mean excess over `log_zs`, which `forward` found.
    pub fn reverse_gap(&self, log_zs: &[f64], forward: &AisEstimate, key: Key) -> Result<Estimate, Interrupted> {
        let network = &self.network;
        let Scorer { evaluation, context, .. } = self.scorer;
        let graph = network.graph;
        let data = &evaluation.data;
        let steps = forward.steps;
        let rows = data.stratified_sample((forward.chains * log_zs.len()).min(forward.chains.max(256)));
        let start = evaluation.is_variational.then(|| initial_means(network, data, *context));
        let batch = RowBatch::new(graph, data, &rows);
        self.begin("reverse AIS", rows.len(), steps);
        let log_weights = in_groups(rows.len(), key, |group, rngs| {
            let mut particles = Particles::clamped(graph, data, &rows[group.clone()], *context);
            if let Some(start) = &start {
                // Drawn from the mean field that gave the bound, the hidden units keep it a bound.
                let hidden = network.unobserved_layers(data);
                particles.mean_field(network, &hidden, start, LIMITS);
                for layer in hidden {
                    particles.sample_from_means(graph, layer, rngs);
                }
            } else {
                let gibbs = Gibbs::by_products(network);
                gibbs.sample_unknown(&mut particles, &batch.part(group), INFERENCE_SWEEPS, rngs);
                gibbs.sample_hidden(&mut particles, INFERENCE_SWEEPS, rngs);
            }
            self.log_weights(particles, steps, |step| steps - step, rngs)
        })?;
        let excess = |(row, log_weight): (&usize, f64)| {
            self.log_bases[row % log_zs.len()] - log_weight - log_zs[row % log_zs.len()]
        };
        Ok(Estimate::of(&rows.iter().zip(log_weights).map(excess).collect::<Vec<_>>()))
    }

    fn begin(&self, method: &str, chains: usize, steps: usize) {
        self.scorer.observer.end();
        self.scorer
            .observer
            .begin(&format!("{method} with {steps} steps"), (steps as u64).saturating_mul(chains as u64));
    }

    fn estimate(&self, chains: usize, steps: usize, key: Key) -> Result<(Vec<f64>, AisEstimate), Interrupted> {
        let log_weights = in_groups(chains * self.log_bases.len(), key, |group, rngs| {
            // Each chain takes its inputs from a row. A sweep at β = 0 is an exact draw from the base, wherever it starts.
            let rows = group.map(|chain| chain / chains).collect::<Vec<_>>();
            let scorer = self.scorer;
            let particles = Particles::clamped(self.network.graph, &scorer.evaluation.data, &rows, scorer.context);
            self.log_weights(particles, steps, |step| step, rngs)
        })?;
        let mut log_zs = Vec::new();
        let mut variance = 0.0;
        let mut effective_chains = 0.0;
        let count = self.log_bases.len() as f64;
        for (log_weights, log_base) in log_weights.chunks(chains).zip(&self.log_bases) {
            let max_log_weight = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let weights: Vec<f64> = log_weights.iter().map(|log_weight| (log_weight - max_log_weight).exp()).collect();
            let Estimate { mean, stderr } = Estimate::of(&weights);
            log_zs.push(log_base + max_log_weight + mean.ln());
            variance += (stderr / mean).powi(2) / count;
            effective_chains +=
                (mean * chains as f64).powi(2) / weights.iter().map(|weight| weight * weight).sum::<f64>() / count;
        }
        // The log of a mean weight is biased low by half its variance. That bias does not average out over the rows.
        let stderr = (variance / count).sqrt().hypot(variance / 2.0);
        let log_z = Estimate { mean: log_zs.iter().sum::<f64>() / count, stderr };
        Ok((log_zs, AisEstimate { log_z, chains, steps, effective_chains, has_missed_modes: false }))
    }

    /// The log importance weight of each particle. Step number n is `level`(n) / `steps` of the way along the path.
    fn log_weights(
        &self,
        mut particles: Particles,
        steps: usize,
        level: impl Fn(usize) -> usize,
        rngs: &mut RowRngs,
    ) -> Result<Vec<f64>, Interrupted> {
        let points = (0..steps).map(|step| [step, step + 1].map(|step| level(step) as f64 / steps as f64));
        self.path.log_weights(&self.network, &mut particles, points, rngs, self.scorer.observer)
    }
}

/// Runs groups of chains in parallel, and concatenates their results.
pub fn in_groups<T: Clone + Send>(
    chains: usize,
    key: Key,
    run: impl Fn(Range<usize>, &mut RowRngs) -> Result<Vec<T>, Interrupted> + Sync,
) -> Result<Vec<T>, Interrupted> {
    let size = MAX_GROUP_CHAINS.min(chains.div_ceil(rayon::current_num_threads()));
    let groups = (0..chains).into_par_iter().step_by(size).with_max_len(1).map(|first| {
        let group = first..chains.min(first + size);
        run(group.clone(), &mut RowRngs::new(key.stream(0), group))
    });
    Ok(groups.collect::<Result<Vec<_>, _>>()?.concat())
}
