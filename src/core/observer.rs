//! How a long computation reports its progress and learns that it should stop.

/// The user asked for the run to stop.
#[derive(Clone, Copy, Debug)]
pub struct Interrupted;

/// Called from any thread.
pub trait Observer: Sync {
    /// Starts a task of `work` units in all.
    fn begin(&self, _task: &str, _work: u64) {}

    /// Changes the title of the current task.
    fn describe(&self, _task: &str) {}

    fn advance(&self, _work: u64) -> Result<(), Interrupted> {
        Ok(())
    }

    fn end(&self) {}
}

/// Shows nothing and never interrupts.
pub struct Unobserved;

impl Observer for Unobserved {}
