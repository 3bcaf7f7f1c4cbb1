//! `ebmc verify`: each `simulate` step's checks, on its own engine and on the other.

use ebmc_algorithms::plan::{Detail, Plan, Settings};
use ebmc_algorithms::verify::{Check, Subject};
use ebmc_core::graph::Action;
use ebmc_core::model::Model;
use ebmc_core::observer::Observer;
use ebmc_core::random::Key;
use ebmc_engine::EngineKind;

use super::{Compiled, PlannedStep, RunError};

/// The engine that a step does not use is checked too, unless it would take more bytes than this.
const MAX_OTHER_ENGINE_BYTES: f64 = 3e8;

const CYCLES_PER_CHECK: f64 = 1e9;

impl Compiled {
    /// Takes the `simulate` steps out of those to be run, and returns those that sample.
    pub fn take_simulations(&mut self) -> Vec<PlannedStep> {
        self.steps.retain(|planned| !matches!(planned.step.action, Action::Minimize(_)));
        self.steps.extract_if(.., |planned| planned.plan.is_some()).collect()
    }

    pub fn verify(
        &self,
        model: &Model,
        planned: &PlannedStep,
        observer: &dyn Observer,
    ) -> Result<Vec<Check>, RunError> {
        let Action::Simulate(simulation) = &planned.step.action else { return Ok(Vec::new()) };
        let plan = Plan::for_model(model, simulation, self.settings);
        let engine =
            Some(if plan.kernel.kind() == EngineKind::Sparse { EngineKind::Dense } else { EngineKind::Sparse });
        let other = Plan::new(&self.graph, simulation, Settings { engine, threads: 1, detail: Detail::Summary });
        let mut kernels = vec![plan.kernel];
        if other.kernel.kind() != plan.kernel.kind()
            && other.memory <= MAX_OTHER_ENGINE_BYTES.min(self.machine.memory.0)
        {
            kernels.push(other.kernel);
        }
        let key = Key::from_seed(self.seed).child("verify").child(&planned.step.name);
        let pool = self.machine.pool()?;
        let mut checks = Vec::new();
        for kernel in kernels {
            let key = key.child(kernel.kind().name());
            let subject =
                Subject { model, simulation, kernel, simd: self.machine.simd, key, cycles: CYCLES_PER_CHECK, observer };
            let found = pool.install(|| subject.checks(kernel.kind() == plan.kernel.kind()));
            checks.extend(found.map_err(|failure| RunError::of_failure(failure, planned.span))?);
        }
        Ok(checks)
    }
}
