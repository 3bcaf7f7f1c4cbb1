//! Estimates the derivatives of the negative log-likelihood from chains, for the conditions that are not listed.

use ebmc_core::model::{Failure, Model};
use ebmc_core::random::Key;
use ebmc_engine::formula::{Evaluator, Lanes, Statistics};
use ebmc_engine::{VALUE_LANES, Vector};
use nalgebra::DVector;

use super::elimination::{self, DRAW_CYCLES, eliminate};
use super::problem::Problem;
use super::tally::{Tally, Totals};
use crate::factors::Elimination;
use crate::learn::formulas::{Condition, Covariance, Derivatives, LinearEnergy};
use crate::plan::KernelPlan;
use crate::sample::{Draws, Ensemble, Origin};

/// The blocks of sixteen chains that the conditions share, unless they are more, or their sweeps are slow.
const BLOCKS: usize = 16;
/// The cycles of one sweep of all the chains, above which fewer chains reach equilibrium sooner.
const SLOW_SWEEP: f64 = 3e7;
/// A covariance is taken from at least this many states for each parameter.
const STATES_PER_PARAMETER: usize = 20;

/// Sixteen chains under one condition.
struct Block<'b> {
    condition: &'b Condition,
    /// Its share of the condition's weight.
    weight: f64,
    /// The row that each chain starts at, with values for the units that it leaves free if those are sure to be feasible.
    starts: Vec<Vec<f32>>,
}

pub struct Sampler<'s> {
    problem: &'s Problem<'s>,
    blocks: Vec<Block<'s>>,
    pub ensemble: Ensemble,
    plan: KernelPlan,
    statistics: Statistics<'s>,
    /// The sweeps between two draws.
    interval: usize,
    /// Roughly, to add one state to a covariance.
    covariance_cycles: f64,
    /// If the states are drawn exactly, roughly what that takes before the first draw.
    elimination_cycles: Option<f64>,
}

pub struct Sample {
    /// The gradient as the chains in each lane give it. These are independent.
    pub replicates: Vec<DVector<f64>>,
    /// Without covariances, its matrices are empty.
    pub derivatives: Derivatives,
    /// How many went into the covariances.
    pub states: usize,
}

impl<'s> Sampler<'s> {
    pub fn new(problem: &'s Problem<'s>) -> Result<Self, Failure> {
        let graph = &*problem.energy.graph;
        let has_fractions = problem.conditions.inputs.iter().any(|inputs| inputs.clamped(graph).is_none());
        let plan = |blocks: usize| KernelPlan::new(graph, blocks * VALUE_LANES, has_fractions, problem.job.simd);
        let cycles = |blocks: usize| plan(blocks).sweep_cycles;
        // Fewer chains are of no use once they leave a kernel's lanes empty.
        let mut wanted = BLOCKS;
        while wanted > 2 && cycles(wanted) > SLOW_SWEEP && cycles(wanted / 4) < 0.7 * cycles(wanted / 2) {
            wanted /= 2;
        }
        let blocks = blocks_of(problem, wanted);
        let plan = plan(blocks.len());
        let statistics_cycles = 8.0 * problem.energy.size() * blocks.len() as f64;
        let interval = (statistics_cycles / plan.sweep_cycles).clamp(1.0, 8.0) as usize;
        let ensemble = start(problem, &blocks)?;
        let statistics = Statistics::new(&problem.energy.terms, &graph.layers);
        let mut at_rows = vec![Lanes::ZERO; problem.energy.count + LinearEnergy::EXTRA];
        Evaluator::new(problem.job.simd).statistics(&statistics, &ensemble.blocks[0], &mut at_rows);
        let differing = at_rows.iter().flat_map(|lanes| lanes.0.iter().filter(|&&value| value != lanes.0[0])).count();
        let count = problem.energy.count;
        let covariance_cycles = 3.0 * count as f64 + Covariance::cycles(count, differing as f64 / VALUE_LANES as f64);
        let elimination_cycles = elimination::cycles(problem, &conditions_of(&blocks));
        Ok(Self { problem, blocks, ensemble, plan, statistics, interval, covariance_cycles, elimination_cycles })
    }

