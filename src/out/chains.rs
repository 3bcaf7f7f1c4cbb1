//! A `simulate` step's `chains.checkpoint`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ebmc_algorithms::plan::Plan;
use ebmc_algorithms::sample::ChainStore;
use ebmc_core::model::Failure;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::checkpoint_file::CheckpointFile;
use super::fingerprint::{Fingerprint, mismatch};
use super::sealed;

/// Format 2 adds an appendix to each group: its snapshots, and its sums of bits.
const FORMAT: u32 = 2;

/// The least time between two writes of the file. A group is kept twice as often.
const MIN_INTERVAL: Duration = Duration::from_secs(2);
/// A run goes on for this many times as long as it took to save.
const PATIENCE: u32 = 150;
/// The bytes that a disk takes in a second, for a write that is larger than any yet timed.
const DISK_RATE: f64 = 5e8;

#[derive(Serialize, Deserialize)]
struct Content {
    fingerprint: Fingerprint,
    /// The plan's, which would otherwise follow the number of threads.
    group_size: usize,
    seconds: f64,
    groups: BTreeMap<usize, ByteBuf>,
}

pub struct ChainFile {
    file: CheckpointFile,
    began: Instant,
    elapsed: Duration,
    state: Mutex<State>,
}

struct State {
    content: Content,
    bytes: usize,
    last_write: Instant,
    /// How long that took.
    cost: Duration,
}

/// Why a run cannot resume the file, if it is of another run.
pub fn stored_mismatch(path: &Path, run: &Fingerprint) -> Option<String> {
    let stored = sealed::read::<Content>(path, FORMAT).ok().flatten()?;
    mismatch(&stored.fingerprint, run)
}

impl ChainFile {
    /// With `is_resuming`, it takes up the file if there is one, and gives the plan its groups. It also returns the
    /// reason, if there was a file that cannot be used.
    pub fn open(file: CheckpointFile, run: &Fingerprint, plan: &mut Plan, is_resuming: bool) -> (Self, Option<String>) {
        let intervals = [plan.interval, plan.ladder_interval.unwrap_or(0), plan.swap_interval, plan.stop_interval];
        let mut fingerprint = run.clone();
        fingerprint.insert("the kernel".into(), format!("{} {}", plan.engine(), plan.costs.layout));
        fingerprint.insert("the measuring intervals".into(), format!("{intervals:?}"));
        if plan.omits_constant {
            fingerprint.insert("the energy's constant".into(), "left out".into());
        }
        let stored = if is_resuming { sealed::read::<Content>(&file.path(), FORMAT) } else { Ok(None) };
        let stored = stored.and_then(|stored| {
            let Some(stored) = stored else { return Ok(None) };
            if let Some(reason) = mismatch(&stored.fingerprint, &fingerprint) {
                return Err(reason);
            }
            file.keep().map_err(|error| error.message)?;
            Ok(Some(stored))
        });
        let reason = stored.as_ref().err().cloned();
        let fresh = Content { fingerprint, group_size: plan.group, seconds: 0.0, groups: BTreeMap::new() };
        let (content, began) = (stored.ok().flatten().unwrap_or(fresh), Instant::now());
        plan.group = content.group_size;
        let (elapsed, bytes) =
            (Duration::from_secs_f64(content.seconds), content.groups.values().map(|group| group.len()).sum());
        let state = Mutex::new(State { content, bytes, last_write: began, cost: Duration::ZERO });
        (Self { file, began, elapsed, state }, reason)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self, state: &mut State) -> Result<(), Failure> {
        let began = Instant::now();
        state.content.seconds = (self.elapsed + self.began.elapsed()).as_secs_f64();
        self.file.write(|out| sealed::write(out, FORMAT, &state.content)).map_err(Failure::Unsaved)?;
        (state.last_write, state.cost) = (Instant::now(), began.elapsed());
        Ok(())
    }
}

impl State {
    /// The time of running that one write is worth.
    fn interval(&self) -> Duration {
        MIN_INTERVAL.max(PATIENCE * self.cost.max(Duration::from_secs_f64(self.bytes as f64 / DISK_RATE)))
    }
}

impl ChainStore for ChainFile {
    fn resumed(&self, group: usize) -> Option<Vec<u8>> {
        self.state().content.groups.get(&group).map(|bytes| bytes.to_vec())
    }

    fn elapsed(&self) -> Duration {
        self.elapsed
    }

    fn interval(&self, cost: Duration) -> Duration {
        (self.state().interval() / 2).max(2 * PATIENCE * cost)
    }

    fn keep(&self, group: usize, bytes: Vec<u8>) -> Result<(), Failure> {
        let state = &mut *self.state();
        state.bytes += bytes.len();
        state.bytes -= state.content.groups.insert(group, bytes.into()).map_or(0, |earlier| earlier.len());
        if state.last_write.elapsed() >= state.interval() { self.write(state) } else { Ok(()) }
    }

    /// A finished step is saved too, so that `--resume` passes over it, unless it is quick to run again.
    fn close(&self, is_interrupted: bool) -> Result<(), Failure> {
        let state = &mut *self.state();
        let is_worthwhile = is_interrupted || self.began.elapsed() >= state.interval();
        let written = if is_worthwhile && state.bytes > 0 { self.write(state) } else { Ok(()) };
        (state.content.groups, state.bytes) = Default::default();
        written
    }
}
