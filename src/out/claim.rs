//! What a run or a scan asks of its folder.

use std::collections::BTreeMap;

use ebmc_core::graph::{Action, Step};
use ebmc_language::check::ParamValue;
use ebmc_language::formats::hex;
use sha2::{Digest, Sha256};

use super::fingerprint::{Fingerprint, Part};
use super::outputs::Outputs;
use crate::run::{Compiled, Request, Shard, Spec, Task};

#[derive(Clone)]
pub struct Claim {
    pub(super) outputs: Outputs,
    /// What the chains of a `simulate` step depend on.
    pub(super) fingerprint: Fingerprint,
    /// It is the same for runs of one model, whichever of the `evaluate` and `simulate` steps they take. Manifests
    /// store it, so a change to how it is hashed makes every earlier result look stale.
    pub(super) model: String,
}

#[derive(Clone)]
pub struct PointClaim {
    pub claim: Claim,
    /// That of its record.
    pub fingerprint: Fingerprint,
}

/// What a scan asks of the folder, beside the files at its top.
#[derive(Default)]
pub struct ScanClaim {
    /// What all its shards must agree on.
    pub fingerprint: Fingerprint,
    pub shard: Option<Shard>,
    /// The points that this process is to deliver.
    pub points: BTreeMap<usize, PointClaim>,
}

impl Claim {
    pub fn of_run(spec: &Spec, request: &Request, compiled: &Compiled) -> Self {
        Self::new(
            outputs(spec, request, compiled),
            Fingerprint::of_run(spec, request, compiled),
            compiled.machine.simd.name,
        )
    }

    fn new(outputs: Outputs, fingerprint: Fingerprint, vector_level: &str) -> Self {
        let learning: Vec<&String> =
            outputs.steps.iter().filter(|step| step.is_learning).map(|step| &step.name).collect();
        let model = hex(&Sha256::digest(serde_json::json!([fingerprint, learning]).to_string())[..8]);
        Self { outputs, fingerprint: fingerprint.with(Part::VectorLevel, vector_level), model }
    }
}

impl PointClaim {
    pub fn new(spec: &Spec, request: &Request, compiled: &Compiled, scanned: &[(String, ParamValue)]) -> Self {
        let fingerprint = Fingerprint::of_run(spec, request, compiled).and_point(request, compiled, scanned);
        Self { claim: Claim::of_run(spec, request, compiled), fingerprint }
    }

    /// For a scan of which this is the first point: the claim on the top of the folder, and the scan's fingerprint.
    pub fn into_scan(self, axes: String, request: &Request) -> (Claim, Fingerprint) {
        let fingerprint = self.fingerprint.with(Part::Scan, axes);
        (Claim::new(self.claim.outputs.of_scan(), fingerprint.clone(), request.machine().simd.name), fingerprint)
    }
}

fn outputs(spec: &Spec, request: &Request, compiled: &Compiled) -> Outputs {
    // `verify` tests the samplers, and saves nothing of them.
    let is_saved = |step: &&Step| {
        !matches!((request.task, &step.action), (Task::Verify, Action::Simulate(_) | Action::Minimize(_)))
    };
    let steps = compiled.steps.iter().map(|planned| &planned.step).filter(is_saved);
    let outputs = Outputs::of_run(&compiled.graph, steps, request.task == Task::Exact);
    match spec.generated_name() {
        Some(name) => outputs.with_file(name),
        None => outputs,
    }
}