    /// Puts every chain back at its row.
    pub fn restart(&mut self) -> Result<(), Failure> {
        self.ensemble = start(self.problem, &self.blocks)?;
        Ok(())
    }

    /// The draws of each chain in the smallest sample that gives a useful covariance.
    pub fn least_draws(&self) -> usize {
        (STATES_PER_PARAMETER * self.problem.energy.count).div_ceil(self.blocks.len() * VALUE_LANES).max(8)
    }

    /// Roughly, for this many draws of every chain, with their warm-up.
    pub fn cycles(&self, draws: f64) -> f64 {
        let energy = self.problem.energy;
        let blocks = self.blocks.len() as f64;
        let of_states = match self.elimination_cycles {
            Some(_) => DRAW_CYCLES * (energy.graph.units() * VALUE_LANES) as f64 * blocks,
            None => 1.3 * self.interval as f64 * self.plan.sweep_cycles,
        };
        self.elimination_cycles.unwrap_or(0.0) + draws * (of_states + (8.0 * energy.size() + 500.0) * blocks)
    }

    /// The Monte Carlo variance of the gradient over its statistical variance, if one draw were independent of the next.
    pub fn ideal_noise(&self, draws: usize) -> f64 {
        let squares: f64 = self.blocks.iter().map(|block| block.weight * block.weight).sum();
        squares / (VALUE_LANES * draws) as f64 / self.problem.conditions.total()
    }

    /// The conditions that are sampled.
    pub fn conditions(&self) -> Vec<&'s Condition> {
        conditions_of(&self.blocks)
    }

    /// One for each of those, if the states are drawn exactly.
    pub fn eliminations(&self, model: &Model) -> Result<Option<Vec<Elimination>>, Failure> {
        if self.elimination_cycles.is_none() {
            return Ok(None);
        }
        eliminate(self.problem, model, &self.conditions())
    }

    /// The present states of the chains under one setting of the inputs.
    pub fn states_under(&self, inputs: usize) -> Vec<Vec<f32>> {
        let condition = &self.problem.conditions.inputs[inputs];
        let blocks = (0..self.blocks.len()).filter(|&block| std::ptr::eq(self.blocks[block].condition, condition));
        let chains = blocks.flat_map(|block| block * VALUE_LANES..(block + 1) * VALUE_LANES);
        chains.map(|chain| self.ensemble.state(chain).collect()).collect()
    }

    /// The chains first make `warmup` draws that are not used.
    pub fn sample(
        &mut self,
        point: &DVector<f64>,
        [warmup, count]: [usize; 2],
        has_covariances: bool,
        key: Key,
    ) -> Result<Sample, Failure> {
        let Problem { job, energy, listed, .. } = self.problem;
        let affordable =
            (self.cycles(count as f64) / 2.0 + 3e8) / self.covariance_cycles / (self.blocks.len() * VALUE_LANES) as f64;
        let stride = (count / self.least_draws().max(affordable as usize)).max(1);
        let tally = Tally {
            parameters: energy.count,
            statistics: &self.statistics,
            weights: self.blocks.iter().map(|block| block.weight).collect(),
            count,
            stride: has_covariances.then_some(stride),
        };
        let draws = Draws {
            warmup: warmup * self.interval,
            interval: self.interval,
            count,
            simd: job.simd,
            key,
            observer: job.observer,
        };
        let model = self.problem.model_at(point);
        let zeros = || tally.zeros(Evaluator::new(job.simd));
        let add = |totals: &mut Totals, place: [usize; 2], values: &[Vector]| tally.add(totals, place, values);
        let parts = match self.eliminations(&model)? {
            Some(eliminations) => {
                let sources = by_condition(&self.blocks).zip(&eliminations).flat_map(|(same, it)| vec![it; same.len()]);
                self.ensemble.redraw(&energy.graph, &Vec::from_iter(sources), draws, zeros, add)?
            }
            None => self.plan.with_engine(&model, |engine| self.ensemble.run((&model, engine), draws, zeros, add))?,
        };
        let probabilities = listed.evaluate(point).1;
        let mut derivatives = if has_covariances {
            listed.derivatives(&probabilities)
        } else {
            Derivatives::of(listed.gradient(&probabilities))
        };
        let mut replicates = vec![derivatives.gradient.clone(); VALUE_LANES];
        for Totals { means, covariances: [of_model, of_rows], .. } in parts {
            for (lane, replicate) in replicates.iter_mut().enumerate() {
                replicate.iter_mut().zip(&means).for_each(|(slope, mean)| *slope -= mean.0[lane]);
            }
            if let Some(covariance) = of_model {
                derivatives.model += covariance.finish();
            }
            if let Some(covariance) = of_rows.map(Covariance::finish) {
                derivatives.rows = Some(derivatives.rows.map_or_else(|| covariance.clone(), |rows| rows + &covariance));
            }
        }
        derivatives.gradient = replicates.iter().sum::<DVector<f64>>() / VALUE_LANES as f64;
        Ok(Sample { replicates, derivatives, states: count / stride * self.blocks.len() * VALUE_LANES })
    }
}

