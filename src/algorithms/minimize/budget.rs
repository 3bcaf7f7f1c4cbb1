//! How much work a step may do, and when it stops.

use std::time::Instant;

use ebmc_core::graph::{Graph, Simulation};
use ebmc_core::model::Model;
use ebmc_engine::{KERNELS, Workload};

use super::outcome::Stop;
use crate::plan::{Detail, Plan, Settings};

/// Work is counted in cycles, over all the workers.
const CYCLES_PER_SECOND: f64 = 4e9;
const SHORTEST_ROUND: f64 = 5e5;
const LONGEST_ROUND: f64 = 1e8;
/// Each round may end with a state to check, so in a large model the rounds are longer. This is for each of its operations.
const CHECKING_CYCLES: f64 = 30.0;

/// With no budget, a step does at least this much work, and this many times the work that its last gain took.
const MIN_WORK: f64 = 2e9;
const PATIENCE: f64 = 6.0;
/// It looks this much longer for a first feasible state.
const INFEASIBLE_FACTOR: f64 = 8.0;
const MAX_WORK: f64 = 5e11;

pub struct Budget {
    began: Instant,
    /// From the start of the step.
    deadline: Option<f64>,
    cycles: Option<f64>,
    /// The cycles of one of the step's `sweeps`.
    sweep: f64,
    /// The least and the most work of a round.
    rounds: [f64; 2],
    /// The searches that each method runs side by side.
    pub workers: usize,
    pub spent: f64,
    spent_at_gain: f64,
}

impl Budget {
    /// Only a run that the clock ends may depend on the number of threads. `sweep` is from [`sweep_cycles`].
    pub fn new(
        began: Instant,
        deadline: Option<f64>,
        sweeps: Option<f64>,
        sweep: f64,
        graph: &Graph,
        threads: usize,
    ) -> Self {
        let workers = match (sweeps, deadline) {
            (Some(sweeps), _) => 2 << ((sweeps / 20_000.0).max(1.0).log(4.0) as usize).min(3),
            (None, Some(_)) => threads,
            (None, None) => 4,
        };
        let written = graph.formulas.general().map_or(0, |general| general.written.size());
        let checking = CHECKING_CYCLES * written as f64;
        let rounds = [SHORTEST_ROUND.max(checking), LONGEST_ROUND.max(16.0 * checking)];
        let cycles = sweeps.map(|sweeps| sweeps * sweep);
        Self { began, deadline, cycles, sweep, rounds, workers, spent: 0.0, spent_at_gain: 0.0 }
    }

    pub fn elapsed(&self) -> f64 {
        self.began.elapsed().as_secs_f64()
    }

    /// The work of a round that took this long, if the clock is what counts.
    pub fn work_by_clock(&self, seconds: f64) -> Option<f64> {
        (self.deadline.is_some() && self.cycles.is_none()).then_some(seconds * CYCLES_PER_SECOND * self.workers as f64)
    }

    pub fn left(&self) -> f64 {
        let seconds = self.deadline.map(|deadline| (0.99 * deadline - self.elapsed()).max(0.0));
        let by_clock = seconds.and_then(|seconds| self.work_by_clock(seconds));
        by_clock.or(self.cycles.map(|cycles| cycles - self.spent)).unwrap_or(f64::INFINITY)
    }

    /// The work of each worker in the next round. Rounds are short at first, when a target may be near.
    pub fn round(&self) -> f64 {
        let [shortest, longest] = self.rounds;
        // Where the checks are costly, fewer rounds are worth more than finer shares.
        let share = if longest > LONGEST_ROUND { 1.0 / 4.0 } else { 1.0 / 16.0 };
        ((share * self.spent).min(self.left() / 2.0) / self.workers as f64).clamp(shortest, longest)
    }

    pub fn spend(&mut self, cycles: f64, has_gained: bool) {
        self.spent += cycles;
        if has_gained {
            self.spent_at_gain = self.spent;
        }
    }

    fn work_to_stall(&self, is_feasible: bool) -> f64 {
        let least = MIN_WORK.max(1000.0 * self.sweep) * if is_feasible { 1.0 } else { INFEASIBLE_FACTOR };
        least.max(PATIENCE * self.spent_at_gain)
    }

    /// From 0 to 1. With no budget, a gain sets it back.
    pub fn progress(&self, is_feasible: bool) -> f64 {
        let fractions =
            [self.deadline.map(|deadline| self.elapsed() / deadline), self.cycles.map(|cycles| self.spent / cycles)];
        let unasked = || self.spent / self.work_to_stall(is_feasible).min(MAX_WORK);
        fractions.into_iter().flatten().reduce(f64::max).unwrap_or_else(unasked).min(1.0)
    }

    pub fn stop(&self, is_feasible: bool) -> Option<Stop> {
        match (self.deadline, self.cycles) {
            (_, Some(cycles)) if self.spent >= cycles => Some(Stop::Sweeps),
            (Some(deadline), _) if self.elapsed() >= 0.995 * deadline => Some(Stop::Seconds),
            (None, None) if self.spent >= self.work_to_stall(is_feasible) => Some(Stop::Stalled),
            (None, None) if self.spent >= MAX_WORK => Some(Stop::Limit),
            _ => None,
        }
    }
}

/// One sweep of `metropolis` with its default chains. A search makes no use of that rule's fast ways with constraints and
/// sums, so for a model that has those, it is a sweep in f64.
pub fn sweep_cycles(model: &Model, has_budget_in_sweeps: bool) -> f64 {
    let graph = model.graph();
    let simulation = Simulation::annealing();
    let settings = Settings { engine: None, threads: 1, detail: Detail::Summary };
    if graph.formulas.general().is_some_and(|general| !general.terms.is_polynomial()) {
        let work = Workload::of_graph(graph, &simulation);
        let mut costs = KERNELS.iter().filter(|kernel| kernel.sums_in_f64()).filter_map(|kernel| kernel.costs(&work));
        costs.next().expect("a kernel in f64 runs every formula").sweep
    } else if has_budget_in_sweeps && graph.is_two_valued() {
        Plan::for_model(model, &simulation, settings).costs.sweep
    } else {
        Plan::new(graph, &simulation, settings).costs.sweep
    }
}
