//! Where the steps keep their checkpoints.

use ebmc_algorithms::learn::{Checkpoint, CheckpointStore};
use ebmc_algorithms::plan::Plan;
use ebmc_algorithms::sample::ChainStore;
use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::graph::Training;
use ebmc_core::model::Model;
use ebmc_engine::Kernel;

pub type PlanOn<'p> = &'p dyn Fn(&'static dyn Kernel) -> Option<Plan>;

/// Keeps the checkpoints of training and of simulations.
pub trait Checkpointer: CheckpointStore<Diagnostic> {
    /// It may replace the plan with that of an earlier run. `plan_on` plans the step on any kernel that can run it.
    fn chains(&mut self, _step: &str, _plan: &mut Plan, _plan_on: PlanOn) -> Option<Box<dyn ChainStore>> {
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
