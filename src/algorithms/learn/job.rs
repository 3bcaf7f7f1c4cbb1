//! The epochs of a gradient rule, with its learning curve and its checkpoints.
//!
//! The random draws of an update depend only on the seed and its number, so a [`Snapshot`] taken between any two
//! updates is enough to resume from.

use ebmc_core::graph::{GradientRule, Training};
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_core::random::Key;
use ebmc_core::wording::fixed;
use ebmc_engine::SimdLevel;
use ebmc_engine::batch::Matrix;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::epoch::{EarlyStop, Epoch, best_point};

/// Arrays in row-major order, by name.
pub type Arrays = Vec<(String, Vec<f32>)>;

/// Comes before the names of the parameters at the curve's best point.
const BEST: &str = "best.";

#[derive(Clone)]
pub struct Snapshot {
    /// How many updates are done.
    pub updates: usize,
    pub arrays: Arrays,
}

#[derive(Clone)]
pub struct Checkpoint {
    pub snapshot: Snapshot,
    pub curve: Vec<Epoch>,
}

/// Saves and loads checkpoints. Each training job calls `begin`, and then `save` any number of times.
pub trait CheckpointStore<E>: Send {
    /// Returns the checkpoint to resume from, if there is one.
    fn begin(&mut self, job: &str, model: &Model, training: &Training) -> Result<Option<Checkpoint>, E>;

    fn is_due(&self) -> bool;

    /// The seconds that earlier runs spent on the jobs that were resumed since the last call.
    fn take_resumed_seconds(&mut self) -> f64 {
        0.0
    }

    /// `take` is called only if checkpoints are kept.
    fn save(&mut self, take: &mut dyn FnMut() -> Checkpoint) -> Result<(), E>;
}

pub enum TrainingError<E> {
    Interrupted,
    Diverged {
        epoch: usize,
    },
    /// The learned weights leave the energy unbounded below.
    Unbounded,
    /// The checkpoint lacks the array of this name, or holds it with another size.
    MissingArray(String),
    CheckpointStore(E),
    Model(Failure),
    /// A rule that lists the states of a model with formulas would take too much memory.
    TooManyStates,
    /// The constraints allow no move from any row.
    NoAlternatives,
}

impl<E> From<Interrupted> for TrainingError<E> {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

impl<E> From<Failure> for TrainingError<E> {
    fn from(failure: Failure) -> Self {
        Self::Model(failure)
    }
}

pub type Visitor<'v> = &'v mut dyn FnMut(String, &mut Matrix);

pub trait Checkpointed {
    /// Visits the weights and biases, with their names in a checkpoint. `visit` may overwrite them.
    fn for_each_parameter(&mut self, visit: Visitor);

    /// The same for every other array that training changes.
    fn for_each_state(&mut self, visit: Visitor);
}

pub trait Learner: Checkpointed {
    /// Takes one step on a batch of rows. `update` counts from 0. Returns whether every parameter is still finite.
    fn update(&mut self, rows: &[usize], update: usize) -> Result<bool, Failure>;

    /// The most points that the learning curve can afford.
    fn curve_points(&self) -> usize;

    fn score(&mut self, epoch: usize) -> Epoch;
}

#[derive(Clone, Copy)]
pub struct TrainingJob<'c> {
    pub name: &'c str,
    pub training: &'c Training,
    pub simd: SimdLevel,
    pub key: Key,
    pub observer: &'c dyn Observer,
}

impl TrainingJob<'_> {
    /// Runs the remaining updates, and returns the learning curve.
    pub fn run<E>(
        &self,
        learner: &mut impl Learner,
        resumed: Option<Checkpoint>,
        checkpoints: &mut dyn CheckpointStore<E>,
    ) -> Result<Vec<Epoch>, TrainingError<E>> {
        let training = self.training;
        let batches = training.batches();
        let (first, mut curve, mut best) = resume(learner, resumed)?;
        let mut rows = Batches::new(self);
        let interval = training.epochs.div_ceil(learner.curve_points());
        let is_scored = |epoch: usize| match training.until {
            Some(_) => training.rounds().any(|round| round.end == epoch),
            None => (training.epochs - epoch).is_multiple_of(interval),
        };
        let mut is_done = first >= training.updates() || EarlyStop::after(&curve, training).is_some();
        self.observer.begin(self.name, training.updates().saturating_sub(first) as u64);
        for update in first.. {
            if is_done {
                break;
            }
            let epoch = update / batches + 1;
            let batch = update % batches;
            if batch == 0 || update == first {
                self.describe(epoch, curve.last());
            }
            if !learner.update(rows.of(update), update)? {
                return Err(TrainingError::Diverged { epoch });
            }
            if batch + 1 == batches && is_scored(epoch) {
                let point = learner.score(epoch);
                if !point.merits().is_empty() {
                    curve.push(point);
                }
                if training.keeps_best && best_point(&curve).is_some_and(|best| curve[best].epoch == epoch) {
                    best = copies(|visit| learner.for_each_parameter(visit));
                }
                is_done = epoch == training.epochs || EarlyStop::after(&curve, training).is_some();
            }
            if is_done && !best.is_empty() {
                restore(&best, |visit| learner.for_each_parameter(visit))?;
            }
            let progress = self.observer.advance(1);
            if progress.is_err() || checkpoints.is_due() || is_done {
                let mut take = || Checkpoint { snapshot: snapshot(learner, &best, update + 1), curve: curve.clone() };
                checkpoints.save(&mut take).map_err(TrainingError::CheckpointStore)?;
            }
            progress?;
        }
        self.observer.end();
        Ok(curve)
    }

    fn describe(&self, epoch: usize, last: Option<&Epoch>) {
        let figure = match last.copied().unwrap_or_default() {
            Epoch { accuracy: Some(accuracy), .. } => format!(", accuracy {:.2}%", 100.0 * accuracy),
            Epoch { pearson: Some(pearson), .. } => format!(", Pearson {}", fixed(pearson, 3)),
            Epoch { likelihood: Some(likelihood), .. } => format!(", log p {}", fixed(likelihood, 2)),
            Epoch { pseudolikelihood: Some(pseudo), .. } => format!(", pseudo-likelihood {}", fixed(pseudo, 2)),
            _ => String::new(),
        };
        self.observer.describe(&format!("{}: epoch {epoch} of {}{figure}", self.name, self.training.epochs));
    }
}

