//! Swendsen–Wang updates (1987), of one chain at a time.

mod update;

pub use update::{ClusterChain, ClusterUpdater, sweep_cycles};
