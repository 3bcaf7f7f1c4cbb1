//! Where the steps keep their checkpoints.

use ebmc_algorithms::learn::{Checkpoint, CheckpointStore};
use ebmc_algorithms::plan::Plan;
use ebmc_algorithms::sample::ChainStore;
use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::graph::{Simulation, Training};
use ebmc_core::model::Model;

/// What an earlier run's chains are to go on with.
pub struct StoredChoices {
    /// As [`Plan::kernel_name`] gives it.
    pub kernel: String,
    /// Those of a tuned ladder.
    pub temperatures: Option<Vec<f64>>,
}

/// Keeps the checkpoints of training and of simulations.
pub trait Checkpointer: CheckpointStore<Diagnostic> {
    fn stored_choices(&mut self, _step: &str) -> Option<StoredChoices> {
        None
    }

    /// It may give the plan the groups and the intervals of an earlier run.
    fn chains(&mut self, _step: &str, _simulation: &Simulation, _plan: &mut Plan) -> Option<Box<dyn ChainStore>> {
        None
    }
}

/// Keeps no checkpoints.
pub struct NoCheckpoints;

impl Checkpointer for NoCheckpoints {}

impl CheckpointStore<Diagnostic> for NoCheckpoints {
    fn begin(&mut self, _: &str, _: &Model, _: &Training) -> Result<Option<Checkpoint>, Diagnostic> {
        Ok(None)
    }

    fn is_due(&self) -> bool {
        false
    }

    fn save(&mut self, _: &mut dyn FnMut() -> Checkpoint) -> Result<(), Diagnostic> {
        Ok(())
    }
}
