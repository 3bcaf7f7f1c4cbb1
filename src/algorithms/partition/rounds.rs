//! Races the estimators in ever longer *rounds*, and gives the rest of the work to the best. Only the last round counts,
//! so nothing that was tuned on earlier ones can bias it.

use std::time::{Duration, Instant};

use ebmc_core::model::Failure;
use ebmc_core::random::Key;
use rayon::prelude::*;

use super::estimator::{Estimator, Run, SamplingProblem};
use super::outcome::{Doubt, Summed};
use super::pooling::Pooled;

const RUNS: usize = 24;
/// Each round is this many times as long as the last.
const GROWTH: f64 = 4.0;
/// In cycles. A last round is at least this long, which the means need.
const MIN_LAST_ROUND: f64 = 1e8;
/// A model whose sweeps are slow gets more work, until its anneals have this many steps.
const WANTED_STEPS: f64 = 3000.0;
const CYCLES_PER_SECOND: f64 = 3e9;
const PROGRESS_STEPS: f64 = 1000.0;

#[derive(Clone, Copy)]
pub struct Effort {
    /// It stops at this error of ln Z.
    pub stderr: f64,
    /// The most work for a model whose sweeps are quick, and for any model.
    pub cycles: [f64; 2],
    /// If there is one, it alone counts.
    pub deadline: Option<Instant>,
}

impl Effort {
    pub const DEFAULT: Self = Self { stderr: 0.01, cycles: [2e10, 2e11], deadline: None };

    /// For each of some sums whose errors average out.
    pub fn shared_by(self, sums: f64) -> Self {
        Self { stderr: self.stderr * sums.sqrt().min(10.0), cycles: self.cycles.map(|cycles| cycles / sums), ..self }
    }

    /// Whether steps of this many cycles call for more than the least work.
    pub(super) fn is_slow(self, step_cycles: f64) -> bool {
        RUNS as f64 * WANTED_STEPS * step_cycles > self.cycles[0]
    }

    /// In cycles.
    pub(super) fn budget(self, step_cycles: f64) -> f64 {
        match self.deadline {
            Some(deadline) => seconds_until(deadline) * CYCLES_PER_SECOND * rayon::current_num_threads() as f64,
            None => (RUNS as f64 * WANTED_STEPS * step_cycles).clamp(self.cycles[0], self.cycles[1]),
        }
    }

    /// With this share of the time that is left.
    pub(super) fn with_part_of_the_time(self, share: f64) -> Self {
        let earlier = |deadline| Instant::now() + Duration::from_secs_f64(share * seconds_until(deadline));
        Self { deadline: self.deadline.map(earlier), ..self }
    }
}

#[derive(Clone, Copy)]
pub struct Race<'r> {
    pub problem: SamplingProblem<'r>,
    pub effort: Effort,
    pub budget: f64,
    pub key: Key,
}

/// An estimator, and its last round.
struct Contender<'c> {
    estimator: &'c mut dyn Estimator,
    runs: Vec<Run>,
    /// For each temperature. It is empty if no run met a feasible state.
    pooled: Vec<Pooled>,
    cycles: f64,
    seconds: f64,
}

impl Contender<'_> {
    /// The sums over the temperatures of its ln Z and of its error. `None` if it met no feasible state.
    fn totals(&self) -> Option<[f64; 2]> {
        let of_levels = self.pooled.iter().map(|pooled| [pooled.found.log_z.mean, pooled.found.log_z.stderr]);
        of_levels.reduce(|a, b| [a[0] + b[0], a[1] + b[1]])
    }

    /// An estimate that misses something is too low, so one that is surely higher wins. Otherwise it needs a far smaller
    /// error than the first estimator, since that of short anneals falls faster than any other.
    fn beats(&self, other: &Self) -> bool {
        let Some([own, own_error]) = self.totals() else { return false };
        let Some([others, other_error]) = other.totals() else { return true };
        let differ = (own - others).abs() > 3.0 * own_error.hypot(other_error);
        if differ { own > others } else { 3.0 * own_error < other_error }
    }

    /// The work that would bring its error down to this, if that can be foreseen.
    fn cycles_for(&self, stderr: f64) -> f64 {
        let of_level = |pooled: &Pooled| match pooled.is_trusted() {
            true => 1.2 * self.cycles * (pooled.found.log_z.stderr / stderr).powi(2),
            false => f64::INFINITY,
        };
        self.pooled.iter().map(of_level).reduce(f64::max).unwrap_or(f64::INFINITY)
    }
}

