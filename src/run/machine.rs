//! The threads, vector instructions and memory that a run may use.

use sysinfo::{MemoryRefreshKind, System};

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
    pub fn detect(threads: Option<usize>) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            threads: threads.unwrap_or_else(cores).clamp(1, THREADS),
            simd: SimdLevel::best(),
            memory: available_memory(),
        }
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

/// If the system does not say, there is no limit.
fn available_memory() -> Memory {
    let known = System::new().ok().and_then(|mut system| {
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
        Some(system.available_memory().min(container)).filter(|&bytes| bytes > 0)
    });
    Memory(known.unwrap_or(isize::MAX as u64) as f64)
}
