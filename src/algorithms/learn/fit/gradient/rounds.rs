//! Training in rounds, each three times as long as the last. In every round the rate falls to 0, and the mean of the
//! late weights is scored.

use std::time::Instant;

use ebmc_core::graph::Training;
use ebmc_core::model::Failure;
use ebmc_core::wording::fixed;

use super::penalty::{Overfit, Penalty};
use crate::learn::epoch::Epoch;
use crate::learn::job::{
    Batches, Checkpoint, CheckpointStore, Checkpointed, TrainingError, TrainingJob, Visitor, copies, restore, resume,
    snapshot, visit_numbers,
};

const GROWTH: usize = 3;
/// The earlier rounds may be spent on leaving a saddle.
const MIN_ROUNDS: usize = 3;
/// How often the penalty is chosen again in a round.
const PENALTY_CHOICES: f32 = 8.0;
/// As shares of the gain over independent units: a round that gains less than the first is the last, and one that gains
/// less than the second shows that the fit has converged.
const NEGLIGIBLE_GAIN: f64 = 0.002;
const SMALL_GAIN: f64 = 0.01;
/// The share of a round's time that is set aside for its score.
const SCORING_SHARE: f64 = 0.1;

/// Where an update is in the training.
#[derive(Clone, Copy)]
pub struct Progress {
    /// These count from 0.
    pub update: usize,
    pub round: usize,
    pub update_in_round: usize,
    /// The share of the round that is done.
    pub share: f32,
}

impl Progress {
    /// The weight of this update in a mean that favours the late ones, as t⁷ (Shamir and Zhang 2013). `None` if it is left out.
    pub fn weight_in_mean(self) -> Option<f32> {
        const INTERVAL: usize = 8;
        self.update_in_round.is_multiple_of(INTERVAL).then(|| 8.0 / (self.update_in_round / INTERVAL + 8) as f32)
    }
}

pub trait RoundLearner: Checkpointed {
    /// The most rounds, unless it is given `seconds`.
    const MAX_ROUNDS: usize;

    /// Returns whether every parameter is still finite.
    fn update(&mut self, rows: &[usize], progress: Progress) -> Result<bool, Failure>;

    fn penalty(&mut self) -> &mut Penalty;

    /// `None` if there are no validation rows, or they have no score.
    fn overfit(&mut self) -> Option<Overfit>;

    /// Call it before the first update of a model that has learned nothing yet.
    fn start_penalty(&mut self) {
        if let Some(overfit) = self.overfit() {
            self.penalty().start_from(overfit);
        }
    }

    fn choose_penalty(&mut self) {
        if let Some(overfit) = self.overfit() {
            self.penalty().choose(overfit);
        }
    }

    /// Takes the mean weights of a round that had this many updates, and scores them.
    fn finish_round(&mut self, updates: usize) -> Epoch;
}

/// The scores of the rounds.
pub struct Curve {
    pub points: Vec<Epoch>,
    /// The score of independent units.
    baseline: f64,
}

impl Curve {
    fn score(&self, round: usize) -> f64 {
        self.points[round].score().unwrap_or(f64::NEG_INFINITY)
    }

    /// A later round has had longer to weigh its modes, so it is kept unless it is clearly worse.
    fn kept_among(&self, rounds: usize) -> usize {
        (1..rounds).fold(0, |kept, round| if self.gain(kept, round) < -NEGLIGIBLE_GAIN { kept } else { round })
    }

    pub fn kept(&self) -> usize {
        self.kept_among(self.points.len())
    }

    /// As a share of the gain over independent units, or of one nat. It is NaN if neither has a score.
    fn gain(&self, from: usize, to: usize) -> f64 {
        let whole = self.score(from).max(self.score(to)) - self.baseline;
        (self.score(to) - self.score(from)) / whole.max(1.0)
    }

    /// Whether the last round gained less than this. One that lost may have been unlucky, so it counts only if the one
    /// before it gained little.
    fn has_gained_under(&self, least: f64) -> bool {
        let gain = |round: usize| self.gain(self.kept_among(round), round);
        let count = self.points.len();
        count >= MIN_ROUNDS && gain(count - 1) < least && (gain(count - 1) > -least || gain(count - 2) < SMALL_GAIN)
    }

    pub fn has_converged(&self) -> bool {
        self.has_gained_under(SMALL_GAIN)
    }
}

/// The time that `seconds` gives.
struct Clock {
    began: Instant,
    seconds: f64,
    /// Those that earlier runs used.
    resumed: f64,
}

impl Clock {
    fn used(&self) -> f64 {
        self.resumed + self.began.elapsed().as_secs_f64()
    }

    fn left(&self) -> f64 {
        self.seconds - self.used()
    }
}

/// A learner, with its place in a round.
struct Rounds<'r, L> {
    learner: &'r mut L,
    update_in_round: usize,
    share: f64,
    clock: Option<Clock>,
    /// Whether this round is to take all the time that is left.
    is_last: bool,
}

