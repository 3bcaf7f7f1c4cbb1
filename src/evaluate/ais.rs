//! log Z by annealed importance sampling (Neal 2001), through the energies β E + (1 - β) E_base.
//!
//! E_base is that of independent units with the data's base rates. A uniform start can miss the model's main modes,
//! which understates Z and flatters the likelihood.

use rayon::prelude::*;

use crate::engine::SimdLevel;
use crate::engine::batch::{Activation, Kernels, Matrix};
use crate::model::Model;
use crate::observer::{Interrupted, Observer};
use crate::random::{Key, Stream};
use crate::sample::{Estimate, Network, Particles};

const GROUP: usize = 32;

/// Unless they are given, the steps are raised from the first number to the last, until the error is this small.
const FIRST_STEPS: usize = 1000;
const MOST_STEPS: usize = 100_000;
const WANTED_ERROR: f64 = 0.025;

#[derive(Clone, Copy, Debug)]
pub struct Annealed {
    pub log_z: Estimate,
    pub chains: usize,
    pub steps: usize,
    /// (Σ w)² / Σ w²: how many chains carry the estimate.
    pub effective_chains: f64,
}

impl Annealed {
    pub fn has_collapsed(&self) -> bool {
        self.effective_chains < (0.1 * self.chains as f64).max(5.0)
    }
}

pub fn anneal(
    model: &Model,
    rates: &[f32],
    chains: usize,
    steps: Option<usize>,
    simd: SimdLevel,
    key: Key,
    observer: &dyn Observer,
) -> Result<Annealed, Interrupted> {
    let (graph, kernels) = (&*model.graph, Kernels { simd, is_threaded: false });
    let mut fields = vec![0.0; graph.units()];
    for ((unit, kind), &rate) in graph.shown_units().zip(rates) {
        fields[unit] = kind.field_for(rate.into()) as f32;
    }
    let log_unit_sum = |(kind, &field): (crate::graph::UnitKind, &f32)| {
        (f64::from(field).exp() + (kind.low() * f64::from(field)).exp()).ln()
    };
    let path = Path {
        network: Network::new(graph, model, kernels),
        base: graph
            .layers
            .iter()
            .map(|layer| Matrix::from_values(1, layer.size(), fields[layer.units()].iter().copied()))
            .collect(),
        log_base: graph.kinds().zip(&fields).map(log_unit_sum).sum::<f64>() - model.constant,
        kernels,
    };
    let mut trial = steps.unwrap_or(FIRST_STEPS);
    loop {
        observer.begin(&format!("AIS with {trial} steps"), (trial as u64).saturating_mul(chains as u64));
        let annealed = path.estimate(chains, trial, key.child(&trial.to_string()), observer);
        observer.end();
        let annealed = annealed?;
        if steps.is_some() || trial == MOST_STEPS || annealed.log_z.stderr <= WANTED_ERROR {
            return Ok(annealed);
        }
        // The variance falls as 1 / steps. Aim well below the mark, since a noisy error is often too small.
        let factor = (2.0 * (annealed.log_z.stderr / WANTED_ERROR).powi(2)).clamp(3.0, 30.0);
        trial = ((trial as f64 * factor) as usize).next_multiple_of(FIRST_STEPS).clamp(trial + FIRST_STEPS, MOST_STEPS);
    }
}

struct Path<'g> {
    network: Network<'g>,
    /// The fields of the independent units, for each layer.
    base: Vec<Matrix>,
    /// Their log Z, less the model's constant.
    log_base: f64,
    kernels: Kernels,
}

impl Path<'_> {
    fn estimate(
        &self,
        chains: usize,
        steps: usize,
        key: Key,
        observer: &dyn Observer,
    ) -> Result<Annealed, Interrupted> {
        let groups = (0..chains).into_par_iter().step_by(GROUP).with_max_len(1);
        let groups =
            groups.map(|first| self.log_weights(GROUP.min(chains - first), steps, &mut key.stream(first), observer));
        let logs = groups.collect::<Result<Vec<_>, _>>()?.concat();
        let peak = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let weights: Vec<f64> = logs.iter().map(|log| (log - peak).exp()).collect();
        let Estimate { mean, stderr } = Estimate::of(&weights);
        Ok(Annealed {
            log_z: Estimate { mean: self.log_base + peak + mean.ln(), stderr: stderr / mean },
            effective_chains: (mean * chains as f64).powi(2)
                / weights.iter().map(|weight| weight * weight).sum::<f64>(),
            chains,
            steps,
        })
    }

    fn log_weights(
        &self,
        chains: usize,
        steps: usize,
        stream: &mut Stream,
        observer: &dyn Observer,
    ) -> Result<Vec<f64>, Interrupted> {
        const STRIDE: usize = 50;
        let mut particles = Particles::zeros(self.network.graph, chains, self.kernels);
        let mut logs = vec![0.0; chains];
        // A sweep at β = 0 is an exact draw from the base, wherever it starts.
        for step in 0..steps {
            let gains = self.sweep(&mut particles, step as f32 / steps as f32, stream);
            logs.iter_mut().zip(gains).for_each(|(log, gain)| *log += gain / steps as f64);
            if step % STRIDE == 0 {
                observer.advance((STRIDE * chains) as u64)?;
            }
        }
        Ok(logs)
    }

    /// Sweeps at β, and gives E_base - E for each new state.
    fn sweep(&self, particles: &mut Particles, beta: f32, stream: &mut Stream) -> Vec<f64> {
        let (network, kernels) = (&self.network, self.kernels);
        let mut gains = vec![0.0; particles.count()];
        let mut add =
            |factor: f64, dots: Vec<f64>| gains.iter_mut().zip(dots).for_each(|(gain, dot)| *gain += factor * dot);
        for (position, &layer) in network.order.iter().enumerate() {
            // Each pair of layers is counted when the later of the two is drawn, since both are final by then.
            let earlier = &network.order[..position];
            particles.scratch[layer].repeat(&network.biases[layer]);
            particles.add_fields(network, layer, |other| earlier.contains(&other));
            let settled = if earlier.is_empty() { &network.biases[layer] } else { &particles.scratch[layer] }.clone();
            particles.add_fields(network, layer, |other| !earlier.contains(&other));
            let activation = Activation { kind: network.graph.layers[layer].kind, beta, base: Some(&self.base[layer]) };
            particles.draw(network, layer, activation, stream);
            add(1.0, kernels.row_dots(particles.values(layer), &settled));
            add(-1.0, kernels.row_dots(particles.values(layer), &self.base[layer]));
            if network.links.iter().any(|link| link.layers == [layer; 2]) {
                particles.scratch[layer].clear();
                particles.add_fields(network, layer, |other| other == layer);
                add(0.5, kernels.row_dots(particles.values(layer), &particles.scratch[layer]));
            }
        }
        gains
    }
}
