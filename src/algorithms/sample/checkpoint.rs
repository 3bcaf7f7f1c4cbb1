//! Where a step keeps its groups of chains, so that a later run can go on with them.
//!
//! Groups are independent, so each is kept on its own, at whatever sweep it has reached.

use std::time::Duration;

use ebmc_core::model::Failure;

/// A group is named by its first chain.
pub trait ChainStore: Sync {
    /// What an earlier run kept of a group.
    fn resumed(&self, group: usize) -> Option<Vec<u8>>;

    /// The time that earlier runs spent on the step.
    fn elapsed(&self) -> Duration;

    /// How long a group runs before it is kept again, given how long that took the last time.
    fn interval(&self, cost: Duration) -> Duration;

    fn keep(&self, group: usize, state: Vec<u8>) -> Result<(), Failure>;

    /// Called once no group is running.
    fn close(&self, is_interrupted: bool) -> Result<(), Failure>;
}
