//! What a run asks of its folder.

use ebmc_language::formats::hex;
use sha2::{Digest, Sha256};

use super::fingerprint::Fingerprint;
use super::outputs::Outputs;

#[derive(Clone)]
pub struct Claim {
    pub outputs: Outputs,
    /// What the chains of a `simulate` step depend on.
    pub(super) fingerprint: Fingerprint,
    /// It is the same for runs of one model, whichever of the `evaluate` and `simulate` steps they take.
    pub(super) model: String,
}

impl Claim {
    pub fn new(outputs: Outputs, mut fingerprint: Fingerprint, vector_level: &str) -> Self {
        let learning: Vec<&String> =
            outputs.steps.iter().filter(|step| step.is_learning).map(|step| &step.name).collect();
        let model = hex(&Sha256::digest(serde_json::json!([fingerprint, learning]).to_string())[..8]);
        fingerprint.insert("the vector level".into(), vector_level.into());
        Self { outputs, fingerprint, model }
    }
}
