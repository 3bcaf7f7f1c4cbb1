//! Annealed importance sampling from independent units that have the rates of some chains (Salakhutdinov and Murray
//! 2008). Cooling a trained RBM often passes a first-order transition, which this path goes around.

use ebmc_core::bits::LANES;
use ebmc_core::graph::formula::log_sum_exp;
use ebmc_core::graph::{Graph, LayerId};
use ebmc_core::model::{Failure, PairWeights, sum_out};
use ebmc_core::random::Key;
use ebmc_engine::{AnyEngine, VALUE_LANES, Vector};

use super::estimator::{Estimator, Level, Run, SamplingProblem};
use super::field_path::FieldPath;
use super::outcome::Algorithm;
use crate::plan::KernelPlan;
use crate::sample::{detached_chains, start};

/// Rates within this many errors of uniform ones would only break a symmetry, and so lose a mode.
const MIN_ERRORS: f64 = 5.0;

pub struct BaseRates<'b> {
    /// It has one temperature.
    problem: SamplingProblem<'b>,
    path: FieldPath,
    /// ln Z of the independent units, less the model's constant over T.
    log_base: f64,
    step_cycles: f64,
    steps: usize,
}

impl<'b> BaseRates<'b> {
    /// `means` has each slot's mean over some chains, for which a sweep and a measurement take `cycles`. `None` unless the
    /// model is of pairs, and those are far from uniform.
    pub fn new(problem: SamplingProblem<'b>, means: &[f64], chains: usize, cycles: f64) -> Option<Self> {
        let model = problem.model.pairs()?;
        let graph = &model.graph;
        let temperature = problem.temperatures[0];
        let mut fields = vec![0.0; graph.slots()];
        let mut log_base = -model.constant / temperature;
        let mut is_uniform = true;
        for unit in (0..graph.units()).filter(|&unit| problem.clamped[unit].is_none()) {
            let layer = &graph.layers[graph.layer_of(unit)];
            let kind = layer.kind;
            let uniform = (kind.expect_finite().states() as f64).recip();
            for slot in layer.slots_of(unit) {
                let rate = (means[slot] - kind.low()) / kind.span();
                is_uniform &= (rate - uniform).abs() < MIN_ERRORS * (uniform * (1.0 - uniform) / chains as f64).sqrt();
                // As if two more chains were uniform, so that no state is ruled out.
                let rate = (rate * chains as f64 + 2.0 * uniform) / (chains as f64 + 2.0);
                fields[slot] = kind.field_for(rate);
            }
            log_base += sum_out(kind, &mut fields[layer.slots_of(unit)].to_vec());
        }
        if is_uniform {
            return None;
        }
        let mut target = PairWeights::zero(graph.clone());
        target.couplings.clone_from(&model.couplings);
        target.bias.clone_from(&model.bias);
        for weight in target.couplings.iter_mut().flat_map(|coupling| coupling.values_mut()).chain(&mut target.bias) {
            *weight /= temperature;
        }
        let path = FieldPath::new(target, &fields, KernelPlan::new(graph, LANES, false, problem.simd));
        let step_cycles = cycles * (LANES / chains) as f64;
        Some(Self { problem, path, log_base, step_cycles, steps: 1 })
    }

    fn graph(&self) -> &Graph {
        self.problem.model.graph()
    }
}

impl Estimator for BaseRates<'_> {
    fn prepare(&mut self, runs: usize, cycles: f64, _: &[Run]) -> Result<f64, Failure> {
        self.steps = (cycles / runs as f64 / self.step_cycles).ceil() as usize;
        Ok((runs * self.steps) as f64 * self.step_cycles)
    }

    fn run(&self, key: Key) -> Result<Run, Failure> {
        let SamplingProblem { model, cues, clamped, observer, .. } = self.problem;
        let graph = self.graph();
        // A sweep at β = 0 draws the free units from the base, wherever they start.
        let first = |engine: &AnyEngine| {
            let block = start::<Vector>(graph, 0..VALUE_LANES, |_| (cues, 0), key).states;
            let free = vec![Vec::from_iter((0..graph.units()).filter(|&unit| clamped[unit].is_none())); LANES];
            let streams = (0..LANES).map(|chain| key.stream(chain)).collect();
            detached_chains(graph, engine, &vec![block; LANES / VALUE_LANES], Some(&free), streams)
        };
        let layers: Vec<LayerId> = (0..graph.layers.len()).collect();
        let (log_weights, chains) = self.path.with_sweep(first, &layers, |sweep| {
            let mut log_weights = vec![self.log_base; LANES];
            for step in 0..self.steps {
                let gaps = sweep(step as f32 / self.steps as f32);
                log_weights.iter_mut().zip(gaps).for_each(|(log_weight, gap)| *log_weight += gap / self.steps as f64);
                observer.advance(0)?;
            }
            Ok::<_, Failure>(log_weights)
        });
        let log_weights = log_weights?;
        let log_total = log_sum_exp(log_weights.iter().copied());
        let mut level = Level { log_z: log_total - (LANES as f64).ln(), energy: 0.0 };
        let mut run = Run { means: vec![0.0; graph.slots()], ..Run::default() };
        let blocks = chains.states();
        for (chain, log_weight) in log_weights.iter().enumerate() {
            let weight = (log_weight - log_total).exp();
            run.state = blocks[chain / VALUE_LANES].iter().map(|slot| slot.0[chain % VALUE_LANES].into()).collect();
            level.energy += weight * model.energy_of(&run.state);
            run.means.iter_mut().zip(&run.state).for_each(|(mean, value)| *mean += weight * value);
        }
        run.levels.push(level);
        Ok(run)
    }

    fn algorithm(&self, runs: usize) -> Algorithm {
        Algorithm::Annealing { runs, chains: LANES, steps: self.steps }
    }
}
