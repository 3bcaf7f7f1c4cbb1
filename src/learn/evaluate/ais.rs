//! log Z by annealed importance sampling (Neal 2001), through the energies β E + (1 - β) E_base.
//!
//! E_base is that of independent units with the data's base rates. A uniform start can miss the model's main modes,
//! which understates Z and flatters the likelihood.

use rayon::prelude::*;

use super::Scoring;
use super::likelihood::independent_log_z;
use crate::engine::batch::{Activation, Matrix, RowRngs};
use crate::exact::Wiring;
use crate::graph::{LayerId, Role};
use crate::learn::network::{Network, Particles, by_layer};
use crate::observer::Interrupted;
use crate::random::Key;
use crate::statistics::Estimate;

const GROUP: usize = 64;

/// Unless they are given, the steps are raised from the first number to the last, until the error is this small.
const FIRST_STEPS: usize = 1000;
const MOST_STEPS: usize = 100_000;
const WANTED_ERROR: f64 = 0.025;

#[derive(Clone, Copy, Debug)]
pub struct AisEstimate {
    /// With inputs, of its mean over the rows.
    pub log_z: Estimate,
    pub chains: usize,
    pub steps: usize,
    /// (Σ w)² / Σ w²: how many chains carry the estimate. With inputs, its mean over the rows.
    pub effective_chains: f64,
}

impl AisEstimate {
    pub fn has_collapsed(&self) -> bool {
        self.effective_chains < (0.1 * self.chains as f64).max(5.0)
    }
}

/// Gives log Z, or that of each row where there are inputs. `base` has a field for each slot.
pub fn anneal(
    scoring: &Scoring,
    base: &[f64],
    chains: usize,
    steps: Option<usize>,
    key: Key,
) -> Result<(Vec<f64>, AisEstimate), Interrupted> {
    let (model, graph) = (scoring.model, &*scoring.model.graph);
    let log_base = independent_log_z(graph, base, |role| role != Role::Input);
    let log_bases = if graph.is_conditional() {
        let (wiring, data) = (Wiring::new(model), &scoring.evaluation.data);
        (0..data.count).map(|row| log_base + wiring.walker(&graph.inputs_of(data.state(graph, row))).fall).collect()
    } else {
        vec![log_base - model.constant]
    };
    let path =
        Path { network: Network::new(graph, model, scoring.kernels), base: by_layer(graph, base), log_bases, scoring };
    let mut trial = steps.unwrap_or(if graph.is_conditional() { FIRST_STEPS / 10 } else { FIRST_STEPS });
    loop {
        scoring.observer.end();
        let work = (trial as u64).saturating_mul((chains * path.log_bases.len()) as u64);
        scoring.observer.begin(&format!("AIS with {trial} steps"), work);
        let (logs, ais_estimate) = path.estimate(chains, trial, key.child(&trial.to_string()))?;
        if steps.is_some()
            || trial == MOST_STEPS
            || ais_estimate.log_z.stderr <= WANTED_ERROR
            || ais_estimate.log_z.stderr.is_nan()
        {
            return Ok((logs, ais_estimate));
        }
        // The variance falls as 1 / steps. Aim well below the mark, since a noisy error is often too small.
        let factor = (2.0 * (ais_estimate.log_z.stderr / WANTED_ERROR).powi(2)).clamp(3.0, 30.0);
        trial = ((trial as f64 * factor) as usize).next_multiple_of(trial.min(FIRST_STEPS)).min(MOST_STEPS);
    }
}

struct Path<'s> {
    network: Network<'s>,
    /// The fields of the independent units, for each layer.
    base: Vec<Matrix>,
    /// For each Z, their log Z less the energy that they take no part in.
    log_bases: Vec<f64>,
    scoring: &'s Scoring<'s>,
}