fn by_condition<'a, 'b>(blocks: &'a [Block<'b>]) -> impl Iterator<Item = &'a [Block<'b>]> {
    blocks.chunk_by(|a, b| std::ptr::eq(a.condition, b.condition))
}

fn conditions_of<'b>(blocks: &[Block<'b>]) -> Vec<&'b Condition> {
    by_condition(blocks).map(|same| same[0].condition).collect()
}

/// Each condition has blocks in proportion to its weight, and at least one.
fn blocks_of<'b>(problem: &'b Problem, wanted: usize) -> Vec<Block<'b>> {
    let conditions = &problem.conditions;
    let graph = &problem.energy.graph;
    let is_bound = graph.formulas.rules_out_states();
    let mut blocks = Vec::new();
    for (number, inputs) in conditions.inputs.iter().enumerate() {
        let typical = conditions.typical_state(graph, number);
        let rows: Vec<&Condition> = conditions.rows_of[number].iter().map(|&row| &conditions.rows[row]).collect();
        let mut add = |condition: &'b Condition, rows: &[&Condition]| {
            let count = ((wanted as f64 * condition.weight.abs() / conditions.total()).round() as usize).max(1);
            // The chains start at equal steps of the rows' cumulative weight.
            let mut starts = Vec::new();
            let mut cumulative = 0.0;
            for (position, row) in rows.iter().enumerate() {
                cumulative += row.weight.abs() / condition.weight.abs();
                let share = if position + 1 == rows.len() { 1.0 } else { cumulative.min(1.0) };
                let values = if is_bound { row.values.clone() } else { row.filled_from(&typical).collect() };
                starts.resize((share * (count * VALUE_LANES) as f64).round() as usize, values);
            }
            let weight = condition.weight / count as f64;
            let spread = |block: usize| starts.iter().skip(block).step_by(count).cloned().collect();
            blocks.extend((0..count).map(|block| Block { condition, weight, starts: spread(block) }));
        };
        if !problem.are_inputs_listed {
            add(inputs, &rows);
        }
        for &row in rows.iter().filter(|row| !problem.are_rows_listed && !row.is_whole()) {
            add(row, &[row]);
        }
    }
    blocks
}

fn start(problem: &Problem, blocks: &[Block]) -> Result<Ensemble, Failure> {
    let job = problem.job;
    let free: Vec<Vec<bool>> = blocks.iter().map(|block| block.condition.is_free()).collect();
    let origins = blocks
        .iter()
        .zip(&free)
        .flat_map(|(block, is_free)| block.starts.iter().map(|values| Origin { values, is_free }));
    let draws =
        Draws { warmup: 0, interval: 0, count: 0, simd: job.simd, key: job.key.child("start"), observer: job.observer };
    Ensemble::new(job.model, &Vec::from_iter(origins), draws)
        .map_err(|failure| failure.of_data(|chain| blocks[chain / VALUE_LANES].condition.row))
}
