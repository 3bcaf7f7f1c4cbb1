//! Progress and cancellation.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ebmc_core::observer::{Interrupted, Observer};

/// Lets another thread follow a run and cancel it. Its clones all follow the same run, and once
/// cancelled it stays so.
#[derive(Clone, Debug, Default)]
pub struct Monitor(Arc<SharedProgress>);

#[derive(Debug, Default)]
struct SharedProgress {
    /// The title of the current task, and its work in all.
    task: Mutex<Option<(String, u64)>>,
    done: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Monitor {
    /// What the run is doing, and the fraction of that which is done.
    pub fn progress(&self) -> Option<(String, f64)> {
        let (title, work) = self.task().clone()?;
        Some((title, (self.0.done.load(Relaxed) as f64 / work.max(1) as f64).min(1.0)))
    }

    /// Does what Ctrl-C does to the command. The run soon returns an error, unless it is in a `minimize` step. It then
    /// ends there, with the best states so far.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    fn task(&self) -> MutexGuard<'_, Option<(String, u64)>> {
        self.0.task.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Monitor {
    fn begin(&self, task: &str, work: u64) {
        self.0.done.store(0, Relaxed);
        *self.task() = Some((task.into(), work));
    }

    fn describe(&self, task: &str) {
        self.task().iter_mut().for_each(|(title, _)| *title = task.into());
    }

    fn advance(&self, work: u64) -> Result<(), Interrupted> {
        self.0.done.fetch_add(work, Relaxed);
        if self.0.is_cancelled.load(Relaxed) { Err(Interrupted) } else { Ok(()) }
    }

    fn end(&self) {
        *self.task() = None;
    }
}
