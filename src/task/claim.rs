//! What a request asks of its `--out` folder.

use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::graph::{Action, Step};

use super::invocation::Invocation;
use super::request::Task;
use crate::out::{Claim, Context, Outputs, Root};
use crate::run::Compiled;

impl Invocation<'_> {
    /// Locks the folder of a single run, if it has one. It refuses a run that would lose anything there.
    pub fn open_folder(self, compiled: &Compiled) -> Result<Option<Root>, Diagnostic> {
        self.request.out.as_deref().map(|path| Root::open(path, self.claim(compiled), self.context())).transpose()
    }

    pub fn claim(self, compiled: &Compiled) -> Claim {
        let Self { spec, request, .. } = self;
        // `verify` tests the samplers, and saves nothing of them.
        let is_saved = |step: &&Step| {
            !matches!((request.task, &step.action), (Task::Verify, Action::Simulate(_) | Action::Minimize(_)))
        };
        let steps = compiled.steps.iter().map(|planned| &planned.step).filter(is_saved);
        let mut outputs = Outputs::of_run(&compiled.graph, steps, matches!(request.task, Task::Exact));
        if let Some(name) = self.generated_spec() {
            outputs = outputs.with_file(name);
        }
        Claim::new(outputs, request.fingerprint(spec, compiled), compiled.machine.simd.name)
    }

    /// Every run of the request must have been compiled, so that all its inputs are known.
    pub fn context(self) -> Context {
        let Self { spec, request, .. } = self;
        let mut inputs = spec.inputs();
        if self.generated_spec().is_some() {
            let own = spec.path.canonicalize().ok();
            inputs.retain(|path, _| Some(path) != own.as_ref());
        }
        let inputs = inputs.into_keys().chain(request.params_file.clone());
        let mut context = Context::new(inputs, request.options.weights.as_ref(), spec.stamps());
        context.is_resuming = request.is_resuming;
        context.is_discarding = request.is_discarding;
        context
    }
}
