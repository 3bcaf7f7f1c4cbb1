//! For the page of `ebmc exact`: each state's probability, and how often the spec's samplers visit it.

use super::steps::NoCheckpoints;
use super::{Compiled, PlannedStep, RunError};
use crate::exact::{BoltzmannWeights, StateList};
use crate::graph::{Action, Cues, Graph, Rule, Schedule, Simulation, Temperature};
use crate::model::{Failure, Model};
use crate::observer::{Interrupted, Observer};
use crate::random::Key;
use crate::sample::Context;
use crate::statistics::Estimate;

/// A step is cut to this size, so that the figure takes a moment.
const MAX_SWEEPS: usize = 10_000;
const MAX_CHAINS: usize = 256;
const MAX_SAMPLES: usize = 1 << 18;

pub struct Frequencies {
    pub temperature: f64,
    pub is_clamped: bool,
    /// The step's name, its chains, and the samples of each.
    pub sampler: Option<(String, usize, usize)>,
    /// The most probable first.
    pub states: Vec<Frequency>,
}

pub struct Frequency {
    pub state: Vec<i32>,
    pub probability: f64,
    /// Its error comes from the spread between the chains.
    pub sampled: Option<Estimate>,
}

impl Frequencies {
    pub fn exact(graph: &Graph, list: &StateList, temperature: f64) -> Self {
        Self::new(graph, list, temperature, &Cues::default(), |_| None)
    }

    fn new(
        graph: &Graph,
        list: &StateList,
        temperature: f64,
        cues: &Cues,
        sampled: impl Fn(usize) -> Option<Estimate>,
    ) -> Self {
        let meets_clamp = |&index: &usize| {
            let mut units = graph.kinds().zip(&list.states[index]).enumerate();
            units.all(|(unit, (kind, &value))| cues.is_free(0, unit) || cues.value(0, unit, kind) == Some(value as f32))
        };
        let (allowed, mut weights) =
            (Vec::from_iter((0..list.states.len()).filter(meets_clamp)), BoltzmannWeights::default());
        weights.set_weights(allowed.iter().map(|&index| (list.energies[index], 0.0)), temperature);
        let frequency = |(&index, probability): (&usize, f64)| Frequency {
            state: list.states[index].clone(),
            probability,
            sampled: sampled(index),
        };
        let mut states: Vec<Frequency> = allowed.iter().zip(weights.probabilities).map(frequency).collect();
        states.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        Self { temperature, is_clamped: cues.clamp.is_some(), sampler: None, states }
    }
}

impl Compiled {
    /// One for each written step that samples one distribution. `temperature` replaces theirs, except under tempering.
    pub fn frequencies(
        &self,
        model: &Model,
        list: &StateList,
        temperature: Option<f64>,
        observer: &dyn Observer,
    ) -> Result<Vec<Frequencies>, RunError> {
        let (pool, graph, mut all) = (self.machine.pool()?, model.graph(), Vec::new());
        for PlannedStep { step, .. } in self.steps.iter().filter(|planned| planned.span.is_some()) {
            let Action::Simulate(simulation) = &step.action else { continue };
            let Some(simulation) = shortened(simulation, temperature) else { continue };
            let key = Key::from_seed(self.seed).child("frequencies").child(&step.name);
            let simulated = pool.install(|| {
                let context = Context { simd: self.machine.simd, key, observer, store: None };
                self.simulate(model, (&step.name, &simulation), context, &mut NoCheckpoints)
            });
            observer.end();
            let sampled = match simulated {
                Ok(simulated) => simulated.sampled,
                Err(Failure::Interrupted) => return Err(Interrupted.into()),
                // `ebmc simulate` explains such a failure, and the exact results stand without the step.
                Err(_) => continue,
            };
            let (chains, samples) = (simulation.chains(), simulation.samples);
            let mut shares = vec![vec![0.0; chains]; list.states.len()];
            for row in 0..sampled.samples.rows() {
                let state: Vec<i32> = sampled.samples.row(graph, row).map(|value| value as i32).collect();
                list.position(&state).inspect(|&index| shares[index][row / samples] += 1.0 / samples as f64);
            }
            let of_state = |index: usize| Some(Estimate::of(&shares[index]));
            let found = Frequencies::new(graph, list, sampled.schedule.at(0, 1), &simulation.cues, of_state);
            all.push(Frequencies { sampler: Some((step.name.clone(), chains, samples)), ..found });
        }
        Ok(all)
    }
}

/// The same sampler, keeping its states. `None` unless it samples one distribution.
fn shortened(simulation: &Simulation, temperature: Option<f64>) -> Option<Simulation> {
    let rule = match (&simulation.rule, temperature.map(|given| Temperature::Given(Schedule::Constant(given)))) {
        (Rule::Local(dynamics, _), Some(given)) => Rule::Local(*dynamics, given),
        (Rule::Clusters(_), Some(given)) => Rule::Clusters(given),
        (rule, _) => rule.clone(),
    };
    let (sweeps, chains_per_row) = (simulation.sweeps.min(MAX_SWEEPS), simulation.chains_per_row.min(MAX_CHAINS));
    let warmup = (simulation.warmup as u128 * sweeps as u128 / simulation.sweeps as u128) as usize;
    let shortened = Simulation {
        rule,
        order: simulation.order.clone(),
        sweeps,
        warmup,
        chains_per_row,
        samples: (sweeps - warmup).min(MAX_SAMPLES / chains_per_row),
        cues: simulation.cues.clone(),
        ..Simulation::annealing()
    };
    let is_frozen = shortened.schedule().and_then(Schedule::fixed) == Some(0.0);
    (simulation.is_stationary() && simulation.cues.rows() == 1 && !is_frozen).then_some(shortened)
}
