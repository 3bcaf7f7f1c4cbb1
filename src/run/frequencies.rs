//! For the page of `ebmc exact`: each state's probability, and how often the spec's samplers visit it.

use ebmc_algorithms::exact::{BoltzmannWeights, StateList};
use ebmc_algorithms::sample::Context;
use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::graph::formula::Terms;
use ebmc_core::graph::{Action, Cues, Graph, Rule, Schedule, Simulation, Temperature};
use ebmc_core::model::Model;
use ebmc_core::observer::Observer;
use ebmc_core::random::Key;
use ebmc_core::statistics::Estimate;

use super::{Compiled, NoCheckpoints, PlannedStep, RunError};

/// A step is cut to this size, so that the figure takes a moment.
const MAX_SWEEPS: usize = 10_000;
const MAX_CHAINS: usize = 256;
const MAX_SAMPLES: usize = 1 << 18;
/// The units and operations that all the sweeps may visit. The chains are cut first, down to `MIN_CHAINS`.
const MAX_WORK: usize = 300_000_000;
const MIN_CHAINS: usize = 8;

pub struct Frequencies {
    pub temperature: f64,
    pub is_clamped: bool,
    pub sampler: Option<SamplingRun>,
    /// The most probable first.
    pub states: Vec<Frequency>,
}

pub struct SamplingRun {
    pub step: String,
    pub chains: usize,
    /// Of each chain.
    pub samples: usize,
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
            units.all(|(unit, (kind, &value))| cues.is_free(0, unit) || cues.value(0, unit, kind) == Some(value.into()))
        };
        let allowed: Vec<usize> = (0..list.states.len()).filter(meets_clamp).collect();
        let mut weights = BoltzmannWeights::default();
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
    /// `warn` is told of each step that fails, since the exact results stand without it.
    pub fn frequencies(
        &self,
        model: &Model,
        list: &StateList,
        temperature: Option<f64>,
        observer: &dyn Observer,
        mut warn: impl FnMut(Diagnostic),
    ) -> Result<Vec<Frequencies>, RunError> {
        let pool = self.machine.pool()?;
        let graph = model.graph();
        let mut all = Vec::new();
        for PlannedStep { step, span, .. } in self.steps.iter().filter(|planned| planned.span.is_some()) {
            let Action::Simulate(simulation) = &step.action else { continue };
            if simulation.is_draw() || step.starts_from.is_some() {
                continue;
            }
            let Some(simulation) = shortened(graph, simulation, temperature) else { continue };
            let key = Key::from_seed(self.seed).child("frequencies").child(&step.name);
            let simulated = pool.install(|| {
                let context = Context { simd: self.machine.simd, key, observer, store: None };
                self.simulate(model, &step.name, &simulation, context, &mut NoCheckpoints)
            });
            observer.end();
            let sampled = match simulated.map_err(|failure| RunError::of_failure(failure, *span)) {
                Ok(simulated) => simulated.sampled,
                Err(RunError::Failed(diagnostic)) => {
                    warn(diagnostic);
                    continue;
                }
                Err(interrupted) => return Err(interrupted),
            };
            let chains = simulation.chains();
            let samples = simulation.samples;
            let mut shares = vec![vec![0.0; chains]; list.states.len()];
            for row in 0..sampled.samples.rows() {
                let state: Vec<i32> = sampled.samples.row(graph, row).map(|value| value as i32).collect();
                if let Some(index) = list.position(&state) {
                    shares[index][row / samples] += 1.0 / samples as f64;
                }
            }
            let of_state = |index: usize| Some(Estimate::of(&shares[index]));
            let found = Frequencies::new(graph, list, sampled.schedule.at(0, 1), &simulation.cues, of_state);
            all.push(Frequencies { sampler: Some(SamplingRun { step: step.name.clone(), chains, samples }), ..found });
        }
        Ok(all)
    }
}

/// The same sampler, keeping its states. `None` unless it samples one distribution.
fn shortened(graph: &Graph, simulation: &Simulation, temperature: Option<f64>) -> Option<Simulation> {
    let rule = match (&simulation.rule, temperature.map(|given| Temperature::Given(Schedule::Constant(given)))) {
        (Rule::Local(dynamics, _), Some(given)) => Rule::Local(*dynamics, given),
        (Rule::Clusters(_), Some(given)) => Rule::Clusters(given),
        (rule, _) => rule.clone(),
    };
    let written = graph.formulas.general().map_or(0, |general| general.written.size());
    let per_sweep = graph.units() + written + graph.formulas.measured().map(Terms::size).sum::<usize>();
    let affordable = MAX_WORK / per_sweep / simulation.replicas();
    let sweeps = simulation.sweeps.min(MAX_SWEEPS);
    let chains_per_row = simulation.chains_per_row.min((affordable / sweeps).clamp(MIN_CHAINS, MAX_CHAINS));
    let sweeps = sweeps.min(affordable / chains_per_row).max(1);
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
    let has_one_distribution = simulation.is_stationary() && simulation.cues.rows() == 1 && !is_frozen;
    has_one_distribution.then_some(shortened)
}
