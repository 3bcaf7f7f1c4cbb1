//! A `simulate` step's `chains.checkpoint`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ebmc_algorithms::plan::Plan;
use ebmc_algorithms::sample::ChainStore;
use ebmc_core::graph::Simulation;
use ebmc_core::model::Failure;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::checkpoint_file::CheckpointFile;
use super::encoding::{ByteArrays, Notes, Saved};
use super::fingerprint::{Fingerprint, Part};
use super::migration::{self, Phrases};
use crate::run::StoredChoices;

/// The least time between two writes of the file. A group is kept twice as often.
const MIN_INTERVAL: Duration = Duration::from_secs(2);
/// A run goes on for this many times as long as it took to save.
const PATIENCE: u32 = 150;
/// The bytes that a disk takes in a second, for a write that is larger than any yet timed.
const DISK_RATE: f64 = 5e8;

/// Each array is the archive of one group, and is named by its first chain.
#[derive(Serialize, Deserialize)]
struct ChainNotes {
    /// The plan's, which would otherwise follow the number of threads.
    group_size: usize,
    seconds: f64,
    /// Those of a tuned ladder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    temperatures: Option<Vec<f64>>,
}

impl Notes for ChainNotes {
    /// Format 1 is CBOR, and its groups lack the appendix that holds their snapshots and their sums of bits.
    const FORMAT: u64 = 2;

    fn from_cbor(bytes: &[u8]) -> Option<Saved<Self>> {
        #[derive(Deserialize)]
        struct Content {
            fingerprint: Phrases,
            group_size: usize,
            seconds: f64,
            groups: BTreeMap<usize, ByteBuf>,
        }
        let Content { fingerprint, group_size, seconds, groups } = migration::read_cbor(bytes)?;
        let arrays = groups.into_iter().map(|(group, bytes)| (group.to_string(), bytes.into_vec())).collect();
        let notes = Self { group_size, seconds, temperatures: None };
        Some(Saved { fingerprint: migration::fingerprint(fingerprint), notes, arrays })
    }
}

pub struct ChainFile {
    file: CheckpointFile,
    began: Instant,
    elapsed: Duration,
    kept: Mutex<KeptGroups>,
}

struct KeptGroups {
    saved: Saved<ChainNotes>,
    bytes: usize,
    last_write: Instant,
    /// How long that took.
    cost: Duration,
}

/// Why a run cannot resume the file, if it is of another run.
pub fn stored_mismatch(path: &Path, run: &Fingerprint) -> Option<String> {
    let stored = Saved::<ChainNotes>::read(path).ok().flatten()?;
    run.mismatch(&stored.fingerprint)
}

/// The run's, with what the plan decides of the archives.
fn fingerprint_of(run: &Fingerprint, plan: &Plan) -> Fingerprint {
    let intervals = [plan.interval, plan.ladder_interval.unwrap_or(0), plan.swap_interval, plan.stop_interval];
    let fingerprint =
        run.clone().with(Part::Kernel, plan.kernel_name()).with(Part::Intervals, format!("{intervals:?}"));
    if plan.omits_constant { fingerprint.with(Part::Constant, "left out") } else { fingerprint }
}

/// Those of the chains in the file, if they are of this run.
pub fn stored_choices(path: &Path, run: &Fingerprint) -> Option<StoredChoices> {
    let Saved { fingerprint, notes, .. } = Saved::<ChainNotes>::read(path).ok()??;
    let kernel = fingerprint.get(Part::Kernel).filter(|_| run.mismatch(&fingerprint).is_none())?;
    Some(StoredChoices { kernel: kernel.into(), temperatures: notes.temperatures })
}

fn tuned_temperatures(simulation: &Simulation) -> Option<Vec<f64>> {
    Some(simulation.ladder().filter(|ladder| ladder.is_tuned)?.temperatures.as_deref()?.to_vec())
}

/// The plan, with the groups and the intervals that the chains were saved under.
fn stored_plan(stored: &Saved<ChainNotes>, simulation: &Simulation, plan: &Plan) -> Option<Plan> {
    let [interval, of_ladder, between_swaps, stop_interval] =
        serde_json::from_str(stored.fingerprint.get(Part::Intervals)?).ok()?;
    // A ladder that the file lacks has been tuned again. With other swaps, its temperatures are not those of the chains.
    let is_retuned = tuned_temperatures(simulation) != stored.notes.temperatures;
    Some(Plan {
        group: stored.notes.group_size,
        interval,
        ladder_interval: plan.ladder_interval.and(Some(of_ladder)),
        swap_interval: if is_retuned { plan.swap_interval } else { between_swaps },
        stop_interval,
        ..plan.clone()
    })
}

