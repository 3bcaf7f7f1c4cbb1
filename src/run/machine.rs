//! The threads, vector instructions and memory that a run may use.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::diagnostic::{Code, Diagnostic};
use crate::engine::SimdLevel;
use crate::limits::{Memory, THREADS};

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub threads: usize,
    pub simd: SimdLevel,
    pub memory: Memory,
}

impl Machine {
    /// Without a number of threads, there is one for each core.
    ///
    /// Asking the system takes as long as a small run, so a loop of such runs reuses the answer for a moment.
    pub fn detect(threads: Option<usize>) -> Self {
        const REUSE: Duration = Duration::from_millis(50);
        static LAST: Mutex<Option<(Instant, Option<usize>, Machine)>> = Mutex::new(None);
        // It never waits, since a fork may have copied the lock while it was held.
        let Ok(mut last) = LAST.try_lock() else { return Self::ask_system(threads) };
        let recent = last.filter(|(at, asked, _)| at.elapsed() < REUSE && *asked == threads);
        last.insert(recent.unwrap_or_else(|| (Instant::now(), threads, Self::ask_system(threads)))).2
    }

    fn ask_system(threads: Option<usize>) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = threads.unwrap_or_else(cores).clamp(1, THREADS);
        Self { threads, simd: SimdLevel::best(), memory: available_memory(threads) }
    }

    pub fn pool(&self) -> Result<rayon::ThreadPool, Diagnostic> {
        rayon::ThreadPoolBuilder::new().num_threads(self.threads).build().map_err(|error| {
            Diagnostic::new(
                Code::Limit,
                None,
                format!("cannot start {} threads: {error}", self.threads),
                "ask for fewer with `--threads`",
            )
        })
    }
}

/// The least of the free memory, the limit of the process's cgroup, and what `ulimit` leaves. Any that the system does
/// not report sets no limit.
fn available_memory(threads: usize) -> Memory {
    let mut limits = vec![isize::MAX as u64];
    if let (Ok(mut system), Ok(pid)) = (System::new(), sysinfo::get_current_pid()) {
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let only_memory = ProcessRefreshKind::nothing().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, only_memory);
        limits.extend(Some(system.available_memory()).filter(|&bytes| bytes > 0));
        if let Some(process) = system.process(pid) {
            limits.extend(process.cgroup_limits().map(|cgroup| cgroup.total_memory.saturating_sub(cgroup.rss)));
            limits.extend(address_space(process.virtual_memory(), threads));
        }
    }
    Memory(limits.into_iter().min().unwrap_or_default() as f64)
}

/// What `ulimit -v` and `ulimit -d` leave for data, beside the `used` bytes.
#[cfg(unix)]
fn address_space(used: u64, threads: usize) -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    /// A thread reserves 2 MiB for its stack and, under glibc, 64 MiB for its heap.
    const THREAD_BYTES: u64 = 66 << 20;
    let limit = [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min()?;
    let free = limit.saturating_sub(used);
    // glibc does without those heaps when they do not fit, so a small model still runs under a tight limit.
    Some(free.saturating_sub(threads as u64 * THREAD_BYTES).max(free / 8))
}

#[cfg(not(unix))]
fn address_space(_used: u64, _threads: usize) -> Option<u64> {
    None
}
