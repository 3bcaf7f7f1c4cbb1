//! The threads, vector instructions and memory that a run may use.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::limits::{Memory, THREADS};
use ebmc_engine::SimdLevel;
use sysinfo::{MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, System};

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
        if let Some((at, asked, machine)) = *last
            && at.elapsed() < REUSE
            && asked == threads
        {
            return machine;
        }
        let machine = Self::ask_system(threads);
        *last = Some((Instant::now(), threads, machine));
        machine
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

/// The least of the free memory, and of what the process's cgroups and `ulimit` leave. Any that the system does not
/// report sets no limit.
fn available_memory(threads: usize) -> Memory {
    let mut limits = vec![isize::MAX as u64];
    if let (Ok(mut system), Ok(pid)) = (System::new(), sysinfo::get_current_pid()) {
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let only_memory = ProcessRefreshKind::nothing().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, only_memory);
        limits.extend(Some(system.available_memory()).filter(|&bytes| bytes > 0));
        limits.extend(system.process(pid).into_iter().flat_map(|process| left_by_ulimit(process, threads as u64)));
    }
    #[cfg(target_os = "linux")]
    limits.extend(super::cgroup::free_memory());
    Memory(limits.into_iter().min().unwrap_or_default() as f64)
}

/// What `ulimit -v` and `ulimit -d` leave, if either is set.
#[cfg(unix)]
fn left_by_ulimit(process: &Process, threads: u64) -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    const STACK_BYTES: u64 = 2 << 20;
    /// glibc reserves this for each thread's heap. It is address space, and no data until it is used.
    const HEAP_BYTES: u64 = 64 << 20;
    let address_space = getrlimit(Resource::As).current.map(|limit| {
        let free = limit.saturating_sub(process.virtual_memory());
        // glibc does without those heaps when they do not fit, so a small model still runs under a tight limit.
        free.saturating_sub(threads * (STACK_BYTES + HEAP_BYTES)).max(free / 8)
    });
    let data = getrlimit(Resource::Data).current.map(|limit| {
        let free = limit.saturating_sub(data_bytes().unwrap_or(process.memory()));
        // A brief run starts few of its threads.
        free.saturating_sub(threads * STACK_BYTES).max(free / 8)
    });
    address_space.into_iter().chain(data).min()
}

#[cfg(not(unix))]
fn left_by_ulimit(_process: &Process, _threads: u64) -> Option<u64> {
    None
}

/// What Linux counts against `ulimit -d`: the private memory that may be written, without code or mapped files.
#[cfg(target_os = "linux")]
fn data_bytes() -> Option<u64> {
    Some(procfs::process::Process::myself().ok()?.statm().ok()?.data * procfs::page_size())
}

#[cfg(all(unix, not(target_os = "linux")))]
fn data_bytes() -> Option<u64> {
    None
}