impl Path<'_> {
    fn estimate(&self, chains: usize, steps: usize, key: Key) -> Result<(Vec<f64>, AisEstimate), Interrupted> {
        let all = chains * self.log_bases.len();
        let size = GROUP.min(all.div_ceil(rayon::current_num_threads()));
        let groups = (0..all).into_par_iter().step_by(size).with_max_len(1).map(|first| {
            let group = first..all.min(first + size);
            let rows: Vec<usize> = group.clone().map(|chain| chain / chains).collect();
            self.log_weights(&rows, steps, &mut RowRngs::new(key.stream(0), group))
        });
        let logs = groups.collect::<Result<Vec<_>, _>>()?.concat();
        let (mut log_zs, mut variance, mut effective_chains) = (Vec::new(), 0.0, 0.0);
        let count = self.log_bases.len() as f64;
        for (logs, log_base) in logs.chunks(chains).zip(&self.log_bases) {
            let peak = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let weights: Vec<f64> = logs.iter().map(|log| (log - peak).exp()).collect();
            let Estimate { mean, stderr } = Estimate::of(&weights);
            log_zs.push(log_base + peak + mean.ln());
            variance += (stderr / mean).powi(2) / count;
            effective_chains +=
                (mean * chains as f64).powi(2) / weights.iter().map(|weight| weight * weight).sum::<f64>() / count;
        }
        // The logarithm is too low by half its variance, and that does not average out over the rows.
        let stderr = (variance / count).sqrt().hypot(variance / 2.0);
        let log_z = Estimate { mean: log_zs.iter().sum::<f64>() / count, stderr };
        Ok((log_zs, AisEstimate { log_z, chains, steps, effective_chains }))
    }

    /// One chain for each of `rows`, which give it its inputs.
    fn log_weights(&self, rows: &[usize], steps: usize, rngs: &mut RowRngs) -> Result<Vec<f64>, Interrupted> {
        const STRIDE: usize = 50;
        let (network, scoring) = (&self.network, self.scoring);
        let mut particles = Particles::showing(network.graph, &scoring.evaluation.data, rows, scoring.kernels);
        let fixed_fields = network.order.iter().map(|&layer| {
            particles.scratch[layer].repeat(&network.biases[layer]);
            particles.add_fields(network, layer, |other| !network.order.contains(&other));
            particles.scratch[layer].clone()
        });
        let (fixed_fields, mut logs) = (fixed_fields.collect::<Vec<_>>(), vec![0.0; rows.len()]);
        // A sweep at β = 0 is an exact draw from the base, wherever it starts.
        for step in 0..steps {
            let gains = self.sweep(&mut particles, &fixed_fields, step as f32 / steps as f32, rngs);
            logs.iter_mut().zip(gains).for_each(|(log, gain)| *log += gain / steps as f64);
            if step % STRIDE == 0 {
                scoring.observer.advance((STRIDE * rows.len()) as u64)?;
            }
        }
        Ok(logs)
    }

    /// Sweeps at β, and gives E_base - E for each new state.
    fn sweep(&self, particles: &mut Particles, fixed_fields: &[Matrix], beta: f32, rngs: &mut RowRngs) -> Vec<f64> {
        let (network, kernels) = (&self.network, self.scoring.kernels);
        let mut gains = vec![0.0; particles.count()];
        let mut add =
            |factor: f64, dots: Vec<f64>| gains.iter_mut().zip(dots).for_each(|(gain, dot)| *gain += factor * dot);
        for (position, (&layer, fixed)) in network.order.iter().zip(fixed_fields).enumerate() {
            // Each pair of layers is counted when the later of the two is drawn, since both are final by then.
            let (earlier, later): (&[LayerId], _) = network.order.split_at(position);
            particles.scratch[layer].clone_from(fixed);
            particles.add_fields(network, layer, |other| earlier.contains(&other));
            let settled = (position > 0).then(|| particles.scratch[layer].clone());
            particles.add_fields(network, layer, |other| later.contains(&other));
            let activation =
                Activation { beta, base: Some(&self.base[layer]), ..Activation::of(&network.graph.layers[layer]) };
            particles.draw(network, layer, activation, rngs);
            add(1.0, kernels.row_dots(particles.values(layer), settled.as_ref().unwrap_or(fixed)));
            add(-1.0, kernels.row_dots(particles.values(layer), &self.base[layer]));
            if !network.within(layer).is_empty() {
                particles.scratch[layer].clear();
                particles.add_fields(network, layer, |other| other == layer);
                add(0.5, kernels.row_dots(particles.values(layer), &particles.scratch[layer]));
            }
        }
        gains
    }
}
