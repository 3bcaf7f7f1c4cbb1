//! All that decides a run's results.

use std::path::Path;

use ebmc_core::data::Given;
use ebmc_language::check::ParamValue;
use ebmc_language::formats::hex;
use ebmc_language::syntax::without_layout;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Fingerprint, Part};
use crate::run::weights::WeightsSource;
use crate::run::{Compiled, Request, Spec};

impl Fingerprint {
    /// For the steps. Files count by their content, so a project may be moved.
    pub fn of_run(spec: &Spec, request: &Request, compiled: &Compiled) -> Self {
        let mut fingerprint = Self::default()
            .with(Part::Spec, hex(Sha256::digest(without_layout(&spec.text))))
            .with(Part::Data, data_digest(request, compiled))
            .with(Part::Seed, compiled.seed)
            .with(Part::Disorder, compiled.disorder.unwrap_or(compiled.seed))
            .with(Part::Engine, request.engine.map_or("none", |engine| engine.name()));
        for param in &compiled.params {
            let is_path = matches!(&param.value, ParamValue::Text(text) if Path::new(text).is_absolute());
            if !is_path {
                fingerprint = fingerprint.with_param(&param.name, json!(param.value));
            }
        }
        fingerprint
    }

    /// For a point of a scan, whose record also depends on which steps run and which parameters are scanned.
    pub fn and_point(self, request: &Request, compiled: &Compiled, scanned: &[(String, ParamValue)]) -> Self {
        let steps: Vec<&str> = compiled.steps.iter().map(|planned| planned.step.name.as_str()).collect();
        let temperature = request.temperature.map(|temperature| format!(" at {temperature}")).unwrap_or_default();
        self.with(Part::Command, format!("{}{temperature}", request.task.name()))
            .with(Part::Steps, steps.join(" "))
            .with(Part::ScannedValues, json!(scanned))
    }
}

fn data_digest(request: &Request, compiled: &Compiled) -> String {
    let mut hash = Sha256::new().chain_update(compiled.inputs.concat());
    for (name, given) in &request.data {
        hash.update(name);
        match given {
            Given::Rows(rows) => rows.for_each_part(|bytes| hash.update(bytes)),
            Given::Graph(list) => list.for_each_part(|bytes| hash.update(bytes)),
        }
    }
    if let Some(WeightsSource::Given(weights)) = &request.weights {
        hash.update(weights.fingerprinted_bytes());
    }
    hex(hash.finalize())
}
