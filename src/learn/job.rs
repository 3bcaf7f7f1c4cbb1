//! The epochs of a gradient rule, with its learning curve and its checkpoints.
//!
//! The random draws of an update depend only on the seed and its number, so a [`Snapshot`] taken between any two
//! updates is enough to resume from.

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::engine::SimdLevel;
use crate::engine::batch::Matrix;
use crate::graph::Training;
use crate::model::PairModel;
use crate::observer::{Interrupted, Observer};
use crate::random::Key;
use crate::wording::fixed;

/// A point of the learning curve, from the validation rows or else from the training rows.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Epoch {
    /// From 1.
    pub epoch: usize,
    /// The mean log p of the rows or, for a classifier, of their labels.
    pub likelihood: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<f64>,
}

#[derive(Clone)]
pub struct Snapshot {
    /// How many updates are done.
    pub updates: usize,
    /// Row-major, by name.
    pub arrays: Vec<(String, Vec<f32>)>,
}

#[derive(Clone)]
pub struct Checkpoint {
    pub snapshot: Snapshot,
    pub curve: Vec<Epoch>,
}

/// Saves and loads checkpoints. Each training job calls `begin`, and then `save` any number of times.
pub trait CheckpointStore<E>: Send {
    /// Returns the checkpoint to resume from, if there is one.
    fn begin(&mut self, job: &str, model: &PairModel, training: &Training) -> Result<Option<Checkpoint>, E>;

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
}

impl<E> From<Interrupted> for TrainingError<E> {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

pub trait Learner {
    /// Takes one step on a batch of rows. `update` counts from 0. Returns whether every parameter is still finite.
    fn update(&mut self, rows: &[usize], update: usize) -> bool;

    /// Visits every array that training changes, with its name in a checkpoint. `visit` may overwrite it.
    fn for_each_array(&mut self, visit: &mut dyn FnMut(String, &mut Matrix));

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
        let (training, batches) = (self.training, self.training.batches());
        let (first, mut curve) = match resumed {
            Some(Checkpoint { snapshot, curve }) => {
                (restore(learner, &snapshot).map_err(TrainingError::MissingArray)?, curve)
            }
            None => (0, Vec::new()),
        };
        let mut order = Vec::new();
        self.observer.begin(self.name, training.updates().saturating_sub(first) as u64);
        for update in first..training.updates() {
            let (epoch, batch) = (update / batches + 1, update % batches);
            if batch == 0 || update == first {
                order = (0..training.data.count).collect();
                order.shuffle(&mut self.key.child("rows").stream(epoch));
                self.describe(epoch, curve.last());
            }
            // Batches differ in size by at most one row, so that a small remainder never gets a whole update.
            let boundary = |batch: usize| (batch as u128 * order.len() as u128 / batches as u128) as usize;
            if !learner.update(&order[boundary(batch)..boundary(batch + 1)], update) {
                return Err(TrainingError::Diverged { epoch });
            }
            let is_point =
                |points| points > 0 && (training.epochs - epoch).is_multiple_of(training.epochs.div_ceil(points));
            if batch + 1 == batches && is_point(learner.curve_points()) {
                curve.extend(Some(learner.score(epoch)).filter(|point| point.likelihood.is_finite()));
            }
            let progress = self.observer.advance(1);
            if progress.is_err() || checkpoints.is_due() || update + 1 == training.updates() {
                let mut take = || Checkpoint { snapshot: snapshot(learner, update + 1), curve: curve.clone() };
                checkpoints.save(&mut take).map_err(TrainingError::CheckpointStore)?;
            }
            progress?;
        }
        self.observer.end();
        Ok(curve)
    }

    fn describe(&self, epoch: usize, last: Option<&Epoch>) {
        let figure = match last {
            Some(Epoch { accuracy: Some(accuracy), .. }) => format!(", accuracy {:.2}%", 100.0 * accuracy),
            Some(last) => format!(", log p {}", fixed(last.likelihood, 2)),
            None => String::new(),
        };
        self.observer.describe(&format!("{}: epoch {epoch} of {}{figure}", self.name, self.training.epochs));
    }
}

fn snapshot(learner: &mut impl Learner, updates: usize) -> Snapshot {
    let mut arrays = Vec::new();
    learner.for_each_array(&mut |name, matrix| arrays.push((name, matrix.values().collect())));
    Snapshot { updates, arrays }
}

/// Returns the number of updates done, or the name of an array that is missing or has another size.
fn restore(learner: &mut impl Learner, snapshot: &Snapshot) -> Result<usize, String> {
    let mut result = Ok(snapshot.updates);
    learner.for_each_array(&mut |name, matrix| match snapshot.arrays.iter().find(|(stored, _)| *stored == name) {
        Some((_, values)) if values.len() == matrix.rows() * matrix.columns() => {
            *matrix = Matrix::from_values(matrix.rows(), matrix.columns(), values.iter().copied());
        }
        _ => result = Err(name),
    });
    result
}