/// What the file holds, if it is there, and its plan. An error says why it cannot be used.
fn take_up(
    file: &CheckpointFile,
    run: &Fingerprint,
    simulation: &Simulation,
    plan: &Plan,
) -> Result<Option<(Saved<ChainNotes>, Plan)>, String> {
    let Some(stored) = Saved::read(&file.path())? else { return Ok(None) };
    let plan = stored_plan(&stored, simulation, plan).unwrap_or_else(|| plan.clone());
    if let Some(reason) = fingerprint_of(run, &plan).mismatch(&stored.fingerprint) {
        return Err(reason);
    }
    file.keep().map_err(|error| error.message)?;
    Ok(Some((stored, plan)))
}

impl ChainFile {
    /// With `is_resuming`, it takes up the file and its plan, if there is one. It also returns the reason, if there was a
    /// file that cannot be used.
    pub fn open(
        file: CheckpointFile,
        run: &Fingerprint,
        simulation: &Simulation,
        plan: &mut Plan,
        is_resuming: bool,
    ) -> (Self, Option<String>) {
        let stored = if is_resuming { take_up(&file, run, simulation, plan) } else { Ok(None) };
        let reason = stored.as_ref().err().cloned();
        let mut saved = match stored {
            Ok(Some((stored, stored_plan))) => {
                *plan = stored_plan;
                stored
            }
            _ => Saved {
                fingerprint: fingerprint_of(run, plan),
                notes: ChainNotes { group_size: plan.group, seconds: 0.0, temperatures: None },
                arrays: ByteArrays::new(),
            },
        };
        saved.notes.temperatures = tuned_temperatures(simulation);
        let began = Instant::now();
        let elapsed = Duration::from_secs_f64(saved.notes.seconds);
        let bytes = saved.arrays.values().map(Vec::len).sum();
        let kept = Mutex::new(KeptGroups { saved, bytes, last_write: began, cost: Duration::ZERO });
        (Self { file, began, elapsed, kept }, reason)
    }

    fn kept(&self) -> MutexGuard<'_, KeptGroups> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self, kept: &mut KeptGroups) -> Result<(), Failure> {
        let began = Instant::now();
        kept.saved.notes.seconds = (self.elapsed + self.began.elapsed()).as_secs_f64();
        self.file.write(|out| kept.saved.write(out)).map_err(Failure::Unsaved)?;
        kept.last_write = Instant::now();
        kept.cost = began.elapsed();
        Ok(())
    }
}

impl KeptGroups {
    /// The time of running that one write is worth.
    fn interval(&self) -> Duration {
        MIN_INTERVAL.max(PATIENCE * self.cost.max(Duration::from_secs_f64(self.bytes as f64 / DISK_RATE)))
    }
}

impl ChainStore for ChainFile {
    fn resumed(&self, group: usize) -> Option<Vec<u8>> {
        self.kept().saved.arrays.get(&group.to_string()).cloned()
    }

    fn elapsed(&self) -> Duration {
        self.elapsed
    }

    fn interval(&self, cost: Duration) -> Duration {
        (self.kept().interval() / 2).max(2 * PATIENCE * cost)
    }

    fn keep(&self, group: usize, bytes: Vec<u8>) -> Result<(), Failure> {
        let kept = &mut *self.kept();
        kept.bytes += bytes.len();
        kept.bytes -= kept.saved.arrays.insert(group.to_string(), bytes).map_or(0, |earlier| earlier.len());
        if kept.last_write.elapsed() >= kept.interval() { self.write(kept) } else { Ok(()) }
    }

    /// A finished step is saved too, so that `--resume` passes over it, unless it is quick to run again.
    fn close(&self, is_interrupted: bool) -> Result<(), Failure> {
        let kept = &mut *self.kept();
        let is_worthwhile = is_interrupted || self.began.elapsed() >= kept.interval();
        let written = if is_worthwhile && kept.bytes > 0 { self.write(kept) } else { Ok(()) };
        kept.saved.arrays.clear();
        kept.bytes = 0;
        written
    }
}
