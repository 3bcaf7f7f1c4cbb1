//! Swendsen–Wang updates (1987), of one chain at a time.

mod bonds;
mod update;

pub use bonds::Bonds;
pub use update::{ClusterChain, ClusterUpdater, sweep_cycles};