impl Race<'_> {
    /// Gives the result, and the runs that it pools.
    pub fn run(&self, estimators: Vec<&mut dyn Estimator>) -> Result<(Summed, Vec<Run>), Failure> {
        let Self { problem: SamplingProblem { model, observer, .. }, budget, .. } = *self;
        let idle = |estimator| Contender { estimator, runs: Vec::new(), pooled: Vec::new(), cycles: 0.0, seconds: 0.0 };
        let mut contenders: Vec<Contender> = estimators.into_iter().map(idle).collect();
        let mut cycles = (budget / 256.0).min(MIN_LAST_ROUND / GROWTH);
        let mut spent = 0.0;
        let mut is_last = false;
        let mut leader = 0;
        observer.begin("estimating log Z", PROGRESS_STEPS as u64);
        for round in 0.. {
            for contender in &mut contenders {
                self.run_round(contender, cycles, self.key.child(&round.to_string()))?;
                spent += contender.cycles;
            }
            let is_best = |&index: &usize| contenders[index].beats(&contenders[0]);
            leader = (1..contenders.len()).find(is_best).unwrap_or(0);
            let best = &contenders[leader];
            let (left, wanted) = match self.effort.deadline {
                Some(deadline) => (0.88 * seconds_until(deadline) * best.cycles / best.seconds, f64::INFINITY),
                None => (budget - spent, best.cycles_for(self.effort.stderr)),
            };
            // A round that was meant as the last is followed by another if its error is over twice what was foreseen.
            if is_last && wanted <= 5.0 * best.cycles || left < best.cycles {
                break;
            }
            cycles = GROWTH * cycles.max(best.cycles);
            is_last = wanted <= GROWTH * cycles || left < GROWTH * cycles * contenders.len() as f64;
            if is_last {
                cycles = wanted.max(best.cycles).max(MIN_LAST_ROUND).min(left);
                contenders = vec![contenders.swap_remove(leader)];
            }
        }
        observer.end();
        let Contender { estimator, runs, pooled, .. } = contenders.swap_remove(leader);
        let Some(last) = pooled.last() else {
            let broken = model.broken_constraint(&runs[0].state).unwrap_or_else(|| "a constraint".into());
            return Err(Failure::NoneFound { broken, row: None });
        };
        let doubt = |it: &Pooled| Doubt::FewRuns { temperature: it.found.temperature, effective: it.effective_runs() };
        let summed = Summed {
            algorithm: estimator.algorithm(RUNS),
            by_temperature: pooled.iter().map(|pooled| pooled.found).collect(),
            means: last.means(&runs, model.slots()),
            doubts: pooled.iter().filter(|it| !it.is_trusted()).map(doubt).collect(),
        };
        Ok((summed, runs))
    }

    fn run_round(&self, contender: &mut Contender, cycles: f64, key: Key) -> Result<(), Failure> {
        let began = Instant::now();
        contender.cycles = contender.estimator.prepare(RUNS, cycles, &contender.runs)?;
        let progress = PROGRESS_STEPS * (contender.cycles / self.budget).min(1.0) / RUNS as f64;
        let estimator = &*contender.estimator;
        let run = |number: usize| {
            let run = estimator.run(key.child(&number.to_string()))?;
            self.problem.observer.advance(progress as u64)?;
            Ok(run)
        };
        contender.runs = (0..RUNS).into_par_iter().with_max_len(1).map(run).collect::<Result<_, Failure>>()?;
        let pooled =
            self.problem.temperatures.iter().enumerate().map(|(level, &it)| Pooled::of(&contender.runs, level, it));
        contender.pooled = pooled.collect::<Option<_>>().unwrap_or_default();
        contender.seconds = began.elapsed().as_secs_f64();
        Ok(())
    }
}

fn seconds_until(deadline: Instant) -> f64 {
    deadline.saturating_duration_since(Instant::now()).as_secs_f64()
}
