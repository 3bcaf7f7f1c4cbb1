//! Checks a spec for a request, and whether that request can run.

use std::sync::Arc;

use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::graph::Action;
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_engine::{SimdLevel, similar_weights};
use ebmc_language::check::{self, Context, Selection};

use super::compiled::Compiled;
use super::error::file_error;
use super::machine::Machine;
use super::request::{Request, Task};
use super::spec::Spec;
use super::weights::WeightsFile;

impl Request {
    /// Returns `None` if any diagnostic is an error.
    pub fn compile(&self, spec: &Spec) -> (Option<Compiled>, Vec<Diagnostic>) {
        let (compiled, mut diagnostics) = compile(spec, self, self.selection(), self.machine());
        diagnostics.extend(self.replay_warnings(spec));
        (compiled.map(|compiled| Compiled { warnings: diagnostics.clone(), ..compiled }), diagnostics)
    }

    /// Refuses a run that has nothing to do, or is too large.
    pub fn require_runnable(&self, compiled: &Compiled) -> Result<(), Diagnostic> {
        let simulates = compiled.steps.iter().any(|planned| planned.plan.is_some());
        let minimizes = compiled.steps.iter().any(|planned| matches!(planned.step.action, Action::Minimize(_)));
        let (message, help) = match self.task {
            Task::Exact | Task::Export if compiled.graph.is_driven() => {
                ("this command needs one energy, and a schedule changes this one", "for one value, use a `param`")
            }
            Task::Exact => return compiled.require_tractable(self.exact_temperature()).and(compiled.require_memory()),
            Task::Export if compiled.graph.is_two_valued() => {
                return compiled.require_export_memory().and(compiled.require_memory());
            }
            Task::Export => (
                "a coupling file holds only spins or bits, and some units are neither",
                "`--out` saves any learned model as weights.safetensors",
            ),
            Task::Train if compiled.steps.is_empty() && compiled.graph.unlisted_layer().is_some() => {
                ("the spec has no `learn` or `evaluate` step", "use `ebmc simulate`")
            }
            Task::Train if compiled.steps.is_empty() => (
                "the spec has no `learn` or `evaluate` step",
                "add one, such as `learn pcd on rows`, or use `ebmc simulate`",
            ),
            Task::Verify if !simulates && minimizes => (
                "`minimize` draws no samples to verify",
                "it checks each state that it reports; to test the samplers on this model, add `simulate metropolis`",
            ),
            Task::Verify if !simulates => {
                ("there is no `simulate` step to verify", "add one, or name one with `--only`")
            }
            _ if compiled.steps.is_empty() => {
                ("there is no step to run", "add one, such as `simulate metropolis`, with a `clamp` for any inputs")
            }
            _ => return compiled.require_memory(),
        };
        Err(Diagnostic::new(Code::Model, None, message, help))
    }
}

/// For these steps and this machine, whatever the request says of them.
pub fn compile(
    spec: &Spec,
    request: &Request,
    selection: Selection,
    machine: Machine,
) -> (Option<Compiled>, Vec<Diagnostic>) {
    spec.files.take_recent_hashes();
    let stored = match request.weights.as_ref().map(|source| WeightsFile::open(source, &spec.files)).transpose() {
        Ok(stored) => stored.map(Arc::new),
        Err(error) => return (None, vec![file_error(error)]),
    };
    let metadata = stored.as_ref().map(|stored| &stored.for_checker);
    let context = Context { stored: metadata, ..checker_context(spec, request, selection, machine) };
    let (checked, mut diagnostics) = check::check(&spec.text, &context);
    if let (Some(checked), Some(stored)) = (&checked, &stored) {
        diagnostics.extend(stored.warnings(&checked.graph));
    }
    let inputs = spec.files.take_recent_hashes();
    let compiled = checked.map(|checked| Compiled { inputs, stored, ..Compiled::new(checked, request, machine) });
    (compiled, diagnostics)
}

pub(super) fn checker_context<'c>(
    spec: &'c Spec,
    request: &'c Request,
    selection: Selection<'c>,
    machine: Machine,
) -> Context<'c> {
    Context {
        folder: &spec.folder,
        data: &request.data,
        source: &spec.files,
        overrides: &request.overrides,
        seed: Key::from_seed(request.disorder.unwrap_or(request.seed)),
        step_seed: Key::from_seed(request.seed),
        memory: machine.memory,
        needs_weights: request.needs_weights(),
        is_export: request.task == Task::Export,
        will_run: request.task != Task::Explain,
        selection,
        stored: None,
        cache: None,
        similar_weights: |rows, differences| similar_weights(rows, differences, SimdLevel::best()),
        observer: &Unobserved,
    }
}