impl<L: RoundLearner> Checkpointed for Rounds<'_, L> {
    fn for_each_parameter(&mut self, visit: Visitor) {
        self.learner.for_each_parameter(visit);
    }

    fn for_each_state(&mut self, visit: Visitor) {
        self.learner.for_each_state(visit);
        let used = self.clock.as_ref().map_or(0.0, Clock::used);
        let before = [self.update_in_round as f32, self.share as f32, used as f32, self.is_last.into()];
        let mut numbers = before;
        visit_numbers("round", numbers.each_mut(), visit);
        if numbers != before {
            self.update_in_round = numbers[0] as usize;
            self.share = numbers[1].into();
            self.clock.iter_mut().for_each(|clock| clock.resumed = numbers[2].into());
            self.is_last = numbers[3] == 1.0;
        }
    }
}

impl<L> Rounds<'_, L> {
    /// After an update that took these seconds, in a round that is to have `planned` of them.
    fn advance(&mut self, seconds: f64, planned: usize) {
        self.update_in_round += 1;
        let Some(clock) = &self.clock else {
            self.share = self.update_in_round as f64 / planned as f64;
            return;
        };
        let left = (clock.left() - SCORING_SHARE * self.share * clock.used()).max(0.0) * (1.0 - SCORING_SHARE);
        let by_clock = if left > 0.0 { (1.0 - self.share) * seconds / left } else { 1.0 };
        self.share += if self.is_last { by_clock } else { by_clock.max(1.0 / planned as f64) };
    }
}

/// Leaves the learner with the parameters of the round that is kept. `baseline` is the score of independent units.
pub fn run<L: RoundLearner, E>(
    job: &TrainingJob,
    learner: &mut L,
    (baseline, deadline): (f64, Option<Instant>),
    resumed: Option<Checkpoint>,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<Curve, TrainingError<E>> {
    let began = Instant::now();
    let clock =
        deadline.map(|end| Clock { began, seconds: end.saturating_duration_since(began).as_secs_f64(), resumed: 0.0 });
    let mut rounds = Rounds { learner, update_in_round: 0, share: 0.0, clock, is_last: false };
    let (mut update, points, mut kept) = resume(&mut rounds, resumed)?;
    let mut curve = Curve { points, baseline };
    let mut batches = Batches::new(job);
    let first_updates = first_updates(job.training);
    let is_done = |rounds: &Rounds<L>, curve: &Curve| match &rounds.clock {
        _ if curve.points.is_empty() || rounds.update_in_round > 0 => false,
        Some(clock) => clock.left() < 0.2 * clock.seconds,
        None => curve.points.len() >= L::MAX_ROUNDS || curve.has_gained_under(NEGLIGIBLE_GAIN),
    };
    while !is_done(&rounds, &curve) {
        let round = curve.points.len();
        let planned = first_updates.saturating_mul(GROWTH.saturating_pow(round as u32));
        begin(job, &curve, if rounds.clock.is_some() { 0 } else { planned.saturating_sub(rounds.update_in_round) });
        let mut last = Instant::now();
        while curve.points.len() == round {
            let progress =
                Progress { update, round, update_in_round: rounds.update_in_round, share: rounds.share as f32 };
            let epoch = update / job.training.batches() + 1;
            if !rounds.learner.update(batches.of(update), progress)? {
                return Err(TrainingError::Diverged { epoch });
            }
            update += 1;
            rounds.advance(std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64(), planned);
            if rounds.share >= 1.0 {
                curve.points.push(Epoch { epoch, ..rounds.learner.finish_round(rounds.update_in_round) });
                if curve.kept() == round {
                    kept = copies(|visit| rounds.learner.for_each_parameter(visit));
                }
                rounds.update_in_round = 0;
                rounds.share = 0.0;
                // The next round takes about twice the time so far. It is the last if no longer one could follow it.
                rounds.is_last = rounds.clock.as_ref().is_some_and(|clock| clock.left() < 6.0 * clock.used());
            } else if (rounds.share as f32 * PENALTY_CHOICES) as usize > (progress.share * PENALTY_CHOICES) as usize {
                rounds.learner.choose_penalty();
            }
            let has_ended = is_done(&rounds, &curve);
            if has_ended {
                restore(&kept, |visit| rounds.learner.for_each_parameter(visit))?;
            }
            let going_on = job.observer.advance(1);
            if going_on.is_err() || checkpoints.is_due() || has_ended {
                let mut take =
                    || Checkpoint { snapshot: snapshot(&mut rounds, &kept, update), curve: curve.points.clone() };
                checkpoints.save(&mut take).map_err(TrainingError::CheckpointStore)?;
            }
            going_on?;
        }
        job.observer.end();
    }
    Ok(curve)
}

/// More rows can teach more, and larger batches teach it sooner.
fn first_updates(training: &Training) -> usize {
    let for_rows = (training.data.effective_rows() / 4000.0).powf(0.25).clamp(1.0, 2.0);
    let for_batch = (128.0 / training.batch.max(128) as f64).sqrt();
    (30.0 * for_rows * for_batch).round() as usize * 10
}

fn begin(job: &TrainingJob, curve: &Curve, updates: usize) {
    let likelihood = curve.points.last().and_then(|point| point.likelihood);
    let figure = likelihood.map(|likelihood| format!(", log p {}", fixed(likelihood, 2))).unwrap_or_default();
    job.observer.begin(&format!("{}: round {}{figure}", job.name, curve.points.len() + 1), updates as u64);
}