/// The rows of each update.
pub struct Batches<'b> {
    job: &'b TrainingJob<'b>,
    epoch: usize,
    order: Vec<usize>,
}

impl<'b> Batches<'b> {
    pub fn new(job: &'b TrainingJob) -> Self {
        Self { job, epoch: 0, order: Vec::new() }
    }

    /// Batches differ in size by at most one row, so that a small remainder never gets a whole update.
    pub fn of(&mut self, update: usize) -> &[usize] {
        let batches = self.job.training.batches();
        if self.epoch != update / batches + 1 {
            self.epoch = update / batches + 1;
            self.shuffle();
        }
        let boundary = |batch: usize| (batch as u128 * self.order.len() as u128 / batches as u128) as usize;
        &self.order[boundary(update % batches)..boundary(update % batches + 1)]
    }

    /// The sampled rules draw rows in proportion to their weights, so that no heavy row makes one update too large.
    fn shuffle(&mut self) {
        let Training { data, rule, .. } = self.job.training;
        let mut stream = self.job.key.child("rows").stream(self.epoch);
        self.order = if data.weights.is_some() && *rule != GradientRule::Exact {
            data.systematic_sample(data.count, stream.random())
        } else {
            (0..data.count).collect()
        };
        self.order.shuffle(&mut stream);
    }
}

/// Gives the learner the arrays of any checkpoint. Returns the updates that are done, the curve, and the parameters at
/// its best point.
pub fn resume<E>(
    learner: &mut impl Checkpointed,
    resumed: Option<Checkpoint>,
) -> Result<(usize, Vec<Epoch>, Arrays), TrainingError<E>> {
    let Some(Checkpoint { snapshot: Snapshot { updates, arrays }, curve }) = resumed else {
        return Ok(Default::default());
    };
    restore(&arrays, |visit| learner.for_each_parameter(visit))?;
    restore(&arrays, |visit| learner.for_each_state(visit))?;
    let best = arrays.into_iter().filter_map(|(name, values)| Some((name.strip_prefix(BEST)?.into(), values)));
    Ok((updates, curve, best.collect()))
}

/// Visits some numbers as one array.
pub fn visit_numbers<const N: usize>(name: &str, numbers: [&mut f32; N], visit: Visitor) {
    let mut row = Matrix::from_values(1, N, numbers.iter().map(|number| **number));
    visit(name.into(), &mut row);
    numbers.into_iter().zip(row.values()).for_each(|(number, value)| *number = value);
}

pub fn snapshot(learner: &mut impl Checkpointed, best: &Arrays, updates: usize) -> Snapshot {
    let mut arrays = copies(|visit| learner.for_each_parameter(visit));
    arrays.extend(copies(|visit| learner.for_each_state(visit)));
    arrays.extend(best.iter().map(|(name, values)| (format!("{BEST}{name}"), values.clone())));
    Snapshot { updates, arrays }
}

pub fn copies(for_each: impl FnOnce(Visitor)) -> Arrays {
    let mut arrays = Vec::new();
    for_each(&mut |name, matrix| arrays.push((name, matrix.values().collect())));
    arrays
}

pub fn restore<E>(arrays: &Arrays, for_each: impl FnOnce(Visitor)) -> Result<(), TrainingError<E>> {
    let mut result = Ok(());
    for_each(&mut |name, matrix| match arrays.iter().find(|(stored, _)| *stored == name) {
        Some((_, values)) if values.len() == matrix.rows() * matrix.columns() => {
            *matrix = Matrix::from_values(matrix.rows(), matrix.columns(), values.iter().copied());
        }
        _ => result = Err(TrainingError::MissingArray(name)),
    });
    result
}
